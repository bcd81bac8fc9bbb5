//! Other programs' files are refused by name.

use creel::Transcript;
use serde_json::json;

use super::lines;

#[test]
fn a_foreign_file_is_refused_with_its_name_and_what_creel_reads() {
    let text = json!([{"type": "text", "text": "hi"}]);
    let qwen = json!({"uuid": "a", "type": "user", "message": {"role": "user", "parts": [{"text": "hi"}]}});
    let files = [
        (
            "Gemini CLI",
            vec![json!({"projectHash": "p", "messages": [{"type": "user", "content": "hi"}]})],
        ),
        (
            "Gemini CLI",
            vec![
                json!({"sessionId": "s", "projectHash": "p"}),
                json!({"type": "user", "content": "hi"}),
            ],
        ),
        (
            "Gemini",
            vec![json!({"contents": [{"role": "user", "parts": [{"text": "hi"}]}]})],
        ),
        ("Qwen Code", vec![qwen.clone()]),
        (
            "Qwen Code",
            vec![json!({"uuid": "s", "type": "system"}), qwen],
        ),
        (
            "opencode",
            vec![
                json!({"info": {"id": "s"}, "messages": [{"info": {"role": "user"}, "parts": text}]}),
            ],
        ),
        (
            "Cursor",
            vec![json!({"role": "user", "message": {"content": text}})],
        ),
        ("AI SDK", vec![json!([{"role": "user", "parts": text}])]),
        (
            "LangChain",
            vec![json!([{"type": "human", "data": {"content": "hi"}}])],
        ),
        ("LangChain", vec![json!({"type": "human", "content": "hi"})]),
        (
            "ShareGPT",
            vec![json!([{"id": "1", "conversations": [{"from": "human", "value": "hi"}]}])],
        ),
        (
            "SWE-agent",
            vec![json!({"trajectory": [], "history": [{"role": "user", "content": "hi"}]})],
        ),
        (
            "Copilot CLI",
            vec![json!({"type": "session.start", "data": {}, "parentId": null})],
        ),
        ("Droid", vec![json!({"type": "session_start", "id": "s"})]),
    ];
    for (program, values) in files {
        let error = Transcript::read(lines(&values).into_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(program) && error.contains("Anthropic"),
            "{program}: {error}"
        );
    }
}
