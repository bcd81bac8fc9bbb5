//! `creel proxy` and `creel run`, between a client and a scripted upstream on loopback.

mod api;
mod faults;
mod finding;
mod passing;
mod planning;
mod reading;
mod rig;
mod running;
mod safety;
mod tools;
mod upstream;
