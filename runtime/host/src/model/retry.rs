//! Whether and when to try again, by the rules of Anthropic's own SDK.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

pub(super) const MAX_RETRIES: u32 = 2;

/// How long to wait after an error response, or None if trying again is pointless.
pub(super) fn after(status: StatusCode, headers: &HeaderMap, retries: u32) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let worthwhile = match header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => matches!(status.as_u16(), 408 | 409 | 429 | 500..),
    };
    let seconds = |text: &str, unit: f64| {
        Duration::try_from_secs_f64(text.trim().parse::<f64>().ok()? * unit).ok()
    };
    let until = |text| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let asked = (header("retry-after-ms").and_then(|text| seconds(text, 0.001)))
        .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or(until(text))));
    worthwhile.then(|| asked.unwrap_or_else(|| backoff(retries)))
}

/// Half a second, doubling, less up to a quarter so that clients spread out.
pub(super) fn backoff(retries: u32) -> Duration {
    Duration::from_millis(500 << retries).mul_f64(1.0 - fastrand::f64() / 4.0)
}
