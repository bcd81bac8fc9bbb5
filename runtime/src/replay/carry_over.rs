//! Carry-over.
