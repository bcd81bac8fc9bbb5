//! What a guest may spend, and the policy that it runs under.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wit::Grant;
use super::{Network, Powers};

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// The most that a guest may spend: per hook call, unless a field says otherwise.
///
/// A failure names a limit by its configuration key, which is the field's name in camel case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    /// WebAssembly instructions, roughly.
    pub fuel: u64,
    /// All linear memories together.
    pub memory_bytes: u64,
    /// Elapsed time of all the hooks of one request, less what is spent waiting on a model.
    pub wall_time_ms: u64,
    /// The call stack. Fixed when the guest is loaded.
    pub stack_bytes: u64,
    /// The elements of all tables together.
    pub table_elements: u64,
    /// Linear memories. Checked when the guest is loaded.
    pub memories: u64,
    /// Core instances, and also tables.
    pub instances: u64,
    /// Resource handles held at once.
    pub handles: u64,
    /// What the guest hands to the host in one import call or one answer.
    pub transfer_bytes: u64,
    /// Work done in imports, in units of about one byte read.
    pub host_work: u64,
    /// The steps of a plan.
    pub plan_steps: u64,
    /// All notes and replacements of a plan together, or a provider's summary.
    pub note_bytes: u64,
    /// A system-prompt addition.
    pub addition_bytes: u64,
    /// A tool's answer.
    pub tool_output_bytes: u64,
    /// The definitions of all its tools. Checked when the guest is loaded.
    pub tool_tokens: u64,
    /// The keys and values of one engine in one session.
    pub state_bytes: u64,
    /// What one engine has put into shared memory from one conversation.
    pub shared_bytes: u64,
    /// Log lines, stdout and stderr together. The rest is dropped, and the call goes on.
    pub log_bytes: u64,
    /// HTTP requests.
    pub http_requests: u64,
    /// What those requests and their answers hold together.
    pub http_bytes: u64,
    /// The time for one HTTP request and its whole answer.
    pub http_timeout_ms: u64,
    /// The sizes of the files that it opens in its folder.
    pub folder_bytes: u64,
    /// Calls to a real model.
    pub model_calls: u64,
    /// Tokens to and from a real model.
    pub model_tokens: u64,
    /// Calls to a real model, per hour, for a session and its forks.
    pub model_calls_per_hour: u64,
    /// Tokens to and from a real model, per hour, for a session and its forks.
    pub model_tokens_per_hour: u64,
    /// Without the `complete` grant, a summary's instructions, besides those that a person gave.
    pub instruction_bytes: u64,
    /// Without that grant, the tokens that summaries may take for each token of the conversation.
    pub spend_per_token: u64,
    /// The tokens that they may take on top of that, however short the conversation is.
    pub spend_base_tokens: u64,
    /// The size of the component.
    pub component_bytes: u64,
    /// The time that compiling it may take.
    pub compile_time_ms: u64,
    /// The memory that compiling it may take.
    pub compile_memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 20_000_000_000,
            memory_bytes: 256 * MIB,
            wall_time_ms: 30_000,
            stack_bytes: MIB,
            table_elements: 200_000,
            memories: 4,
            instances: 128,
            handles: 1_000,
            transfer_bytes: 64 * MIB,
            host_work: 4_000_000_000,
            plan_steps: 100_000,
            note_bytes: 4 * MIB,
            addition_bytes: 32 * KIB,
            tool_output_bytes: MIB,
            tool_tokens: 8_000,
            state_bytes: 64 * MIB,
            shared_bytes: 4 * MIB,
            log_bytes: 64 * KIB,
            http_requests: 100,
            http_bytes: 32 * MIB,
            http_timeout_ms: 20_000,
            folder_bytes: 64 * MIB,
            model_calls: 200,
            model_tokens: 4_000_000,
            model_calls_per_hour: 500,
            model_tokens_per_hour: 10_000_000,
            instruction_bytes: 2_000,
            spend_per_token: 10,
            spend_base_tokens: 50_000,
            component_bytes: 64 * MIB,
            compile_time_ms: 600_000,
            compile_memory_bytes: 4096 * MIB,
        }
    }
}

/// What an operator has settled for one guest.
#[derive(Clone, Debug)]
pub struct Policy {
    /// The name that it is installed under, which labels its log lines.
    pub name: Arc<str>,
    /// What it may spend.
    pub limits: Limits,
    /// The grants that it both asked for and was given.
    pub grants: Vec<Grant>,
    /// The powers that it was given.
    pub powers: Powers,
    /// What carries its HTTP requests. Without one, all are refused.
    pub network: Option<Arc<dyn Network>>,
    /// Its settings, as a JSON object.
    pub config: Arc<str>,
    /// How long the hooks of one request may wait on models in all: the compaction's deadline.
    pub model_wait: Duration,
}

impl Policy {
    /// The default limits, with no grants, powers or settings.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            limits: Limits::default(),
            grants: Vec::new(),
            powers: Powers::default(),
            network: None,
            config: "{}".into(),
            model_wait: Duration::from_secs(180),
        }
    }
}

/// A limit as a size in this process.
pub(super) fn size(limit: u64) -> usize {
    usize::try_from(limit).unwrap_or(usize::MAX)
}
