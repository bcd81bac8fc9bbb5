//! The kinds of value that a setting can have.

use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

pub(super) trait Setting: Sized {
    /// What a right value looks like. Errors show this in place of the wrong one.
    fn expected() -> String;
    fn read(value: &Value) -> Option<Self>;
}

macro_rules! setting {
    ($type:ty, $expected:expr, $read:expr) => {
        impl $crate::config::setting::Setting for $type {
            fn expected() -> String {
                $expected.into()
            }

            fn read(value: &serde_json::Value) -> Option<Self> {
                let read: fn(&serde_json::Value) -> Option<Self> = $read;
                read(value)
            }
        }
    };
}

/// A setting that is one of a few words.
macro_rules! choices {
    ($type:ty { $($word:literal => $choice:expr),+ }) => {
        $crate::config::setting::setting!(
            $type,
            format!("one of {}", [$(stringify!($word)),+].join(", ")),
            |value| match value.as_str()? {
                $($word => Some($choice),)+
                _ => None,
            }
        );
    };
}

pub(super) use {choices, setting};

/// A count that may not be zero.
pub(super) struct Positive(pub u32);

/// Text whose spaces matter, and which may be empty.
#[derive(Default)]
pub(super) struct Verbatim(pub String);

/// A size: a number of bytes, or text such as `"20mb"`.
pub(super) struct Bytes(pub u64);

setting!(bool, "true or false", Value::as_bool);
setting!(Map<String, Value>, "an object", |value| value.as_object().cloned());
setting!(String, "text that is not empty", |value| {
    let text = value.as_str()?.trim();
    (!text.is_empty()).then(|| text.into())
});
setting!(Verbatim, "text", |value| Some(Self(value.as_str()?.into())));
setting!(u64, "a whole number, 0 or more", |value| {
    // JSON5 writers spell large limits as 1e9.
    let whole = value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0);
    value.as_u64().or(whole.map(|n| n as u64))
});
// OpenClaw takes any number that JavaScript can hold, and people write huge ones for "no limit".
setting!(u32, "a whole number, 0 or more", |value| {
    Some(u64::read(value)?.try_into().unwrap_or(Self::MAX))
});
setting!(Positive, "a number above 0", |value| {
    value
        .as_f64()
        .filter(|&n| n > 0.0)
        .map(|n| Self(n.ceil() as u32))
});
setting!(PathBuf, "a path", |value| {
    let path = PathBuf::from(String::read(value)?);
    Some(match path.strip_prefix("~") {
        Ok(inside) => dirs::home_dir()?.join(inside),
        Err(_) => path,
    })
});
setting!(
    TimeZone,
    r#"a time zone such as "Asia/Tokyo" or "+05:30""#,
    |value| {
        let parser = jiff::fmt::temporal::DateTimeParser::new();
        parser.parse_time_zone(value.as_str()?.trim()).ok()
    }
);
setting!(
    Bytes,
    r#"a number of bytes, or a size such as "20mb""#,
    |value| {
        let unit = |unit: &str| {
            let prefix = unit.trim_end_matches("ib").trim_end_matches('b');
            let power = ["", "k", "m", "g", "t"].iter().position(|p| *p == prefix)?;
            Some(1024f64.powi(power as i32))
        };
        (u64::read(value).or_else(|| Some(quantity(value, unit)? as u64))).map(Self)
    }
);
setting!(
    Duration,
    r#"a duration such as "30s", "5m" or "1h30m""#,
    |value| {
        let unit = |unit: &str| match unit {
            "ms" => Some(0.001),
            "s" => Some(1.0),
            "m" | "" => Some(60.0),
            "h" => Some(3600.0),
            "d" => Some(86_400.0),
            _ => None,
        };
        Duration::try_from_secs_f64(quantity(value, unit)?).ok()
    }
);

impl<T: Setting> Setting for Vec<T> {
    fn expected() -> String {
        format!("a list, each item {}", T::expected())
    }

    fn read(value: &Value) -> Option<Self> {
        let items = value.as_array()?.iter().map(|item| (T::read(item), item));
        let given = items.filter(|(read, item)| read.is_some() || !is_blank(item));
        given.map(|(read, _)| read).collect()
    }
}

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The sum of the terms in text such as `1h 30m`, given what each unit is worth.
fn quantity(value: &Value, unit: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let text = String::read(value)?.to_lowercase();
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut sum) = (text.as_str(), 0.0);
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
        let (name, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        let alone = number.len() == text.len();
        if name.trim().is_empty() && !alone {
            return None;
        }
        sum += number.parse::<f64>().ok()? * unit(name.trim())?;
        rest = after;
    }
    Some(sum)
}
