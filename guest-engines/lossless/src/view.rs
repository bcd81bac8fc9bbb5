//! The shape of the context, which only a compaction changes.
//!
//! Oldest first, it is: notes, clipped messages, the list of identifiers, and the rest of the log
//! verbatim. What changes least comes first, so a compaction spoils little of a provider's cache.

use creel_sdk::{Clip, Grant, Header, Note, Plan, Range, Result, Seq, Step, Turn};
use creel_sdk::{history, host, state};
use serde::{Deserialize, Serialize};

use crate::sizes::{CLIP, Settings, UNTOUCHED};
use crate::tools;
use crate::tree::Node;

const KEY: &str = "view";
const IDENTIFIERS_KEY: &str = "view/identifiers";

/// What stands for a stretch of old history.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Cover {
    Summary(Node),
    /// A note that only says that the stretch is there.
    Pointer(Range),
}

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
    /// The list of identifiers, or nothing. It is stored apart.
    #[serde(skip)]
    pub identifiers: String,
    /// Whether the system prompt explains the tools.
    pub explains: bool,
    pub schedule: Option<Schedule>,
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
        Ok(state::get(KEY)?.unwrap_or_default())
    }

    /// Stores it after a compaction.
    pub fn save(&self) -> Result<()> {
        state::set_bytes(IDENTIFIERS_KEY, self.identifiers.as_bytes());
        state::set(KEY, self)
    }

    /// Stops asking for a compaction that proved not to be worthwhile, until `later`.
    pub fn postpone(mut self, turn: &Turn, later: Schedule) -> Result<()> {
        if later.log <= self.schedule(turn)?.due {
            return Ok(());
        }
        self.schedule = Some(later);
        state::set(KEY, &self)
    }

    pub fn assemble(mut self, turn: Turn) -> Result<Plan> {
        let last = history::last();
        let log = log_tokens(&last);
        let wants_compaction = log > UNTOUCHED.into() && log > self.schedule(&turn)?.due;
        let plan = if let Some((end, _)) = checkpoint(&turn).filter(|&(end, _)| end > self.clipped)
        {
            after_checkpoint(turn.view, end)
        } else {
            self.identifiers = state::get_text(IDENTIFIERS_KEY).unwrap_or_default();
            // A compaction need not keep the request when a prompt is pending, but this plan must.
            let request = request(&turn, &last).filter(|&seq| seq < self.fresh);
            self.request = request.or(self.request);
            self.into_plan()
        };
        Ok(Plan {
            wants_compaction,
            ..plan
        })
    }

    pub fn into_plan(self) -> Plan {
        let mut steps = Vec::with_capacity(self.covers.len() + 6);
        steps.extend(self.covers.iter().map(|cover| match *cover {
            Cover::Summary(node) => Step::summary(node.range, node.text()),
            Cover::Pointer(range) => Step::summary(range, tools::POINTER),
        }));

        let clip = |start, end| (start < end).then(|| Step::clip(start..end, CLIP));
        let mut clipped = self.clipped;
        if let Some(request) = self.request.filter(|&seq| seq < self.fresh) {
            steps.extend(clip(clipped, request));
            steps.push(Step::keep(Range::single(request)));
            clipped = clipped.max(request + 1);
        }
        steps.extend(clip(clipped, self.fresh));
        if !self.identifiers.is_empty() {
            steps.push(Step::note(self.identifiers));
        }

        steps.extend(self.squeezed.map(Step::Clip));
        let kept = self.squeezed.map_or(self.fresh, |clip| clip.range.end)..history::length();
        steps.extend((!kept.is_empty()).then(|| Step::keep(kept)));

        let is_granted = |grants: Vec<Grant>| {
            grants.contains(&Grant::SystemPrompt) && grants.contains(&Grant::Tools)
        };
        let explains = self.explains && is_granted(host::granted());
        Plan {
            system_prompt_addition: explains.then(|| tools::GUIDE.into()),
            ..Plan::new(steps)
        }
    }

    /// Whether the log is halfway to a compaction, be it the scheduled one or one at `limit`.
    pub fn is_half_due(&self, turn: &Turn, limit: u32) -> Result<bool> {
        let Schedule { context, log, due } = self.schedule(turn)?;
        let step = (due - log).min(limit.saturating_sub(context).into());
        // Before the first compaction, wait longer: many conversations never get that far.
        let lead = step / if self.schedule.is_some() { 2 } else { 4 };
        Ok(log_tokens(&history::last()) + lead >= log + step)
    }

    fn schedule(&self, turn: &Turn) -> Result<Schedule> {
        if let Some(schedule) = self.schedule {
            return Ok(schedule);
        }
        let summarised = checkpoint(turn).and_then(|(end, _)| history::header(end - 1));
        let log = log_tokens(&summarised);
        let due = log + u64::from(host::config::<Settings>()?.untouched());
        Ok(Schedule {
            context: 0,
            log,
            due,
        })
    }
}

/// The runtime's summary, any request that it keeps, and all that follows. This stands until a
/// compaction takes that summary into the tree.
fn after_checkpoint(mut steps: Vec<Step>, end: Seq) -> Plan {
    steps.retain(|step| !matches!(step, Step::Keep(range) if range.start >= end));
    steps.push(Step::keep(end..history::length()));
    Plan::new(steps)
}

/// The message of the log that the model is to answer, given the log's last header.
pub fn request(turn: &Turn, last: &Option<Header>) -> Option<Seq> {
    last.as_ref()?.request.filter(|_| turn.prompt.is_none())
}

/// The tokens of the log, given its last header.
pub fn log_tokens(last: &Option<Header>) -> u64 {
    last.as_ref().map_or(0, Header::tokens_through)
}

/// The end and the text of the runtime's own summary.
pub fn checkpoint(turn: &Turn) -> Option<(Seq, &str)> {
    match turn.view.first()? {
        Step::Note(Note { text, covers }) => Some((covers.filter(|c| c.end > 0)?.end, text)),
        _ => None,
    }
}
