//! The YAML at the top of a `SKILL.md`, as values under dotted paths. Aliases are not expanded, so
//! it is never much larger than its text.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScanError};

/// Longer paths are not kept, since nobody asks for one.
const MAX_PATH_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct FrontMatter(HashMap<String, Vec<String>>);

/// A collection that has begun and not ended.
enum Open {
    Sequence,
    /// With the key whose value comes next, once that has been read.
    Mapping(Option<String>),
}

impl FrontMatter {
    pub fn read(file: &str) -> Self {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = file.trim_start().lines();
        if !lines.next().is_some_and(is_fence) {
            return Self::default();
        }
        let lines: Vec<_> = lines.take_while(|line| !is_fence(line)).collect();
        let mut matter =
            Self::from_yaml(&lines.join("\n")).unwrap_or_else(|_| Self::from_fields(&lines));
        // Some skills give their metadata as a string of JSON, which is YAML too.
        let metadata = matter
            .text("metadata")
            .map(|json| Self::from_yaml(&format!("metadata: {json}")));
        matter
            .0
            .extend(metadata.and_then(Result::ok).unwrap_or_default().0);
        matter
    }

    /// Whether there is a value or a mapping at this path.
    pub fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// The items of a list, which may also be written as one text with commas.
    pub fn list(&self, path: &str) -> Vec<&str> {
        let items = self
            .0
            .get(path)
            .into_iter()
            .flatten()
            .flat_map(|value| value.split(','));
        items
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .collect()
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        let value = self.0.get(path)?.first().map(|value| value.trim());
        value.filter(|value| !matches!(*value, "" | "~"))
    }

    pub fn is_true(&self, path: &str) -> bool {
        self.text(path)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    fn from_yaml(yaml: &str) -> Result<Self, ScanError> {
        let mut matter = Self::default();
        let mut open = Vec::new();
        for event in Parser::new_from_str(yaml) {
            match event?.0 {
                Event::SequenceStart(..) => open.push(Open::Sequence),
                Event::MappingStart(..) => {
                    matter.add(&open, None);
                    open.push(Open::Mapping(None));
                }
                Event::Scalar(text, ..) => match open.last_mut() {
                    Some(Open::Mapping(key @ None)) => *key = Some(text.into_owned()),
                    _ => {
                        matter.add(&open, Some(&text));
                        end_value(&mut open);
                    }
                },
                Event::Alias(_) => end_value(&mut open),
                Event::SequenceEnd | Event::MappingEnd => {
                    open.pop();
                    end_value(&mut open);
                }
                _ => {}
            }
        }
        Ok(matter)
    }

    /// OpenClaw also accepts `description: Use when: ...`, which is common and is not YAML. Each
    /// field is read on its own, so that such a one is plain text and the others keep their shape.
    fn from_fields(lines: &[&str]) -> Self {
        let mut matter = Self::default();
        for field in lines.chunk_by(|_, next| !next.starts_with(char::is_alphabetic)) {
            let field = field.join("\n");
            if let Ok(read) = Self::from_yaml(&field) {
                matter.0.extend(read.0);
            } else if let Some((key, value)) = field.split_once(':') {
                let value = value.trim().trim_matches(['"', '\'']);
                matter.0.insert(key.to_owned(), vec![value.to_owned()]);
            }
        }
        matter
    }

    fn add(&mut self, open: &[Open], value: Option<&str>) {
        let keys = open.iter().filter_map(|open| match open {
            Open::Mapping(key) => key.as_deref(),
            Open::Sequence => None,
        });
        if keys.clone().map(str::len).sum::<usize>() <= MAX_PATH_BYTES {
            let path = keys.collect::<Vec<_>>().join(".");
            self.0
                .entry(path)
                .or_default()
                .extend(value.map(String::from));
        }
    }
}

fn end_value(open: &mut [Open]) {
    if let Some(Open::Mapping(key)) = open.last_mut() {
        *key = None;
    }
}
