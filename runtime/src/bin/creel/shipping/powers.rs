//! The flags that give powers, and what an operator is told that each gives away.

use std::path::PathBuf;

use creel::sandbox::{Origin, Power, Powers, SessionScope};

#[derive(clap::Args)]
#[command(next_help_heading = "Powers, which replace any that it has")]
pub struct Flags {
    /// Let it send requests to this origin, and so the conversation too; may be repeated
    #[arg(long, value_name = "ORIGIN", conflicts_with = "no_powers")]
    allow_http: Vec<Origin>,
    /// Let it read every file in this folder
    #[arg(long, value_name = "FOLDER", value_parser = folder, conflicts_with = "no_powers")]
    allow_folder: Option<PathBuf>,
    /// Let it read the real time
    #[arg(long, conflicts_with = "no_powers")]
    allow_clock: bool,
    /// Let its tools ask your model, at your cost
    #[arg(long, conflicts_with = "no_powers")]
    allow_tool_model: bool,
    /// Let it recall and remember across sessions: `session` for each one's own resets, or a
    /// pattern such as 'agent:main:*' for all that match; patterns may be repeated
    #[arg(long, value_name = "SCOPE", conflicts_with = "no_powers")]
    allow_scope: Vec<String>,
    /// Take away the powers that it has
    #[arg(long)]
    no_powers: bool,
}

impl Flags {
    /// The powers that the flags name, or None if they say nothing about powers.
    pub fn powers(&self) -> Option<Powers> {
        let powers = Powers {
            http: self.allow_http.clone(),
            folder: self.allow_folder.clone(),
            clock: self.allow_clock,
            tool_model: self.allow_tool_model,
            scope: match &self.allow_scope[..] {
                [] => SessionScope::Log,
                [word] if word == "log" => SessionScope::Log,
                [word] if word == "session" => SessionScope::Session,
                patterns => SessionScope::Groups(vec![patterns.into()]),
            },
        };
        (self.no_powers || powers != Powers::default()).then_some(powers)
    }
}

fn folder(text: &str) -> Result<PathBuf, String> {
    match std::fs::canonicalize(text) {
        Ok(path) if path.is_dir() => Ok(path),
        Ok(_) => Err("it is not a folder".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// The flag that gives a power.
pub fn flag(power: Power) -> String {
    format!("--allow-{power}")
}

/// What a power lets a guest do, within the extent that `given` has for it, if any.
pub fn meaning(power: Power, given: &Powers) -> String {
    match power {
        Power::Http => {
            let origins: Vec<_> = given.http.iter().map(ToString::to_string).collect();
            let origins = match origins.is_empty() {
                true => "servers that you name".into(),
                false => origins.join(" and "),
            };
            format!(
                "send anything that it reads to {origins}. The conversation can then leave creel"
            )
        }
        Power::Folder => match &given.folder {
            Some(folder) => format!("read every file in {}", folder.display()),
            None => "read every file in a folder that you name".into(),
        },
        Power::Scope => scope_meaning(&given.scope),
        Power::Clock => "read the real time".into(),
        Power::ToolModel => {
            "ask your model whenever one of its tools is called, at your cost".into()
        }
    }
}

fn scope_meaning(scope: &SessionScope) -> String {
    let sessions = match scope {
        SessionScope::Session => {
            return "read and remember what each session held before its resets".into();
        }
        SessionScope::Log => "that you name".into(),
        SessionScope::Groups(groups) => {
            let groups: Vec<_> = groups.iter().map(|group| group.join(" or ")).collect();
            format!("that match {}", groups.join(", and apart from those "))
        }
    };
    format!(
        "read messages and names, and share what it remembers, among the sessions {sessions}. \
         What is said in one can then be shown in the others"
    )
}
