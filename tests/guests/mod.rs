//! Misbehaving guests: one engine and one provider, whose fault is chosen by a script.
//!
//! A script is words. [`engine`] and [`provider`] write it over the spaces after `@script:` in the
//! prebuilt component, which then needs no settings. Each distinct script is compiled once, so for
//! a run of variants pass more words as the guest's `script` setting, which `info` cannot see.
//!
//! | Words | The engine |
//! |---|---|
//! | none | passes through, and delegates compaction |
//! | `owns`, `lossless`, `tools[=NAME]`, `wants=GRANT` | says so in `info`; all three together pass conformance |
//! | `id=X`, `name=X`, `schema=X`, `unasked-tools` | says that in `info` |
//! | `compact=honest\|lie\|nothing\|delegate\|error` | answers so; with `owns` the default is `honest` |
//! | `orphan-result`, `drop-result`, `drop-request`, `drop-turn`, `drop-history`, `bad-reference`, `keep-all`, `never-clip` | spoils its plan so |
//! | `steps=N`, `note=BYTES`, `aliased-notes`, `forge`, `addition=BYTES`, `replace-request`, `replace-result` | puts that in its plan |
//! | `quote`, `snoop` | adds a note with the first message's text, or all that it can reach |
//! | `moving-prefix`, `count-ingests`, `weigh-json` | adds a note that changes when it should not |
//! | `small-batches`, `needs-summary` | fails on a long batch, or crashes when a summary fails |
//! | `answer=BYTES`, `cut-answer=CHARS` | gives that from its tool, or cuts its answer to that |
//! | `target=TOKENS` | compacts with summaries of that length |
//! | `from=N`, `until=N`, `every=N` | misbehaves only while the log's length is in that range, and a multiple of the last |
//!
//! Actions happen in `assemble`, or in the hook that prefixes them, as in `compact:spin`.
//!
//! | Actions | |
//! |---|---|
//! | `spin`, `burn=ROUNDS`, `eat-memory`, `allocate=BYTES`, `trap`, `error`, `shout` | spend or fail |
//! | `log=LINES`, `count=BYTES`, `complete=CALLS`, `slice` | use the host; `slice` panics on non-Latin text |
//! | `store=BYTES`, `forget`, `scan`, `rescan`, `search=REGEX`, `summarize`, `prepare=N`, `no-failed-turns` | use the session |
//! | `copy`, `nap=MS` | copy the history into its state, or sleep |
//! | `instruct=BYTES`, `pad=WORDS`, `prepare-pad=WORDS` | ask for a summary with such instructions, or of so many words of its own |
//!
//! The provider takes `wants=GRANT`, the first two rows of actions, and `empty`, `echo`, `vague`,
//! `answer=BYTES`, `forget-previous`, `needs-model` and `quadratic`. With none it answers
//! "Scripted summary:", the first words of its source, and the paths in it.

const MARKER: &[u8] = b"@script:";
const ROOM: usize = 248;

/// An engine that does what the script says.
pub fn engine(script: &str) -> Vec<u8> {
    patched(include_bytes!("prebuilt/scripted_engine.wasm"), script)
}

/// A provider that does what the script says.
pub fn provider(script: &str) -> Vec<u8> {
    patched(include_bytes!("prebuilt/scripted_provider.wasm"), script)
}

fn patched(component: &[u8], script: &str) -> Vec<u8> {
    assert!(script.len() <= ROOM, "the script is too long");
    let start = memchr::memmem::find(component, MARKER).unwrap() + MARKER.len();
    let mut bytes = component.to_vec();
    bytes[start..][..script.len()].copy_from_slice(script.as_bytes());
    bytes
}
