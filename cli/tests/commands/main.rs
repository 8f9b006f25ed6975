//! Runs the built binary against servers on loopback.

mod records;
mod registry;
mod support;
