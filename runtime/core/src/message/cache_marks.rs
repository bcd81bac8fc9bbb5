//! The `cache_control` marks with which a client tells a provider where to cache a prompt.

use super::Message;
use super::json::{self, Object};

const MARK: &str = "cache_control";
/// A mark lies no deeper than on a block of a document that is inside a result.
const DEEPEST: u8 = 3;

impl Message {
    /// How many marks it and its blocks have.
    pub fn cache_marks(&self) -> usize {
        self.unmarked().map_or(0, |(_, marks)| marks)
    }

    /// The same message without those marks.
    pub fn without_cache_marks(&self) -> Message {
        self.unmarked()
            .map_or_else(|| self.clone(), |(json, _)| self.with_json(json))
    }

    fn unmarked(&self) -> Option<(String, usize)> {
        memchr::memmem::find(self.json().as_bytes(), MARK.as_bytes())?;
        unmarked(self.json(), 0)
    }
}

/// An object without its marks, and how many there were. None if there were none.
fn unmarked(json: &str, depth: u8) -> Option<(String, usize)> {
    let original = Object::parse(json).ok()?;
    let mut object = original.clone();
    let mut marks = usize::from(object.get(MARK).is_some());
    object.remove(MARK);
    for key in ["content", "tool_calls"]
        .into_iter()
        .filter(|_| depth < DEEPEST)
    {
        let before = marks;
        let element = |json: &str| match unmarked(json, depth + 1) {
            Some((json, inside)) => {
                marks += inside;
                json
            }
            None => json.to_owned(),
        };
        let elements: Vec<_> = original.array(key).into_iter().map(element).collect();
        if marks > before {
            object.set(key, json::list(&elements));
        }
    }
    (marks > 0).then(|| (object.to_string(), marks))
}
