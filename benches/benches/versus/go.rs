//! Confluent's Go client, which times itself in a process of its own. `scripts/services` builds it.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use benches::workload::{SECRET, Scenario, order_json};
use kafka_contracts::{Format, registry::RegistryServer};
use serde_json::{Value as Json, json};

use crate::{Case, Way};

/// Nanoseconds for one call, or why there is no figure.
pub fn time(case: &Case, server: &RegistryServer) -> Result<f64, String> {
    if case.scenario == Scenario::Migrate {
        return Err("the benchmark has no such scenario for it".into());
    }
    let program =
        std::env::var_os("PEER_GO").ok_or("`PEER_GO` is not set; see `scripts/services env`")?;
    let request = json!({"operation": "bench", "registry": server.url(), "topic": case.topic, "version": 1,
        "message": (case.format == Format::Protobuf).then_some("shop.Order"),
        "settings": {"secret": SECRET}, "values": [order_json()]});
    let mut peer =
        Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(peer.stdin.take().unwrap(), "{request}").unwrap();
    let reply: Json = serde_json::from_slice(&peer.wait_with_output().unwrap().stdout).unwrap();
    let direction = if case.way == Way::Write { "write" } else { "read" };
    let why =
        || reply["error"].as_str().and_then(|it| it.lines().next()).unwrap_or_default().to_owned();
    reply["result"][direction].as_f64().ok_or_else(why)
}
