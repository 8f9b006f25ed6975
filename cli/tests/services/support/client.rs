//! The clients behind one interface. Values are plain JSON, and records are the lines of
//! `kafka-contracts serialize`.

use std::{
    collections::BTreeMap,
    env,
    io::{Seek, Write},
};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    isolated,
    peer::{GO, JAVASCRIPT, PYTHON},
};

#[derive(Debug, Clone, Copy)]
pub enum Client {
    Ours,
    Python,
    JavaScript,
    Go,
}

/// How a producer or a consumer is set up.
#[derive(Clone, Serialize)]
pub struct Setup {
    pub registry: String,
    pub topic: String,
    /// The Protobuf type.
    pub message: Option<String>,
    /// The version that a peer takes its format and its Protobuf classes from.
    pub version: u32,
    /// Under Java's property names.
    pub settings: BTreeMap<String, String>,
}

impl Client {
    pub fn write(self, setup: &Setup, values: &[Value]) -> Result<Vec<Value>, String> {
        let records = match self {
            Self::Ours => run_ours(&["serialize", "--topic", &setup.topic], setup, values),
            peer => peer.call_on_each("write", setup, "values", values),
        };
        records.map_err(|why| format!("{self:?} cannot write: {why}"))
    }

    pub fn read(self, setup: &Setup, records: &[Value]) -> Result<Vec<Value>, String> {
        let values = match self {
            Self::Ours => run_ours(&["deserialize", "--topic", &setup.topic], setup, records)
                .map(|lines| lines.into_iter().map(|mut line| line["value"].take()).collect()),
            peer => peer.call_on_each("read", setup, "records", records),
        };
        values.map_err(|why| format!("{self:?} cannot read: {why}"))
    }

    /// Runs one of the operations of a script in `peers/`.
    pub fn call(self, operation: &str, arguments: Value) -> Result<Value, String> {
        match self {
            Self::Python => PYTHON.call(operation, arguments),
            Self::JavaScript => JAVASCRIPT.call(operation, arguments),
            Self::Go => GO.call(operation, arguments),
            Self::Ours => panic!("our own client is no peer"),
        }
    }

    fn call_on_each(
        self,
        operation: &str,
        setup: &Setup,
        name: &str,
        items: &[Value],
    ) -> Result<Vec<Value>, String> {
        let mut arguments = json!(setup);
        arguments[name] = items.into();
        Ok(serde_json::from_value(self.call(operation, arguments)?).unwrap())
    }
}

/// Runs our command line, with a JSON value on each line of its input and its output.
pub fn run_ours(arguments: &[&str], setup: &Setup, input: &[Value]) -> Result<Vec<Value>, String> {
    let mut lines = tempfile::tempfile().unwrap();
    input.iter().for_each(|value| writeln!(lines, "{value}").unwrap());
    lines.rewind().unwrap();
    let mut command = our_command();
    command.args(arguments).args(["--registry", &setup.registry]).stdin(lines);
    if let (Some(message), true) = (&setup.message, arguments.contains(&"--topic")) {
        command.args(["--message", message]);
    }
    for (name, value) in &setup.settings {
        command.args(["-X", &format!("{name}={value}")]);
    }
    let output = command.output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if !output.status.success() {
        return Err(format!("{}\n{printed}{errors}", output.status));
    }
    Ok(printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// The built binary, isolated.
pub fn our_command() -> std::process::Command {
    isolated(env::var_os("CARGO_BIN_EXE_kafka-contracts").expect("run by Cargo"))
}
