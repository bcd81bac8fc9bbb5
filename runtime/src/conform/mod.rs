//! Conform.
