//! Lines in, text out. Replies go to standard output, and notices to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anstyle::Style;
use creel::agent::Update;
use creel::text::{printable, printable_line};
use tokio::signal::ctrl_c;
use tokio::sync::mpsc::{Receiver, channel};

const PASTE_GAP: Duration = Duration::from_millis(10);
const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();

/// Says something that is not the model's.
pub fn notice(text: impl Display) {
    let text = printable_line(&text.to_string());
    writeln!(anstream::stderr(), "{DIM}[{text}]{DIM:#}").ok();
}

pub struct Keyboard {
    lines: Receiver<io::Result<String>>,
    interactive: bool,
}

impl Keyboard {
    pub fn new(interactive: bool) -> Self {
        // A thread of its own, since a read that is still waiting must not keep the process alive.
        let (sender, lines) = channel(1);
        std::thread::spawn(move || {
            io::stdin()
                .lines()
                .try_for_each(|l| sender.blocking_send(l))
        });
        Self { lines, interactive }
    }

    /// The next message or command. None at the end of input, or on Ctrl-C.
    pub async fn next(&mut self) -> io::Result<Option<String>> {
        let mut text = String::new();
        loop {
            if text.is_empty() {
                self.prompt("> ")?;
            }
            let line = tokio::select! {
                line = self.lines.recv() => line.transpose()?,
                _ = ctrl_c() => return self.prompt("\n").map(|()| None),
            };
            let Some(line) = line else {
                self.prompt("\n")?;
                return Ok(Some(text).filter(|text| !text.is_empty()));
            };
            let line = line.trim_start_matches('\u{feff}');
            match line.strip_suffix('\\') {
                Some(start) => text.extend([start, "\n"]),
                None if self.is_pasting(&text, line).await => text.extend([line, "\n"]),
                None => return Ok(Some(text + line)),
            }
        }
    }

    /// Lines that follow faster than anyone types are one pasted message.
    async fn is_pasting(&self, text: &str, line: &str) -> bool {
        if !self.interactive || (text.is_empty() && line.starts_with('/')) {
            return false;
        }
        if self.lines.is_empty() {
            tokio::time::sleep(PASTE_GAP).await;
        }
        !self.lines.is_empty()
    }

    fn prompt(&self, text: &str) -> io::Result<()> {
        match self.interactive {
            true => write!(anstream::stderr(), "{BOLD}{text}{BOLD:#}"),
            false => Ok(()),
        }
    }
}

/// One turn's output. However the turn ends, its last line is ended.
#[derive(Default)]
pub struct Screen {
    in_line: bool,
    spoke: bool,
    error: Option<io::Error>,
}

impl Screen {
    pub fn show(&mut self, update: Update) {
        let news = match update {
            Update::Text(text) => return self.write(&printable(text)),
            Update::Tool(call) => format!("{} {:.200}", call.name, call.arguments),
            Update::Overflow => "the model found the request too long".into(),
            Update::Fallback(error) => format!("{error}; asking the next model"),
        };
        self.end_line();
        notice(news);
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_line();
        if !self.spoke {
            notice("the reply was empty");
        }
        self.error.take().map_or(Ok(()), Err)
    }

    fn write(&mut self, text: &str) {
        let mut out = io::stdout();
        if let Err(error) = out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            self.error = Some(error);
        }
        self.in_line = !text.ends_with('\n');
        self.spoke = true;
    }

    fn end_line(&mut self) {
        if self.in_line {
            self.write("\n");
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.end_line();
    }
}
