//! A JSON-RPC client of a real `creel serve`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Home;

pub struct Client {
    server: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    pub fn uninitialized(home: &Home) -> Self {
        let mut command = home.command(&["serve"]);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            input: server.stdin.take().unwrap(),
            output: BufReader::new(server.stdout.take().unwrap()),
            server,
            last_id: 0,
        }
    }

    pub fn new(home: &Home, initialize: Value) -> Self {
        let mut client = Self::uninitialized(home);
        client.call("initialize", initialize);
        client
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.input
            .write_all(&[line.as_ref(), b"\n"].concat())
            .unwrap();
    }

    pub fn read(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line:.300}"))
    }

    /// Sends a call without waiting, and gives its id.
    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let call =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.write(call.to_string());
        self.last_id
    }

    /// Makes a call and gives its whole response. `serve` answers the server's requests meanwhile.
    pub fn exchange(
        &mut self,
        method: &str,
        params: Value,
        mut serve: impl FnMut(&Value) -> Value,
    ) -> Value {
        let id = self.send(method, params);
        loop {
            let message = self.read();
            if message.get("method").is_none() {
                assert_eq!(message["id"], id);
                return message;
            }
            let result = serve(&message);
            self.write(
                json!({"jsonrpc": "2.0", "id": message["id"], "result": result}).to_string(),
            );
        }
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        result(self.exchange(method, params, |request| panic!("unexpected {request}")))
    }

    /// The code and the message of a call that must fail.
    #[track_caller]
    pub fn fail(&mut self, method: &str, params: Value) -> (i64, String) {
        let response = self.exchange(method, params, |request| panic!("unexpected {request}"));
        let error = response.get("error").expect("the call should fail");
        (
            error["code"].as_i64().unwrap(),
            error["message"].as_str().unwrap().into(),
        )
    }

    pub fn append(&mut self, session: &str, messages: &[Value]) -> Value {
        self.call("append", json!({"session": session, "messages": messages}))
    }

    pub fn log(&mut self, session: &str) -> Vec<Value> {
        let read = self.call(
            "read",
            json!({"session": session, "start": 0, "end": u32::MAX}),
        );
        read["messages"].as_array().unwrap().clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

#[track_caller]
pub fn result(mut response: Value) -> Value {
    assert!(response.get("result").is_some(), "{response}");
    response["result"].take()
}

/// The messages that a layout stands for, given the client's own and those that it has kept.
pub fn expand(layout: &Value, own: &[Value], kept: &[Value]) -> Vec<Value> {
    let item = |item: &Value| match (item[0].as_u64(), item[1].as_u64()) {
        (Some(start), Some(end)) => own[start as usize..end as usize].to_vec(),
        _ => {
            let spelled = kept
                .iter()
                .find(|old| old["id"] == item["id"])
                .unwrap_or(item);
            vec![spelled["message"].clone()]
        }
    };
    layout.as_array().unwrap().iter().flat_map(item).collect()
}
