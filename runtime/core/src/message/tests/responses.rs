use serde_json::{Value, json};

use super::{clip, message, shape, value};
use crate::message::Format::Responses;
use crate::message::{Counted, Edit, Kind, MISSING_RESULT_TOKENS, Part, PartKind};

/// A call of each kind that the client answers, with its answer.
fn pairs(printed: &str) -> [(Value, Value); 7] {
    let run = json!({"stdout": printed, "stderr": "", "outcome": {"type": "exit", "exit_code": 2}});
    let screenshot = json!({"type": "computer_screenshot", "file_id": "f"});
    [
        (
            json!({"type": "function_call", "id": "fc_1", "call_id": "a", "name": "f", "arguments": "{}"}),
            json!({"type": "function_call_output", "call_id": "a", "output": printed}),
        ),
        (
            json!({"type": "custom_tool_call", "call_id": "a", "name": "f", "input": "*** Begin Patch"}),
            json!({"type": "custom_tool_call_output", "call_id": "a", "output": [{"type": "input_text", "text": printed}]}),
        ),
        (
            json!({"type": "local_shell_call", "id": "ls_1", "call_id": "a", "action": {"command": ["ls"]}}),
            json!({"type": "local_shell_call_output", "id": "a", "output": printed}),
        ),
        (
            json!({"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}}),
            json!({"type": "shell_call_output", "call_id": "a", "output": [run]}),
        ),
        (
            json!({"type": "apply_patch_call", "call_id": "a", "operation": {"path": "x"}}),
            json!({"type": "apply_patch_call_output", "call_id": "a", "status": "failed", "output": printed}),
        ),
        (
            json!({"type": "computer_call", "call_id": "a", "action": {"type": "wait"}}),
            json!({"type": "computer_call_output", "call_id": "a", "output": screenshot}),
        ),
        (
            json!({"type": "mcp_approval_request", "id": "a", "name": "f", "arguments": "{}"}),
            json!({"type": "mcp_approval_response", "approval_request_id": "a", "approve": false, "reason": printed}),
        ),
    ]
}

#[test]
fn every_kind_of_call_pairs_with_its_output_whether_whole_clipped_or_missing() {
    for (call, output) in pairs(&"line\n".repeat(500)) {
        let (call, output) = (message(Responses, call), message(Responses, output));
        let asked = call.content().shape();
        assert_eq!(
            (asked.kind, asked.parts[0].kind),
            (Kind::Assistant, PartKind::Call)
        );
        assert!(call.is_assistant() && !output.is_assistant());
        assert!(
            output.content().shape().tokens(&Edit::default()) > 900,
            "{output:?}"
        );

        let sent = [
            (output.rewrite(3, &clip(40)), 44),
            (call.missing_result(0), MISSING_RESULT_TOKENS),
        ];
        for (answer, most) in sent {
            let shape = answer.content().shape();
            assert_eq!(
                (shape.kind, shape.parts[0].id),
                (Kind::Results, asked.parts[0].id)
            );
            assert!(shape.tokens(&Edit::default()) <= most, "{answer:?}");
            assert_eq!(value(&answer)["type"], value(&output)["type"]);
        }
    }
}

#[test]
fn a_clipped_output_keeps_the_form_that_its_type_requires() {
    let clipped = pairs(&"line\n".repeat(500))
        .map(|(_, output)| message(Responses, output).rewrite(3, &clip(40)));
    assert_eq!(value(&clipped[3])["output"][0]["outcome"]["exit_code"], 2);
    assert!(clipped[3].content().shape().parts[0].is_error);
    assert_eq!(value(&clipped[5])["output"]["type"], "computer_screenshot");
}

#[test]
fn items_that_need_no_answer_are_read_whole() {
    let encrypted = "A".repeat(8000);
    for (kind, part, least, json) in [
        (
            Kind::Assistant,
            PartKind::Thinking,
            0,
            json!({"type": "reasoning", "summary": []}),
        ),
        (
            Kind::Assistant,
            PartKind::Thinking,
            1300,
            json!({"type": "reasoning", "encrypted_content": encrypted}),
        ),
        (
            Kind::Assistant,
            PartKind::Other,
            5,
            json!({"type": "web_search_call", "action": {"query": "x"}}),
        ),
        (
            Kind::Assistant,
            PartKind::Other,
            5,
            json!({"type": "mcp_call", "name": "f", "output": "x"}),
        ),
        (
            Kind::Assistant,
            PartKind::ServerCall,
            1,
            json!({"type": "program", "call_id": "p", "code": "f()"}),
        ),
        (
            Kind::Assistant,
            PartKind::ServerResult,
            1,
            json!({"type": "program_output", "call_id": "p", "result": "7"}),
        ),
        (
            Kind::Context,
            PartKind::Other,
            1500,
            json!({"type": "compaction", "encrypted_content": encrypted}),
        ),
        (
            Kind::Context,
            PartKind::Text,
            1,
            json!({"type": "agent_message", "content": [{"type": "input_text", "text": "hi"}]}),
        ),
    ] {
        let shape = shape(Responses, json.clone());
        assert_eq!(
            (shape.kind, shape.parts.len(), shape.parts[0].kind),
            (kind, 1, part),
            "{json}"
        );
        assert!(
            (least..least + 100).contains(&shape.parts[0].tokens),
            "{shape:?}"
        );
    }
}

#[test]
fn a_replacement_is_written_in_the_blocks_of_its_role_and_never_into_a_call() {
    let replace = Edit {
        replace: Some(Counted::new("new")),
        ..Edit::default()
    };
    for (role, block_type) in [("user", "input_text"), ("assistant", "output_text")] {
        let said = json!({"role": role, "content": [{"type": block_type, "text": "old"}]});
        let replaced = message(Responses, said).rewrite(3, &replace);
        assert_eq!(value(&replaced)["content"][0]["type"], block_type);
        assert_eq!(replaced.content().parts, [Part::Text("new".into())]);
    }
    for (call, _) in pairs("") {
        let call = message(Responses, call);
        assert_eq!(call.rewrite(3, &replace), call);
    }
}

#[test]
fn an_edited_output_loses_its_id() {
    let output = json!({"type": "function_call_output", "id": "fco_1", "call_id": "a", "output": "line\n".repeat(500)});
    let clipped = value(&message(Responses, output).rewrite(3, &clip(40)));
    assert_eq!(
        (clipped.get("id"), &clipped["call_id"]),
        (None, &json!("a"))
    );
}

#[test]
fn a_detached_item_loses_its_id_unless_that_pairs_it() {
    for item in pairs("").into_iter().flat_map(<[Value; 2]>::from) {
        let detached = message(Responses, item.clone()).detached();
        assert_eq!(
            detached.content().parts,
            message(Responses, item.clone()).content().parts
        );
        assert_eq!(value(&detached).get("id").is_some(), item["id"] == "a");
    }
}
