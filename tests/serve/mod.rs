//! `creel serve` and `creel doctor`, through the binary. The plugin's own tests need OpenClaw, and
//! are in `openclaw-plugin/test`.

mod backlog;
pub mod client;
mod doctor;
mod envelopes;
mod host;
mod methods;
mod mirror;
mod openclaw;
mod ordering;
mod resending;
mod scopes;
