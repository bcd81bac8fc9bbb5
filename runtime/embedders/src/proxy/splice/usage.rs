//! What the provider counted, over all the replies that the client sees as one.

use serde_json::{Map, Value};

/// Where the three APIs put it, in a response or in an event.
const PLACES: [&str; 3] = ["/usage", "/message/usage", "/response/usage"];

#[derive(Default)]
pub struct Usage {
    earlier: Option<Value>,
    /// A stream may report it in parts, and each figure replaces the last of its name.
    present: Map<String, Value>,
}

impl Usage {
    pub fn read(&mut self, event: &Value) {
        let reported = PLACES
            .iter()
            .filter_map(|at| event.pointer(at)?.as_object());
        let figures = reported.flatten().filter(|(_, figure)| !figure.is_null());
        (self.present).extend(figures.map(|(name, figure)| (name.clone(), figure.clone())));
    }

    /// Turns to the next reply.
    pub fn next(&mut self) {
        if !self.present.is_empty() {
            self.earlier = Some(self.total());
            self.present.clear();
        }
    }

    /// Has a response or a closing event report all the replies, if there were several.
    pub fn write(&self, closing: &mut Value) {
        for at in PLACES.iter().filter(|_| self.earlier.is_some()) {
            if let Some(usage @ Value::Object(_)) = closing.pointer_mut(at) {
                *usage = self.total();
            }
        }
    }

    fn total(&self) -> Value {
        let mut total = self.present.clone().into();
        self.earlier
            .iter()
            .for_each(|earlier| add(&mut total, earlier));
        total
    }
}

/// Adds every number, whatever its name, so that a provider's own figures stay true too.
fn add(total: &mut Value, earlier: &Value) {
    match (&mut *total, earlier) {
        (Value::Number(a), Value::Number(b)) => {
            *total = match a.as_u64().zip(b.as_u64()) {
                Some((a, b)) => a.saturating_add(b).into(),
                None => a.as_f64().zip(b.as_f64()).map(|(a, b)| a + b).into(),
            };
        }
        (Value::Object(fields), Value::Object(earlier)) => {
            for (name, figure) in earlier {
                add(fields.entry(name).or_insert(Value::Null), figure);
            }
        }
        (Value::Array(list), Value::Array(earlier)) => drop(list.splice(..0, earlier.clone())),
        (Value::Null, _) => *total = earlier.clone(),
        _ => {}
    }
}
