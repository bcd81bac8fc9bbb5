//! The programs that drive creel's sessions, which the `creel` command offers.
//!
//! They see only the public API, so whatever they do, another program can do too.

pub mod conform;
pub mod proxy;
pub mod registry;
pub mod replay;
pub mod scaffold;
pub mod serve;
pub mod views;
