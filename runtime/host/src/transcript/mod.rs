//! Reads a conversation from a file, in whichever format its content shows.
//!
//! Messages come out as the file's own bytes. Nothing is skipped in silence: damage is an error
//! that names its line, except for a last line that a crash cut short, which is a warning.

mod database;
mod error;
mod item;
mod kinds;
mod outline;
mod place;
mod source;
mod spool;

pub use database::{DatabaseError, OpenClawStore};
pub use error::{Problem, ReadError};
pub use item::{Item, Transcript};
pub use outline::Outline;
pub use spool::Spool;
