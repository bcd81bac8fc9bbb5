//! The wording of the system prompt. Each section is empty, or ends in a blank line. What a skill
//! or an engine says of itself stays on its own line and inside its own tag.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::files::Injected;
use super::sizes::{FileStatus, Named};
use super::skills::Skill;
use crate::config::Config;
use crate::sandbox::wit::Tool;
use crate::text::{markup, printable_line};

// OpenClaw's limits on the skills list.
const MAX_SKILLS: usize = 150;
const MAX_SKILLS_CHARS: usize = 18_000;
/// The full description is in the tool's schema, and need not be paid for twice.
const TOOL_SUMMARY_CHARS: usize = 160;

pub(super) fn tools(tools: &[Tool]) -> String {
    let line = |tool: &Tool| {
        let sentence = tool.description.split_inclusive(". ").next();
        let summary = format!("{:.TOOL_SUMMARY_CHARS$}", sentence.unwrap_or_default());
        format!("- {}: {}\n", tool.name, markup(summary.trim()))
    };
    match tools {
        [] => String::new(),
        _ => format!("## Tools\n{}\n", tools.iter().map(line).collect::<String>()),
    }
}

/// The section, and each entry's size. Over the limit, descriptions shrink before skills go.
pub(super) fn skills(skills: &[Skill]) -> (String, Vec<Named>) {
    if skills.is_empty() {
        return Default::default();
    }
    let fits = |skills: &[Skill], description_chars| {
        let chars = |skill| entry(skill, description_chars).chars().count();
        skills.iter().map(chars).sum::<usize>() <= MAX_SKILLS_CHARS
    };
    let count = largest(skills.len().min(MAX_SKILLS), |n| fits(&skills[..n], 0));
    let (listed, unlisted) = skills.split_at(count);
    let description_chars = largest(MAX_SKILLS_CHARS, |chars| fits(listed, chars));

    let mut text = String::from(
        "## Skills\nWhen a task matches a skill's description, read the file at its location and \
         follow it.\n<available_skills>\n",
    );
    let mut sizes = Vec::new();
    for skill in listed {
        let entry = entry(skill, description_chars);
        sizes.push(Named::of(&skill.name, &entry));
        text += &entry;
    }
    text += "</available_skills>\n";
    if !unlisted.is_empty() {
        text += &format!("{} more did not fit in this list.\n", unlisted.len());
    }
    (text + "\n", sizes)
}

fn entry(skill: &Skill, description_chars: usize) -> String {
    let description = format!("{:.description_chars$}", skill.description);
    format!(
        "  <skill>\n    <name>{}</name>\n    <description>{}</description>\n    \
         <location>{}</location>\n  </skill>\n",
        markup(&skill.name),
        markup(&description),
        markup(&skill.location.to_string_lossy()),
    )
}

/// The largest number up to `most` that passes a test, which all smaller ones pass too.
fn largest(most: usize, passes: impl Fn(usize) -> bool) -> usize {
    Vec::from_iter(1..=most).partition_point(|&number| passes(number))
}

/// It gives the date and not the hour, because a prompt that changes is paid for again in full.
pub(super) fn time_and_runtime(
    config: &Config,
    workspace: Option<&Path>,
    model: Option<&str>,
) -> String {
    let zone = config.time_zone.clone().unwrap_or_else(TimeZone::system);
    let now = Timestamp::now().to_zoned_datetime(zone);
    let date = now.strftime("%A %F, time zone %:Q");
    let mut text = format!("## Time\nToday is {date}.\n\n## Runtime\nHost: creel on {OS} {ARCH}\n");
    let folder = workspace.map(Path::to_string_lossy);
    for (label, value) in [("Model", model), ("Workspace", folder.as_deref())] {
        if let Some(value) = value {
            text += &format!("{label}: {}\n", printable_line(value));
        }
    }
    text + "\n"
}

pub(super) fn files(files: &[Injected], warn: bool) -> String {
    if files.is_empty() {
        return String::new();
    }
    let mut text = String::from("# Project Context\nThese files are from the workspace.\n");
    if warn {
        text += "Warning: some were truncated to fit. Read a file itself before you rely on what \
                 it leaves out.\n";
    }
    for file in files {
        let body = match file.size.status {
            FileStatus::Missing => "[MISSING]",
            FileStatus::Truncated if file.text.is_empty() => "[truncated: no room left]",
            _ => &file.text,
        };
        text += &format!("\n## {}\n{body}\n", file.size.name);
    }
    text + "\n"
}
