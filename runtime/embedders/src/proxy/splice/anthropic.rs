//! Anthropic's Messages API, in which a reply is a list of blocks.

use serde_json::Value;

use super::{Fate, Numbering, Splice, is_named, join, replace};

#[derive(Default)]
pub struct Anthropic {
    numbering: Numbering,
    blocks: Vec<Value>,
}

impl Splice for Anthropic {
    fn event(&mut self, event: &mut Value, hidden: &[String]) -> Fate {
        match event["type"].as_str().unwrap_or_default() {
            "message_start" | "ping" => Fate::Opening,
            "content_block_start" => {
                let is_hidden = is_hidden(&event["content_block"], hidden);
                self.numbering.open(&event["index"], is_hidden);
                self.numbering.renumber(event, "index")
            }
            "content_block_delta" | "content_block_stop" => self.numbering.renumber(event, "index"),
            "message_delta" => Fate::Closing,
            "message_stop" => Fate::Last,
            _ => Fate::Shown,
        }
    }

    fn whole(&mut self, response: &mut Value, hidden: &[String]) {
        let content = response.get_mut("content");
        join(&mut self.blocks, content, |block| is_hidden(block, hidden));
    }

    fn end_turn(&self, closing: &mut Value) {
        for pointer in ["/stop_reason", "/delta/stop_reason"] {
            replace(closing, pointer, "tool_use", "end_turn");
        }
    }
}

fn is_hidden(block: &Value, hidden: &[String]) -> bool {
    block["type"] == "tool_use" && is_named(block, hidden)
}
