//! Records that Confluent's Python client wrote, from `tests/interop/cases`.

#[path = "../interop/runner.rs"]
mod runner;

#[test]
fn we_read_and_write_the_python_clients_bytes() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/cases");
    assert_eq!(runner::run_all(&folder), 46);
}
