//! The `compaction` and `contextPruning` settings.

use std::time::Duration;

use regex::{RegexSet, RegexSetBuilder};

use super::ConfigError;
use super::section::Section;
use super::setting::{Bytes, Positive, choices};
use crate::sandbox::wit::IdentifierPolicy;

/// When and how history is summarised.
#[derive(Clone, Debug)]
pub struct Compaction {
    /// Whether compaction starts on its own near the limit.
    pub enabled: bool,
    /// How a model is asked for a summary.
    pub mode: Mode,
    /// The room to leave below the limit, if set.
    pub reserve_tokens: Option<u32>,
    /// How much recent history stays as it is, if set.
    pub keep_recent_tokens: Option<u32>,
    /// The deadline for one compaction, with all its chunks, retries and fallbacks.
    pub timeout: Duration,
    /// The compaction provider that writes summaries, if any.
    pub provider: Option<String>,
    /// What summaries owe to paths, URLs and ids.
    pub identifiers: IdentifierPolicy,
    /// Instructions for every summary.
    pub custom_instructions: Option<String>,
    /// The size of active transcript that starts a compaction. None without truncation.
    pub max_active_transcript_bytes: Option<u64>,
    /// Whether a compaction starts a successor transcript.
    pub truncate_after_compaction: bool,
    /// Whether the embedder is told when a compaction starts and ends.
    pub notify_user: bool,
    /// The silent turn that saves notes before a compaction.
    pub memory_flush: MemoryFlush,
}

/// How a model is asked for a summary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Free form, one try.
    Default,
    /// Under fixed headings, with a second try after an unusable answer.
    Safeguard,
}

/// The silent turn that saves notes before a compaction.
#[derive(Clone, Debug)]
pub struct MemoryFlush {
    /// Whether it runs. It also needs a model and a workspace.
    pub enabled: bool,
    /// How many tokens before the compaction threshold it runs.
    pub soft_threshold_tokens: u32,
    /// What the model is asked to note, in place of the usual request.
    pub prompt: Option<String>,
}

/// How old tool results are trimmed from requests.
#[derive(Clone, Debug)]
pub struct Pruning {
    /// How long the provider's prompt cache lasts. Nothing is trimmed while it is warm.
    pub ttl: Duration,
    /// Whether results are cleared altogether when trimming them is not enough.
    pub hard_clear: bool,
    allow: RegexSet,
    deny: RegexSet,
}

enum Policy {
    Strict,
    Off,
    Custom,
}

struct Prunes(bool);

choices!(Mode { "default" => Self::Default, "safeguard" => Self::Safeguard });
choices!(Policy { "strict" => Self::Strict, "off" => Self::Off, "custom" => Self::Custom });
choices!(Prunes { "off" => Self(false), "cache-ttl" => Self(true) });

impl Compaction {
    pub(super) fn read(section: &Section, flush: &Section) -> Result<Self, ConfigError> {
        // "creel" is how OpenClaw hands summaries to creel; it names no provider of creel's.
        let provider = (section.get::<String>("provider")?).filter(|name| name != "creel");
        let mode = section.get("mode")?.filter(|_| provider.is_none());
        let timeout = section.get::<Positive>("timeoutSeconds")?;
        let max_bytes = (section.get::<Bytes>("maxActiveTranscriptBytes")?)
            .map(|bytes| bytes.0)
            .filter(|&bytes| bytes > 0);
        // Today's OpenClaw has no such switch: there the size alone turns truncation on.
        let truncate = (section.get("truncateAfterCompaction")?).unwrap_or(max_bytes.is_some());
        Ok(Self {
            enabled: section.get("enabled")?.unwrap_or(true),
            mode: mode.unwrap_or(Mode::Safeguard),
            reserve_tokens: section.get("reserveTokens")?,
            keep_recent_tokens: section.get("keepRecentTokens")?,
            timeout: Duration::from_secs(timeout.map_or(180, |seconds| seconds.0.into())),
            provider,
            identifiers: identifier_policy(section)?,
            custom_instructions: section.get("customInstructions")?,
            max_active_transcript_bytes: max_bytes.filter(|_| truncate),
            truncate_after_compaction: truncate,
            notify_user: section.get("notifyUser")?.unwrap_or(false),
            memory_flush: MemoryFlush {
                enabled: flush.get("enabled")?.unwrap_or(true),
                soft_threshold_tokens: flush.get("softThresholdTokens")?.unwrap_or(4_000),
                prompt: flush.get("prompt")?,
            },
        })
    }
}

fn identifier_policy(section: &Section) -> Result<IdentifierPolicy, ConfigError> {
    let instructions = section.get("identifierInstructions")?;
    match section.get("identifierPolicy")? {
        None | Some(Policy::Strict) => Ok(IdentifierPolicy::Strict),
        Some(Policy::Off) => Ok(IdentifierPolicy::Off),
        Some(Policy::Custom) => instructions.map(IdentifierPolicy::Custom).ok_or_else(|| {
            section.invalid(
                "identifierPolicy",
                "\"custom\" needs identifierInstructions",
            )
        }),
    }
}

impl Pruning {
    /// Whether this tool's results may be trimmed.
    pub fn covers(&self, tool: &str) -> bool {
        (self.allow.is_empty() || self.allow.is_match(tool)) && !self.deny.is_match(tool)
    }

    pub(super) fn read(section: &Section) -> Result<Option<Self>, ConfigError> {
        let tools = section.section("tools")?;
        let names = |key| {
            let names: Vec<String> = tools.get(key)?.unwrap_or_default();
            let pattern = |name: &String| format!("^{}$", regex::escape(name).replace(r"\*", ".*"));
            RegexSetBuilder::new(names.iter().map(pattern))
                .case_insensitive(true)
                .build()
                .map_err(|_| tools.invalid(key, "too many names"))
        };
        let hard_clear = section.section("hardClear")?;
        hard_clear.allow(&["placeholder"]);
        let pruning = Self {
            ttl: section.usable("ttl")?.unwrap_or(Duration::from_mins(5)),
            hard_clear: hard_clear.get("enabled")?.unwrap_or(true),
            allow: names("allow")?,
            deny: names("deny")?,
        };
        let mode = section.get::<Prunes>("mode")?;
        Ok(mode.is_some_and(|prunes| prunes.0).then_some(pruning))
    }
}
