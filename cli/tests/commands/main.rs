//! Runs the built binary against servers on loopback.

mod records;
mod support;
