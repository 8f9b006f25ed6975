//! Machinery that every crate of the workspace shares.

mod deep_stack;
mod loader;
mod reach;
pub mod runtime;
mod suggest;

pub use deep_stack::with_deep_stack;
pub use loader::{CachePolicy, Loader};
pub(crate) use reach::reaching;
pub use suggest::{did_you_mean, is_near_miss, nearest};
