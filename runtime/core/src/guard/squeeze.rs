//! Makes groups smaller without leaving them out.

use super::group::{Group, GroupKind, is_thinking, total};
use super::layout::saturate;
use super::profile::Thinking;
use crate::message::{MIN_CLIP, PartKind};

/// What is left of an old result: enough to tell what it was.
pub(super) const OLD_CLIP: u32 = 150;

impl Group {
    /// The group with its results clipped and its long calls folded, if that makes it smaller.
    pub fn clipped(&self, clip: u32, thinking: Thinking) -> Self {
        self.smaller(|group| {
            group.fold(clip, thinking);
            group.clip_results(clip);
        })
    }

    /// The group as old history. Its signed thinking goes, unless the provider needs it back.
    pub fn aged(&self, thinking: Thinking) -> Self {
        let mut aged = self.clipped(OLD_CLIP, thinking);
        if thinking != Thinking::PassBack {
            aged.remove(|_, _, part| part.kind == PartKind::SignedThinking);
        }
        aged
    }

    /// Cuts the newest group to `share` tokens, or failing that to `most`. The model has yet to
    /// read its results, so they are the last to go: a call is folded only if it cannot fit.
    pub fn squeeze_newest(&mut self, share: u64, most: u64, thinking: Thinking) {
        let least = |group: &Self| group.smaller(|group| group.clip_results(MIN_CLIP)).tokens();
        let folded = |limit| self.smaller(|group| group.fold(limit, thinking));
        if least(self) > most {
            *self = folded(largest(most, |limit| least(&folded(limit)) <= most));
        }
        if least(self) > most && self.kind == GroupKind::History {
            self.give_up_reply(most, thinking, least);
        }
        let room = if least(self) <= share { share } else { most };
        let clipped = |clip| self.smaller(|group| group.clip_results(clip));
        if self.tokens() > room {
            *self = clipped(largest(room, |clip| clipped(clip).tokens() <= room));
        }
    }

    /// Cuts the middle out of its text, so that it takes at most `room` tokens if it can.
    pub fn keep_ends(&mut self, room: u64) {
        self.allow_cutting_text();
        let clipped = |clip| {
            let mut group = self.clone();
            group.clip_results(clip);
            group
        };
        *self = clipped(largest(room, |clip| clipped(clip).tokens() <= room));
    }

    fn allow_cutting_text(&mut self) {
        for row in &mut self.rows {
            row.edit(|edit| edit.clips_text = true);
        }
    }

    /// The last resort: the reply's text may be cut, and its thinking and unknown blocks go.
    fn give_up_reply(&mut self, most: u64, thinking: Thinking, least: impl Fn(&Self) -> u64) {
        if thinking != Thinking::PassBack {
            self.remove(|_, _, part| is_thinking(part));
        }
        if least(self) > most {
            self.allow_cutting_text();
        }
        if least(self) > most {
            self.remove(|_, _, part| part.kind == PartKind::Other);
            self.remove_trailing_thinking();
        }
        if least(self) > most && self.parts().any(is_thinking) {
            self.fold_where(thinking, |_| true);
            self.remove(|_, _, part| is_thinking(part));
        }
    }

    fn clip_results(&mut self, clip: u32) {
        self.rows.iter_mut().for_each(|row| row.clip(clip));
    }

    fn smaller(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        if self.kind == GroupKind::History {
            change(&mut changed);
        }
        if changed.tokens() > self.tokens() {
            self.clone()
        } else {
            changed
        }
    }
}

/// Clips groups as lightly as will bring them within `room`, or as hard as it can.
pub(super) fn squeeze(groups: &mut [Group], room: u64, thinking: Thinking) {
    if total(&*groups) <= room {
        return;
    }
    let tokens_at = |clip| {
        groups
            .iter()
            .map(move |group| group.clipped(clip, thinking).tokens())
    };
    let clip = largest(room, |clip| tokens_at(clip).sum::<u64>() <= room);
    for group in groups {
        *group = group.clipped(clip, thinking);
    }
}

/// The largest clip under `limit` that fits, or the smallest that there is.
fn largest(limit: u64, fits: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (MIN_CLIP, saturate(limit));
    while low + 1 < high {
        let middle = low.midpoint(high);
        match fits(middle) {
            true => low = middle,
            false => high = middle,
        }
    }
    low
}
