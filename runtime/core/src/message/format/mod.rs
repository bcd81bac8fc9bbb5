//! The formats. To add one, write its module, and give it a variant and a row in this file.

mod anthropic;
mod openai;
mod openclaw;
mod responses;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::json::Object;

/// Whose JSON shape a message has.
// A variant's number is stored with each message and never changes. It is also its row in `TABLE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// OpenClaw's and pi's agent messages.
    OpenClaw = 0,
    /// OpenAI's chat completions.
    OpenAi = 1,
    /// Anthropic's Messages API.
    Anthropic = 2,
    /// The items of OpenAI's Responses API.
    Responses = 3,
}

struct Row {
    format: Format,
    name: &'static str,
    title: &'static str,
    codec: &'static dyn Codec,
}

const TABLE: &[Row] = &[
    Row {
        format: Format::OpenClaw,
        name: "openclaw",
        title: "OpenClaw and pi",
        codec: &openclaw::OpenClaw,
    },
    Row {
        format: Format::OpenAi,
        name: "openai",
        title: "OpenAI chat",
        codec: &openai::OpenAi,
    },
    Row {
        format: Format::Anthropic,
        name: "anthropic",
        title: "Anthropic",
        codec: &anthropic::Anthropic,
    },
    Row {
        format: Format::Responses,
        name: "responses",
        title: "OpenAI Responses",
        codec: &responses::Responses,
    },
];

pub(super) fn codecs() -> impl Iterator<Item = &'static dyn Codec> {
    TABLE.iter().map(|row| row.codec)
}

/// The formats by their everyday names, for an error message.
pub(super) fn titles() -> String {
    Vec::from_iter(TABLE.iter().map(|row| row.title)).join(", ")
}

impl Format {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        TABLE.iter().map(|row| row.format)
    }

    /// The format of a message's JSON, told by a role, field or block that only one format has.
    /// None for a message that could be in several, such as plain text.
    pub fn detect(json: &str) -> Option<Self> {
        Self::owner(&Object::lenient(json), Self::all())
    }

    /// The byte that stands for it in a store.
    pub fn stored_id(self) -> u8 {
        self as u8
    }

    /// The format with this [`stored_id`](Self::stored_id).
    pub fn from_stored_id(id: u8) -> Option<Self> {
        Self::all().nth(id.into())
    }

    /// Whether assistant messages that follow each other are one reply.
    pub fn joins_replies(self) -> bool {
        self.codec().joins_replies()
    }

    pub(super) fn codec(self) -> &'static dyn Codec {
        TABLE[usize::from(self.stored_id())].codec
    }

    /// The first of the candidates to which the message, or else one of its blocks, belongs.
    pub(super) fn owner(
        message: &Object,
        candidates: impl Iterator<Item = Self> + Clone,
    ) -> Option<Self> {
        let find = |owns: &dyn Fn(&dyn Codec) -> bool| {
            candidates.clone().find(|format| owns(format.codec()))
        };
        let role = message.text("role").to_ascii_lowercase();
        // Of a message without a role, the type says more than any other field can.
        if role.is_empty() {
            return find(&|codec| codec.kind(message, "").is_some());
        }
        find(&|codec| codec.owns_message(message, &role)).or_else(|| {
            message.array("content").into_iter().find_map(|json| {
                let block = Object::lenient(json);
                find(&|codec| codec.owns_block(&block, &block.text("type")))
            })
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(TABLE[usize::from(self.stored_id())].name)
    }
}
