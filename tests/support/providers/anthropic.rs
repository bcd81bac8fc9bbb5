//! Anthropic's Messages API, and Bedrock's Converse API.

use std::collections::HashSet;

use super::turns::{self, Block, Role, Turn};
use super::{Verdict, require};

fn same_voice(a: Role, b: Role) -> bool {
    a == b || matches!((a, b), (Role::User, Role::Tool) | (Role::Tool, Role::User))
}

pub fn messages(sent: &[Turn], log: &[Turn]) -> Verdict {
    let sent = turns::after_system(sent);
    require(
        !sent.iter().any(turns::has_blank),
        "text content blocks must be non-empty",
    )?;
    // The API makes one turn of messages with the same role.
    let (sent, log) = (
        turns::joined(sent, same_voice),
        turns::joined(log, same_voice),
    );
    let last = sent.last().ok_or("at least one message is required")?;
    require(
        last.role != Role::Assistant,
        "this model does not support assistant message prefill",
    )?;
    for pair in sent
        .windows(2)
        .filter(|pair| pair.iter().any(|turn| turn.role == Role::System))
    {
        let in_place = matches!(
            (pair[0].role, pair[1].role),
            (Role::User, _) | (_, Role::Assistant)
        );
        require(
            in_place,
            "a system message must follow a user turn and precede a reply",
        )?;
    }

    require(
        turns::is_paired(&sent),
        "each tool_use needs its tool_result in the next message",
    )?;
    let is_result = |block: &Block| matches!(block, Block::Result { .. });
    let results_lead = |turn: &Turn| turn.blocks.is_sorted_by_key(|block| !is_result(block));
    require(
        sent.iter().all(results_lead),
        "tool_result blocks must come first",
    )?;
    let mut ids = HashSet::new();
    require(
        sent.iter().flat_map(Turn::calls).all(|id| ids.insert(id)),
        "tool_use ids must be unique",
    )?;
    server_tools(&sent)?;
    thinking(&sent, &log)
}

/// A server call may stay open only until the next reply, while the client answers its own calls.
fn server_tools(sent: &[Turn]) -> Verdict {
    let mut open = Vec::new();
    for turn in sent {
        let abandoned = turn.is_request() && !open.is_empty();
        require(!abandoned, "a server tool use was found without its result")?;
        for block in &turn.blocks {
            match *block {
                Block::ServerCall(id) => open.push(id),
                Block::ServerResult(id) => {
                    let call = open.iter().position(|&open| open == id);
                    open.remove(
                        call.ok_or("a server tool result has no server_tool_use before it")?,
                    );
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn thinking(sent: &[Turn], log: &[Turn]) -> Verdict {
    let latest = sent.iter().rposition(|turn| turn.role == Role::Assistant);
    for (at, turn) in sent.iter().enumerate() {
        let blocks = turn.thinking();
        let Some(first) = blocks.first() else {
            continue;
        };
        require(
            turn.role == Role::Assistant,
            "thinking blocks may only be in assistant turns",
        )?;
        let issued: Vec<_> = log.iter().map(Turn::thinking).collect();
        let is_issued = |block| issued.iter().flatten().any(|issued| issued == block);
        require(
            blocks.iter().all(is_issued),
            "invalid signature in thinking block",
        )?;
        let original = issued.iter().find(|blocks| blocks.contains(first));
        require(
            Some(at) != latest || original == Some(&blocks),
            "thinking blocks in the latest assistant message cannot be modified",
        )?;
        require(
            !matches!(turn.blocks.last(), Some(Block::Thinking(_))),
            "the final block in an assistant message cannot be thinking",
        )?;
    }
    Ok(())
}

/// A thinking block is valid while all before it is unchanged. Thinking may be removed from the
/// start or the end of a conversation, but not from its middle.
pub fn binding(sent: &[Turn], log: &[Turn], has_new_system_prompt: bool) -> Verdict {
    fn flat<'a>(turns: &[Turn<'a>]) -> Vec<(Role, Block<'a>)> {
        let turns = turns::joined(turns, same_voice).into_iter();
        turns
            .flat_map(|Turn { role, blocks }| blocks.into_iter().map(move |block| (role, block)))
            .collect()
    }
    let is_thinking = |(_, block): &&(Role, Block)| matches!(block, Block::Thinking(_));
    let (sent, log) = (flat(sent), flat(log));
    let Some(last) = sent.iter().rposition(|block| is_thinking(&block)) else {
        return Ok(());
    };
    let then = log
        .iter()
        .position(|block| *block == sent[last])
        .map_or(&[][..], |at| &log[..=at]);
    let (thinking_now, rest_now): (Vec<_>, Vec<_>) = sent[..=last].iter().partition(is_thinking);
    let (thinking_then, rest_then): (Vec<_>, Vec<_>) = then.iter().partition(is_thinking);
    require(
        !has_new_system_prompt && rest_now == rest_then && thinking_then.ends_with(&thinking_now),
        "the block is bound to a different conversation",
    )
}

pub fn bedrock(sent: &[Turn]) -> Verdict {
    let sent = turns::after_system(sent);
    require(
        !sent.iter().any(turns::has_blank),
        "the text field in a content block is blank",
    )?;
    let sent = turns::joined(sent, |a, b| (a, b) == (Role::Tool, Role::Tool));
    let starts_well = sent.first().is_some_and(|turn| turn.role == Role::User);
    require(starts_well, "a conversation must start with a user message")?;
    let expected = [Role::User, Role::Assistant].into_iter().cycle();
    let alternates = sent
        .iter()
        .zip(expected)
        .all(|(turn, role)| turn.role == role);
    require(
        alternates,
        "a conversation must alternate between user and assistant roles",
    )?;
    require(
        turns::is_paired(&sent),
        "toolResult blocks must match the toolUse blocks of the previous turn",
    )?;
    let is_legal = |id: &str| {
        (1..=64).contains(&id.len())
            && id
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c))
    };
    require(
        sent.iter().flat_map(Turn::calls).all(is_legal),
        "toolUseId does not match its pattern",
    )
}
