//! Machinery that every crate of the workspace shares.

mod loader;
pub mod runtime;
mod suggest;

pub use loader::{CachePolicy, Loader};
pub use suggest::{did_you_mean, nearest};
