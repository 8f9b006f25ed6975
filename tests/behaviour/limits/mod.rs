//! No record and no contract can panic, hang or exhaust the process.

mod damage;
mod nesting;
mod sizes;
mod valid_input;

use kafka_contracts::{ErrorKind, Result};

#[track_caller]
fn assert_refused_by<T>(setting: &str, result: Result<T>) {
    let Err(error) = result else { panic!("`{setting}` did not refuse") };
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert!(error.message().contains(setting), "{error}");
}
