//! Makes one reply out of several, without the calls to the engine's tools, in each API's terms.

mod anthropic;
mod chat;
mod responses;
mod usage;

use std::collections::HashMap;

use creel::Format;
use serde_json::Value;

pub use usage::Usage;

/// What becomes of an event of a stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// It announces a reply, so only the first reply's is shown.
    Opening,
    Shown,
    Hidden,
    /// It says that the reply is over, so it waits until that is known to be the last reply.
    Closing,
    /// It is a closing event, and the stream has no more.
    Last,
}

/// It lasts for one request of the client's. `hidden` names the engine's tools.
pub trait Splice: Send + Sync {
    /// Edits the next event of a stream.
    fn event(&mut self, event: &mut Value, hidden: &[String]) -> Fate;

    /// Edits a whole response, and puts what the earlier ones showed in it.
    fn whole(&mut self, response: &mut Value, hidden: &[String]);

    /// Edits the response, or a closing event, of a last reply whose calls were all hidden.
    fn end_turn(&self, _closing: &mut Value) {}

    /// The id that the client was shown and that of the last reply, where a client can go on by id.
    fn ids(&self) -> Option<(String, String)> {
        None
    }

    /// What is to be shown of a closing event, when another reply follows.
    fn remainder(&mut self, _closing: Value) -> Option<Value> {
        None
    }
}

pub fn of(format: Format) -> Box<dyn Splice> {
    match format {
        Format::Anthropic => Box::<anthropic::Anthropic>::default(),
        Format::Responses => Box::<responses::Responses>::default(),
        _ => Box::<chat::Chat>::default(),
    }
}

/// The client's number for each block or call of a stream, which skips the hidden ones and runs on
/// from one reply to the next.
#[derive(Default)]
struct Numbering {
    shown: u64,
    /// By the upstream's number. None is hidden.
    numbers: HashMap<u64, Option<u64>>,
}

impl Numbering {
    fn open(&mut self, index: &Value, is_hidden: bool) {
        let number = (!is_hidden).then_some(self.shown);
        self.numbers.insert(index.as_u64().unwrap_or(0), number);
        self.shown += u64::from(!is_hidden);
    }

    /// None if nothing has been opened under this number.
    fn is_hidden(&self, index: &Value) -> Option<bool> {
        let number = self.numbers.get(&index.as_u64().unwrap_or(0));
        number.map(Option::is_none)
    }

    /// Gives an event the client's number in its member `key`.
    fn renumber(&self, event: &mut Value, key: &str) -> Fate {
        let number = self.numbers.get(&event[key].as_u64().unwrap_or(0));
        match (number, event.get_mut(key)) {
            (Some(None), _) => return Fate::Hidden,
            (Some(&Some(number)), Some(index)) => *index = number.into(),
            _ => {}
        }
        Fate::Shown
    }
}

fn is_named(call: &Value, names: &[String]) -> bool {
    names.iter().any(|name| call["name"] == *name)
}

/// Adds the items of a list that are not hidden to those shown so far, and gives it all of them.
fn join(shown: &mut Vec<Value>, list: Option<&mut Value>, is_hidden: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(items)) = list {
        shown.extend(items.drain(..).filter(|item| !is_hidden(item)));
        items.clone_from(shown);
    }
}

/// Changes the value at a JSON pointer, if it is `old`.
fn replace(value: &mut Value, pointer: &str, old: &str, new: &str) {
    if let Some(found) = value.pointer_mut(pointer).filter(|found| **found == old) {
        *found = new.into();
    }
}
