//! The encrypted records of Confluent's Java client, from `$CONFORMANCE_DIR/java`.

#[path = "../interop/runner.rs"]
mod runner;

#[test]
fn we_read_the_java_clients_records() {
    let folder = std::env::var_os("CONFORMANCE_DIR").expect("CONFORMANCE_DIR is not set");
    assert_ne!(runner::run_all(&std::path::Path::new(&folder).join("java")), 0);
}
