//! JSON5 text to one JSON object, with OpenClaw's `$include` directives carried out.

use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::ConfigError;

const MAX_NESTING: u32 = 64;
/// OpenClaw's own limit, which also ends a cycle.
const MAX_INCLUDE_DEPTH: u32 = 10;
/// A few files that include each other many times over would otherwise take for ever.
const MAX_INCLUDES: u32 = 10_000;

type Object = Map<String, Value>;

/// All of a settings file, OpenClaw's own keys too, with its includes carried out.
pub fn load(path: &Path) -> Result<Object, ConfigError> {
    into_object(Includes::default().load(path)?).map_err(|error| error.in_file(path))
}

/// Parses text, which has no folder to include from.
pub(super) fn parse(text: &str) -> Result<Object, ConfigError> {
    into_object(Includes::default().parse(text, None)?)
}

fn into_object(document: Value) -> Result<Object, ConfigError> {
    match document {
        Value::Object(object) => Ok(object),
        _ => Err(ConfigError::Syntax("expected an object".into())),
    }
}

#[derive(Default)]
struct Includes {
    followed: u32,
    depth: u32,
}

impl Includes {
    fn load(&mut self, path: &Path) -> Result<Value, ConfigError> {
        let bytes = std::fs::read(path).map_err(|cause| ConfigError::Read {
            path: path.into(),
            cause,
        })?;
        self.parse(&String::from_utf8_lossy(&bytes), path.parent())
            .map_err(|error| match error {
                ConfigError::InFile { .. } => error,
                _ => error.in_file(path),
            })
    }

    fn parse(&mut self, text: &str, folder: Option<&Path>) -> Result<Value, ConfigError> {
        let parsed = json5::from_str(text).map_err(|error| ConfigError::Syntax(error.to_string()));
        let Document(mut document) = parsed?;
        self.expand(&mut document, folder)?;
        Ok(document)
    }

    /// An object with `$include` becomes what the files hold, which need not be an object.
    fn expand(&mut self, value: &mut Value, folder: Option<&Path>) -> Result<(), ConfigError> {
        let object = match value {
            Value::Array(items) => {
                return items.iter_mut().try_for_each(|it| self.expand(it, folder));
            }
            Value::Object(object) => object,
            _ => return Ok(()),
        };
        let files = object.shift_remove("$include");
        (object.values_mut()).try_for_each(|inner| self.expand(inner, folder))?;
        let files = match files {
            None => return Ok(()),
            Some(Value::Array(files)) => files,
            Some(file) => vec![file],
        };
        let mut merged = Value::Object(Object::new());
        for file in files {
            merge(&mut merged, self.include(&file, folder)?);
        }
        if !object.is_empty() {
            if !merged.is_object() {
                return Err(invalid(
                    "the keys beside it need the file to hold an object",
                ));
            }
            merge(&mut merged, value.take());
        }
        *value = merged;
        Ok(())
    }

    fn include(&mut self, file: &Value, folder: Option<&Path>) -> Result<Value, ConfigError> {
        let file = (file.as_str()).ok_or_else(|| invalid("expected the names of files"))?;
        let folder = folder.ok_or_else(|| invalid("only a settings file can include"))?;
        if self.depth >= MAX_INCLUDE_DEPTH || self.followed >= MAX_INCLUDES {
            return Err(invalid(&format!(
                "over {MAX_INCLUDE_DEPTH} deep, or {MAX_INCLUDES} in all: does a file include itself?"
            )));
        }
        self.followed += 1;
        self.depth += 1;
        let included = self.load(&folder.join(file));
        self.depth -= 1;
        included
    }
}

fn invalid(problem: &str) -> ConfigError {
    ConfigError::Invalid {
        key: "$include".into(),
        problem: problem.into(),
    }
}

fn merge(base: &mut Value, later: Value) {
    match (base, later) {
        (Value::Object(base), Value::Object(later)) => {
            for (key, value) in later {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(later)) => base.extend(later),
        (base, later) => *base = later,
    }
}

/// A value of bounded depth. The JSON5 parser recurses with no limit of its own.
struct Document(Value);

impl<'de> de::Deserialize<'de> for Document {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Depth(0).deserialize(deserializer).map(Self)
    }
}

#[derive(Clone, Copy)]
struct Depth(u32);

impl<'de> DeserializeSeed<'de> for Depth {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.0 > MAX_NESTING {
            let problem = format!("nested more than {MAX_NESTING} deep");
            return Err(de::Error::custom(problem));
        }
        deserializer.deserialize_any(Self(self.0 + 1))
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Depth {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON5 value")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Object::new();
        while let Some(key) = entries.next_key()? {
            object.insert(key, entries.next_value_seed(self)?);
        }
        Ok(object.into())
    }
}
