//! Short ways to build and read the contract's records.

use crate::bindings::engine::creel::engine::history::replace_result;
use crate::{Clip, EngineInfo, Header, Note, Plan, ProviderInfo, Range, Replacement, Seq, Step};

impl EngineInfo {
    /// An engine that does not own compaction, promises nothing and wants nothing.
    pub fn new(id: &str, name: &str, version: &str) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            version: version.into(),
            owns_compaction: false,
            lossless: false,
            tools: Vec::new(),
            grants: Vec::new(),
        }
    }
}

impl ProviderInfo {
    /// A provider that wants no grants.
    pub fn new(id: &str, name: &str, version: &str) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            version: version.into(),
            grants: Vec::new(),
        }
    }
}

impl Plan {
    /// These steps, with no system-prompt addition.
    pub fn new(steps: Vec<Step>) -> Self {
        Self {
            steps,
            system_prompt_addition: None,
            wants_compaction: false,
        }
    }

    /// Puts other steps in place of the messages of `range` that it keeps untouched. `change` is
    /// given each unbroken run of them.
    pub fn edit<Steps: IntoIterator<Item = Step>>(
        mut self,
        range: impl Into<Range>,
        mut change: impl FnMut(Range) -> Steps,
    ) -> Self {
        let range = range.into();
        let keep = |part: std::ops::Range<Seq>| (!part.is_empty()).then(|| Step::keep(part));
        for step in std::mem::take(&mut self.steps) {
            if let Step::Keep(kept) = step
                && let run = Range::from(kept.start.max(range.start)..kept.end.min(range.end))
                && !run.is_empty()
            {
                self.steps.extend(keep(kept.start..run.start));
                self.steps.extend(change(run));
                self.steps.extend(keep(run.end..kept.end));
            } else {
                self.steps.push(step);
            }
        }
        self
    }
}

impl Step {
    /// These messages, untouched.
    pub fn keep(range: impl Into<Range>) -> Self {
        Self::Keep(range.into())
    }

    /// These messages, with each result cut to `tokens`, and each longer call folded into a line.
    pub fn clip(range: impl Into<Range>, tokens: u32) -> Self {
        let range = range.into();
        Self::Clip(Clip { range, tokens })
    }

    /// Other text in place of one message's text.
    pub fn replace(seq: Seq, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::Replace(Replacement { seq, text })
    }

    /// Other text in place of a message's `nth` tool result, from 0. Its other results stay.
    pub fn replace_result(seq: Seq, nth: u16, text: &str) -> Self {
        replace_result(seq, nth, text)
    }

    /// The engine's own text, which stands for no messages.
    pub fn note(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::Note(Note { text, covers: None })
    }

    /// The engine's own text, which stands for these messages.
    pub fn summary(covers: impl Into<Range>, text: impl Into<String>) -> Self {
        let (text, covers) = (text.into(), Some(covers.into()));
        Self::Note(Note { text, covers })
    }
}

impl Range {
    /// The range that holds one message.
    pub fn single(seq: Seq) -> Self {
        (seq..seq.saturating_add(1)).into()
    }

    /// How many messages it holds.
    pub fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    /// Whether it holds no message.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether it holds this message.
    pub fn contains(self, seq: Seq) -> bool {
        (self.start..self.end).contains(&seq)
    }
}

impl From<std::ops::Range<Seq>> for Range {
    fn from(std::ops::Range { start, end }: std::ops::Range<Seq>) -> Self {
        Self { start, end }
    }
}

impl Header {
    /// The tokens of the log up to and including this message.
    pub fn tokens_through(&self) -> u64 {
        self.tokens_before + u64::from(self.tokens)
    }
}
