//! Machinery that every crate of the workspace shares.

mod deep_stack;
mod loader;
pub mod runtime;
mod suggest;

pub use deep_stack::with_deep_stack;
pub use loader::{CachePolicy, Loader};
pub use suggest::{did_you_mean, nearest};
