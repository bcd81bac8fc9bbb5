//! The variables that `${NAME}` can name: the process's, then `.env`, then the `env` block.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Map, Value};

/// What the settings add to the process's environment.
#[derive(Default)]
pub(super) struct Environment(HashMap<String, String>);

impl Environment {
    pub fn new(document: &Map<String, Value>, dotenv: Option<&Path>) -> Self {
        let block = document.get("env");
        let inline = [block, block.and_then(|block| block.get("vars"))]
            .into_iter()
            .filter_map(|block| block?.as_object())
            .flatten()
            .filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
            .filter(|(_, value)| !value.contains("${"));
        let dotenv = dotenv.and_then(|path| std::fs::read_to_string(path).ok());
        let lines = dotenv.iter().flat_map(|text| text.lines());
        let all = inline.chain(lines.filter_map(assignment));
        Self(all.map(|(k, v)| (k.into(), v.into())).collect())
    }

    /// A variable's value. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        [std::env::var(name).ok(), self.0.get(name).cloned()]
            .into_iter()
            .flatten()
            .find(|value| !value.is_empty())
    }

    /// Like [`Self::get`], with the problem spelled out.
    pub fn require(&self, name: &str) -> Result<String, String> {
        (self.get(name)).ok_or_else(|| format!("the environment variable {name} is not set"))
    }

    /// A value with [`Self::substitute`] applied to its text, or to that of a list's items. With
    /// `allows_unset`, text that names a variable which is not set stays as it is.
    pub fn fill_in(&self, value: &Value, allows_unset: bool) -> Result<Value, String> {
        match value {
            Value::String(text) => match self.substitute(text) {
                Err(_) if allows_unset => Ok(value.clone()),
                filled => filled.map(Value::from),
            },
            Value::Array(items) => {
                (items.iter().map(|item| self.fill_in(item, allows_unset))).collect()
            }
            _ => Ok(value.clone()),
        }
    }

    /// Replaces each `${NAME}`. `$${NAME}` stands for itself, less one dollar.
    pub fn substitute(&self, mut text: &str) -> Result<String, String> {
        let mut result = String::new();
        while let Some((before, after)) = text.split_once("${") {
            let end = after.find(|c| !in_name(c)).unwrap_or(after.len());
            let (name, rest) = after.split_at(end);
            let rest = rest.strip_prefix('}').filter(|_| is_name(name));
            match (rest, before.strip_suffix('$')) {
                (Some(_), None) => result.extend([before, &self.require(name)?]),
                (Some(_), Some(before)) => result.extend([before, "${", name, "}"]),
                (None, _) => result.extend([before, "${"]),
            }
            text = rest.unwrap_or(after);
        }
        Ok(result + text)
    }
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(in_name)
}

fn in_name(c: char) -> bool {
    c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_'
}

/// One `NAME=value` line of a `.env` file.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim_start_matches('\u{feff}').split_once('=')?;
    let name = name.trim().trim_start_matches("export ").trim();
    let value = value.trim();
    let value = match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next()?,
        _ => value.split('#').next()?.trim(),
    };
    is_name(name).then_some((name, value))
}
