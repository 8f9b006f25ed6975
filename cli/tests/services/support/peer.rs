//! One of Confluent's clients in a process of its own, which the tests share as it is slow to start.
//!
//! It reads one JSON request a line, with an `operation` and its arguments, and answers each with
//! a line that has a `result` or an `error`. It ends with its input.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    sync::{LazyLock, Mutex, PoisonError},
};

use serde_json::Value;

use super::{isolated, service_variable};

const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/peers");

pub static PYTHON: LazyLock<Peer> = LazyLock::new(|| {
    Peer::start(isolated(service_variable("PEER_PYTHON")).arg(format!("{SCRIPTS}/peer.py")))
});

pub static JAVASCRIPT: LazyLock<Peer> = LazyLock::new(|| {
    let modules = service_variable("PEER_NODE_MODULES");
    Peer::start(isolated("node").arg(format!("{SCRIPTS}/peer.cjs")).env("NODE_PATH", modules))
});

pub static GO: LazyLock<Peer> =
    LazyLock::new(|| Peer::start(&mut isolated(service_variable("PEER_GO"))));

pub struct Peer(Mutex<(Child, BufReader<ChildStdout>)>);

impl Peer {
    fn start(command: &mut Command) -> Self {
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = started.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let replies = BufReader::new(process.stdout.take().unwrap());
        Self(Mutex::new((process, replies)))
    }

    pub fn call(&self, operation: &str, mut arguments: Value) -> Result<Value, String> {
        let (process, replies) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        arguments["operation"] = operation.into();
        writeln!(process.stdin.as_ref().unwrap(), "{arguments}").expect("the peer has ended");
        let line = replies.lines().next().expect("the peer has ended").unwrap();
        let mut reply: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{line}"));
        match reply["error"].as_str() {
            Some(error) => Err(error.to_owned()),
            None => Ok(reply["result"].take()),
        }
    }
}
