//! Which of the settings are on, for the skills that require one.

use serde_json::{Map, Value};

/// What OpenClaw takes to be on when the settings do not say.
const ON_BY_DEFAULT: [&str; 2] = ["browser.enabled", "browser.evaluateEnabled"];

/// The settings with each value reduced to on or off, so that it holds no key or password.
#[derive(Clone, Debug, Default)]
pub(crate) struct Switches(Value);

impl Switches {
    pub fn of(document: &Map<String, Value>) -> Self {
        let members = document.iter().map(|(key, value)| {
            let switch = match value {
                Value::Object(members) => Self::of(members).0,
                Value::Null => false.into(),
                Value::Bool(is_on) => (*is_on).into(),
                Value::Number(number) => (number.as_f64() != Some(0.0)).into(),
                Value::String(text) => (!text.trim().is_empty()).into(),
                Value::Array(_) => true.into(),
            };
            (key.clone(), switch)
        });
        Self(members.collect())
    }

    /// Whether the setting under these keys is on. None if it is not given.
    pub fn get<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Option<bool> {
        let value = keys
            .into_iter()
            .try_fold(&self.0, |value, key| value.get(key))?;
        Some(value.as_bool().unwrap_or(true))
    }

    /// Whether the setting with this dotted path is on.
    pub fn is_on(&self, path: &str) -> bool {
        self.get(path.split('.'))
            .unwrap_or(ON_BY_DEFAULT.contains(&path))
    }
}
