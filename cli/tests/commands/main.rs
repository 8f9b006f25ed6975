//! Runs the built binary against servers on loopback.

mod catalogs;
mod contracts;
mod keys;
mod records;
mod registry;
mod support;
#[cfg(unix)]
mod walkthrough;
