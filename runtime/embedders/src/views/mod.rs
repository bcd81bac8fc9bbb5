//! Contexts as people see them: as text, as a treemap, and as a page that compares engines.
//!
//! Invariants: looking stores nothing and asks no model; the parts shown add up to the host's own
//! count; text from users and engines stays text.

mod columns;
mod fates;
pub mod figures;
mod inspection;
mod map;
mod page;
mod scores;
mod table;
mod text;
mod tile;

pub use inspection::Inspection;
pub use page::Page;
pub use scores::Scores;
pub use table::listing;

const PALETTE: &str = include_str!("palette.css");
