//! Who wrote a source's messages and when, and how a summariser is told.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::log::Log;
use crate::message::{Kind, Message};
use crate::sandbox::wit::{Passage, Voice};
use crate::{store, tokens};

/// What a time costs in a label, with the words around it.
const TIME_TOKENS: u32 = 18;

/// Who wrote some messages and when, by their `seq`.
#[derive(Clone, Debug, Default)]
pub struct Attributions(BTreeMap<u32, Attribution>);

#[derive(Clone, Debug)]
pub(super) struct Attribution {
    pub speaker: Option<String>,
    pub time_ms: Option<u64>,
}

/// What a summariser is told of one passage.
#[derive(Default)]
pub(super) struct Label<'a> {
    pub speaker: Option<&'a str>,
    /// Such as `Mon 2026-06-01 09:00`. The weekday lets a model tell which day "Friday" is.
    pub time: Option<String>,
}

impl Attributions {
    /// Notes who wrote the message that passages name by this `seq`, and when.
    pub fn add(&mut self, seq: u32, message: &Message) {
        let content = message.content();
        let attribution = Attribution {
            speaker: content.speaker,
            time_ms: content.time_ms,
        };
        self.0.insert(seq, attribution);
    }

    /// Those of the log's messages that these passages name.
    pub(crate) fn read(log: &Log, source: &[Passage]) -> store::Result<Self> {
        let mut all = Self::default();
        for seq in source.iter().filter_map(|passage| passage.seq) {
            if seq >= log.len() || all.0.contains_key(&seq) {
                continue;
            }
            let shape = &log.header(seq)?.shape;
            match shape.kind {
                Kind::Hidden => {}
                // Results can be huge and name no speaker, so they are not unpacked.
                Kind::User | Kind::Context | Kind::Assistant => all.add(seq, &log.message(seq)?),
                _ => {
                    let (speaker, time_ms) = (None, shape.time_ms);
                    all.0.insert(seq, Attribution { speaker, time_ms });
                }
            }
        }
        Ok(all)
    }

    pub(super) fn of(&self, passage: &Passage) -> Option<&Attribution> {
        self.0.get(&passage.seq?)
    }

    pub(super) fn speakers(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|it| it.speaker.as_deref())
    }

    /// About what a passage's label costs.
    pub(super) fn tokens(&self, passage: &Passage) -> u32 {
        self.of(passage).map_or(0, |it| {
            let has_time = it.time_ms.is_some() && passage.voice == Voice::User;
            let name = it.speaker.as_deref().map(|name| tokens::count(name) + 4);
            name.unwrap_or(0) + u32::from(has_time) * TIME_TOKENS
        })
    }

    /// Each passage with its label. The time is given for the user's words, and when the day changes.
    pub(super) fn label<'a>(
        &'a self,
        passages: impl IntoIterator<Item = &'a Passage>,
        zone: &'a TimeZone,
    ) -> impl Iterator<Item = (Label<'a>, &'a Passage)> {
        let mut day = None;
        passages.into_iter().map(move |passage| {
            let Some(attribution) = self.of(passage) else {
                return (Label::default(), passage);
            };
            let ms = attribution.time_ms.and_then(|ms| i64::try_from(ms).ok());
            let time = ms.and_then(|ms| Timestamp::from_millisecond(ms).ok());
            let time = time.map(|time| time.to_zoned_datetime(zone.clone()));
            let time = time.filter(|time| {
                day.replace(time.date()) != Some(time.date()) || passage.voice == Voice::User
            });
            let label = Label {
                speaker: attribution.speaker.as_deref(),
                time: time.map(|time| time.strftime("%a %Y-%m-%d %H:%M").to_string()),
            };
            (label, passage)
        })
    }

    /// A source for a provider, whose passages have no field for a label. Each label is a passage
    /// of its own, which has no `seq`, so that no message can pass for one.
    pub(super) fn interleave(&self, passages: &[Passage], zone: &TimeZone) -> Vec<Passage> {
        let mut source = Vec::with_capacity(passages.len());
        for (Label { speaker, time }, passage) in self.label(passages, zone) {
            let words = [time, speaker.map(|name| format!("by {name}"))];
            let words: Vec<_> = words.into_iter().flatten().collect();
            source.extend((!words.is_empty()).then(|| Passage {
                seq: None,
                voice: Voice::Context,
                text: format!("[Written {}]", words.join(" ")),
            }));
            source.push(passage.clone());
        }
        source
    }
}
