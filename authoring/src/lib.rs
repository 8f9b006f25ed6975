//! Contracts as code: a contract in a file, and the calls that review, test and publish it.

mod document;
mod file;

pub use file::ContractFile;
