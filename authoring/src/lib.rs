//! Contracts as code: a contract in a file, and the calls that review, test and publish it.
//!
//! Depend on `kafka-contracts` with its `authoring` feature, which re-exports this crate.

mod diff;
mod document;
mod effective;
mod executors;
mod explain;
mod file;
#[cfg(feature = "generate")]
mod generate;
mod init;
mod lint;
mod listing;
mod odcs;
mod personal;
mod publish;
mod records;
mod removal;
mod trial;
mod wording;

pub use diff::{Area, Change, Diff, diff};
#[doc(hidden)]
pub use document::{check_readable, confine_reads_to, open_file};
pub use explain::{ExplainedField, Explanation, explain};
pub use file::ContractFile;
#[cfg(feature = "generate")]
pub use generate::{GeneratedCode, build_types, generate};
pub use lint::{Finding, Severity, lint, lint_as_stored, lint_file, lint_files};
pub use odcs::{Converted, OdcsDocument, OdcsImport, OdcsTable, Unmapped, export_odcs};
#[doc(hidden)]
pub use publish::check_successor;
pub use publish::{PublishOutcome, Published, Publisher};
#[doc(hidden)]
pub use records::JsonRecords;
pub use removal::diff_removal;
#[doc(hidden)]
pub use trial::without_positions;
pub use trial::{Check, CheckReport, ExampleResult, Examples, TestReport, Violation};
