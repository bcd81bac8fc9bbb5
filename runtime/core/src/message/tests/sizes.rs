use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::deflate::compress_to_vec_zlib;
use serde_json::{Value, json};

use super::{clip, message, shape};
use crate::message::Format::{Anthropic, OpenAi, OpenClaw};
use crate::message::{Edit, IMAGE_TOKENS, MESSAGE_OVERHEAD, PartShape};

const PAGE: u32 = 2250;

fn part(role: &str, block: Value) -> PartShape {
    shape(Anthropic, json!({"role": role, "content": [block]}))
        .parts
        .remove(0)
}

fn cost(block: Value) -> u32 {
    part("user", block).cost(None)
}

fn png(width: u32, height: u32) -> String {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";
    BASE64_STANDARD.encode(
        [
            &start[..],
            &width.to_be_bytes(),
            &height.to_be_bytes(),
            &[8; 40],
        ]
        .concat(),
    )
}

fn pages(count: usize) -> String {
    format!(
        "<</Type/Pages/Count {count}>>{}",
        "<< /Type /Page /Parent 1 0 R >>".repeat(count)
    )
}

fn packed(objects: &[u8]) -> Vec<u8> {
    let start = b"7 0 obj <</Type/ObjStm/Filter/FlateDecode>> stream\r\n";
    [
        &start[..],
        &compress_to_vec_zlib(objects, 6),
        b"\nendstream endobj\n",
    ]
    .concat()
}

fn pdf(body: &[u8]) -> String {
    BASE64_STANDARD.encode([b"%PDF-1.7\n", body].concat())
}

fn document(data: &str) -> Value {
    json!({"type": "document", "source": {"type": "base64", "data": data}})
}

#[test]
fn an_image_costs_by_its_dimensions_in_every_format() {
    for (data, tokens) in [
        (png(1, 1), 85),
        (png(960, 540), 700),
        (png(4032, 3024), 4784),
        (png(u32::MAX, u32::MAX), 4784),
        ("not an image".into(), IMAGE_TOKENS),
    ] {
        let url = format!("data:image/png;base64,{data}");
        for block in [
            json!({"type": "image", "mimeType": "image/png", "data": data}),
            json!({"type": "image", "source": {"data": data}}),
            json!({"type": "image_url", "image_url": {"url": url}}),
            json!({"type": "input_image", "image_url": url}),
        ] {
            let part = part("user", block.clone());
            assert_eq!(
                (part.cost(None), part.images, part.bytes as usize),
                (tokens, 1, block.to_string().len())
            );
        }
    }
}

#[test]
fn a_photo_is_measured_behind_its_thumbnail() {
    let exif = [&[0xff, 0xe1, 0xea, 0x62][..], &[0; 60_000]].concat();
    let frame = [0xff, 0xc0, 0, 17, 8, 0x02, 0x1c, 0x03, 0xc0, 3];
    let data = BASE64_STANDARD.encode([&[0xff, 0xd8][..], &exif, &frame].concat());
    assert_eq!(cost(json!({"type": "image", "data": data})), 700);
}

#[test]
fn a_pdf_costs_by_its_pages_however_they_are_stored() {
    let edited = pages(5) + "<</Type/Page>>";
    let with_contents = pages(5) + "<</Type/Outlines/Count 90>>";
    for body in [
        pages(5).into_bytes(),
        packed(pages(5).as_bytes()),
        edited.into(),
        with_contents.into(),
    ] {
        assert_eq!(cost(document(&pdf(&body))), 5 * PAGE);
    }
    assert_eq!(cost(document(&pdf(&[1; 250_000]))), 3 * PAGE);
}

#[test]
fn a_pdf_that_unpacks_to_far_more_than_its_size_is_not_unpacked_to_its_end() {
    let bomb = packed((" ".repeat(4 << 20) + &pages(50)).as_bytes());
    assert_eq!(cost(document(&pdf(&bomb))), PAGE);
}

#[test]
fn a_pdf_costs_the_same_wherever_it_stands() {
    let data = pdf(&[pages(4).as_bytes(), &[7; 50_000]].concat());
    let url = format!("data:application/pdf;base64,{data}");
    let fetched = json!({"type": "web_fetch_result", "content": document(&data)});
    for (role, block) in [
        ("user", json!({"type": "file", "file": {"file_data": url}})),
        ("user", json!({"type": "input_file", "file_data": url})),
        (
            "user",
            json!({"type": "tool_result", "content": [document(&data)]}),
        ),
        (
            "user",
            json!({"type": "resource", "resource": {"blob": data}}),
        ),
        (
            "assistant",
            json!({"type": "web_fetch_tool_result", "content": fetched}),
        ),
    ] {
        let part = part(role, block);
        assert!(
            (4 * PAGE..4 * PAGE + 50).contains(&part.cost(None)) && part.images == 1,
            "{part:?}"
        );
    }
}

#[test]
fn a_clip_takes_out_an_attachment_however_deep_it_lies_in_a_result() {
    let deep = json!({"type": "resource", "resource": {"blob": png(960, 540)}});
    let result = message(OpenClaw, json!({"role": "toolResult", "content": [deep]}));
    assert!(result.content().shape().is_cut_by(500));
    assert!(!result.rewrite(0, &clip(500)).json().contains("iVBOR"));
}

#[test]
fn a_sound_costs_by_its_length() {
    let header = [
        &b"RIFF\0\0\0\0WAVEfmt "[..],
        &[0; 12],
        &16_000u32.to_le_bytes(),
    ]
    .concat();
    let sound = |bytes: Vec<u8>| {
        cost(json!({"type": "input_audio", "input_audio": {"data": BASE64_STANDARD.encode(bytes)}}))
    };
    assert_eq!(sound([header, vec![0; 159_000]].concat()), 10 * 32);
    assert_eq!(sound(vec![0xff; 159_000]), 20 * 32);
}

#[test]
fn encrypted_data_costs_an_estimate_of_its_text() {
    let data = "q7Zk".repeat(4000);
    let item = json!({"type": "reasoning", "encrypted_content": data}).to_string();
    let call = json!({"id": "a", "function": {}, "extra_content": {"google": {"thought_signature": data}}});
    let hit = json!({"type": "web_search_result", "encrypted_content": data});
    for mut json in [
        json!({"content": [{"type": "thinking", "thinking": "", "thinkingSignature": item}]}),
        json!({"content": [{"type": "thinking", "thinking": "In short.", "signature": data}]}),
        json!({"content": [{"type": "redacted_thinking", "data": data}]}),
        json!({"content": [{"type": "toolCall", "thoughtSignature": data}]}),
        json!({"content": [{"type": "web_search_tool_result", "content": [hit]}]}),
        json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": data}]}),
        json!({"tool_calls": [call]}),
    ] {
        json["role"] = "assistant".into();
        let content = message(OpenAi, json).content();
        let tokens = content.shape().tokens(&Edit::default()) - MESSAGE_OVERHEAD;
        assert!((2800..3100).contains(&tokens), "{tokens}");
        assert!(!content.parts[0].text().contains("q7Zk"));
    }
}
