//! Machinery that every crate of the workspace shares.

mod clock;
mod deep_stack;
mod json_comments;
mod loader;
#[cfg(feature = "patterns")]
pub mod pattern;
mod per_process;
mod printable;
mod reach;
mod retry;
pub mod runtime;
mod suggest;
mod text;
mod weak_cache;

pub use clock::now_ms;
pub use deep_stack::with_deep_stack;
pub use json_comments::{compact_json, without_comments};
pub use loader::{CachePolicy, Loader};
pub use per_process::PerProcess;
pub use printable::{Printable, is_printable, markdown_code, markdown_text, printable_lines};
pub(crate) use reach::Parents;
pub use retry::RetryPolicy;
pub(crate) use suggest::is_misspelling;
pub use suggest::{did_you_mean, is_near_miss, nearest};
pub use text::decode_text;
pub(crate) use weak_cache::WeakCache;
