//! What each family of providers refuses, from its documents and its SDK.
//!
//! These checks work on JSON and share no code with creel. Each returns the provider's complaint.

mod anthropic;
mod chat;
mod responses;
mod turns;

use serde_json::Value;

/// A family of providers with the same rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    Anthropic,
    /// Anthropic's newer models, whose thinking is valid only after the history that it followed.
    AnthropicBinding,
    OpenAiChat,
    Responses,
    Gemini,
    Bedrock,
    Mistral,
    /// A chat template that insists on turn-taking, as Gemma's and Mistral's do.
    StrictTemplate,
    /// DeepSeek and Kimi in thinking mode.
    ThinkingMode,
}

/// A request, and what the provider remembers of the conversation.
pub struct Sent<'a> {
    pub messages: &'a [Value],
    /// The conversation as it was first had, with every signature and item that the provider issued.
    pub log: &'a [Value],
    /// Whether the system prompt has changed since.
    pub has_new_system_prompt: bool,
}

pub type Verdict = Result<(), String>;

impl Provider {
    pub fn check(self, sent: &Sent) -> Verdict {
        let (turns, log) = (turns::read(sent.messages), turns::read(sent.log));
        match self {
            Self::Anthropic => anthropic::messages(&turns, &log),
            Self::AnthropicBinding => anthropic::messages(&turns, &log)
                .and_then(|()| anthropic::binding(&turns, &log, sent.has_new_system_prompt)),
            Self::Bedrock => anthropic::bedrock(&turns),
            Self::OpenAiChat => chat::openai(&turns),
            Self::Gemini => chat::gemini(&turns),
            Self::Mistral => chat::mistral(&turns),
            Self::StrictTemplate => chat::strict_template(&turns),
            Self::ThinkingMode => chat::thinking_mode(&turns),
            Self::Responses => responses::input(sent.messages, sent.log),
        }
    }
}

fn require(holds: bool, complaint: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| complaint.to_owned())
}
