//! `creel serve`, from a client on its pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::corpus::{COMMON_WORD, Corpus};
use crate::table::{Samples, Table};
use crate::{BUDGET, SESSION, Subject, cli, scratch, timed};

#[path = "../../tests/guests/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod guests;

const SESSIONS: usize = 1_000;
/// Each of them starts with this many turns, about 25,000 tokens.
const HISTORY_TURNS: usize = 50;
/// The server's memory is read this many times in one long conversation, after so many turns each.
const READINGS: usize = 10;
const TURNS_PER_READING: usize = 5_000;
/// The id of a call whose answer nobody waits for.
const UNHEEDED: u64 = 0;

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    /// How many unheeded calls have been answered.
    unheeded: usize,
}

impl Client {
    fn start(subject: &Subject) -> Result<(Self, Value)> {
        let mut command = subject.creel();
        let mut server = command
            .arg("serve")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(server.stdout.take().context("no pipe")?);
        let mut client = Self {
            server,
            answers,
            unheeded: 0,
        };
        let greeting = client.call("initialize", json!({"engine": "lossless"}))?;
        Ok((client, greeting))
    }

    fn send(&mut self, id: u64, method: &str, params: Value) -> Result<()> {
        let call = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let pipe = self.server.stdin.as_mut().context("no pipe")?;
        Ok(pipe.write_all(format!("{call}\n").as_bytes())?)
    }

    /// Includes parsing the answer, as any client must.
    fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.send(1, method, params)?;
        loop {
            let mut line = String::new();
            self.answers.read_line(&mut line)?;
            let mut answer: Value = serde_json::from_str(&line)?;
            ensure!(answer["error"].is_null(), "{method}: {}", answer["error"]);
            if answer["id"] != UNHEEDED {
                return Ok(answer["result"].take());
            }
            self.unheeded += 1;
        }
    }

    fn resident_megabytes(&self) -> Result<u64> {
        let pid = self.server.id().to_string();
        let report = Command::new("ps")
            .args(["-o", "rss=", "-p", &pid])
            .output()?;
        Ok(str::from_utf8(&report.stdout)?.trim().parse::<u64>()? * 1024 / 1_000_000)
    }

    /// Returns the server's peak memory in megabytes.
    fn finish(mut self) -> Result<i64> {
        drop(self.server.stdin.take());
        std::io::copy(&mut self.answers, &mut std::io::sink())?;
        cli::finish(self.server)
    }
}

fn layout(session: &str) -> Value {
    json!({"session": session, "budget": BUDGET, "layout": true})
}

pub fn run(subject: &Subject, table: &mut Table) -> Result<()> {
    let mut cold = Samples::default();
    for _ in 0..5 {
        let client = timed!(cold, {
            let (mut client, _) = Client::start(subject)?;
            client.call("assemble", json!({"session": SESSION, "budget": BUDGET}))?;
            client
        });
        client.finish()?;
    }
    table.put(
        "JSON-RPC: first request, from starting the process",
        cold.median(),
    );

    let (mut client, greeting) = Client::start(subject)?;
    let mut corpus = Corpus::new(2);
    let [mut append, mut as_layout, mut as_messages, mut search] =
        [(); 4].map(|()| Samples::default());
    let mut ask = layout(SESSION);
    for _ in 0..300 {
        let turn = json!({"session": SESSION, "messages": corpus.turn()});
        timed!(append, client.call("append", turn)?);
        let answer = timed!(as_layout, client.call("assemble", ask.clone())?);
        let runs = answer["layout"].as_array().context("no layout")?.iter();
        ask["have"] = runs.filter_map(|run| run.get("id").cloned()).collect();
        timed!(
            as_messages,
            client.call("assemble", json!({"session": SESSION, "budget": BUDGET}))?
        );
        client.call("afterTurn", json!({"session": SESSION}))?;
    }
    let mut tools = greeting["engine"]["tools"].as_array().into_iter().flatten();
    let name = tools.find_map(|tool| tool["name"].as_str().filter(|name| name.contains("search")));
    for _ in 0..9 {
        let call = json!({"session": SESSION, "name": name, "arguments": {"query": COMMON_WORD}});
        timed!(search, client.call("callTool", call)?);
    }
    table.put("JSON-RPC: assemble, as a layout", as_layout.median());
    table.put("JSON-RPC: assemble, as messages", as_messages.median());
    table.put("JSON-RPC: durable append of a turn", append.median());
    table.put("JSON-RPC: the engine's search tool", search.median());
    client.finish().map(drop)
}

/// Many live sessions in one server, while a guest spins in another all the time.
pub fn crowd() -> Result<()> {
    let folder = scratch()?;
    let subject = Subject {
        file: folder.path().join("spin.wasm"),
        home: folder.path().join("home"),
    };
    std::fs::write(&subject.file, guests::engine("spin"))?;
    let (mut client, _) = Client::start(&subject)?;
    let mut corpus = Corpus::new(3);
    let names: Vec<_> = (0..SESSIONS).map(|n| format!("chat-{n}")).collect();
    for name in &names {
        let history: Vec<_> = (0..HISTORY_TURNS).flat_map(|_| corpus.turn()).collect();
        client.call("append", json!({"session": name, "messages": history}))?;
        client.call("assemble", layout(name))?;
    }

    let (mut assemble, mut spins) = (Samples::default(), 0);
    for name in names.iter().cycle().take(5 * SESSIONS) {
        if client.unheeded == spins {
            // A new session each time, or quarantine would put an end to it.
            spins += 1;
            let spinner = format!("spinner-{spins}");
            client.call("open", json!({"session": spinner, "engine": subject.file}))?;
            client.send(UNHEEDED, "assemble", layout(&spinner))?;
        }
        client.call(
            "append",
            json!({"session": name, "messages": corpus.turn()}),
        )?;
        timed!(assemble, client.call("assemble", layout(name))?);
    }
    println!(
        "{SESSIONS} live sessions and one guest spinning: assemble p50 {}, p99 {}; peak memory {} MB\n",
        assemble.median(),
        assemble.percentile(99),
        client.finish()?,
    );
    Ok(())
}

/// One conversation that goes on and on, to see whether the server's memory levels off.
pub fn endurance() -> Result<()> {
    let folder = scratch()?;
    let subject = Subject {
        file: Default::default(),
        home: folder.path().into(),
    };
    let (mut client, _) = Client::start(&subject)?;
    let (mut corpus, mut readings) = (Corpus::new(4), Vec::new());
    for _ in 0..READINGS {
        for _ in 0..TURNS_PER_READING {
            let turn = json!({"session": SESSION, "messages": corpus.turn()});
            client.call("append", turn)?;
            client.call("assemble", layout(SESSION))?;
            client.call("afterTurn", json!({"session": SESSION}))?;
        }
        readings.push(client.resident_megabytes()?);
    }
    println!("a server's memory after each {TURNS_PER_READING} turns, in MB: {readings:?}\n");
    client.finish().map(drop)
}
