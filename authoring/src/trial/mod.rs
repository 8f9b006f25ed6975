//! Records run through the real engine, against a registry and a KMS inside the process.

mod check;
mod compare;
mod examples;
mod run;
mod sandbox;

pub use check::{Check, CheckReport, Violation};
pub use compare::without_positions;
pub use examples::Examples;
pub use run::{ExampleResult, TestReport};
pub(crate) use sandbox::Sandbox;
