//! A compaction provider that needs no model. It quotes what matters most, and lists identifiers.
//!
//! Every word of a summary but its labels is in the source, so it can be incomplete but not wrong.
//! It reads its own summaries back into quotes, so condensing them loses only what no longer fits.

mod choose;
mod identifiers;
mod line;
mod quotes;
mod standing;
mod text;

use creel_sdk::{IdentifierPolicy, Passage, Provider, ProviderInfo, Result, SummarizeRequest};
use creel_sdk::{Voice, host};
use quotes::{Quotes, attribution};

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
        let previous = request.previous.map(|text| Passage {
            seq: None,
            voice: Voice::Summary,
            text,
        });
        let source: Vec<_> = previous.into_iter().chain(request.source).collect();
        let target = shorter_than(&source, request.target_tokens);

        let mut focus = request.instructions.unwrap_or_default();
        let ranked = match request.identifiers {
            IdentifierPolicy::Off => Vec::new(),
            IdentifierPolicy::Strict => identifiers::rank(&source),
            IdentifierPolicy::Custom(instructions) => {
                focus = format!("{focus}\n{instructions}");
                identifiers::rank(&source)
            }
        };
        // Identifiers have first call on a quarter of the room, and then get what quotes leave.
        let reserved = host::count_tokens(&identifiers::line(&ranked, "", target / 4));
        let quotes = Quotes::find(&source);
        let chosen = choose::best(&quotes, &focus, target.saturating_sub(reserved));
        let body = quotes.write(&chosen);
        let free = target.saturating_sub(host::count_tokens(&body));
        let summary = format!("{body}{}", identifiers::line(&ranked, &body, free));

        match summary.trim_end() {
            "" => opening(&source, target),
            summary => Ok(summary.into()),
        }
    }
}

/// The target, or less if the source is not much longer. It counts only as far as it must.
fn shorter_than(source: &[Passage], target: u32) -> u32 {
    let mut tokens = 0;
    for passage in source.iter().filter(|it| attribution(it).is_none()) {
        if tokens * 2 / 3 >= u64::from(target) {
            break;
        }
        let enough = passage
            .text
            .floor_char_boundary((target as usize).saturating_mul(16));
        tokens += u64::from(host::count_tokens(&passage.text[..enough]));
    }
    (tokens * 2 / 3).min(target.into()) as u32
}

/// The first words of the source, for when not one quote fits.
fn opening(source: &[Passage], tokens: u32) -> Result<String> {
    let said = source.iter().filter(|it| attribution(it).is_none());
    let mut texts = said.map(|passage| passage.text.trim());
    let first = texts
        .find(|text| !text.is_empty())
        .ok_or("there is no text to summarise")?;
    let mut bytes = (tokens as usize).saturating_mul(4);
    loop {
        let opening = text::shorten(first, bytes);
        if bytes == 0 || host::count_tokens(&opening) <= tokens {
            return Ok(opening.into());
        }
        bytes /= 2;
    }
}

creel_sdk::export_provider!(Extractive);
