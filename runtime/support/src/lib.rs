//! What several of creel's crates need, and is not particular to creel.

pub mod blocking;
pub mod clock;
pub mod private;
pub mod recent;
