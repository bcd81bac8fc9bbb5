//! One object of the settings. It may be written twice: in OpenClaw's place for it, and under
//! creel's own plugin entry, which overrides the first key by key.
//!
//! A key counts as known once some code has read it, so there is no list of keys to maintain.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::ConfigError;
use super::environment::Environment;
use super::setting::{Setting, is_blank};

#[derive(Clone)]
pub(super) struct Section<'a> {
    /// The places where it is written, the overriding one first.
    layers: Vec<Layer<'a>>,
    /// The strict objects that were opened, by path.
    opened: Rc<RefCell<BTreeMap<String, Keys>>>,
    warnings: Rc<RefCell<Vec<String>>>,
    pub env: &'a Environment,
}

struct Keys {
    present: Vec<String>,
    asked: BTreeSet<String>,
}

#[derive(Clone)]
struct Layer<'a> {
    /// Empty, or ending in a dot.
    path: String,
    object: &'a Map<String, Value>,
    /// Whether an unknown key here is a mistake, and not somebody else's setting.
    strict: bool,
}

impl<'a> Section<'a> {
    pub fn root(object: &'a Map<String, Value>, env: &'a Environment) -> Self {
        let layer = Layer {
            path: String::new(),
            object,
            strict: false,
        };
        Self {
            layers: vec![layer],
            opened: Rc::default(),
            warnings: Rc::default(),
            env,
        }
    }

    /// Marks this section, and all inside it, as creel's alone.
    pub fn strict(mut self) -> Self {
        self.layers.iter_mut().for_each(|layer| layer.strict = true);
        self
    }

    /// This section, overridden key by key by another.
    pub fn overridden_by(&self, winner: &Self) -> Self {
        self.with([&winner.layers[..], &self.layers[..]].concat())
    }

    /// A section with no keys.
    pub fn empty(&self) -> Self {
        self.with(Vec::new())
    }

    /// The value of a key. As in OpenClaw, null and blank text count as absent, and in OpenClaw's
    /// own keys a variable that is not set stays as it is written.
    pub fn get<T: Setting>(&self, key: &str) -> Result<Option<T>, ConfigError> {
        self.read(key, !self.is_strict(key))
    }

    /// The value of a key for which OpenClaw accepts any text. In OpenClaw's own keys, text that
    /// creel cannot use counts as absent, and leaves a warning.
    pub fn usable<T: Setting>(&self, key: &str) -> Result<Option<T>, ConfigError> {
        match self.read(key, false) {
            Err(error) if !self.is_strict(key) && self.raw(key).is_some_and(Value::is_string) => {
                self.warnings.borrow_mut().push(error.to_string());
                Ok(None)
            }
            read => read,
        }
    }

    /// The warnings that any section of these settings has left so far.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.borrow().clone()
    }

    fn read<T: Setting>(&self, key: &str, allows_unset: bool) -> Result<Option<T>, ConfigError> {
        let Some(value) = self.raw(key) else {
            return Ok(None);
        };
        let value = self.env.fill_in(value, allows_unset);
        match T::read(&value.map_err(|problem| self.invalid(key, problem))?) {
            Some(setting) => Ok(Some(setting)),
            None => Err(self.invalid(key, format!("expected {}", T::expected()))),
        }
    }

    fn is_strict(&self, key: &str) -> bool {
        self.values(key)
            .first()
            .is_some_and(|(layer, _)| layer.strict)
    }

    /// The value of a key that must be there.
    pub fn require<T: Setting>(&self, key: &str) -> Result<T, ConfigError> {
        let missing = || self.invalid(key, format!("missing; expected {}", T::expected()));
        self.get(key)?.ok_or_else(missing)
    }

    /// The value of a key as it was written.
    pub fn raw(&self, key: &str) -> Option<&'a Value> {
        self.values(key).first().map(|(_, value)| *value)
    }

    /// Accepts keys of OpenClaw's that users copy along with creel's, and that mean nothing here.
    pub fn allow(&self, keys: &[&str]) {
        keys.iter().for_each(|key| drop(self.values(key)));
    }

    /// The object under a key; an empty one if there is none. An overriding object hides
    /// a value of another kind.
    pub fn section(&self, key: &str) -> Result<Self, ConfigError> {
        let values = self.values(key);
        if values.first().is_some_and(|(_, value)| !value.is_object()) {
            return Err(self.invalid(key, "expected an object"));
        }
        let layers = values
            .into_iter()
            .filter_map(|(layer, value)| layer.child(key, value));
        Ok(self.with(layers.collect()))
    }

    /// The keys that are present.
    pub fn keys(&self) -> BTreeSet<&'a str> {
        let keys = self.layers.iter().flat_map(|layer| layer.object.keys());
        keys.map(String::as_str).collect()
    }

    /// Every entry, where the user chooses the keys.
    pub fn sections(&self) -> Result<Vec<(String, Self)>, ConfigError> {
        let entry = |key: &str| Ok((key.to_owned(), self.section(key)?));
        self.keys().into_iter().map(entry).collect()
    }

    /// The objects in the list under a key.
    pub fn list(&self, key: &str) -> Result<Vec<Self>, ConfigError> {
        let Some(&(layer, value)) = self.values(key).first() else {
            return Ok(Vec::new());
        };
        let item = |(index, item)| {
            let layer = layer.child(&format!("{key}[{index}]"), item)?;
            Some(self.with(vec![layer]))
        };
        (value.as_array())
            .and_then(|items| items.iter().enumerate().map(item).collect())
            .ok_or_else(|| self.invalid(key, "expected a list of objects"))
    }

    /// A key's full name: where the user wrote it, or else where it belongs.
    pub fn name(&self, key: &str) -> String {
        let written = self.values(key).first().map(|(layer, _)| *layer);
        let path = written.or(self.layers.first()).map_or("", |l| &l.path);
        format!("{path}{key}")
    }

    pub fn invalid(&self, key: &str, problem: impl Display) -> ConfigError {
        ConfigError::Invalid {
            key: self.name(key),
            problem: problem.to_string(),
        }
    }

    /// Fails on the first key in a strict section that nothing has asked for.
    pub fn refuse_unknown_keys(&self) -> Result<(), ConfigError> {
        for (path, Keys { present, asked }) in self.opened.borrow().iter() {
            if let Some(key) = present.iter().find(|key| !asked.contains(*key)) {
                let known: Vec<_> = asked.iter().map(String::as_str).collect();
                return Err(ConfigError::Invalid {
                    key: format!("{path}{key}"),
                    problem: format!("unknown key; expected one of {}", known.join(", ")),
                });
            }
        }
        Ok(())
    }

    fn values(&self, key: &str) -> Vec<(&Layer<'a>, &'a Value)> {
        for layer in self.layers.iter().filter(|layer| layer.strict) {
            let mut opened = self.opened.borrow_mut();
            let keys = opened.entry(layer.path.clone()).or_insert_with(|| Keys {
                present: layer.object.keys().cloned().collect(),
                asked: BTreeSet::new(),
            });
            keys.asked.insert(key.into());
        }
        (self.layers.iter())
            .filter_map(|layer| Some((layer, layer.object.get(key)?)))
            .filter(|(_, value)| !is_blank(value))
            .collect()
    }

    fn with(&self, layers: Vec<Layer<'a>>) -> Self {
        Self {
            layers,
            ..self.clone()
        }
    }
}

impl<'a> Layer<'a> {
    fn child(&self, key: &str, value: &'a Value) -> Option<Self> {
        Some(Self {
            path: format!("{}{key}.", self.path),
            object: value.as_object()?,
            strict: self.strict,
        })
    }
}
