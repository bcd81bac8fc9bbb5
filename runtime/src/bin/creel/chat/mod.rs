//! `creel chat`: a terminal over the library's [`Agent`].

mod line;
mod terminal;

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result, bail, ensure};
use creel::agent::{Agent, AgentError, Outcome};
use creel::text::printable_line;
use creel::{Compaction, Error, Event, Finding};
use creel_embedders::views::Inspection;
use tokio::signal::ctrl_c;

use crate::console::unless_unread;
use crate::input::{self, EngineArg};
use crate::views::WorkspaceArg;
use crate::{Globals, Verdict};
use line::{HELP, Line, View};
use terminal::{Keyboard, Screen, notice};

#[derive(clap::Subcommand)]
pub enum Command {
    Chat(Chat),
}

/// Talk to the configured model, to try an engine live
#[derive(clap::Args)]
#[command(after_help = format!(
    "In the chat:\n{HELP}\n\nExample:\n  creel chat --config openclaw.json --engine lossless --budget 8k"
))]
pub struct Chat {
    /// The session to start or resume
    #[arg(long, short, default_value = "chat")]
    session: String,
    #[command(flatten)]
    engine: EngineArg,
    /// The most tokens for a whole prompt [default: the model's window, less room for the reply]
    #[arg(long, short, value_name = "TOKENS", value_parser = input::tokens)]
    budget: Option<u32>,
    #[command(flatten)]
    workspace: WorkspaceArg,
}

pub async fn run(Command::Chat(chat): Command, globals: &Globals) -> Result<Verdict> {
    let mut repl = Repl {
        agent: chat.agent(globals).await?,
        shows_usage: false,
        engine_at_fault: false,
    };
    let talked = repl.talk(std::io::stdin().is_terminal()).await;
    let closed = repl.agent.session().close().await;
    unless_unread(talked)?;
    let findings = closed?;
    let faulty = repl.engine_at_fault || findings.iter().any(Finding::blames_engine);
    Ok(Verdict::faulty_if(faulty))
}

impl Chat {
    async fn agent(self, globals: &Globals) -> Result<Agent> {
        let mut config = globals.config()?;
        ensure!(!config.models.session.is_empty(), AgentError::NoModel);
        self.workspace.read_or_configured(&config)?;
        config.workspace = self.workspace.workspace.or(config.workspace);
        config.compaction.notify_user = true;
        let builder = creel::Runtime::builder().config(config);
        let runtime = builder.on_event(announce).build().await?;
        let engine = match runtime.summary(&self.session) {
            Err(Error::NoSession(_)) => self.engine.load(&runtime).await?,
            _ => self.engine.load_for(&runtime, &self.session).await?,
        };
        for grant in &engine.info().grants {
            if !engine.policy().grants.contains(grant) {
                notice(format_args!(
                    "the engine runs without the `{grant}` grant that it wants"
                ));
            }
        }
        let session = runtime.session(&self.session, &engine)?;
        Ok(Agent::new(session, self.budget)?)
    }
}

/// What goes wrong is in the log, which is on the same screen.
fn announce(event: &Event) {
    if let Event::CompactionStarted { .. }
    | Event::CompactionEnded {
        outcome: Compaction::Done { .. },
        ..
    } = event
    {
        notice(event);
    }
}

struct Repl {
    agent: Agent,
    shows_usage: bool,
    engine_at_fault: bool,
}

impl Repl {
    async fn talk(&mut self, interactive: bool) -> Result<()> {
        if interactive {
            self.greet();
        }
        let mut keyboard = Keyboard::new(interactive);
        loop {
            let text = match keyboard.next().await {
                Err(error) if interactive && error.kind() == ErrorKind::InvalidData => {
                    notice("error: that line is not UTF-8, and was not sent");
                    continue;
                }
                read => read.context("standard input")?,
            };
            let line = text.as_deref().map_or(Line::Quit, Line::parse);
            if line == Line::Quit {
                return Ok(());
            }
            let done = tokio::select! {
                done = self.obey(line) => done,
                _ = ctrl_c() => Err(anyhow::anyhow!("interrupted")),
            };
            match done {
                // A person can try again. A script's later lines would build on what never happened.
                Err(error) if interactive => notice(format_args!("error: {error:#}")),
                done => done?,
            }
        }
    }

    fn greet(&mut self) {
        let status = self.agent.session().status();
        let history = match status.messages {
            0 => "new".into(),
            messages => format!("{messages} messages"),
        };
        let (session, engine, model) = (status.session, status.engine, self.agent.model());
        notice(format_args!(
            "session {session} ({history}), engine {engine}, model {model}; /help lists commands"
        ));
    }

    async fn obey(&mut self, line: Line<'_>) -> Result<()> {
        match line {
            Line::Blank | Line::Quit => {}
            Line::Say(text) => self.say(text).await?,
            Line::Show(view) => self.show(view).await?,
            Line::Usage(shown) => {
                self.shows_usage = shown;
                notice(if shown {
                    "each reply will show its tokens"
                } else {
                    "usage is off"
                });
            }
            Line::Compact(instructions) => match self.agent.compact(instructions).await? {
                Compaction::Done { .. } => {}
                outcome => notice(outcome),
            },
            Line::New => {
                self.agent.session().reset()?;
                notice("new conversation");
            }
            Line::Help => writeln!(anstream::stdout(), "{HELP}")?,
            Line::Unknown(command) => bail!("{} is no command; see /help", printable_line(command)),
        }
        Ok(())
    }

    async fn say(&mut self, text: &str) -> Result<()> {
        let mut screen = Screen::default();
        let outcome = self
            .agent
            .say(text, &mut |update| screen.show(update))
            .await?;
        self.engine_at_fault |= outcome.engine_at_fault;
        screen.finish()?;
        let Outcome {
            input_tokens,
            output_tokens,
            cut_off,
            ..
        } = outcome;
        if cut_off {
            notice("the reply was cut off");
        }
        if self.shows_usage {
            notice(format_args!(
                "{input_tokens} tokens in, {output_tokens} out"
            ));
        }
        Ok(())
    }

    async fn show(&mut self, view: View) -> Result<()> {
        let estimate = self.agent.request()?;
        let inspection = Inspection::of(self.agent.session(), estimate).await?;
        let mut out = anstream::stdout();
        Ok(match view {
            View::Status => write!(out, "{}", inspection.status()),
            View::List => write!(out, "{}", inspection.list()),
            View::Detail => write!(out, "{}", inspection.detail()),
        }?)
    }
}
