//! The workload's order as `kafka-contracts generate` gives it.

pub mod avro;
pub mod protobuf;
