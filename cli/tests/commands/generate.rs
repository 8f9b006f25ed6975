//! `generate`, from files and from a registry.

use std::fs;

use kafka_contracts::{Contract, Format, registry::RegistryServer};

use crate::support::{Ran, command, finish};

const SCHEMA: &str =
    r#"{"title": "Visit", "type": "object", "properties": {"odd": {"not": {"type": "null"}}}}"#;

fn run_in(folder: impl AsRef<std::path::Path>, line: &str) -> Ran {
    finish(command(&Vec::from_iter(line.split(' '))).current_dir(folder), "")
}

#[test]
fn the_modules_in_the_repository_are_current() {
    let workload = "benches/workload/order-v1";
    for (files, module) in [
        ("examples/typed/orders.json", "examples/typed/contracts.rs"),
        (&format!("{workload}.avsc"), "benches/src/generated/avro.rs"),
        (&format!("{workload}.proto"), "benches/src/generated/protobuf.rs"),
    ] {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
        let ran = run_in(root, &format!("generate {files} --output {module} --check"));
        assert_eq!(ran.status, 0, "{}", ran.stderr);
    }
}

#[test]
fn check_fails_until_the_module_is_written_and_again_after_a_change() {
    let folder = tempfile::tempdir().unwrap();
    let schema = folder.path().join("visit.schema.json");
    fs::write(&schema, SCHEMA).unwrap();
    let check = || run_in(&folder, "generate visit.schema.json --output types.rs --check").status;
    assert_eq!(check(), 1);
    assert!(!folder.path().join("types.rs").exists());

    let ran = run_in(&folder, "generate visit.schema.json --output types.rs");
    assert_eq!((ran.status, check()), (0, 0));
    assert!(ran.stderr.contains("odd") && ran.stderr.contains("JSON value"), "{}", ran.stderr);
    let printed = run_in(&folder, "generate visit.schema.json").stdout;
    assert_eq!(printed, fs::read_to_string(folder.path().join("types.rs")).unwrap());

    fs::write(&schema, SCHEMA.replace("odd", "even")).unwrap();
    assert_eq!(check(), 1);
}

#[test]
fn a_topics_contract_comes_from_the_registry() {
    let server = RegistryServer::start().unwrap();
    server.registry().add("visits-value", Contract::new(Format::Json, SCHEMA)).unwrap();
    let ran = run_in(".", &format!("generate --registry {} --topic visits", server.url()));
    assert!(ran.stdout.contains("pub struct Visit {"), "{}", ran.stderr);
    assert_eq!(run_in(".", "generate").status, 2);
}
