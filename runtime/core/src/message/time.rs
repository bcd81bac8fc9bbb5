//! When a message was written.

use super::json::{self, Object};

const FIELDS: [&str; 7] = [
    "timestamp",
    "created_at",
    "createdAt",
    "create_time",
    "created",
    "time",
    "ts",
];

pub fn of(message: &Object) -> Option<u64> {
    FIELDS.iter().find_map(|key| time_ms(message.get(key)?))
}

/// The JSON of a time, as milliseconds since 1970.
///
/// A number counts seconds, milliseconds, microseconds or nanoseconds, whichever puts it between
/// 1973 and 5138. A date without an offset is taken to be in UTC.
pub fn time_ms(json: &str) -> Option<u64> {
    let text = json::string(json).unwrap_or(json.into());
    if let Ok(number) = text.parse::<f64>() {
        let ms = match number {
            1e8..1e11 => (number * 1e3).round(),
            0.0..1e14 => number,
            1e14..1e17 => number / 1e3,
            1e17..1e20 => number / 1e6,
            _ => return None,
        };
        return Some(ms as u64);
    }
    let in_utc = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    let time = text.parse::<jiff::Timestamp>().or_else(in_utc).ok()?;
    time.as_millisecond().try_into().ok()
}
