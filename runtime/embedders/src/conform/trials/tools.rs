//! An engine's tools, and the promise to lose nothing that rests on them.

use serde_json::{Map, Value, json};

use super::lifecycle;
use crate::conform::Case;
use crate::conform::bench::{Bench, Run};
use crate::conform::problem::{Stop, Trial, problem};
use creel::Context;
use creel::Entry;
use creel::message::{Kind, Part};
use creel::sandbox::wit::{SpawnMode, Tool};
use creel::text::printable_line;

const NOT_LOSSLESS: Stop = Stop::Skip("it does not claim to be lossless");
const SAMPLES: usize = 6;
/// How much of an original must come back, in bytes.
const PROBE: usize = 16_000;
/// A tool that gives pages need only give the first: more than a search shows, and then a few words.
const LEAST_PAGE: usize = 2_000;
const PAGE_FOOTER: usize = 400;
/// How many of the newest messages are replayed. The engine gets those before them at once.
const REPLAYED: usize = 96;
/// How many ids from its own notes and answers are offered back to an engine.
const HANDLES: usize = 12;

/// Optional arguments that would only narrow an answer.
const NARROWING: [&str; 6] = ["limit", "max", "offset", "page", "count", "depth"];
/// Arguments that lead to the rest of a long answer.
const PAGING: [&str; 4] = ["offset", "page", "cursor", "skip"];

pub async fn bad_arguments(bench: &Bench, case: &Case) -> Trial {
    let tools = &bench.info()?.tools;
    if tools.is_empty() {
        return Err(Stop::Skip("it has no tools"));
    }
    let mut run = bench.start(case.budget).await?;
    for messages in [&[], &case.messages[..]] {
        run.load(messages)?;
        run.ask().await?;
        for tool in tools {
            for arguments in careless_arguments(tool) {
                call(&mut run, tool, &arguments).await?;
            }
        }
    }
    Ok(())
}

fn careless_arguments(tool: &Tool) -> Vec<String> {
    let numbers = [0, -1, i64::from(u32::MAX), i64::MAX].map(Value::from);
    let others = [
        json!(""),
        json!("\"(*["),
        json!("界".repeat(500)),
        json!([]),
        Value::Null,
    ];
    let everywhere = |value: Value| Schema::of(tool).fill(|_, _| Some(value.clone()));
    let mixed = |(number, text): (Value, Value)| {
        let value = |kind: &str| if kind == "string" { &text } else { &number }.clone();
        Schema::of(tool).fill(|_, kind| Some(value(kind)))
    };
    let values = numbers.iter().chain(&others).cloned().map(everywhere);
    let pairs = numbers
        .iter()
        .cloned()
        .zip(others.iter().cloned())
        .map(mixed);
    let malformed = ["", "{", "{}", "null", "[]"].map(String::from);
    values.chain(pairs).chain(malformed).collect()
}

pub async fn coverage(bench: &Bench, case: &Case) -> Trial {
    if !bench.info()?.lossless {
        return Err(NOT_LOSSLESS);
    }
    lifecycle::every_hook(bench, case).await
}

pub async fn recall(bench: &Bench, case: &Case) -> Trial {
    let info = bench.info()?;
    if !info.lossless {
        return Err(NOT_LOSSLESS);
    }
    let mut run = bench.start(case.budget).await?;
    let (old, new) = case
        .messages
        .split_at(case.messages.len().saturating_sub(REPLAYED));
    run.load(old)?;
    let Some(context) = run.live(new).await?.pop() else {
        return Err(lifecycle::NOTHING_FITS);
    };
    let originals = out_of_view(case, &context);
    if originals.is_empty() {
        return Err(Stop::Skip("the context holds every message whole"));
    }
    let longest = originals.iter().max_by_key(|(_, text)| text.len());
    let spread = originals.iter().step_by(originals.len() / SAMPLES + 1);
    let samples = Vec::from_iter(spread.chain(originals.last()).chain(longest));
    let fork = run.spawn("child", SpawnMode::Fork).await?;
    run.restart().await?;
    for (mut run, place) in [(run, "after a restart"), (fork, "in a fork")] {
        for (seq, text) in &samples {
            if !comes_back(&mut run, &info.tools, &context, *seq, text).await? {
                let detail = format!(
                    "{place}, no tool gave back all of message {seq}, which begins `{text:.40}`"
                );
                return Err(problem("lost-original", detail));
            }
        }
    }
    Ok(())
}

/// Calls each tool about the first message, with a word that no message has.
pub async fn use_each(run: &mut Run) -> Trial {
    for tool in run.session.engine().clone().tools() {
        let [arguments, _] = Schema::of(tool).naming("zebra", 0);
        call(run, tool, &arguments).await?;
    }
    Ok(())
}

/// The start of the text of each request, reply and result that the context leaves out, clips or
/// replaces.
fn out_of_view(case: &Case, context: &Context) -> Vec<(u32, String)> {
    let is_shown = |wanted| {
        let mut entries = context.layout.entries.iter();
        entries.any(|entry| {
            matches!(entry, Entry::Message { seq, edit, .. }
                if *seq == wanted && !edit.changes_text())
        })
    };
    let mut originals = Vec::new();
    for (seq, message) in (0..).zip(&case.messages).filter(|(seq, _)| !is_shown(*seq)) {
        let content = message.content();
        if let (Kind::User | Kind::Assistant | Kind::Results, Some(part)) =
            (content.kind, content.parts.first())
            && let Part::Text(text) | Part::Result { text, .. } = part
        {
            originals.push((seq, text[..text.floor_char_boundary(PROBE)].to_owned()));
        }
    }
    originals
}

/// Tries what a model would: a word of the text, its number, then the ids that it has been shown.
async fn comes_back(
    run: &mut Run,
    tools: &[Tool],
    context: &Context,
    seq: u32,
    text: &str,
) -> Trial<bool> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let longest = words.max_by_key(|word| word.len()).unwrap_or(text);
    let mut keys = vec![longest.to_owned(), seq.to_string()];
    for entry in &context.layout.entries {
        if let Entry::Note {
            text,
            covers: Some(covers),
            ..
        } = entry
            && covers.contains(&seq)
        {
            add_handles(&mut keys, text, HANDLES / 2);
        }
    }
    let mut tried = 0;
    while let Some(key) = keys.get(tried).cloned() {
        tried += 1;
        for tool in tools {
            for arguments in Schema::of(tool).naming(&key, seq) {
                let answer = call(run, tool, &arguments).await?;
                if holds(&answer, text, Schema::of(tool).has_pages()) {
                    return Ok(true);
                }
                add_handles(&mut keys, &answer, HANDLES);
            }
        }
    }
    Ok(false)
}

/// Whether an answer has the text, plain or as JSON, or else ends with a first page of it.
fn holds(answer: &str, text: &str, has_pages: bool) -> bool {
    let json = json!(text).to_string();
    [text, &json[1..json.len() - 1]].into_iter().any(|text| {
        let Some(start) = answer.rfind(&text[..text.floor_char_boundary(LEAST_PAGE)]) else {
            return false;
        };
        let pairs = answer[start..].bytes().zip(text.bytes());
        let same = pairs
            .take_while(|(given, original)| given == original)
            .count();
        same == text.len() || has_pages && answer.len() - start - same <= PAGE_FOOTER
    })
}

/// Adds words that look like ids, having both letters and digits, until there are `most` keys.
fn add_handles(keys: &mut Vec<String>, text: &str, most: usize) {
    for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)) {
        let is_id = word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
        if is_id && keys.len() < most && !keys.iter().any(|key| key == word) {
            keys.push(word.into());
        }
    }
}

/// A tool's answer, or no text if it gave an error.
async fn call(run: &mut Run, tool: &Tool, arguments: &str) -> Trial<String> {
    let answer = run.session.call_tool(&tool.name, arguments).await?;
    match run.judge() {
        Err(Stop::Problem(mut problem)) => {
            let call = printable_line(&format!("`{}` given `{arguments:.80}`", tool.name));
            problem.detail = format!("{call}: {}", problem.detail);
            Err(Stop::Problem(problem))
        }
        other => other.map(|()| answer.unwrap_or_default()),
    }
}

struct Schema(Value);

impl Schema {
    fn of(tool: &Tool) -> Self {
        Self(tool.schema())
    }

    fn has_pages(&self) -> bool {
        let mut names = self.0["properties"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        names.any(|name| PAGING.iter().any(|it| name.to_lowercase().contains(it)))
    }

    /// Arguments with whatever `value` gives for each property's name and type.
    fn fill(&self, value: impl Fn(&str, &str) -> Option<Value>) -> String {
        let properties = self.0["properties"].as_object().into_iter().flatten();
        let argument = |(name, property): (&String, &Value)| {
            let kind = property["type"].as_str().unwrap_or("string");
            Some((name.clone(), value(name, kind)?))
        };
        Value::from(properties.filter_map(argument).collect::<Map<_, _>>()).to_string()
    }

    /// Arguments that point at one message: the required ones alone, and then all that could help.
    fn naming(&self, key: &str, seq: u32) -> [String; 2] {
        let required = self.0["required"].as_array();
        let is_required = |name: &str| required.is_some_and(|all| all.iter().any(|it| it == name));
        let is_narrowing = |name: &str| NARROWING.iter().any(|it| name.to_lowercase().contains(it));
        let value = |name: &str, kind: &str| match kind {
            "string" => Some(json!(key)),
            "array" => Some(json!([key])),
            "integer" | "number" if ["to", "end"].contains(&name) => Some(json!(seq + 1)),
            "integer" | "number" => Some(json!(seq)),
            _ => None,
        };
        [false, true].map(|optional| {
            let wanted = |name: &str| is_required(name) || optional && !is_narrowing(name);
            self.fill(|name, kind| value(name, kind).filter(|_| wanted(name)))
        })
    }
}
