//! Numbers that change little from one to the next, written so that they deflate well.

use serde::{Serialize, Serializer};

/// Serialises as the first value and then each difference.
#[derive(Default)]
pub(super) struct Column(pub Vec<u64>);

impl Column {
    pub fn push(&mut self, value: impl Into<u64>) {
        self.0.push(value.into());
    }
}

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let previous = [&0].into_iter().chain(&self.0);
        let pairs = self.0.iter().zip(previous);
        serializer.collect_seq(pairs.map(|(&value, &previous)| value as i64 - previous as i64))
    }
}
