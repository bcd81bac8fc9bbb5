//! Each method does what docs/json-rpc.md says.

use serde_json::{Value, json};

use super::client::{Client, expand, result};
use crate::support::Home;
use crate::support::messages::{assistant, conversation, user};

fn lossless(home: &Home) -> Client {
    Client::new(home, json!({"engine": "lossless"}))
}

#[test]
fn an_acknowledged_append_survives_a_kill_and_its_keys_make_a_repeat_harmless() {
    let home = Home::new();
    let messages = [user("Again"), user("Again")];
    let append = json!({"session": "chat", "messages": messages, "keys": ["a", "b"]});
    assert_eq!(
        lossless(&home).call("append", append.clone()),
        json!({"added": 2, "length": 2})
    );
    let mut client = lossless(&home);
    assert_eq!(
        client.call("append", append),
        json!({"added": 0, "length": 2})
    );
    assert_eq!(client.log("chat"), messages);
}

#[test]
fn a_history_that_differs_branches_the_log() {
    let home = Home::new();
    let mut client = lossless(&home);
    client.append("chat", &[user("One"), assistant("quince"), user("Two")]);
    let edited = [user("One"), assistant("medlar")];
    let synced = client.call(
        "append",
        json!({"session": "chat", "messages": edited, "from": 0}),
    );
    assert_eq!(synced, json!({"added": 1, "length": 2}));
    assert_eq!(client.log("chat"), edited);

    let search = json!({"session": "chat", "name": "recall_search", "arguments": {"query": "quince medlar"}});
    let found = client.call("callTool", search)["text"].to_string();
    assert!(
        found.contains("medlar") && !found.contains("quince"),
        "{found}"
    );
    client.call("rewind", json!({"session": "chat", "length": 1}));
    assert_eq!(client.log("chat"), edited[..1]);
    client.call("reset", json!({"session": "chat"}));
    assert!(client.log("chat").is_empty());
}

#[test]
fn a_layout_stands_for_the_same_messages_and_repeats_none_that_the_client_has() {
    let home = Home::new();
    let mut client = lossless(&home);
    let history = conversation(40);
    client.append("chat", &history);
    let whole = client.call("assemble", json!({"session": "chat", "budget": 8000}));
    let mut request = json!({"session": "chat", "budget": 8000, "layout": true});
    let first = client.call("assemble", request.clone());
    assert_eq!(
        json!(expand(&first["layout"], &history, &[])),
        whole["messages"]
    );
    assert_eq!(first["tokens"], whole["tokens"]);

    let mut kept = first["layout"].as_array().unwrap().clone();
    kept.retain(Value::is_object);
    assert!(!kept.is_empty());
    request["have"] = kept.iter().map(|item| item["id"].clone()).collect();
    let second = client.call("assemble", request)["layout"].take();
    assert!(!second.to_string().contains("message"), "{second}");
    assert_eq!(json!(expand(&second, &history, &kept)), whole["messages"]);
}

#[test]
fn summaries_are_asked_of_the_client_with_the_session_and_the_instructions() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"clientModel": true}));
    let history = conversation(60);
    client.append("chat", &history);
    let mut asked = Vec::new();
    let mut model = |request: &Value| {
        asked.push(request["params"].clone());
        json!({"text": "Boats wait for grain until spring comes, where the river turns north past a mill."})
    };
    let compact = json!({"session": "chat", "budget": 40_000, "instructions": "Mind the mill"});
    assert_eq!(
        result(client.exchange("compact", compact, &mut model))["outcome"],
        "done"
    );
    let summary =
        result(client.exchange("summarize", json!({"messages": history[..8]}), &mut model));
    assert!(summary["summary"].as_str().unwrap().contains(
        "Boats wait for grain until spring comes, where the river turns north past a mill."
    ));

    assert_eq!(asked[0]["session"], "chat");
    assert!(asked[0].to_string().contains("Mind the mill"));
    assert!(asked.last().unwrap().get("session").is_none());
    let context = client.call("assemble", json!({"session": "chat", "budget": 40_000}));
    assert!(context["messages"].to_string().contains(
        "Boats wait for grain until spring comes, where the river turns north past a mill."
    ));
    let status = client.call("status", json!({"session": "chat"}));
    assert!(
        status["compactions"] == 1 && status["spend"]["calls"] != 0,
        "{status}"
    );
}

#[test]
fn a_client_that_compacts_is_told_to_and_its_summary_is_used() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"clientCompacts": true}));
    let history = conversation(5);
    client.append("chat", &history);
    let request = json!({"session": "chat", "budget": 9000});
    assert_eq!(
        client.call("compact", request.clone()),
        json!({"outcome": "delegated"})
    );
    client.call(
        "checkpoint",
        json!({"session": "chat", "summary": "So far, boats.", "firstKept": 16}),
    );
    let context = client.call("assemble", request);
    let messages = context["messages"].as_array().unwrap();
    assert!(messages[0].to_string().contains("So far, boats."));
    assert_eq!(context["stablePrefix"], 1);
    assert_eq!(messages[2..], history[16..]);
}

#[test]
fn recover_gives_a_smaller_context_for_an_overflow_and_for_nothing_else() {
    let home = Home::new();
    let mut client = lossless(&home);
    client.append("chat", &conversation(20));
    let refused = client.call("assemble", json!({"session": "chat", "budget": 30_000}));
    let other = client.call(
        "recover",
        json!({"session": "chat", "status": 429, "error": "rate limit"}),
    );
    assert_eq!(other["outcome"], "notOverflow");
    let error = "prompt is too long: 12000 tokens > 9000 maximum";
    let retry = client.call("recover", json!({"session": "chat", "error": error}));
    assert_eq!(retry["outcome"], "retry");
    assert!(retry["tokens"].as_u64() < refused["tokens"].as_u64());
    client.call(
        "afterTurn",
        json!({"session": "chat", "promptTokens": 7000}),
    );
}

#[test]
fn a_fork_starts_with_its_parents_log_and_goes_when_it_ends() {
    let home = Home::new();
    let mut client = lossless(&home);
    client.append("parent", &[user("Hello")]);
    for (child, length) in [("fork", 1), ("isolated", 0)] {
        client.call(
            "spawn",
            json!({"session": "parent", "child": child, "mode": child}),
        );
        let status = client.call("status", json!({"session": child}));
        assert!(
            status["parent"] == "parent" && status["length"] == length,
            "{status}"
        );
    }
    client.call(
        "endSubagent",
        json!({"session": "parent", "child": "fork", "reason": "deleted"}),
    );
    client.fail("status", json!({"session": "fork"}));
    client.call("close", json!({"session": "parent"}));
    assert_eq!(
        client.call("forget", json!({"session": "parent"})),
        json!({"forgotten": ["parent", "isolated"]})
    );
}

#[test]
fn a_withheld_message_reaches_no_summariser() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"clientModel": true}));
    let mut messages = conversation(3);
    let shell = json!({"role": "bashExecution", "command": "cat diary", "output": "quince"});
    for mut withheld in [shell, user("quince"), assistant("quince")] {
        withheld["excludeFromContext"] = true.into();
        messages.push(withheld);
    }
    let mut asked = String::new();
    client.exchange("summarize", json!({"messages": messages}), |request| {
        asked += &request.to_string();
        json!({"text": "Boats wait for grain until spring comes, where the river turns north past a mill."})
    });
    assert!(asked.contains("Request 2") && !asked.contains("quince"));
}

#[test]
fn a_server_in_memory_lists_its_own_sessions_and_leaves_none() {
    let home = Home::new();
    lossless(&home).append("stored", &[user("Hello")]);
    let mut client = Client::new(&home, json!({"inMemory": true}));
    client.append("passing", &[user("Hello")]);
    for (mut client, name) in [(client, "passing"), (lossless(&home), "stored")] {
        let listed = client.call("sessions", json!({}))["sessions"].take();
        assert!(listed[0]["name"] == name && listed[1].is_null(), "{listed}");
    }
}

#[test]
fn messages_without_a_named_format_are_answered_in_their_own() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"engine": "legacy"}));
    let plain = |text| json!({"role": "user", "content": text});
    let function = json!({"name": "run", "arguments": "{}"});
    let openai = json!({"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]});
    let block = json!({"type": "tool_use", "id": "c", "name": "run", "input": {}});
    let anthropic = json!({"role": "assistant", "content": [block]});
    for (session, call, result) in [
        ("a", &openai, "tool_call_id"),
        ("b", &anthropic, "tool_result"),
    ] {
        for message in [plain("Go."), call.clone(), plain("Stop.")] {
            client.append(session, &[message]);
        }
        let context = client.call("assemble", json!({"session": session, "budget": 8000}));
        let sent = context["messages"].to_string();
        assert!(
            sent.contains(result) && !sent.contains("toolResult"),
            "{sent}"
        );
    }
    let (code, why) = client.fail(
        "append",
        json!({"session": "c", "messages": [openai, anthropic]}),
    );
    assert!(code == -32602 && why.contains("`format`"), "{why}");
}

#[test]
fn the_named_model_decides_whether_a_context_may_open_with_a_reply() {
    let home = Home::new();
    let mut client = Client::new(&home, json!({"engine": "legacy"}));
    client.append("chat", &[assistant("Welcome"), user("Hello")]);
    for (model, first) in [("gpt-6", "assistant"), ("google/gemini-3-pro", "user")] {
        let context = client.call(
            "assemble",
            json!({"session": "chat", "budget": 900, "model": model}),
        );
        assert_eq!(context["messages"][0]["role"], first);
    }
}

#[test]
fn a_subagent_has_the_engine_that_its_parent_chose() {
    let home = Home::new();
    let mut client = lossless(&home);
    client.call("open", json!({"session": "parent", "engine": "legacy"}));
    client.append("parent", &[user("Hello")]);
    client.call(
        "spawn",
        json!({"session": "parent", "child": "child", "mode": "fork"}),
    );
    assert_eq!(
        client.call("status", json!({"session": "child"}))["engine"],
        "legacy"
    );
}
