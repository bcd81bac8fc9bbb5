//! OpenAI's chat completions, and the providers that are called in that shape or in one like it.

use super::turns::{self, Block, Role, Turn};
use super::{Verdict, require};

fn with_results_joined<'a>(sent: &[Turn<'a>]) -> Vec<Turn<'a>> {
    turns::joined(sent, |a, b| (a, b) == (Role::Tool, Role::Tool))
}

pub fn openai(sent: &[Turn]) -> Verdict {
    require(!sent.is_empty(), "messages is an empty array")?;
    let says_something = |turn: &Turn| turn.blocks.len() > turn.thinking().len();
    require(
        sent.iter().all(says_something),
        "content or tool_calls must be set",
    )?;
    require(
        turns::is_paired(&with_results_joined(sent)),
        "tool_calls must be followed by tool messages responding to each tool_call_id",
    )?;
    let fits = |id: &str| id.len() <= 40;
    require(
        sent.iter().flat_map(Turn::calls).all(fits),
        "expected a string with maximum length 40",
    )
}

pub fn gemini(sent: &[Turn]) -> Verdict {
    // System messages become the request's `systemInstruction`, wherever they stand.
    let mut sent = with_results_joined(sent);
    sent.retain(|turn| turn.role != Role::System);
    require(
        !sent.iter().any(turns::has_blank),
        "contents.parts must not be empty",
    )?;
    require(
        turns::is_paired(&sent),
        "the number of function response parts must equal the number of calls",
    )?;
    let ends_well = sent.last().is_some_and(|turn| turn.role == Role::User);
    require(
        ends_well,
        "requests ending with a model turn are not supported",
    )?;

    let current_turn = sent.iter().rposition(Turn::is_request).unwrap_or(0);
    for (at, turn) in sent.iter().enumerate() {
        let first_call = turn.blocks.iter().find_map(|block| match block {
            Block::Call { json, .. } => Some(json),
            _ => None,
        });
        let Some(call) = first_call else { continue };
        require(
            at > 0 && sent[at - 1].role == Role::User,
            "a function call turn must come immediately after a user turn or a function response turn",
        )?;
        // A gateway carries the signature in the reply's `reasoning_details`.
        let is_carried = turn
            .thinking()
            .iter()
            .any(|block| block.to_string().contains("reasoning.encrypted"));
        let is_signed = is_carried
            || call["thoughtSignature"].is_string()
            || call["extra_content"]["google"]["thought_signature"].is_string();
        require(
            at < current_turn || is_signed,
            "function call is missing a thought_signature",
        )?;
    }
    Ok(())
}

/// The rules of `mistral-common`'s validator, in the revision that is strictest.
pub fn mistral(sent: &[Turn]) -> Verdict {
    openai(sent)?;
    for pair in sent.windows(2) {
        let allowed = !matches!(
            (pair[0].role, pair[1].role),
            (Role::Assistant | Role::Tool, Role::System) | (Role::Tool, Role::User)
        );
        require(
            allowed,
            &format!(
                "unexpected role {:?} after role {:?}",
                pair[1].role, pair[0].role
            ),
        )?;
    }
    let ends_well = sent
        .last()
        .is_some_and(|turn| matches!(turn.role, Role::User | Role::Tool));
    require(ends_well, "expected last role User or Tool")?;
    let is_legal = |id: &str| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric());
    require(
        sent.iter().flat_map(Turn::calls).all(is_legal),
        "a tool call id must be 9 letters or digits",
    )
}

/// Such a template passes over calls and their results, and counts the other turns.
pub fn strict_template(sent: &[Turn]) -> Verdict {
    openai(sent)?;
    let has_system = sent[0].role == Role::System;
    let is_counted = |turn: &&Turn| turn.role != Role::Tool && turn.calls().is_empty();
    let counted = sent[usize::from(has_system)..].iter().filter(is_counted);
    let expected = [Role::User, Role::Assistant].into_iter().cycle();
    require(
        counted.zip(expected).all(|(turn, role)| turn.role == role),
        "after the optional system message, roles must alternate user/assistant/user/assistant",
    )
}

pub fn thinking_mode(sent: &[Turn]) -> Verdict {
    let has_its_reasoning = |turn: &Turn| turn.calls().is_empty() || !turn.thinking().is_empty();
    require(
        sent.iter().all(has_its_reasoning),
        "the reasoning_content in the thinking mode must be passed back to the API",
    )?;
    openai(sent)
}
