//! Standard output and standard error.
//!
//! A reader that has left, as `head` does, stops no work and changes no verdict. Only a command
//! whose output is all of its work, such as `export`, writes for itself and ends when that fails.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Result, bail};
use creel::text::printable_line;

/// Prints styled text, which loses its styles in a pipe.
pub fn print(text: impl Display) -> Result<()> {
    unless_unread(write!(anstream::stdout(), "{text}"))
}

/// Like [`print`], and ends the line.
pub fn say(line: impl Display) -> Result<()> {
    print(format_args!("{line}\n"))
}

/// Prints JSON byte for byte, and ends the line.
pub fn say_json(json: impl Display) -> Result<()> {
    unless_unread(writeln!(io::stdout(), "{json}"))
}

/// Says something beside the result, on one line of standard error.
pub fn remark(text: impl Display) {
    let text = printable_line(&text.to_string());
    writeln!(io::stderr(), "creel: {text}").ok();
}

/// Asks on standard error, and fails unless the answer is yes. `flags` answer it in a script.
pub fn confirm(question: &str, flags: &str) -> Result<()> {
    write!(io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer)? == 0 {
        writeln!(io::stderr())?;
        bail!("no answer, so nothing was changed; in a script, pass {flags}");
    }
    if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was changed");
    }
    Ok(())
}

/// Takes a reader's leaving for success.
pub fn unless_unread(written: Result<(), impl Into<anyhow::Error>>) -> Result<()> {
    match written.map_err(Into::into) {
        Err(error) if is_unread(&error) => Ok(()),
        written => written,
    }
}

/// Whether the only trouble is that the reader has left.
pub fn is_unread(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
