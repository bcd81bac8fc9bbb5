//! What no design can beat, and what the usual design costs.

use std::sync::Arc;

use anyhow::{Result, bail};
use creel::sandbox::{Call, Guest, Limits, NoSession, Policy, Sandbox};
use creel::{BUILT_IN, Transcript};

use crate::corpus::Corpus;
use crate::table::{Samples, Table};
use crate::{Subject, cache, repo, timed};

/// A history and its parsed form must fit a 32-bit guest together.
const LARGEST_HISTORY: u64 = 200 << 20;

pub async fn run(subject: &Subject, table: &mut Table) -> Result<()> {
    let sandbox = Sandbox::new(Some(cache()))?;
    let Guest::Engine(legacy) = sandbox.load_builtin(BUILT_IN[0].1).await? else {
        bail!("legacy is not an engine");
    };
    let policy = Arc::new(Policy::new("floor"));
    let db = rusqlite::Connection::open(subject.home.join("floor.db"))?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         CREATE TABLE turns (json TEXT)",
    )?;

    let mut corpus = Corpus::new(1);
    let [mut empty, mut count, mut commit] = [(); 3].map(|()| Samples::default());
    for _ in 0..300 {
        let turn = corpus
            .turn()
            .map(|message| message["content"].to_string())
            .concat();
        timed!(
            count,
            tiktoken_rs::o200k_base_singleton().count_ordinary(&turn)
        );
        timed!(commit, db.execute("INSERT INTO turns VALUES (?)", [&turn])?);
        timed!(empty, legacy.dispose(call(&policy)).await.result?);
    }
    table.put("floor: one empty guest call", empty.median());
    table.put("floor: tiktoken-rs on a turn", count.median());
    table.put("floor: one synced SQLite commit", commit.median());

    if subject.file.metadata()?.len() <= LARGEST_HISTORY {
        table.put(
            "usual design: the history through the sandbox as JSON",
            by_value(subject, &sandbox).await?,
        );
    }
    Ok(())
}

async fn by_value(subject: &Subject, sandbox: &Sandbox) -> Result<String> {
    let most = u32::MAX.into();
    let limits = Limits {
        fuel: u64::MAX,
        memory_bytes: most,
        transfer_bytes: most,
        tool_output_bytes: most,
        wall_time_ms: most,
        ..Limits::default()
    };
    let bytes = std::fs::read(repo("tests/guests/prebuilt/json_engine.wasm"))?;
    let Guest::Engine(guest) = sandbox.load(&bytes, &limits).await? else {
        bail!("the baseline guest is not an engine");
    };
    let policy = Arc::new(Policy {
        limits,
        grants: guest.info.grants.clone(),
        ..Policy::new("usual")
    });

    let transcript = Transcript::read(std::fs::read(&subject.file)?)?;
    let messages: Vec<_> = transcript
        .messages()
        .map(|message| message.json())
        .collect();
    let (history, mut samples) = (format!("[{}]", messages.join(",")), Samples::default());
    for _ in 0..3 {
        let answer = timed!(
            samples,
            guest.call_tool(call(&policy), "assemble", &history).await
        );
        answer.result?.map_err(anyhow::Error::msg)?;
    }
    Ok(samples.median())
}

fn call(policy: &Arc<Policy>) -> Call {
    Call {
        policy: policy.clone(),
        host: Arc::new(NoSession),
    }
}
