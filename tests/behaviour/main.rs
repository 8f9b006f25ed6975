//! The library as users meet it, a module for each topic.

mod avro;

mod cel;

mod framing;

mod generated;

mod interop;

mod json_schema;

mod keys;

mod leaks;

mod lifecycle;
mod limits;

mod migrations;

mod protobuf;

#[cfg(feature = "http")]
mod registry;

mod rules;

mod selection;

mod service_levels;
mod subjects;

mod support;

mod writing;
