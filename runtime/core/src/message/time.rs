//! When a message was written.

use super::json::{self, Object};

pub fn of(message: &Object) -> Option<u64> {
    time_ms(message.get("timestamp")?)
}

/// A timestamp given as milliseconds since 1970 or in RFC 3339.
pub fn time_ms(json: &str) -> Option<u64> {
    let text = json::string(json).unwrap_or(json.into());
    let date = || Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond() as f64);
    let ms = text.parse().ok().or_else(date)?;
    (0.0..1e15).contains(&ms).then_some(ms as u64)
}
