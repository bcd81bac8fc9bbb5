//! The YAML at the top of a `SKILL.md`, as values under dotted paths. Aliases are not expanded, so
//! it is never much larger than its text.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScanError};

/// Longer than any path that is asked for.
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
        // OpenClaw also accepts `description: Use when: ...`, which is common and is not YAML.
        Self::from_yaml(&lines.join("\n")).unwrap_or_else(|_| Self::from_lines(&lines))
    }

    /// The items of a list, or one lone value.
    pub fn all(&self, path: &str) -> &[String] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        let value = self.all(path).first().map(|value| value.trim());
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
                Event::MappingStart(..) => open.push(Open::Mapping(None)),
                Event::Scalar(text, ..) => match open.last_mut() {
                    Some(Open::Mapping(key @ None)) => *key = Some(text.into_owned()),
                    _ => {
                        matter.add(&open, &text);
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

    fn from_lines(lines: &[&str]) -> Self {
        let fields = lines.iter().filter_map(|line| line.split_once(':'));
        let field = |(key, value): (&str, &str)| {
            let value = value.trim().trim_matches(['"', '\'']);
            (key.to_owned(), vec![value.to_owned()])
        };
        Self(fields.map(field).collect())
    }

    fn add(&mut self, open: &[Open], value: &str) {
        let keys = open.iter().filter_map(|open| match open {
            Open::Mapping(key) => key.as_deref(),
            Open::Sequence => None,
        });
        if keys.clone().map(str::len).sum::<usize>() <= MAX_PATH_BYTES {
            let path = keys.collect::<Vec<_>>().join(".");
            self.0.entry(path).or_default().push(value.to_owned());
        }
    }
}

fn end_value(open: &mut [Open]) {
    if let Some(Open::Mapping(key)) = open.last_mut() {
        *key = None;
    }
}
