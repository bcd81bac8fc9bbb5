//! JSON5 text to one JSON object, with OpenClaw's `$include` directives carried out.

use std::fmt;
use std::path::Path;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::ConfigError;

const MAX_NESTING: u32 = 64;
/// Bounds cycles, and files that include each other many times over.
const MAX_INCLUDES: u32 = 100;

type Object = Map<String, Value>;

/// All of a settings file, OpenClaw's own keys too, with its includes carried out.
pub fn load(path: &Path) -> Result<Object, ConfigError> {
    Includes::default().load(path)
}

/// Parses text, which has no folder to include from.
pub(super) fn parse(text: &str) -> Result<Object, ConfigError> {
    Includes::default().parse(text, None)
}

#[derive(Default)]
struct Includes {
    followed: u32,
}

impl Includes {
    fn load(&mut self, path: &Path) -> Result<Object, ConfigError> {
        let text = std::fs::read_to_string(path).map_err(|cause| ConfigError::Read {
            path: path.into(),
            cause,
        })?;
        self.parse(&text, path.parent())
            .map_err(|error| match error {
                ConfigError::InFile { .. } => error,
                _ => error.in_file(path),
            })
    }

    fn parse(&mut self, text: &str, folder: Option<&Path>) -> Result<Object, ConfigError> {
        match json5::from_str(text).map_err(|error| ConfigError::Syntax(error.to_string()))? {
            Document(Value::Object(object)) => self.expand(object, folder),
            _ => Err(ConfigError::Syntax("expected an object".into())),
        }
    }

    fn expand(&mut self, mut object: Object, folder: Option<&Path>) -> Result<Object, ConfigError> {
        let invalid = |problem: &str| ConfigError::Invalid {
            key: "$include".into(),
            problem: problem.into(),
        };
        let files = match object.shift_remove("$include") {
            None => Vec::new(),
            Some(Value::Array(files)) => files,
            Some(file) => vec![file],
        };
        let mut merged = Object::new();
        for file in files {
            let file = (file.as_str()).ok_or_else(|| invalid("expected the names of files"))?;
            let folder = folder.ok_or_else(|| invalid("only a settings file can include"))?;
            self.followed += 1;
            if self.followed > MAX_INCLUDES {
                let problem = format!("over {MAX_INCLUDES} includes: does a file include itself?");
                return Err(invalid(&problem));
            }
            merge(&mut merged, self.load(&folder.join(file))?);
        }
        for value in object.values_mut() {
            if let Value::Object(inner) = value {
                *inner = self.expand(std::mem::take(inner), folder)?;
            }
        }
        merge(&mut merged, object);
        Ok(merged)
    }
}

fn merge(base: &mut Object, later: Object) {
    for (key, value) in later {
        match (base.get_mut(&key), value) {
            (Some(Value::Object(base)), Value::Object(later)) => merge(base, later),
            (Some(Value::Array(base)), Value::Array(later)) => base.extend(later),
            (_, value) => drop(base.insert(key, value)),
        }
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
