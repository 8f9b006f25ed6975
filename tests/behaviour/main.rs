//! The library as users meet it, a module for each topic.

mod cel;

mod interop;
mod keys;

mod migrations;

#[cfg(feature = "http")]
mod registry;

mod support;

mod writing;
