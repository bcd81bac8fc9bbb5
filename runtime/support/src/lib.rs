//! What several of creel's crates need of the operating system and of tokio.

pub mod blocking;
pub mod clock;
pub mod private;
