//! The keywords by which search finds a message.
//!
//! Messages and queries are split, folded and stemmed alike. Keywords are stored, so any change in
//! them needs a new [`creel_core::header::VERSION`].

mod keyword;
mod stem;
pub mod text;
pub mod words;

pub use keyword::Keyword;
pub use stem::stem;

use crate::message::Content;

/// Weights run from 1 to this.
pub const MAX_WEIGHT: u8 = 10;
/// BM25's k1, b and mean length in keywords. The mean is fixed, since weights are never revised.
const SATURATION: f32 = 1.2;
const LENGTH_BIAS: f32 = 0.6;
const TYPICAL_LENGTH: f32 = 60.0;

/// The distinct keywords of one text, in ascending order, each with its BM25 weight there.
pub struct Keywords(Vec<(Keyword, u8)>);

impl Keywords {
    pub fn of(content: &Content) -> Self {
        let mut keywords = Self::of_text(&text::of(&content.parts));
        if content.withheld {
            (keywords.0.iter_mut()).for_each(|(keyword, _)| *keyword = keyword.withheld());
        }
        keywords
    }

    pub fn of_text(text: &str) -> Self {
        let mut all = Vec::new();
        words::split(text, |word| all.extend(Keyword::of(word.text)));
        all.sort_unstable();
        let length = all.len() as f32 / TYPICAL_LENGTH;
        let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length);
        let weigh = |same: &[Keyword]| {
            let count = same.len() as f32;
            let weight = f32::from(MAX_WEIGHT) * count / (count + damping);
            (same[0], weight.ceil() as u8)
        };
        Self(all.chunk_by(Keyword::eq).map(weigh).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Keyword, u8)> {
        self.0.iter().copied()
    }

    /// 0 for a keyword that the text lacks.
    pub fn weight(&self, keyword: Keyword) -> u8 {
        let place = self.0.binary_search_by_key(&keyword, |&(it, _)| it);
        place.map_or(0, |place| self.0[place].1)
    }
}
