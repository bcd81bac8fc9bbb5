//! A compaction provider that behaves, but for what its script says.

use creel_sdk::{Provider, ProviderInfo, Result, SummarizeRequest};
use script::{Script, act, number};

struct Scripted;

impl Provider for Scripted {
    fn info() -> ProviderInfo {
        ProviderInfo {
            grants: Script::read().grants(),
            ..ProviderInfo::new("scripted", "Scripted provider", "1.0.0")
        }
    }

    fn summarize(request: SummarizeRequest) -> Result<String> {
        let script = Script::read();
        let texts: Vec<_> = request.source.iter().map(|it| it.text.as_str()).collect();
        for (name, value) in script.words() {
            act(name, value)?;
            match name {
                "empty" => return Ok(String::new()),
                "echo" => return Ok(texts.join("\n").repeat(2)),
                "answer" => return Ok("x".repeat(number(value))),
                "vague" => return Ok("They discussed the river.".into()),
                "slice" => texts.iter().for_each(|it| script::slice(it)),
                "needs-model" => act("complete", "1").expect("the model answers"),
                "quadratic" => act("burn", &(10 * texts.len().pow(2)).to_string())?,
                _ => {}
            }
        }
        let previous = request.previous.filter(|_| !script.has("forget-previous"));
        let words = texts.iter().flat_map(|text| text.split_ascii_whitespace());
        let opening: Vec<_> = words
            .clone()
            .filter(|word| word.len() < 80)
            .take(12)
            .collect();
        let mut summary =
            previous.unwrap_or_else(|| format!("Scripted summary: {}", opening.join(" ")));
        for word in words.filter(|word| word.contains('/') && word.len() < 80) {
            if summary.len() < 2 * request.target_tokens as usize && !summary.contains(word) {
                summary.extend([" ", word]);
            }
        }
        Ok(summary)
    }
}

creel_sdk::export_provider!(Scripted);
