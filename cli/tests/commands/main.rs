//! Runs the built binary against servers on loopback.

mod catalogs;
mod contracts;
mod generate;
#[cfg(feature = "kafka")]
mod kafka;
mod keys;
mod records;
mod registry;
mod support;
mod usage;
#[cfg(unix)]
mod walkthrough;
