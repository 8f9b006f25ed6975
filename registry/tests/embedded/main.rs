//! The embedded registry, as a client in any language meets it over HTTP.

mod api;
mod bad_input;
mod compatibility;
mod contexts;
mod data_folder;
mod deletion;
mod faults;
mod identity;
mod inheritance;
mod keys;
mod levels;
mod protobuf;
mod references;
mod settings;
mod traits;
