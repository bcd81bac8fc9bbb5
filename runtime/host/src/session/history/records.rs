//! The small facts that a session keeps between requests, each in a row of its own.
//!
//! A handle writes only the rows that it changed, so it cannot undo what another has learnt. All
//! of them can be lost without losing a message, so they wait to be stored with some other write.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::{Result, StoreError};

/// A session's rows, as JSON by name.
#[derive(Clone, Default)]
pub struct Records {
    /// The present log. None while the session is not in the store.
    pub(super) log: Option<i64>,
    stored: HashMap<String, String>,
    pub(super) unsaved: HashMap<String, String>,
}

/// A value with a row of its own. It is read and changed like the value itself.
#[derive(Clone)]
pub struct Record<T> {
    name: &'static str,
    ends_with_log: bool,
    value: T,
    is_changed: bool,
    /// The row and the log, as they were when `value` last agreed with them.
    synced: (Option<String>, Option<i64>),
}

#[derive(Deserialize, Serialize)]
struct OfLog<T> {
    log: i64,
    value: T,
}

impl Records {
    pub fn get(&self, name: &str) -> Option<&str> {
        let json = self.unsaved.get(name).or_else(|| self.stored.get(name));
        json.map(String::as_str)
    }

    /// Takes the store's rows. A row that another handle has written replaces our unsaved one.
    pub(super) fn reload(&mut self, rows: Vec<(String, String)>) {
        let rows = HashMap::from_iter(rows);
        (self.unsaved).retain(|name, _| rows.get(name) == self.stored.get(name));
        self.stored = rows;
    }

    pub(super) fn mark_saved(&mut self) {
        self.stored.extend(self.unsaved.drain());
    }
}

impl<T: Default + Serialize + DeserializeOwned> Record<T> {
    /// A value that lasts until the session is forgotten.
    pub fn of_session(name: &'static str) -> Self {
        Self {
            name,
            ends_with_log: false,
            value: T::default(),
            is_changed: false,
            synced: (None, None),
        }
    }

    /// A value that a branch or a reset puts back to its default.
    pub fn of_log(name: &'static str) -> Self {
        Self {
            ends_with_log: true,
            ..Self::of_session(name)
        }
    }

    /// Passes a change on to `records`, or else takes over what they hold.
    pub fn sync(&mut self, records: &mut Records) -> Result<()> {
        let row = records.get(self.name);
        if !self.is_changed {
            if (row, records.log) == (self.synced.0.as_deref(), self.synced.1) {
                return Ok(());
            }
            self.value = match self.ends_with_log {
                true => parse::<OfLog<T>>(row)?
                    .and_then(|it| (Some(it.log) == records.log).then_some(it.value)),
                false => parse(row)?,
            }
            .unwrap_or_default();
        } else if let Some(log) = records.log {
            let value = &self.value;
            let json = match self.ends_with_log {
                true => serde_json::to_string(&OfLog { log, value }),
                false => serde_json::to_string(value),
            };
            let json = json.map_err(StoreError::damaged)?;
            if row != Some(&json) {
                records.unsaved.insert(self.name.into(), json);
            }
            self.is_changed = false;
        }
        self.synced = (records.get(self.name).map(Into::into), records.log);
        Ok(())
    }
}

impl<T> Deref for Record<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Record<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.is_changed = true;
        &mut self.value
    }
}

pub fn parse<T: DeserializeOwned>(json: Option<&str>) -> Result<Option<T>> {
    let parsed = json.map(serde_json::from_str).transpose();
    parsed.map_err(StoreError::damaged)
}
