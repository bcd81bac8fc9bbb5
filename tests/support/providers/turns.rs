//! Messages as turns, which is what a client makes of them before it calls any provider.

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block<'a> {
    Text(&'a str),
    Thinking(&'a Value),
    Call { id: &'a str, json: &'a Value },
    Result { id: &'a str, json: &'a Value },
    ServerCall(&'a str),
    ServerResult(&'a str),
    Other(&'a Value),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn<'a> {
    pub role: Role,
    pub blocks: Vec<Block<'a>>,
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn read(messages: &[Value]) -> Vec<Turn<'_>> {
    messages.iter().map(turn).collect()
}

fn turn(json: &Value) -> Turn<'_> {
    let result = |key: &str| Turn {
        role: Role::Tool,
        blocks: vec![Block::Result {
            id: string(&json[key]),
            json,
        }],
    };
    let role = match string(&json["role"]) {
        "tool" => return result("tool_call_id"),
        "toolResult" => return result("toolCallId"),
        "system" | "developer" => Role::System,
        "assistant" => Role::Assistant,
        _ => Role::User,
    };
    let mut blocks = Vec::from_iter(json.get("reasoning_content").map(Block::Thinking));
    let text = json["content"].as_str().filter(|text| !text.is_empty());
    blocks.extend(text.map(Block::Text));
    blocks.extend(list(&json["content"]).iter().map(block));
    let calls = list(&json["tool_calls"]).iter();
    blocks.extend(calls.map(|json| Block::Call {
        id: string(&json["id"]),
        json,
    }));
    Turn { role, blocks }
}

fn block(json: &Value) -> Block<'_> {
    let (id, answered) = (string(&json["id"]), string(&json["tool_use_id"]));
    match string(&json["type"]) {
        "text" => Block::Text(string(&json["text"])),
        "thinking" | "redacted_thinking" => Block::Thinking(json),
        "tool_use" | "toolCall" => Block::Call { id, json },
        "tool_result" => Block::Result { id: answered, json },
        "server_tool_use" | "mcp_tool_use" => Block::ServerCall(id),
        other if other.ends_with("_tool_result") => Block::ServerResult(answered),
        _ => Block::Other(json),
    }
}

impl<'a> Turn<'a> {
    pub fn calls(&self) -> Vec<&'a str> {
        let id = |block: &Block<'a>| match *block {
            Block::Call { id, .. } => Some(id),
            _ => None,
        };
        self.blocks.iter().filter_map(id).collect()
    }

    pub fn results(&self) -> Vec<&'a str> {
        let id = |block: &Block<'a>| match *block {
            Block::Result { id, .. } => Some(id),
            _ => None,
        };
        self.blocks.iter().filter_map(id).collect()
    }

    pub fn thinking(&self) -> Vec<&'a Value> {
        let json = |block: &Block<'a>| match *block {
            Block::Thinking(json) => Some(json),
            _ => None,
        };
        self.blocks.iter().filter_map(json).collect()
    }

    /// Whether it is the user's own turn, and not the results of calls.
    pub fn is_request(&self) -> bool {
        self.role == Role::User && self.results().is_empty()
    }
}

/// The turns with results in the user's voice, and each pair that `joins` made into one.
pub fn joined<'a>(turns: &[Turn<'a>], joins: impl Fn(Role, Role) -> bool) -> Vec<Turn<'a>> {
    let runs = turns.chunk_by(|a, b| joins(a.role, b.role));
    let join = |run: &[Turn<'a>]| Turn {
        role: if run[0].role == Role::Tool {
            Role::User
        } else {
            run[0].role
        },
        blocks: run.iter().flat_map(|turn| turn.blocks.clone()).collect(),
    };
    runs.map(join).collect()
}

/// The turns after the leading system messages.
pub fn after_system<'t, 'a>(turns: &'t [Turn<'a>]) -> &'t [Turn<'a>] {
    &turns[turns
        .iter()
        .take_while(|turn| turn.role == Role::System)
        .count()..]
}

/// Whether each turn's results answer the calls of the turn before it, one each.
pub fn is_paired(joined: &[Turn]) -> bool {
    let mut asked = Vec::new();
    for turn in joined {
        let mut answered = turn.results();
        answered.sort_unstable();
        if answered != asked {
            return false;
        }
        asked = turn.calls();
        asked.sort_unstable();
    }
    asked.is_empty()
}

/// Whether a turn is empty, or has a blank text.
pub fn has_blank(turn: &Turn) -> bool {
    let is_blank = |block: &Block| matches!(block, Block::Text(text) if text.trim().is_empty());
    turn.blocks.is_empty() || turn.blocks.iter().any(is_blank)
}
