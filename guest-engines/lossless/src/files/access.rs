//! Works out what a call did to which file, from the shape of its arguments.
//!
//! Every agent has its own tool names, but the shapes are few: a path alone, a path with old and new
//! text, a path with a whole content, a patch, or a shell command.

use creel_identifiers::{Kind, find_kinds};
use creel_sdk::Call;
use serde_json::Value;

use super::shell;

/// Programs that print a file, and programs that print a few of its lines.
const PRINTERS: [&str; 8] = [
    "cat",
    "head",
    "tail",
    "nl",
    "sed",
    "bat",
    "type",
    "get-content",
];
const SEARCHERS: [&str; 4] = ["grep", "rg", "awk", "select-string"];
/// How a patch names a file that it changes.
const PATCH_HEADINGS: [&str; 4] = ["*** Update File: ", "*** Add File: ", "+++ b/", "+++ "];

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Looked for some lines in it.
    Search,
    Read,
    /// Changed part of it.
    Edit,
    /// Replaced all of it.
    Write,
}

pub struct Access {
    pub action: Action,
    pub files: Vec<String>,
    /// The file's text that the call holds: what it wrote, and what it was shown.
    pub text: String,
    /// The text that it replaced.
    pub replaced: String,
}

impl Access {
    /// None for a call that failed, or that has nothing to do with a file.
    pub fn of(call: Call) -> Option<Self> {
        let output = call.outcome.filter(|result| !result.failed)?.text;
        let arguments = serde_json::from_str(&call.arguments);
        let mut strings = strings(arguments.unwrap_or(Value::String(call.arguments)));
        let tool = call.tool.to_lowercase();
        let (action, files) = match strings.iter().position(names_file) {
            _ if tool.contains("skill") => {
                let name = strings.iter().find(|(key, _)| has(key, &["skill", "name"]));
                (Action::Read, vec![format!("skill {}", name?.1)])
            }
            Some(place) => {
                let (_, path) = strings.remove(place);
                (action_on_path(&tool, &strings), vec![path])
            }
            None => strings
                .iter()
                .find_map(|(_, text)| patch(text).or_else(|| command(text)))?,
        };
        let (mut text, mut replaced) = (output, String::new());
        if matches!(action, Action::Edit | Action::Write) {
            for (key, string) in &strings {
                let target = if is_old(key) {
                    &mut replaced
                } else {
                    &mut text
                };
                target.extend(["\n", string]);
            }
        }
        Some(Self {
            action,
            files,
            text,
            replaced,
        })
    }
}

/// Every string in the arguments, with its key in lower case.
fn strings(arguments: Value) -> Vec<(String, String)> {
    let (mut strings, mut pending) = (Vec::new(), vec![(String::new(), arguments)]);
    while let Some((key, value)) = pending.pop() {
        match value {
            Value::String(text) => strings.push(match text.strip_prefix("file://") {
                Some(path) if has(&key, &["uri", "url"]) => ("path".into(), path.into()),
                _ => (key.to_lowercase(), text),
            }),
            Value::Array(items) if is_command(&key, &items) => {
                let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                strings.push(("command".into(), words.join(" ")));
            }
            Value::Array(items) => pending.extend(items.into_iter().map(|it| (key.clone(), it))),
            Value::Object(members) => pending.extend(members),
            _ => {}
        }
    }
    strings
}

/// Whether a list is one command's words. An item with a space in it may be a whole script.
fn is_command(key: &str, items: &[Value]) -> bool {
    let is_word = |item: &Value| {
        item.as_str()
            .is_some_and(|it| !it.contains(char::is_whitespace))
    };
    has(key, &["command", "cmd", "argv"]) && items.iter().all(is_word)
}

fn has(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.contains(word))
}

fn is_old(key: &str) -> bool {
    has(key, &["old", "search", "find", "before"])
}

fn names_file((key, value): &(String, String)) -> bool {
    let is_line = (1..400).contains(&value.len()) && !value.contains(['\n', '*']);
    let is_other = is_old(key)
        || has(
            key,
            &["dir", "cwd", "command", "cmd", "new", "content", "text"],
        );
    is_line && !is_other && (has(key, &["path", "file"]) || first_path(value) == Some(value))
}

fn action_on_path(tool: &str, others: &[(String, String)]) -> Action {
    let is_text = |(key, value): &&(String, String)| {
        value.contains('\n')
            || has(
                key,
                &["old", "new", "content", "text", "replace", "patch", "diff"],
            )
    };
    let texts: Vec<_> = others.iter().filter(is_text).collect();
    let adds = has(tool, &["append", "insert", "edit", "replace", "patch"]);
    match texts[..] {
        [] if others
            .iter()
            .any(|(key, _)| has(key, &["pattern", "query", "regex"])) =>
        {
            Action::Search
        }
        [] => Action::Read,
        [(key, _)] if key == "file_text" || key.starts_with("content") && !adds => Action::Write,
        _ => Action::Edit,
    }
}

fn patch(text: &str) -> Option<(Action, Vec<String>)> {
    let file = |line: &str| {
        let mut names = PATCH_HEADINGS
            .iter()
            .map(|heading| line.strip_prefix(heading));
        names.find_map(|name| Some(name?.trim().to_owned()))
    };
    let files: Vec<_> = text.lines().filter_map(file).take(20).collect();
    (!files.is_empty()).then_some((Action::Edit, files))
}

/// The first step of a shell command that prints, searches or writes a file.
fn command(text: &str) -> Option<(Action, Vec<String>)> {
    text.lines()
        .take(10)
        .flat_map(shell::steps)
        .find_map(|step| {
            let program = step.split_whitespace().next()?.to_lowercase();
            let (action, operands) = match step.rsplit_once('>').or(step.split_once("tee ")) {
                Some((_, target)) if step.contains("<<") && step.contains(">>") => {
                    (Action::Edit, target)
                }
                Some((_, target)) if step.contains("<<") => (Action::Write, target),
                _ if program == "sed" && step.contains(" -i") => (Action::Edit, step),
                _ if PRINTERS.contains(&&*program) => (Action::Read, step),
                _ if SEARCHERS.contains(&&*program) => (Action::Search, step),
                _ => return None,
            };
            let path = shell::words(operands)
                .filter(|word| shell::is_file(word))
                .last()?;
            Some((action, vec![path.to_owned()]))
        })
}

fn first_path(text: &str) -> Option<&str> {
    find_kinds(text).find_map(|(kind, path)| (kind == Kind::Path).then_some(path))
}
