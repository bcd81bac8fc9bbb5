//! Nothing that a guest does can hurt the host, the store or another conversation.

mod bare;
mod cache;
mod grants;
mod limits;
mod loading;
mod wasi;
mod wat;
