//! OpenAI's Chat Completions, in which a reply is one text and a list of calls.

use serde_json::Value;

use super::{Fate, Numbering, Splice, is_named, replace};

const DELTA: &str = "/choices/0/delta";
const FINISH_REASON: &str = "/choices/0/finish_reason";
/// What stands between the texts of two replies.
const BREAK: &str = "\n\n";

#[derive(Default)]
pub struct Chat {
    numbering: Numbering,
    /// The id of the first chunk. A client takes a chunk with another for a new reply.
    id: Option<Value>,
    is_later_reply: bool,
    has_shown_text: bool,
    needs_break: bool,
    /// The text of the whole responses so far.
    text: String,
}

impl Splice for Chat {
    fn event(&mut self, chunk: &mut Value, hidden: &[String]) -> Fate {
        if let Some(id) = chunk.get_mut("id") {
            match self.is_later_reply {
                true => *id = self.id.clone().unwrap_or(id.take()),
                false => self.id = Some(id.clone()),
            }
        }
        let is_closing = chunk.pointer(FINISH_REASON).is_some_and(has_content);
        let delta = chunk.pointer_mut(DELTA).filter(|delta| delta.is_object());
        let is_emptied = delta.is_some_and(|delta| self.edit(delta, hidden) && is_empty(delta));
        match (is_closing, is_emptied) {
            (true, _) => Fate::Closing,
            (false, true) => Fate::Hidden,
            (false, false) => Fate::Shown,
        }
    }

    fn whole(&mut self, response: &mut Value, hidden: &[String]) {
        let Some(message @ Value::Object(_)) = response.pointer_mut("/choices/0/message") else {
            return;
        };
        remove_calls(message, |call| is_named(&call["function"], hidden));
        let said = message["content"].as_str().unwrap_or_default();
        let has_earlier_text = !self.text.is_empty();
        let gap = if has_earlier_text && !said.is_empty() {
            BREAK
        } else {
            ""
        };
        self.text.extend([gap, said]);
        if has_earlier_text {
            message["content"] = self.text.as_str().into();
        }
    }

    fn end_turn(&self, closing: &mut Value) {
        replace(closing, FINISH_REASON, "tool_calls", "stop");
    }

    fn remainder(&mut self, mut closing: Value) -> Option<Value> {
        (self.is_later_reply, self.needs_break) = (true, self.has_shown_text);
        // Some servers send the last of a reply, or all of it, along with its end.
        closing.pointer(DELTA).filter(|delta| !is_empty(delta))?;
        closing.pointer_mut(FINISH_REASON)?.take();
        closing.as_object_mut()?.shift_remove("usage");
        Some(closing)
    }
}

impl Chat {
    /// Returns whether it took anything out of the delta.
    fn edit(&mut self, delta: &mut Value, hidden: &[String]) -> bool {
        if let Some(Value::String(text)) = delta.get_mut("content").filter(|it| has_content(it)) {
            if std::mem::take(&mut self.needs_break) {
                text.insert_str(0, BREAK);
            }
            self.has_shown_text = true;
        }
        // Some clients would join a second role to the first, as they do with text.
        let fields = delta.as_object_mut().filter(|_| self.is_later_reply);
        let had_role = fields.is_some_and(|fields| fields.shift_remove("role").is_some());
        let had_calls = remove_calls(delta, |piece| {
            let (index, function) = (&piece["index"], &piece["function"]);
            let is_hidden = is_named(function, hidden);
            // Some servers repeat a call's name in each piece, or give all calls one number.
            if has_content(&function["name"]) && self.numbering.is_hidden(index) != Some(is_hidden)
            {
                self.numbering.open(index, is_hidden);
            }
            self.numbering.renumber(piece, "index") == Fate::Hidden
        });
        had_role || had_calls
    }
}

/// Removes calls from a message or a delta. Returns whether there were any to remove.
fn remove_calls(message: &mut Value, mut is_hidden: impl FnMut(&mut Value) -> bool) -> bool {
    let Some(Value::Array(calls)) = message.get_mut("tool_calls") else {
        return false;
    };
    let before = calls.len();
    calls.retain_mut(|call| !is_hidden(call));
    let left = calls.len();
    if let Some(fields) = message.as_object_mut().filter(|_| left == 0 && before > 0) {
        fields.shift_remove("tool_calls");
    }
    left < before
}

fn has_content(value: &Value) -> bool {
    !value.is_null() && *value != ""
}

fn is_empty(delta: &Value) -> bool {
    (delta.as_object()).is_none_or(|fields| !fields.values().any(has_content))
}
