//! Reads a conversation from a file, in whichever format its content shows.
//!
//! A message comes out as the file's own bytes, unless a log spreads it over several entries or
//! edits it later. Damage is an error that names its line, except for a last line that a crash cut
//! short, which is a warning.

mod cold;
mod database;
mod error;
mod item;
mod kinds;
mod lossless_claw;
mod outline;
mod place;
mod source;
mod spool;
mod sqlite;
mod unpack;

pub use database::OpenClawStore;
pub use error::{Problem, ReadError};
pub use item::{Item, Transcript};
pub use lossless_claw::LosslessClawStore;
pub use outline::Outline;
pub use spool::Spool;
pub use sqlite::DatabaseError;
