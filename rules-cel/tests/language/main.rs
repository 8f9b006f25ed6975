//! The language as the executors run it, with fast paths on and off.

mod allocation;
mod budgets;
mod compile_errors;
mod decimals;
mod functions;
mod hostile;
mod lineage;
mod oracle;
mod patterns;
mod rules;
#[path = "../support/mod.rs"]
mod support;
mod validators;

use kafka_contracts_serdes::{ErrorKind, Value};
use support::Trial;

/// Each expression gives the result beside it.
#[track_caller]
fn assert_results(cases: &[(&str, &str)]) {
    for (expr, expected) in cases {
        Trial::transform(expr).gives(&Value::Null, expected);
    }
}

/// Each expression fails when it runs, with the words beside it.
#[track_caller]
fn assert_failures(cases: &[(&str, &str)]) {
    for (expr, words) in cases {
        let error = Trial::transform(expr).error(&Value::Null);
        assert_eq!(error.kind(), ErrorKind::RuleFailed, "{expr}: {error}");
        assert!(error.message().contains(words), "{expr}: {error}");
    }
}
