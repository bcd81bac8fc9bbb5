//! Masks the request's own credentials in what a server sends back, since some servers echo them.

use serde_json::Value;

use crate::secrets::MARK;

/// Local servers take placeholder keys such as `ollama`, which in a reply are only words.
const SHORTEST_IN_REPLY: usize = 12;
const SHORTEST_IN_ERROR: usize = 4;

#[derive(Default)]
pub(super) struct Redactor(Vec<String>);

impl Redactor {
    pub fn add(&mut self, secret: &str) {
        self.0.push(secret.into());
        self.0.sort_by_key(|secret| usize::MAX - secret.len());
    }

    pub fn error(&self, text: &str) -> String {
        self.redact(text, SHORTEST_IN_ERROR)
    }

    pub fn reply(&self, text: &str) -> String {
        self.redact(text, SHORTEST_IN_REPLY)
    }

    /// Masks them in every string of a reply's JSON.
    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.reply(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.json(field)),
            _ => {}
        }
    }

    /// Takes from a streaming reply the part that is safe to show, and leaves an ending that the
    /// next piece could complete into a credential.
    pub fn release(&self, pending: &mut String) -> String {
        let mut text = self.reply(pending);
        let held = (self.secrets(SHORTEST_IN_REPLY))
            .flat_map(|secret| (1..secret.len()).filter_map(|end| secret.get(..end)))
            .filter(|start| text.ends_with(start))
            .map(str::len)
            .max();
        *pending = text.split_off(text.len() - held.unwrap_or(0));
        text
    }

    fn redact(&self, text: &str, shortest: usize) -> String {
        (self.secrets(shortest)).fold(text.into(), |text, secret| text.replace(secret, MARK))
    }

    fn secrets(&self, shortest: usize) -> impl Iterator<Item = &String> {
        self.0.iter().filter(move |secret| secret.len() >= shortest)
    }
}
