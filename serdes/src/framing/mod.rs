//! How a record names its contract.

mod foreign;
mod header;

pub use foreign::{Framing, Unframed};
pub use header::Header;
