//! Exports, and the clients against loopback servers written from each service's documentation.

mod exports;
#[cfg(feature = "glue")]
mod glue;
mod iglu;
mod rudderstack;
mod samples;
mod segment;
mod self_describing;
#[path = "../support/mod.rs"]
mod support;
