//! A guest's log lines, stdout and stderr.
//!
//! Invariant: at most `logBytes` reach the operator's log, with no character that steers a
//! terminal. The last words are kept even past that, to explain a crash.

use std::sync::Arc;

use super::wit::Level;
use super::{Cause, Hook, Policy};
use creel_core::text::printable_line;

/// The most of a guest's own words that a failure carries.
const LAST_WORDS: usize = 2000;

/// What a line costs besides its text, so that a guest cannot log empty lines without limit.
const LINE_BYTES: u64 = 32;

pub struct Output {
    hook: Hook,
    policy: Arc<Policy>,
    written: u64,
    /// The newest error line. It is logged late, because a failure would quote it a second time.
    last_error: Option<String>,
    stderr_tail: Vec<u8>,
}

impl Output {
    pub fn new(hook: Hook, policy: Arc<Policy>) -> Self {
        Self {
            hook,
            policy,
            written: 0,
            last_error: None,
            stderr_tail: Vec::new(),
        }
    }

    pub fn log(&mut self, level: Level, text: &str) {
        if level == Level::Error {
            self.flush();
            self.last_error = Some(shortened(text));
        } else {
            self.emit(level, text);
        }
    }

    pub fn print(&mut self, bytes: &[u8], is_stderr: bool) {
        if is_stderr {
            let tail = &mut self.stderr_tail;
            tail.extend(&bytes[bytes.len().saturating_sub(LAST_WORDS)..]);
            tail.drain(..tail.len().saturating_sub(LAST_WORDS));
        }
        let text = String::from_utf8_lossy(bytes);
        if !text.trim().is_empty() {
            self.emit(Level::Debug, text.trim_end());
        }
    }

    /// Logs the error line that was held back, if any.
    pub fn flush(&mut self) {
        if let Some(text) = self.last_error.take() {
            self.emit(Level::Error, &text);
        }
    }

    /// The last error line, else the end of stderr.
    pub fn last_words(&mut self) -> Option<String> {
        let stderr = || String::from_utf8_lossy(&self.stderr_tail).trim().to_owned();
        Some(self.last_error.take().unwrap_or_else(stderr)).filter(|text| !text.is_empty())
    }

    /// Logs the host's own words about the call. A guest can provoke them, so they count too.
    pub fn warn(&mut self, text: &str) {
        if self.has_room_for(text) {
            let (name, hook) = (&self.policy.name, self.hook);
            tracing::warn!("{name}: in `{hook}`, {}", printable_line(text));
        }
    }

    fn has_room_for(&mut self, text: &str) -> bool {
        let (name, hook, limit) = (&self.policy.name, self.hook, self.policy.limits.log_bytes);
        if self.written > limit {
            return false;
        }
        self.written += LINE_BYTES + text.len() as u64;
        let within = Cause::within("logBytes", limit, self.written);
        if let Err(cause) = &within {
            tracing::warn!("{name}: `{hook}` {cause}; the rest of its output is dropped");
        }
        within.is_ok()
    }

    fn emit(&mut self, level: Level, text: &str) {
        if !self.has_room_for(text) {
            return;
        }
        let (name, hook) = (&self.policy.name, self.hook);
        let line = || format!("{name} says, in `{hook}`: {}", printable_line(text));
        match level {
            Level::Debug => tracing::debug!("{}", line()),
            Level::Info => tracing::info!("{}", line()),
            Level::Warn | Level::Error => tracing::warn!("{}", line()),
        }
    }
}

/// A guest's text, cut to a length that a failure may carry.
pub fn shortened(text: &str) -> String {
    if text.len() <= LAST_WORDS {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(LAST_WORDS)])
}
