//! The library as users meet it, a module for each topic.

mod allocations;
mod architecture;
mod avro;
mod cancellation;
mod cel;
mod dead_letters;
mod embedded_rules;
mod evolution;
mod exactness;
mod fast_paths;
mod framing;
mod generated;
mod groups;
mod interop;
mod json_schema;
mod keys;
mod leaks;
mod lifecycle;
mod limits;
mod migrations;
mod protobuf;
mod real_schemas;
#[cfg(feature = "http")]
mod registry;
mod rules;
mod rust_types;
mod sealing;
mod selection;
mod service_levels;
mod settings;
mod stored;
mod stored_seals;
mod subjects;
mod support;
mod writing;
