//! Starting, describing, installing and pulling components. `.ci/steps` builds the templates and
//! uses a real registry.

mod adding;
mod inspecting;
mod pulling;
mod scaffolding;
mod shelf;
mod upgrading;

use serde_json::Value;

use crate::guests;
use crate::support::{Home, Run};

/// Engines that all call themselves `tidy`. Few, because each is compiled.
const PLAIN: &str = "id=tidy count-ingests";
const WITH_TOOLS: &str = "id=tidy count-ingests tools";
const WITH_MORE: &str = "id=tidy count-ingests tools wants=system-prompt";

/// Writes the engine to `tidy.wasm` and adds it unchecked, with this for an answer.
fn add(home: &Home, script: &str, flags: &[&str], answer: &str) -> Run {
    home.write("tidy.wasm", guests::engine(script));
    let args = [&["add", "tidy.wasm", "--skip-conformance"], flags].concat();
    home.pipe(&args, answer)
}

/// What `creel engines` says of a name, or null.
fn listed(home: &Home, name: &str) -> Value {
    let rows = home.run(&["engines", "--json"]).exits(0).json();
    let row = rows
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name);
    row.cloned().unwrap_or_default()
}

#[track_caller]
fn refuses(run: Run, words: &str) {
    let stderr = run.exits(2).stderr;
    assert!(stderr.contains(words), "{stderr}");
}
