//! Lossless.
