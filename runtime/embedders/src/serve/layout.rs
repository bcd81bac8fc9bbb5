//! A context as ranges of the messages that the client has already, so that each message crosses
//! the pipe only once.

use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::rpc::{Answer, Error, answer};
use creel::Entry;
use creel::message::Edit;
use creel::{Context, Finding};

#[derive(Serialize)]
#[serde(untagged)]
enum Item {
    /// The client's own messages, from the first number up to the second.
    Run(usize, usize),
    /// A message that creel wrote or edited. Its id is a hash of it, so the client can keep it.
    Rendered {
        id: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<Box<RawValue>>,
    },
}

pub struct LayoutBuilder<'a> {
    context: &'a Context,
    have: HashSet<u64>,
    items: Vec<Item>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LayoutAnswer<'a> {
    layout: Vec<Item>,
    /// OpenClaw's plugin cannot place a cache mark, so it gets none.
    #[serde(skip_serializing_if = "Option::is_none")]
    stable_prefix: Option<usize>,
    system_prompt_addition: Option<&'a str>,
    tokens: u32,
    findings: &'a [Finding],
}

/// The layout for a client that holds the log, by `seq`, and the messages with the ids in `have`.
pub fn over_the_log(context: &Context, have: &[u64]) -> Answer {
    let mut items = LayoutBuilder::new(context, have);
    for entry in &context.layout.entries {
        match entry {
            Entry::Message { seq, .. } if !is_edited(entry) => {
                items.run(*seq as usize..*seq as usize + 1);
            }
            _ => items.render(entry)?,
        }
    }
    answer(LayoutAnswer {
        stable_prefix: Some(context.stable_prefix()?),
        ..items.finish()
    })
}

pub fn is_edited(entry: &Entry) -> bool {
    matches!(entry, Entry::Message { edit, .. } if *edit != Edit::default())
}

impl<'a> LayoutBuilder<'a> {
    pub fn new(context: &'a Context, have: &[u64]) -> Self {
        Self {
            context,
            have: have.iter().copied().collect(),
            items: Vec::new(),
        }
    }

    pub fn run(&mut self, range: Range<usize>) {
        match self.items.last_mut() {
            _ if range.is_empty() => {}
            Some(Item::Run(_, end)) if *end == range.start => *end = range.end,
            _ => self.items.push(Item::Run(range.start, range.end)),
        }
    }

    pub fn render(&mut self, entry: &Entry) -> Result<(), Error> {
        let rendered = self.context.render(entry)?;
        // 53 bits, which any language's JSON numbers hold exactly.
        let id = xxh3_64(rendered.json().as_bytes()) >> 11;
        let message = match self.have.contains(&id) {
            true => None,
            false => Some(RawValue::from_string(rendered.one_line().into())?),
        };
        self.items.push(Item::Rendered { id, message });
        Ok(())
    }

    pub fn finish(self) -> LayoutAnswer<'a> {
        LayoutAnswer {
            layout: self.items,
            stable_prefix: None,
            system_prompt_addition: self.context.addition(),
            tokens: self.context.tokens(),
            findings: &self.context.findings,
        }
    }
}
