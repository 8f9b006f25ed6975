//! Runs the built binary against servers on loopback.

mod keys;
mod records;
mod registry;
mod support;
