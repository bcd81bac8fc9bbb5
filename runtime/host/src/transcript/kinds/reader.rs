//! The seam between a file and its kind: all that one kind's module has to provide.

use crate::message::json::{self, Object};
use crate::transcript::error::{Problem, ReadError};
use crate::transcript::item::Transcript;
use crate::transcript::place::Place;
use crate::transcript::source::Source;

/// Returns a reader if a file whose first record is this one is of the module's kind.
pub type Begin = fn(first: &Object) -> Option<Box<dyn Reader>>;

/// The first pass over a file, which finds out which messages count and where they are.
pub trait Reader {
    /// Takes the object that holds the list of records, such as a request's body.
    fn read_body(&mut self, _source: &Source, _body: &Object) -> Result<(), ReadError> {
        Ok(())
    }

    /// Takes the next record, which is a slice of `source`.
    fn push(&mut self, source: &Source, record: &str) -> Result<(), ReadError>;

    /// Ends the file.
    fn finish(self: Box<Self>) -> Result<Transcript<Place>, Problem>;
}

/// The text in a message's `content`, which is a string or a list of blocks.
pub fn text_of(content: &str) -> String {
    let blocks = json::array(content).unwrap_or_else(|| vec![content]);
    let text = |json| {
        let plain = json::string(json).map(String::from);
        plain.or_else(|| Object::lenient(json).string("text").map(String::from))
    };
    Vec::from_iter(blocks.into_iter().filter_map(text)).join("\n")
}
