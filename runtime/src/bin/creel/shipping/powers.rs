//! The flags that give powers, and what an operator is told that each gives away.

use std::path::PathBuf;

use creel::sandbox::{Origin, Power, Powers};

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
        Power::Clock => "read the real time".into(),
        Power::ToolModel => {
            "ask your model whenever one of its tools is called, at your cost".into()
        }
    }
}
