//! Numbers and times as people read them.

use indicatif::HumanCount;

/// `1234567` as `1,234,567`.
pub fn exact(number: impl TryInto<u64>) -> String {
    HumanCount(number.try_into().unwrap_or(u64::MAX)).to_string()
}

/// `1234567` as `1.2M`.
pub fn rough(number: u64) -> String {
    match number {
        ..1_000 => number.to_string(),
        1_000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        999_950..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}G", number as f64 / 1e9),
    }
}

/// `0.1234` as `12.3%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// `1 request`, or `1,200 requests`.
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = exact(number);
    let ending = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// Milliseconds since 1970 as a time in this machine's zone, to the minute.
pub fn local_time(ms: impl TryInto<i64>) -> String {
    let time = ms
        .try_into()
        .ok()
        .and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    let local = time.map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
    local.map_or_else(String::new, |time| time.strftime("%F %R").to_string())
}

/// Who wrote a message and when, as far as it says.
pub fn byline(speaker: Option<&str>, time_ms: Option<u64>) -> String {
    let known = [
        speaker.map(creel::text::printable_line),
        time_ms.map(local_time),
    ];
    Vec::from_iter(known.into_iter().flatten()).join(", ")
}
