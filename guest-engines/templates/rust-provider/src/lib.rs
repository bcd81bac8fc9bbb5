//! A compaction provider that needs no model: it keeps the start of what the user and the
//! assistant said, as far back as fits.
//!
//! To ask the operator's model instead, add `Grant::Complete` to `info` and call `model::complete`.

use creel_sdk::{Passage, Provider, ProviderInfo, Result, SummarizeRequest, Voice, host};

/// How much of a passage is kept.
const LINE_CHARS: usize = 120;

struct Openings;

impl Provider for Openings {
    fn info() -> ProviderInfo {
        ProviderInfo::new("my-guest", "my-guest", env!("CARGO_PKG_VERSION"))
    }

    /// After an error, or a summary that is too long, the host falls back on its own summariser.
    fn summarize(request: SummarizeRequest) -> Result<String> {
        // The previous summary is replaced by this one, so it goes in too.
        let previous = request.previous.iter().flat_map(|text| text.lines());
        let lines = previous
            .map(String::from)
            .chain(request.source.iter().filter_map(line));

        let mut room = request.target_tokens;
        let mut kept = Vec::new();
        for line in lines.rev() {
            let Some(left) = room.checked_sub(host::count_tokens(&line) + 1) else {
                break;
            };
            room = left;
            kept.push(line);
        }
        if kept.is_empty() {
            return Ok("Earlier messages are left out.".into());
        }
        kept.reverse();
        Ok(kept.join("\n"))
    }
}

fn line(passage: &Passage) -> Option<String> {
    let speaker = match passage.voice {
        Voice::User => "User",
        Voice::Assistant => "Assistant",
        Voice::Summary => "Earlier",
        _ => return None,
    };
    let start: String = passage.text.trim().chars().take(LINE_CHARS).collect();
    Some(format!("{speaker}: {}", start.replace('\n', " ")))
}

creel_sdk::export_provider!(Openings);
