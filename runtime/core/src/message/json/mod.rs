//! JSON read and edited in place.
//!
//! Values stay as the text that they came in, so an edit keeps every other member's spelling and
//! order, and reading a field costs no more than skipping the rest.

mod object;
mod text;

pub use object::Object;
pub(super) use text::nests_deeper;
pub use text::{Span, array, canonical, list, mend, minify, one_line, quote, spans, string, text};
