//! `recall_describe`: the tree of summaries, or one of them.

use std::fmt::Write;

use creel_sdk::{Range, Result, Seq, history};
use serde::Deserialize;

use super::label;
use crate::tree::{Node, Tree};

pub const TOOL: (&str, &str, &str) = (
    "recall_describe",
    "Show the finest summary that covers the given messages, and list the finer summaries that it \
     was made from. With no arguments, list all summaries as a tree.",
    r#"{"type":"object","properties":{
"from":{"type":"integer","minimum":0,"description":"The first message."},
"to":{"type":"integer","minimum":0,"description":"The last message. Default: from."}
},"additionalProperties":false}"#,
);

/// How much of a summary its line in a list shows.
const GIST_CHARS: usize = 80;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    from: Option<Seq>,
    to: Option<Seq>,
}

pub fn run(Arguments { from, to }: Arguments) -> Result<String> {
    let tree = Tree::load()?;
    match from.or(to) {
        Some(from) => summary(&tree, super::messages(from, to, history::length())?),
        None => outline(&tree),
    }
}

fn outline(tree: &Tree) -> Result<String> {
    let unsummarised = |output: &mut String, range: Range| match range.is_empty() {
        true => Ok(()),
        false => writeln!(output, "{}  not summarised", label(range)),
    };
    let (mut output, mut ancestors, mut next) = (String::new(), Vec::<Node>::new(), 0);
    for &node in tree.nodes() {
        ancestors.retain(|ancestor| ancestor.holds(node.range));
        unsummarised(&mut output, (next..node.range.start).into())?;
        writeln!(output, "{}{}", "  ".repeat(ancestors.len()), line(node))?;
        ancestors.push(node);
        next = node.range.end.max(next);
    }
    unsummarised(&mut output, (next..history::length()).into())?;
    if output.is_empty() {
        output.push_str("There are no messages yet.\n");
    }
    Ok(output)
}

fn summary(tree: &Tree, range: Range) -> Result<String> {
    let nodes = tree.nodes();
    let Some(place) = nodes.iter().rposition(|node| node.holds(range)) else {
        let mut output = format!("No one summary covers messages {}.\n", label(range));
        list(&mut output, "These cover parts:", &tree.roots_in(range))?;
        return Ok(output);
    };
    let node = nodes[place];
    let mut output = format!(
        "Summary of messages {}:\n{}\n",
        label(node.range),
        node.text()
    );
    list(&mut output, "\nMade from:", &tree.below(place).roots())?;
    Ok(output)
}

fn list(output: &mut String, heading: &str, nodes: &[Node]) -> Result<()> {
    if !nodes.is_empty() {
        writeln!(output, "{heading}")?;
    }
    Ok(nodes
        .iter()
        .try_for_each(|&node| writeln!(output, "{}", line(node)))?)
}

fn line(node: Node) -> String {
    let text = crate::text::flatten(&node.text());
    let gist: String = text.chars().take(GIST_CHARS).collect();
    let more = if gist.len() < text.len() { "…" } else { "" };
    format!(
        "{}  {} tokens  {gist}{more}",
        label(node.range),
        node.tokens
    )
}
