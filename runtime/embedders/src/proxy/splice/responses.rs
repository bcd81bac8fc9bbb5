//! OpenAI's Responses API, in which a reply is a list of items.

use serde_json::Value;

use super::{Fate, Numbering, Splice, is_named, join};

#[derive(Default)]
pub struct Responses {
    numbering: Numbering,
    items: Vec<Value>,
    /// The id with which a stream began. The SDK refuses a stream that ends with another.
    first_id: Option<String>,
    last_id: Option<String>,
}

impl Splice for Responses {
    fn event(&mut self, event: &mut Value, hidden: &[String]) -> Fate {
        let kind = event["type"].as_str().unwrap_or_default();
        match kind.strip_prefix("response.").unwrap_or_default() {
            "created" | "queued" | "in_progress" => {
                hide_tools(&mut event["response"], hidden);
                self.first_id = self.first_id.take().or_else(|| id(&event["response"]));
                Fate::Opening
            }
            "completed" | "incomplete" | "failed" => {
                self.whole(&mut event["response"], hidden);
                self.numbering.numbers.clear();
                Fate::Last
            }
            kind if event["output_index"].is_u64() => {
                let index = &event["output_index"];
                // Some servers announce an item only when it is done.
                if kind.starts_with("output_item.") && self.numbering.is_hidden(index).is_none() {
                    self.numbering
                        .open(index, is_hidden(&event["item"], hidden));
                }
                self.numbering.renumber(event, "output_index")
            }
            _ if is_hidden(&event["item"], hidden) => Fate::Hidden,
            _ => Fate::Shown,
        }
    }

    fn whole(&mut self, response: &mut Value, hidden: &[String]) {
        hide_tools(response, hidden);
        self.last_id = id(response);
        if let Some((id, first)) = response.get_mut("id").zip(self.first_id.as_deref()) {
            *id = first.into();
        }
        let output = response.get_mut("output");
        join(&mut self.items, output, |item| is_hidden(item, hidden));
    }

    fn ids(&self) -> Option<(String, String)> {
        let last = self.last_id.clone()?;
        Some((self.first_id.clone().unwrap_or(last.clone()), last))
    }
}

fn id(response: &Value) -> Option<String> {
    response["id"].as_str().map(String::from)
}

fn is_hidden(item: &Value, hidden: &[String]) -> bool {
    item["type"] == "function_call" && is_named(item, hidden)
}

/// A response repeats the tools of its request.
fn hide_tools(response: &mut Value, hidden: &[String]) {
    if let Some(Value::Array(tools)) = response.get_mut("tools") {
        tools.retain(|tool| !is_named(tool, hidden));
    }
}
