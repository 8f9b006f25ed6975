//! What the benchmarks share.

pub mod allocations;
pub mod cipher;
pub mod generated;
pub mod timing;
pub mod workload;
