//! What each provider demands of a request, beyond a result for every call.

use serde::{Deserialize, Serialize};

use crate::message::Format;

/// The rules that the guard holds a context to.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Profile {
    /// What may be done with the model's earlier thinking.
    pub thinking: Thinking,
    /// Where a system message may stand, after the conversation has begun.
    pub system: SystemPlace,
    /// Whether the user and the assistant must take turns.
    pub roles: Roles,
    /// The most images in one request.
    pub max_images: u32,
    /// The most bytes that the messages of one request may take.
    pub max_bytes: u64,
}

/// What a model needs of its earlier thinking.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Thinking {
    /// It may be sent or left out.
    Free,
    /// Signed thinking is valid only after the very prefix that it was written under.
    Bound,
    /// A call must come back with the thinking that led to it.
    PassBack,
    /// The provider does not accept the signatures, so no signed thinking is sent.
    Refused,
}

/// Where a system message may stand. One that may not is shown as a notice from the host.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SystemPlace {
    /// Between any two groups.
    Anywhere,
    /// Straight after a user message, and not last.
    AfterUser,
    /// After the user's turn, and then either before a reply or last.
    BeforeReply,
    /// Only before the conversation.
    First,
}

/// Whether turns must alternate. Under each, a plan cannot make a context open with a reply, or
/// put one reply straight after another.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Roles {
    /// User messages may follow each other.
    Free,
    /// They alternate wherever the log's did. This suits a model whose rules are unknown.
    AsInLog,
    /// They always alternate.
    Alternate,
}

use Roles::{Alternate, AsInLog};
use SystemPlace::{AfterUser, Anywhere, BeforeReply, First};
use Thinking::{Bound, PassBack};

/// Each row is for the models whose names hold one of its words, and the first that matches wins.
/// A word that ends in `$` matches only if no minor version follows it.
#[rustfmt::skip]
const MODELS: &[(&[&str], Profile)] = &[
    (&["claude-3", "claude-4", "opus-4", "sonnet-4", "haiku-4", "opus-5$", "sonnet-5$", "fable-5$", "mythos-5$"],
                                               row(Thinking::Free, BeforeReply, Roles::Free, 100, 32)),
    (&["claude", "opus", "sonnet", "haiku"],   ANTHROPIC),
    (&["gemini"],                              row(PassBack, Anywhere, Alternate, 3_000, 20)),
    (&["gemma"],                               row(Thinking::Free, First, Alternate, 100, 20)),
    (&["mistral", "mixtral", "ministral", "magistral", "devstral", "codestral", "pixtral"],
                                               row(Thinking::Free, AfterUser, Alternate, 8, 20)),
    (&["deepseek", "kimi", "moonshot", "minimax", "glm-", "mimo"],
                                               row(PassBack, Anywhere, AsInLog, 100, 20)),
    (&["gpt-oss"],                             UNKNOWN),
    (&["gpt-", "codex", "openai/o"],           OPENAI),
];

const ANTHROPIC: Profile = row(Bound, BeforeReply, Roles::Free, 100, 32);
const OPENAI: Profile = row(PassBack, Anywhere, Roles::Free, 500, 50);
/// The shape that most providers accept.
const UNKNOWN: Profile = row(Bound, Anywhere, AsInLog, 100, 20);

/// Bedrock has limits of its own, whichever model is behind it, and its Converse API has rules too.
const BEDROCK_IMAGES: u32 = 20;
const BEDROCK_MEGABYTES: u64 = 20;

const fn row(
    thinking: Thinking,
    system: SystemPlace,
    roles: Roles,
    max_images: u32,
    megabytes: u64,
) -> Profile {
    Profile {
        thinking,
        system,
        roles,
        max_images,
        max_bytes: for_messages(megabytes),
    }
}

/// One megabyte of a request is left for the system prompt and the tools.
const fn for_messages(megabytes: u64) -> u64 {
    (megabytes - 1) * 1_000_000
}

impl Profile {
    /// The rules for a model, named with or without its provider, that is spoken to in a format.
    pub fn of(format: Format, model: Option<&str>) -> Self {
        let name = model
            .unwrap_or_default()
            .to_ascii_lowercase()
            .replace(['.', '_'], "-");
        let is_it = |(words, _): &&(&[&str], Self)| words.iter().any(|word| has_word(&name, word));
        let known = MODELS.iter().find(is_it).map(|&(_, profile)| profile);
        let mut profile = match format {
            // Whatever model is behind it, the API itself has the last word on the order of roles.
            Format::Anthropic => Self {
                system: BeforeReply,
                roles: Roles::Free,
                ..known.unwrap_or(ANTHROPIC)
            },
            _ if format.joins_replies() => known.unwrap_or(OPENAI),
            _ => known.unwrap_or(UNKNOWN),
        };
        if name.contains("bedrock") || name.contains("anthropic-claude") {
            profile.max_images = profile.max_images.min(BEDROCK_IMAGES);
            profile.max_bytes = profile.max_bytes.min(for_messages(BEDROCK_MEGABYTES));
            if format != Format::Anthropic {
                (profile.roles, profile.system) = (Alternate, First);
            }
        }
        profile
    }
}

impl Default for Profile {
    fn default() -> Self {
        UNKNOWN
    }
}

fn has_word(name: &str, word: &str) -> bool {
    let Some(word) = word.strip_suffix('$') else {
        return name.contains(word);
    };
    name.split_once(word).is_some_and(|(_, rest)| {
        let digits = rest.bytes().skip(1).take_while(u8::is_ascii_digit).count();
        // More digits than that are a date.
        !(1..=2).contains(&digits)
    })
}
