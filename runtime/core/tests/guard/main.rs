//! The guard on plain values: messages and a plan go in, and a request comes out.

mod escaping;
mod excess;
mod folding;
mod horizon;
mod limits;
mod pairing;
mod profiles;
mod roles;
mod running_turn;
mod support;
