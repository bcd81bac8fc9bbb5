//! The shape of the context, as the last compaction stored it.

use creel_sdk::{Clip, Range, Result, Seq, Step, Turn, history, state};
use serde::{Deserialize, Serialize};

use crate::reminders::{self, Reminder};
use crate::tree::Node;

const KEY: &str = "view";
const RETAINED_KEY: &str = "view/retained";

/// What stands for a stretch of old history.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Cover {
    Summary(Node),
    /// A note that only says that the stretch is there.
    Pointer(Range),
}

/// Stored values hold no field names, so the stored fields here must keep their order and types.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct View {
    /// They tile the log up to `clipped`.
    pub covers: Vec<Cover>,
    /// The first clipped message.
    pub clipped: Seq,
    /// The first verbatim message.
    pub fresh: Seq,
    /// The request that the last compaction kept whole, wherever it lies.
    pub request: Option<Seq>,
    /// A group at `fresh` that was too long to show whole.
    pub squeezed: Option<Clip>,
    /// Whether the system prompt explains the tools.
    pub explains: bool,
    pub schedule: Option<Schedule>,
    #[serde(skip)]
    pub retained: Retained,
}

/// What the view shows regardless of its age.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Retained {
    /// The note with the user's own words, and the one with the goal and the open tasks.
    pub words: String,
    pub brief: String,
    /// The list of identifiers, or nothing.
    pub identifiers: String,
    /// The groups of the working set.
    pub groups: Vec<Range>,
    /// Steps for single messages, in place of what their age calls for.
    pub exceptions: Vec<(Seq, Step)>,
    pub reminders: Vec<Reminder>,
    /// The most that a new reminder may take.
    pub reminder_tokens: u32,
    /// The length of the log at which something huge will have left the fresh tail.
    pub review_at: Option<Seq>,
}

/// When to compact next. `log` and `due` count the tokens of the whole log.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Schedule {
    /// The size of the context, and of the log, when this was set.
    pub context: u32,
    pub log: u64,
    pub due: u64,
}

impl View {
    pub fn load() -> Result<Self> {
        let Some(view) = state::get(KEY)? else {
            return Ok(Self::default());
        };
        Ok(Self {
            retained: state::get(RETAINED_KEY)?.unwrap_or_default(),
            ..view
        })
    }

    pub fn save(&self) -> Result<()> {
        state::set(RETAINED_KEY, &self.retained)?;
        state::set(KEY, self)
    }

    /// Adds a reminder for the user's message at `seq`, in place of any from `since` on. False if
    /// nothing changed.
    pub fn remind(&mut self, seq: Seq, since: Seq, message: impl FnOnce() -> String) -> bool {
        let Retained {
            reminders,
            reminder_tokens,
            ..
        } = &mut self.retained;
        if self.clipped == 0 || seq < self.clipped || *reminder_tokens == 0 {
            return false;
        }
        let replaced = reminders.pop_if(|last| last.before >= since);
        let quoted = reminders.iter().flat_map(|it| it.messages.iter().copied());
        let shown: Vec<_> = quoted.chain(self.request).collect();
        let reminder = reminders::find(seq, &message(), self.clipped, &shown, *reminder_tokens);
        let has_changed = replaced.is_some() || reminder.is_some();
        reminders.extend(reminder);
        has_changed
    }
}

/// The message of the log that the model is to answer.
pub fn request(turn: &Turn) -> Option<Seq> {
    history::last()?.request.filter(|_| turn.prompt.is_none())
}
