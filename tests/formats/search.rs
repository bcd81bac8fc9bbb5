use creel::search::{Matches, Query, SearchError, search};
use creel::{Format, Runtime, Session, SpawnMode};
use serde_json::{Value, json};

use super::message;
use crate::support::messages::{assistant, result, user, words};

async fn runtime() -> Runtime {
    let builder = Runtime::builder()
        .in_memory()
        .cache(crate::support::cache());
    builder.build().await.unwrap()
}

pub fn append(session: &mut Session, messages: impl IntoIterator<Item = Value>) {
    let messages = messages
        .into_iter()
        .map(|json| message(Format::OpenClaw, json));
    session.append(messages).unwrap();
}

pub async fn session(messages: impl IntoIterator<Item = Value>) -> Session {
    let runtime = runtime().await;
    let mut session = runtime
        .session("s", &runtime.engine("legacy").await.unwrap())
        .unwrap();
    append(&mut session, messages);
    session
}

fn ask(session: &Session, text: &str, regex: bool) -> Result<Matches, SearchError> {
    let mut query = Query::text(text);
    query.regex = regex;
    search(session.log(), &query, &["recall".into()])
}

fn seqs(matches: Result<Matches, SearchError>) -> Vec<u32> {
    let matches = matches.unwrap();
    assert_eq!(matches.stopped_at, None);
    matches.hits.iter().map(|hit| hit.seq).collect()
}

fn find(session: &Session, text: &str) -> Vec<u32> {
    seqs(ask(session, text, false))
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    json!({"role": "assistant", "content": [{"type": "toolCall", "id": id, "name": name, "arguments": arguments}]})
}

#[tokio::test]
async fn words_are_found_in_any_script_inflection_and_style_of_name() {
    let cases = [
        ("数据库", "我们昨天把数据库迁移到了新的服务器"),
        ("猫", "我的猫很可爱"),
        ("タワー", "東京タワーに行きました"),
        ("ข้าวผัด", "วันนี้ฉันกินข้าวผัดกับเพื่อน"),
        ("학교", "내일 학교에서 만나요"),
        ("مدرسة", "ذهبتُ إلى المَدْرَسَةِ صباحاً"),
        ("ПРИВЕТ", "привет, мир"),
        ("cafe\u{301}", "Meet at the CAFÉ"),
        ("selector", "port userMessageSelector next"),
        ("http", "the parseHTTPResponse helper"),
        ("retries", "set max_retry_count to 3"),
        ("load_config", "call loadConfig"),
        ("stopping", "it stopped"),
        ("9f86d081884c7d65", "commit 9f86d081884c7d65."),
    ];
    let session = session(cases.map(|(_, text)| user(text))).await;
    for (seq, (query, _)) in (0..).zip(cases) {
        assert_eq!(find(&session, query), [seq], "{query}");
    }
}

#[tokio::test]
async fn thinking_arguments_and_results_are_searched_as_plain_text() {
    let thinking = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "perhaps a deadlock"}]});
    let write = call("a", "write", json!({"text": "first\nheron"}));
    let session = session([thinking, write, result("a", "disk quota")]).await;
    for (seq, word) in (0..).zip(["deadlock", "heron", "quota"]) {
        assert_eq!(find(&session, word), [seq]);
        assert_eq!(seqs(ask(&session, word, true)), [seq]);
    }
    assert_eq!(seqs(ask(&session, "^heron", true)), [1]);
}

#[tokio::test]
async fn a_question_finds_the_reply_to_the_message_that_matches_it() {
    let filler = |seed| user(&words(seed, 20));
    let exchange = [
        user("Which port did we choose for the gateway?"),
        assistant("28791."),
    ];
    let session = session(
        (0..20)
            .map(filler)
            .chain(exchange)
            .chain((0..20).map(filler)),
    )
    .await;
    assert_eq!(find(&session, "what is the gateway's port?")[..2], [20, 21]);
    assert_eq!(find(&session, "gateway"), [20]);
}

#[tokio::test]
async fn a_short_message_outranks_newer_dumps_that_mention_the_same_words() {
    let dump = |seed| {
        result(
            "a",
            &format!("{} cache {} eviction", words(seed, 400), words(seed, 400)),
        )
    };
    let session = session(
        [user("fix cache eviction")]
            .into_iter()
            .chain((0..150).map(dump)),
    )
    .await;
    assert_eq!(find(&session, "cache eviction")[0], 0);
}

#[tokio::test]
async fn a_phrase_must_be_there_word_for_word() {
    let texts = [
        "refused connection",
        "Connection, refused!",
        "to be or not to be",
        "connection was refused",
    ];
    let session = session(texts.map(user)).await;
    assert_eq!(find(&session, "\"connection refused\""), [1]);
    assert_eq!(find(&session, "why “connection was refused”"), [3]);
    assert_eq!(find(&session, "\"or not to\""), [2]);
    assert_eq!(find(&session, "to be"), [2]);
    assert!(find(&session, "\"connection refused\" \"to be\"").is_empty());
}

#[tokio::test]
async fn no_query_is_index_syntax() {
    let session = session([user("kestrel"), user("other")]).await;
    for query in [
        "kestrel*",
        "NOT kestrel",
        "terms:kestrel",
        "\"kestrel",
        "NEAR(kestrel)",
        "^kestrel'; --\0",
    ] {
        assert_eq!(find(&session, query), [0], "{query}");
    }
    for query in ["", "\"\"", "*", "_", "\u{301}"] {
        assert!(find(&session, query).is_empty(), "{query}");
    }
}

#[tokio::test]
async fn a_regex_reaches_the_oldest_message_and_lists_the_newest_first() {
    let text = |seq: u32| user(&format!("{} E{seq:04} {}", words(1, 100), words(2, 100)));
    let session = session((0..700).map(text)).await;
    assert_eq!(seqs(ask(&session, r"E0[036]00\b", true)), [600, 300, 0]);
    assert_eq!(
        seqs(ask(&session, r"E\d+", true)),
        Vec::from_iter((690..700).rev())
    );
    for regex in [true, false] {
        let snippet = &ask(&session, "E0123", regex).unwrap().hits[0].snippet;
        assert!(
            snippet.starts_with('…') && snippet.contains(" E0123 ") && snippet.len() < 330,
            "{snippet}"
        );
    }
}

#[tokio::test]
async fn a_bad_or_huge_pattern_is_an_error() {
    let session = session([user("a")]).await;
    for (pattern, cause) in [("(a", "unclosed group"), (r"\w{999}{999}", "size limit")] {
        let error = ask(&session, pattern, true).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn the_engines_own_tool_traffic_never_crowds_out_the_original() {
    let recall = |_| {
        [
            call("r", "recall", json!({"query": "osprey"})),
            result("r", "osprey osprey"),
        ]
    };
    let mut mixed = call("r", "recall", json!({"query": "osprey"}));
    mixed["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({"type": "text", "text": "looking it up"}));
    let original = user(&format!("{} osprey", words(1, 100)));
    let session = session(
        [original, mixed]
            .into_iter()
            .chain((0..150).flat_map(recall)),
    )
    .await;
    for (query, regex) in [("osprey", false), ("\"osprey\"", false), ("osprey", true)] {
        assert_eq!(seqs(ask(&session, query, regex)), [0], "{query}");
    }
    assert_eq!(find(&session, "looking"), [1]);
}

#[tokio::test]
async fn a_search_sees_one_lineage() {
    let mut parent = session([user("plover one")]).await;
    let mut fork = parent.spawn("fork", SpawnMode::Fork).await.unwrap();
    let alone = parent.spawn("alone", SpawnMode::Isolated).await.unwrap();
    append(&mut parent, [user("plover later"), user("plover undone")]);
    append(&mut fork, [user("unrelated"), user("plover own")]);
    parent.rewind(2).unwrap();
    for regex in [false, true] {
        let sorted = |session| {
            Vec::from_iter(std::collections::BTreeSet::from_iter(seqs(ask(
                session, "plover", regex,
            ))))
        };
        assert_eq!(
            [&parent, &fork, &alone].map(sorted),
            [vec![0, 1], vec![0, 2], vec![]]
        );
    }
}
