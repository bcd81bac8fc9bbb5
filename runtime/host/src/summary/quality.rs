//! The host's checks on a summary, whoever wrote it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{Job, SummaryError};
use crate::sandbox::wit::Voice;
use crate::{identifiers, tokens};

/// Replaces an identifier in a summary that its source does not have.
const UNKNOWN_IDENTIFIER: &str = "[?]";
const LIST: &str = "Identifiers:";
/// A source of fewer tokens cannot usefully be made shorter.
const SMALLEST_SOURCE: u32 = 16;
/// The digits of a Git commit's hash, and the fewest that Git abbreviates it to.
const COMMIT: usize = 40;
const SHORTEST_COMMIT: usize = 7;

/// How long a job's summary should and may be.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub target: u32,
    most: u32,
}

impl Size {
    pub fn of(job: &Job) -> Result<Self, SummaryError> {
        // A source longer than this changes neither limit, so counting stops there.
        let enough = (job.target_tokens.saturating_mul(3)).max(SMALLEST_SOURCE);
        let source = texts(job)
            .try_fold(0, |sum, (_, text)| {
                Some(sum + tokens::count_within(text, enough - sum)?)
            })
            .unwrap_or(enough);
        // This is not the engine's fault, since it cannot know how much clipping will leave.
        if source < SMALLEST_SOURCE {
            let problem = format!("there is too little to summarise: {source} tokens");
            return Err(SummaryError::Unavailable(problem));
        }
        if job.target_tokens == 0 {
            let problem = "a target of 0 tokens leaves no room for a summary";
            return Err(SummaryError::Unavailable(problem.into()));
        }
        Ok(Self {
            target: job.target_tokens.min(source / 3 * 2),
            most: job.target_tokens.saturating_mul(2).min(source - 1),
        })
    }

    /// The summary's tokens, or what is wrong with it.
    pub fn check(self, summary: &str) -> Result<u32, String> {
        let most = self.most;
        match tokens::count_within(summary, most) {
            Some(0) => Err("the summary is empty".into()),
            Some(tokens) => Ok(tokens),
            None => Err(format!("the summary is too long: over {most} tokens")),
        }
    }
}

/// The `strict` policy. An identifier that the source lacks is replaced, since a wrong one is
/// worse than none. Those that the summary lacks are listed after it, as far as there is room.
pub(super) fn enforce_identifiers(
    summary: &str,
    job: &Job,
    instructions: Option<&str>,
    size: Size,
) -> Result<String, SummaryError> {
    let mut known: HashMap<&str, (Weight, usize)> = HashMap::new();
    let found = texts(job).flat_map(|(voice, text)| {
        identifiers::find(text).map(move |identifier| (identifier, Weight::of(voice)))
    });
    for (position, (identifier, weight)) in found.enumerate() {
        let rank = known.entry(identifier).or_insert((weight, position));
        *rank = (rank.0.max(weight), position);
    }

    let (mut result, mut copied, mut kept) = (String::new(), 0, HashSet::new());
    for identifier in identifiers::find(summary) {
        let sources = || {
            texts(job)
                .map(|(_, text)| text)
                .chain(instructions)
                .chain(job.attributions.speakers())
        };
        if known.contains_key(identifier)
            || kept.contains(identifier)
            || sources().any(|text| has_identifier(text, identifier))
        {
            kept.insert(identifier);
        } else {
            let start = identifier.as_ptr().addr() - summary.as_ptr().addr();
            result.extend([&summary[copied..start], UNKNOWN_IDENTIFIER]);
            copied = start + identifier.len();
        }
    }
    result += &summary[copied..];
    let used = size.check(&result).map_err(SummaryError::Unavailable)?;

    let mut missing: Vec<_> = (known.into_iter().filter(|(id, _)| !kept.contains(id))).collect();
    missing.sort_unstable_by_key(|&(_, rank)| Reverse(rank));
    // If the summary ends with a list of its own, its writer has chosen the best ones already.
    let (heading, spare) = match result.lines().last().is_some_and(|l| l.starts_with(LIST)) {
        true => (String::new(), 0),
        false => (format!("\n\n{LIST}"), size.target / 4),
    };
    let (mut list, mut listed) = (String::new(), tokens::count(&heading));
    for (identifier, (weight, _)) in missing {
        // Identifiers that only a tool printed, as in a listing, get a small share of the room.
        let room = match weight {
            Weight::Printed => spare,
            _ => size.target.saturating_sub(used).max(spare),
        };
        let item = format!(" {identifier}");
        listed += tokens::count(&item);
        if listed > room.min(size.most - used) {
            break;
        }
        list += &item;
    }
    let longer = format!("{result}{heading}{list}");
    let fits = !list.is_empty() && size.check(&longer).is_ok();
    Ok(if fits { longer } else { result })
}

/// How likely an identifier is to be needed again, by who gave it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Printed,
    Used,
    Asked,
}

impl Weight {
    fn of(voice: Voice) -> Self {
        match voice {
            Voice::User => Self::Asked,
            Voice::Assistant | Voice::Call | Voice::Summary => Self::Used,
            Voice::Thinking | Voice::Output | Voice::Failure | Voice::Context => Self::Printed,
        }
    }
}

fn texts(job: &Job) -> impl Iterator<Item = (Voice, &str)> {
    let previous = job.previous.iter().map(|text| (Voice::Summary, &**text));
    previous.chain(job.source.iter().map(|p| (p.voice, p.text.as_str())))
}

/// Whether a text has the identifier whole: `src/a.rs` stands in `/app/src/a.rs`, but `ORD-12`
/// does not stand in `ORD-123`. Other spellings of the same thing count: a version with or without
/// its `v`, a short commit hash, and a Windows path that JSON has escaped.
fn has_identifier(text: &str, identifier: &str) -> bool {
    let is_version = |word: &str| word.bytes().all(|b| b.is_ascii_digit() || b == b'.');
    let is_hex = |word: &str| word.bytes().all(|b| b.is_ascii_hexdigit());
    let goes_on = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';

    let identifier = identifier.trim_start_matches("./").trim_end_matches('/');
    let version =
        Some(identifier.trim_start_matches('v')).filter(|v| v.contains('.') && is_version(v));
    let escaped = identifier
        .contains('\\')
        .then(|| identifier.replace('\\', r"\\"));
    let mut spellings = [Some(version.unwrap_or(identifier)), escaped.as_deref()]
        .into_iter()
        .flatten();
    spellings.any(|spelling| {
        text.match_indices(spelling).any(|(start, _)| {
            let (before, rest) = text.split_at(start);
            let before = version.and(before.strip_suffix('v')).unwrap_or(before);
            let is_commit = || {
                let word = rest.split(|c| !goes_on(c)).next().unwrap_or_default();
                spelling.len() >= SHORTEST_COMMIT && word.len() == COMMIT && is_hex(word)
            };
            !before.ends_with(goes_on)
                && (!rest[spelling.len()..].starts_with(goes_on) || is_commit())
        })
    })
}
