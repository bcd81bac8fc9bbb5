//! Lets a client go on by `previous_response_id` from a reply that used the engine's tools.
//!
//! A stream keeps the id of its first response, but the provider holds the whole reply only under
//! the last one's. And if that one called both kinds of tool, the engine's results are still owed.

use std::sync::Arc;

use bytes::Bytes;
use creel::Message;
use creel::message::json::{self, Object};
use creel_support::recent::Recent;

const PREVIOUS: &str = "previous_response_id";
const KEPT_REPLIES: usize = 1_000;

/// By the id that the client was shown.
pub struct Continuations(Recent<String, Arc<Continuation>>);

struct Continuation {
    last_id: String,
    results: Vec<Message>,
}

impl Continuations {
    pub fn new() -> Self {
        Self(Recent::new(KEPT_REPLIES))
    }

    pub fn remember(&self, (shown_id, last_id): (String, String), results: Vec<Message>) {
        if shown_id == last_id && results.is_empty() {
            return;
        }
        self.0
            .set(shown_id, Arc::new(Continuation { last_id, results }));
    }

    /// The body to send in place of one that goes on from such a reply.
    pub fn amended(&self, body: &[u8]) -> Option<Bytes> {
        let mut fields = Object::parse(str::from_utf8(body).ok()?).ok()?;
        let known = self.0.get(&fields.string(PREVIOUS)?.into())?;
        if !known.results.is_empty() {
            let input = fields.get("input").unwrap_or("[]");
            let only_text = format!(r#"{{"role":"user","content":{input}}}"#);
            let items = json::array(input).unwrap_or(vec![&only_text]);
            let results = known.results.iter().map(Message::json);
            let input = json::list(&Vec::from_iter(results.chain(items)));
            fields.set("input", input);
        }
        fields.set(PREVIOUS, json::quote(&known.last_id));
        Some(fields.to_string().into())
    }
}
