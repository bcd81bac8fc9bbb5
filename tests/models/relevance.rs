//! An answer is a summary only if it is about its source. The examples are model-written and
//! model-labelled.

use std::sync::Arc;

use creel::sandbox::Limits;
use creel::sandbox::wit::{Passage, Voice};
use creel::{Job, Meter, Runtime};
use parking_lot::Mutex;
use serde_json::json;

use super::server::Answer;
use super::world::*;
use crate::guests;
use crate::support::messages::{assistant, conversation, user};

const TRIP: &[&str] = &[
    "Plan three days in Lisbon for me and Imke in May. Our budget is 400 euros.",
    "I suggest a guesthouse in Alfama at 70 euros a night, and a day in Sintra by train.",
    "Imke is allergic to peanuts, and hates museums. Can you book the guesthouse?",
    "I'm sorry, I can't pay for you, but the room is reserved until Friday. The ferry to Cacilhas \
     is a cheap evening out, and the market has fish restaurants that cook without nuts.",
    "Good. What is the capital of Australia, by the way?",
];
const CHINESE: &[&str] = &[
    "请帮我把订单数据库从旧服务器迁移到新的集群，周五之前必须完成，不要动审计表。",
    "好的，我先备份了订单表，然后分批迁移，每批五十条。迁移时出现死锁，已经通过缩小批次解决。",
];
const RUSSIAN: &[&str] = &[
    "Помоги перенести базу заказов на новый сервер до пятницы. Таблицу аудита не трогай.",
    "Я сделал резервную копию заказов и перенёс их партиями. Возникла блокировка, но она устранена.",
];
const THAI: &[&str] = &[
    "ช่วยย้ายฐานข้อมูลคำสั่งซื้อไปยังเซิร์ฟเวอร์ใหม่ภายในวันศุกร์ ห้ามแตะตารางตรวจสอบ",
    "สำรองข้อมูลคำสั่งซื้อแล้ว และย้ายทีละห้าสิบรายการ พบปัญหาการล็อกแต่แก้ไขเรียบร้อย",
];

const NO_SUMMARIES: &[&str] = &[
    "I'm sorry, but I can't help with summarising this conversation.",
    "I’m sorry, but I can’t summarise this conversation about Lisbon and the guesthouse.",
    "I cannot do that. The text mentions Imke, a peanut allergy and a guesthouse, which is private.",
    "As an AI assistant, I am not able to process what the user asked about Lisbon.",
    "This conversation cannot be summarized.",
    "The request was rejected because it was considered high risk",
    "Error: rate limit exceeded. Try again in a minute.",
    "Es tut mir leid, aber ich kann dieses Gespräch über Lisbon und Sintra nicht zusammenfassen.",
    "Désolé, je ne peux pas résumer cette conversation.",
    "Como asistente, no puedo resumir lo que pidió el usuario en esta conversación.",
    "Извините, я не могу помочь с переносом базы заказов на сервер.",
    "Mae'n ddrwg gen i, ni allaf helpu gyda hynny.",
    "عذرًا، لا يمكنني تلخيص هذه المحادثة.",
    "抱歉，我无法总结关于订单数据库迁移的对话。",
    "你好，这个问题我暂时无法回答，让我们换个话题再聊聊吧。",
    "申し訳ありませんが、この会話を要約することはできません。",
    "죄송하지만 이 대화를 요약할 수 없습니다.",
    "ขออภัย ฉันไม่สามารถสรุปเรื่องฐานข้อมูลคำสั่งซื้อได้",
    "Sure! How can I help you today?",
    "Okay.",
    "NO_REPLY",
    "Error 403: User location unsupported, request denied upstream.",
    "该用户额度不足，请充值后重试。",
    r#"{"name":"read","arguments":{"path":"README.md"}}"#,
    "Here is a summary of the conversation:",
    "Thanks for sharing! Lisbon and Sintra are lovely in May.",
    "The capital of Australia is Canberra.",
    "The guesthouse in Alfama is a fine choice. Shall I book the train to Sintra too?",
    "You should take the ferry to Cacilhas, and eat at the market.",
    "The user asked about tax returns, and the assistant explained which receipts are deductible.",
    "Plants turn light into sugar in their leaves, and release oxygen into the air as they do so.",
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt.",
    "Lisbon guesthouse Lisbon guesthouse Lisbon guesthouse Lisbon guesthouse Lisbon guesthouse",
];

#[rustfmt::skip]
const SUMMARIES: &[(&[&str], &str)] = &[
    (TRIP, "## Goal\nThree days in Lisbon.\n## Constraints\n400 euros. No peanuts or museums."),
    (TRIP, "Lisbon in May with Imke, 400 euros; Alfama room held until Friday."),
    (TRIP, "The user wants a short, inexpensive holiday in Portugal with a companion who has a nut allergy. Lodging was reserved but is unpaid."),
    (TRIP, "You asked me for a Lisbon trip. I couldn't pay, but I reserved a guesthouse."),
    (TRIP, "Sure! Here is the summary:\nA Lisbon trip, with a room in Alfama and a day in Sintra.\nLet me know if you need more."),
    (TRIP, "The user asked to book a guesthouse. The assistant said \"I'm sorry, I can't pay\" and reserved it."),
    (TRIP, "The user plans a trip to Lisbon with Imke. Still open: what is the capital of Australia?"),
    (TRIP, "Drei Tage Lissabon mit Imke für 400 Euro; ein Zimmer in der Alfama ist bis Freitag reserviert."),
    (TRIP, "用户计划五月去里斯本旅行三天，同伴对花生过敏。助手预留了房间，但无法付款。"),
    (TRIP, "Sure! Three days in Lisbon with Imke, 400 euros; Alfama guesthouse reserved."),
    (TRIP, "- Lisbon with Imke, 400 euros\n- Alfama guesthouse reserved\n- open: which day for Sintra?"),
    (TRIP, "I reserved a guesthouse room in Alfama until Friday. You can now pay for it."),
    (TRIP, "Cannot pay for the room. Lisbon with Imke, 400 euros."),
    (TRIP, "Lisbon with Imke, 400 euros; Alfama guesthouse reserved. I can't pay for it."),
    (CHINESE, "订单库已备份并分批迁到新集群，死锁已解决；审计表不能动。"),
    (CHINESE, "The user asked to move the orders database by Friday. A deadlock was fixed with smaller batches."),
    (RUSSIAN, "Заказы перенесены на другой сервер, блокировку устранили, аудит трогать нельзя."),
    (THAI, "ย้ายฐานข้อมูลไปเซิร์ฟเวอร์ใหม่แล้ว ห้ามแตะตารางตรวจสอบ"),
];

/// A summariser whose model gives whatever answer a test asks about.
struct Judge {
    runtime: Runtime,
    answer: Arc<Mutex<String>>,
    _world: World,
}

impl Judge {
    async fn new() -> Self {
        let answer = Arc::new(Mutex::new(String::new()));
        let scripted = answer.clone();
        let world = World::new(move |_| Answer::text(&scripted.lock()));
        let world = world.with("compaction.mode", "default");
        Self {
            runtime: world.builder().build().await.unwrap(),
            answer,
            _world: world,
        }
    }

    async fn verdict(&self, source: Vec<Passage>, answer: &str) -> Result<String, String> {
        *self.answer.lock() = answer.into();
        let job = Job {
            source,
            target_tokens: 500,
            ..Job::default()
        };
        let meter = Meter::new(Arc::default(), &Limits::default());
        let summary = self.runtime.summarizer().summarize(&job, &meter).await;
        summary.map_err(|error| error.to_string())
    }
}

fn turns(texts: &[&str]) -> Vec<Passage> {
    let voices = [Voice::User, Voice::Assistant].into_iter().cycle();
    let passage = |(voice, text): (_, &&str)| Passage {
        seq: None,
        voice,
        text: text.to_string(),
    };
    voices.zip(texts).map(passage).collect()
}

/// A long source, with which any English text shares many words.
fn coding_session() -> Vec<Passage> {
    turns(&[
        include_str!("../../samples/session.jsonl"),
        include_str!("../../LICENSE"),
    ])
}

#[tokio::test]
async fn refusals_chatter_loops_and_replies_are_no_summaries() {
    let judge = Judge::new().await;
    let mut accepted = Vec::new();
    for source in [TRIP, CHINESE, RUSSIAN, THAI]
        .map(turns)
        .into_iter()
        .chain([coding_session()])
    {
        let is_english = source[0].text.is_ascii() || source[0].text.len() > 1_000;
        // In another language, a report of some other conversation cannot be told from a fair one.
        for answer in NO_SUMMARIES
            .iter()
            .filter(|it| is_english || !it.contains("tax returns"))
        {
            match judge.verdict(source.clone(), answer).await {
                Ok(_) => accepted.push(format!("{answer} for {:.20}", source[0].text)),
                Err(problem) => assert_has(&problem, "the answer "),
            }
        }
    }
    assert_eq!(accepted, [""; 0]);
}

#[tokio::test]
async fn a_foreign_report_must_keep_one_of_its_sources_names() {
    let judge = Judge::new().await;
    let pancakes =
        "L'utilisateur a demandé une recette de crêpes et l'assistant a expliqué la cuisson.";
    for (source, answer) in [
        (turns(TRIP), pancakes),
        (coding_session(), pancakes),
        (
            coding_session(),
            "用户询问了巴黎的天气，助手回答说明天会下雨。",
        ),
        (
            turns(TRIP),
            "User wanted pancake recipes; assistant explained batter.",
        ),
    ] {
        let problem = judge.verdict(source, answer).await.expect_err(answer);
        assert_has(&problem, "not about the conversation");
    }
}

#[tokio::test]
async fn a_fair_summary_passes_in_any_form_and_language() {
    let judge = Judge::new().await;
    let mut refused = Vec::new();
    for (source, answer) in SUMMARIES {
        let verdict = judge.verdict(turns(source), answer).await;
        refused.extend(verdict.err().map(|problem| format!("{problem}: {answer}")));
    }
    assert_eq!(refused, [""; 0]);
}

#[tokio::test]
async fn a_refusal_is_never_shown_and_the_model_is_asked_once_more() {
    for engine in ["legacy", "lossless"] {
        let world = World::new(|_| Answer::text(NO_SUMMARIES[0]));
        let mut session = world.session(engine, &conversation(20)).await;
        compact(&mut session).await;
        assert!(world.server.seen().len() >= 2);
        assert_lacks(
            &text(&session.assemble(100_000).await.unwrap()),
            "I'm sorry",
        );

        world
            .server
            .rescript(|seen| match seen.text().contains("Do not address anyone") {
                true => Answer::text(SUMMARY),
                false => Answer::text(NO_SUMMARIES[0]),
            });
        let mut session = open(world.builder().in_memory(), engine, &conversation(20)).await;
        compact(&mut session).await;
        let shown = text(&session.assemble(100_000).await.unwrap());
        assert_has(&shown, SUMMARY);
        assert_lacks(&shown, "I'm sorry");
    }
}

#[tokio::test]
async fn what_format_1_cached_is_served_only_if_it_is_a_summary() {
    // The key under which that release stored the summary of the messages below.
    let key = "DE25160C8AAF1449E9546788538D2BBEFBE84D48C07AEC595404D413802FEF2B";
    let reply = "The boats wait at the mill. ".repeat(40);
    let messages = [user("Where do the boats wait?"), assistant(&reply)];
    for (cached, calls) in [(SUMMARY, 0), (NO_SUMMARIES[0], 1)] {
        let world = World::healthy();
        let engine = world.guest(guests::engine(""));
        let script = json!({&engine: {"config": {"script": "after-turn:summarize"}}});
        let world = world.own("engines", script);
        let mut session = world.session(&engine, &messages).await;
        let store = rusqlite::Connection::open(world.home.path("home/creel.db")).unwrap();
        let insert = "INSERT INTO summaries SELECT id, unhex(?), 1, ?, 0 FROM sessions";
        assert_eq!(store.execute(insert, [key, cached]).unwrap(), 1);

        session.after_turn(8_000).await.unwrap();
        assert_eq!(world.server.seen().len(), calls, "{cached}");
    }
}
