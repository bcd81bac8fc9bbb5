//! Search over one lineage's messages: ranked text, phrases and regular expressions.

#![allow(dead_code, unused_imports)]

mod index;
mod stem;
mod text;
mod words;

pub(crate) use index::{SCHEMA, forget, index, terms};
