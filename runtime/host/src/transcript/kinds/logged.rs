//! What a log says about a message outside the message itself.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::message::json::Object;
use crate::message::time_ms;

/// A stored message has to hold all that its header is made from. These facts go into a member
/// named `creel`, which is taken out again before the message is sent.
pub struct Logged<'a> {
    /// The JSON of the entry's time.
    pub timestamp: Option<&'a str>,
    /// The model that wrote a reply.
    pub model: Option<Cow<'a, str>>,
    /// Whether the program wrote the message, in the name of the user or the developer.
    pub injected: bool,
}

impl Logged<'_> {
    /// The JSON of the message with these facts.
    pub fn add_to(self, mut message: Object) -> String {
        let facts = [
            (
                "timestamp",
                self.timestamp.and_then(time_ms).map(Value::from),
            ),
            ("model", self.model.map(Value::from)),
            ("injected", self.injected.then_some(Value::from(true))),
        ];
        let known = facts
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let facts = Map::from_iter(known);
        if !facts.is_empty() {
            message
                .0
                .insert(0, ("creel".into(), Value::from(facts).to_string().into()));
        }
        message.to_string()
    }
}
