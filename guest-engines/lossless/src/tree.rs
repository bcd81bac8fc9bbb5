//! The summaries written so far.
//!
//! Any two nodes are disjoint or nested, so their ranges alone give the tree its shape. A stretch
//! under no node is a gap: history that has not been summarised yet.

use std::cmp::Reverse;

use creel_sdk::{Note, Range, Result, Seq, Step, Turn, host, state};
use serde::{Deserialize, Serialize};

const KEY: &str = "tree";
/// What stands for messages whose summary is not written, or does not fit.
pub const POINTER: &str = "Not summarised here.";
/// Past this, the finest old summaries are dropped. Their messages can still be expanded.
const MOST_NODES: usize = 256;

/// One summary. Its text is stored apart.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub range: Range,
    /// 0 for a summary of messages, and more than its children's for a summary of summaries.
    pub depth: u32,
    pub tokens: u32,
    /// Numbers the key of its text.
    id: u32,
}

impl Node {
    pub fn text(self) -> String {
        state::get_text(&self.key()).unwrap_or_else(|| {
            // Version 0.1.0 stored whatever the summariser answered.
            let unscreened = state::get_text(&self.first_release_key()).unwrap_or_default();
            if is_refusal(&unscreened) {
                return POINTER.into();
            }
            let masked = creel_secrets::mask(&unscreened).to_string();
            creel_identifiers::without_possible_keys(masked)
        })
    }

    pub fn holds(self, range: Range) -> bool {
        self.range.start <= range.start && range.end <= self.range.end
    }

    fn key(self) -> String {
        format!("summary/{}", self.id)
    }

    /// Where version 0.1.0 stored the text: under the id spelt in letters, lowest place first.
    fn first_release_key(self) -> String {
        let places = std::iter::successors(Some(self.id), |rest| Some(rest / 26));
        let letter = |rest| char::from(b'a' + (rest % 26) as u8);
        let letters = places.take_while(|&rest| rest > 0).map(letter);
        "summary/".chars().chain(letters).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tree {
    /// In reading order: each node comes just before its descendants.
    nodes: Vec<Node>,
    written: u32,
}

impl Tree {
    pub fn load() -> Result<Self> {
        Ok(state::get(KEY)?.unwrap_or_default())
    }

    /// The tree with the runtime's checkpoint as its root, if that reaches further. Such a summary
    /// comes with an imported transcript, or from a time when another engine was in charge.
    pub fn load_for(turn: &Turn) -> Result<Self> {
        let mut tree = Self::load()?;
        if let Some((end, text)) = checkpoint(turn).filter(|&(end, _)| end > tree.end()) {
            tree.add((0..end).into(), text)?;
        }
        Ok(tree)
    }

    /// Stores a summary, as the parent of whatever is in its range.
    pub fn add(&mut self, range: Range, text: &str) -> Result<()> {
        let children = self.roots_in(range).into_iter();
        let node = Node {
            range,
            depth: children.map(|child| child.depth + 1).max().unwrap_or(0),
            tokens: host::count_tokens(text),
            id: self.written,
        };
        let place = self
            .nodes
            .partition_point(|other| other.range.start < range.start);
        self.nodes.insert(place, node);
        self.written += 1;
        state::set_bytes(&node.key(), text.as_bytes());
        state::set(KEY, self)
    }

    /// Gives the node at this place in [`Self::nodes`] another text.
    pub fn replace(&mut self, place: usize, text: &str) -> Result<()> {
        let node = &mut self.nodes[place];
        node.tokens = host::count_tokens(text);
        state::set_bytes(&node.key(), text.as_bytes());
        state::remove(&node.first_release_key());
        state::set(KEY, self)
    }

    /// The descendants of the node at this place in [`Self::nodes`], as a tree to read from.
    pub fn below(&self, place: usize) -> Self {
        let later = self.nodes[place + 1..].iter().copied();
        let nodes = later.take_while(|later| self.nodes[place].holds(later.range));
        Self {
            nodes: nodes.collect(),
            written: self.written,
        }
    }

    /// Keeps the state bounded. Call it only when the context shows nothing but roots.
    pub fn prune(&mut self) -> Result<()> {
        if self.nodes.len() <= MOST_NODES {
            return Ok(());
        }
        let roots = self.roots();
        while self.nodes.len() > MOST_NODES {
            // A node matters by how much it covers for its age.
            let triviality = |node: &Node| (self.end() - node.range.start) / node.range.len();
            let inner = self
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| !roots.contains(node));
            let Some((place, _)) = inner.min_by_key(|(_, node)| Reverse(triviality(node))) else {
                break;
            };
            let node = self.nodes.remove(place);
            state::remove(&node.key());
            state::remove(&node.first_release_key());
        }
        state::set(KEY, self)
    }

    /// Every node, each just before its descendants.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes under no other, oldest first.
    pub fn roots(&self) -> Vec<Node> {
        outermost(&self.nodes)
    }

    /// The roots that overlap a range.
    pub fn roots_in(&self, range: Range) -> Vec<Node> {
        let mut roots = self.roots();
        roots.retain(|root| root.range.start < range.end && range.start < root.range.end);
        roots
    }

    /// The message after the last one that is summarised.
    pub fn end(&self) -> Seq {
        self.roots().last().map_or(0, |last| last.range.end)
    }

    /// The gaps before [`Self::end`], oldest first.
    pub fn gaps(&self) -> Vec<Range> {
        let mut next = 0;
        let gap_before = |root: &Node| {
            let start = std::mem::replace(&mut next, root.range.end);
            (start < root.range.start).then(|| (start..root.range.start).into())
        };
        self.roots().iter().filter_map(gap_before).collect()
    }
}

fn is_refusal(summary: &str) -> bool {
    const LONGEST: usize = 300;
    const OPENINGS: &str =
        "i'm sorry|i am sorry|sorry|i apologi|i can't|i cannot|i won't|i'm unable|i am unable";
    summary.len() <= LONGEST && {
        let summary = summary.trim().to_lowercase().replace('’', "'");
        OPENINGS
            .split('|')
            .any(|opening| summary.starts_with(opening))
    }
}

/// Of nodes in reading order, those under none of the others.
fn outermost(nodes: &[Node]) -> Vec<Node> {
    let mut outer = nodes.to_vec();
    outer.dedup_by(|node, earlier| earlier.holds(node.range));
    outer
}

/// The end and the text of the runtime's own summary.
pub fn checkpoint(turn: &Turn) -> Option<(Seq, &str)> {
    match turn.view.first()? {
        Step::Note(Note { text, covers }) => Some((covers.filter(|c| c.end > 0)?.end, text)),
        _ => None,
    }
}
