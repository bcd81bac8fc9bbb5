//! A compaction provider that needs no model: it quotes the first line of each request and error.

use creel_sdk::{Provider, ProviderInfo, Result, SummarizeRequest, Voice};

struct Extractive;

impl Provider for Extractive {
    fn info() -> ProviderInfo {
        ProviderInfo::new(
            "extractive",
            "Extractive summariser",
            env!("CARGO_PKG_VERSION"),
        )
    }

    fn summarize(request: SummarizeRequest) -> Result<String> {
        let quoted = request
            .source
            .iter()
            .filter(|passage| passage.voice != Voice::Output);
        let texts = request
            .previous
            .iter()
            .chain(quoted.map(|passage| &passage.text));
        let lines = texts.filter_map(|text| text.lines().next());
        let size: usize = request
            .source
            .iter()
            .map(|passage| passage.text.len())
            .sum();
        let quotes = lines.flat_map(|line| line.chars().take(120).chain(['\n']));
        Ok(quotes
            .take((request.target_tokens as usize).min(size / 8 + 1))
            .collect())
    }
}

creel_sdk::export_provider!(Extractive);
