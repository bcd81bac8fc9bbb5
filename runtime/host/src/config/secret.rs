//! API keys, in each of the ways that OpenClaw lets a user give one.
//!
//! A key is fetched only when a request needs it, so a missing one stops no other command.

use std::fmt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::ConfigError;
use super::environment::is_name;
use super::section::Section;
use super::setting::Verbatim;

const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);

/// A credential, or the way to get it.
#[derive(Clone)]
pub(crate) struct Secret {
    /// The setting that it came from.
    key: String,
    source: Source,
}

#[derive(Clone)]
enum Source {
    /// The value, or why there is none.
    Known(Result<String, String>),
    /// A whole file, or the string at a JSON pointer in it.
    File(PathBuf, Option<String>),
    Command(Command),
}

#[derive(Clone)]
struct Command {
    program: PathBuf,
    args: Vec<String>,
    env: Vec<(String, String)>,
    provider: String,
    id: String,
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Secret({})", self.key)
    }
}

impl Secret {
    pub(super) fn known(key: &str, value: Result<String, String>) -> Self {
        Self {
            key: key.into(),
            source: Source::Known(value),
        }
    }

    /// Reads a string or a reference. `providers` is `secrets.providers`.
    pub(super) fn read(
        section: &Section,
        key: &str,
        providers: &Section,
    ) -> Result<Option<Self>, ConfigError> {
        let env = section.env;
        let source = match section.raw(key) {
            None => return Ok(None),
            Some(Value::String(text)) => Source::Known(match text.strip_prefix('$') {
                Some(name) if is_name(name) => env.require(name),
                None if is_name(text) => Ok(env.get(text).unwrap_or_else(|| text.clone())),
                _ => env.substitute(text),
            }),
            Some(Value::Object(_)) => reference(&section.section(key)?, providers)?,
            Some(_) => return Err(section.invalid(key, "expected text or a secret reference")),
        };
        let key = section.name(key);
        Ok(Some(Self { key, source }))
    }

    /// The value, or a problem that names the setting.
    pub async fn reveal(&self) -> Result<String, String> {
        let value = match &self.source {
            Source::Known(value) => value.clone(),
            Source::File(path, pointer) => match (tokio::fs::read_to_string(path).await, pointer) {
                (Err(error), _) => Err(format!("cannot read {}: {error}", path.display())),
                (Ok(text), None) => Ok(text),
                (Ok(text), Some(pointer)) => serde_json::from_str::<Value>(clean(&text))
                    .ok()
                    .and_then(|file| Some(file.pointer(pointer)?.as_str()?.to_owned()))
                    .ok_or_else(|| format!("{} has no text at {pointer}", path.display())),
            },
            Source::Command(command) => tokio::time::timeout(COMMAND_TIMEOUT, command.run())
                .await
                .unwrap_or_else(|_| Err("no answer in time".into()))
                .map_err(|problem| format!("{}: {problem}", command.program.display())),
        };
        value
            .map(|value| clean(&value).to_owned())
            .map_err(|problem| format!("{}: {problem}", self.key))
    }
}

fn clean(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn reference(reference: &Section, providers: &Section) -> Result<Source, ConfigError> {
    let source: String = reference.require("source")?;
    let id: String = reference.require("id")?;
    let name: String = (reference.get("provider")?).unwrap_or_else(|| "default".into());
    let provider = providers.section(&name)?;
    let absent = |problem: String| Source::Known(Err(problem));
    Ok(match source.as_str() {
        "env" if is_name(&id) => Source::Known(reference.env.require(&id)),
        "env" => return Err(reference.invalid("id", "expected an environment variable's name")),
        "file" | "exec" if provider.keys().is_empty() => {
            absent(format!("secrets.providers.{name} is not defined"))
        }
        "exec" if provider.raw("pluginIntegration").is_some() => absent(format!(
            "secrets.providers.{name} is one of OpenClaw's plugins, which creel cannot run"
        )),
        // OpenClaw finds out only when it needs the secret that its provider is of another kind.
        "file" | "exec"
            if provider.raw("path").or(provider.raw("command")).is_none()
                || provider
                    .get::<String>("source")?
                    .is_some_and(|kind| kind != source) =>
        {
            absent(format!("secrets.providers.{name} is no {source} provider"))
        }
        "file" => {
            let whole = provider.get::<String>("mode")?.as_deref() == Some("singleValue");
            Source::File(provider.require("path")?, Some(id).filter(|_| !whole))
        }
        "exec" => {
            let passed: Vec<String> = provider.get("passEnv")?.unwrap_or_default();
            let mut env: Vec<_> = (passed.into_iter())
                .filter_map(|name| reference.env.get(&name).map(|value| (name, value)))
                .collect();
            let fixed = provider.section("env")?;
            for name in fixed.keys() {
                let value = fixed.get::<Verbatim>(name)?.unwrap_or_default();
                env.push((name.into(), value.0));
            }
            let args: Vec<Verbatim> = provider.get("args")?.unwrap_or_default();
            Source::Command(Command {
                program: provider.require("command")?,
                args: args.into_iter().map(|arg| arg.0).collect(),
                env,
                provider: name,
                id,
            })
        }
        _ => absent("creel reads secrets from \"env\", \"file\" and \"exec\" only".into()),
    })
}

impl Command {
    /// Speaks OpenClaw's resolver protocol; a program that prints a bare value also works.
    async fn run(&self) -> Result<String, String> {
        if !self.program.is_absolute() {
            return Err("the command must be an absolute path".into());
        }
        let mut child = tokio::process::Command::new(&self.program)
            .args(&self.args)
            .env_clear()
            .envs(self.env.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| error.to_string())?;
        if let Some(mut stdin) = child.stdin.take() {
            let request =
                json!({"protocolVersion": 1, "provider": self.provider, "ids": [self.id]});
            // A program that needs no request may be gone already.
            stdin.write_all(request.to_string().as_bytes()).await.ok();
        }
        let output = (child.wait_with_output().await).map_err(|error| error.to_string())?;
        if !output.status.success() {
            return Err(output.status.to_string());
        }
        match serde_json::from_slice(&output.stdout) {
            Ok(answer @ Value::Object(_)) => (answer["values"][&self.id].as_str())
                .map(str::to_owned)
                .ok_or_else(|| format!("no value for {}", self.id)),
            _ => String::from_utf8(output.stdout).map_err(|_| "its output is not text".into()),
        }
    }
}
