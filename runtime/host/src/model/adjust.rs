//! The parts of a request that differ between servers, and that their refusals teach.

use serde_json::{Value, json};

use super::overflow::output_limit;
use crate::config::{Api, Endpoint};

/// What one server has asked to have otherwise.
#[derive(Clone, Copy, Default)]
pub(super) struct Adjustments {
    /// The highest output cap that it takes.
    longest_reply: Option<u32>,
    /// It wants the output cap under the other of its two names.
    other_cap_name: bool,
    /// It takes tools only from a model that does not reason.
    no_reasoning_with_tools: bool,
    /// It has no encrypted reasoning to include.
    no_encrypted_reasoning: bool,
}

impl Adjustments {
    /// Completes a request's body with its output cap and whatever else the server wants.
    pub fn apply(self, body: &mut Value, endpoint: &Endpoint, cap: u32) {
        let cap = cap.min(self.longest_reply.unwrap_or(cap));
        match endpoint.api {
            Api::Completions if endpoint.completion_tokens != self.other_cap_name => {
                body["max_completion_tokens"] = cap.into();
            }
            Api::Completions | Api::Anthropic => body["max_tokens"] = cap.into(),
            // OpenAI refuses a lower cap.
            Api::Responses => body["max_output_tokens"] = cap.max(16).into(),
            Api::Ollama => body["options"] = json!({"num_predict": cap}),
        }
        if let Some(window) = endpoint
            .ollama_window
            .filter(|_| endpoint.api == Api::Ollama)
        {
            body["options"]["num_ctx"] = window.into();
        }
        if self.no_reasoning_with_tools && body.get("tools").is_some() {
            body["reasoning_effort"] = "none".into();
        }
        if let Some(body) = body.as_object_mut().filter(|_| self.no_encrypted_reasoning) {
            body.shift_remove("include");
        }
    }

    /// Learns from a refusal. Returns whether the next request would differ.
    pub fn learn(&mut self, refusal: &str, api: Api, cap: u32) -> bool {
        if let Some(limit) = output_limit(refusal) {
            let lowers = limit < cap.min(self.longest_reply.unwrap_or(cap));
            self.longest_reply = Some(limit).filter(|_| lowers).or(self.longest_reply);
            return lowers;
        }
        let switch = match api {
            Api::Completions if refusal.contains("max_completion_tokens") => {
                &mut self.other_cap_name
            }
            Api::Completions if refusal.contains("reasoning_effort") => {
                &mut self.no_reasoning_with_tools
            }
            Api::Responses if refusal.to_lowercase().contains("encrypted content is not") => {
                &mut self.no_encrypted_reasoning
            }
            _ => return false,
        };
        !std::mem::replace(switch, true)
    }
}
