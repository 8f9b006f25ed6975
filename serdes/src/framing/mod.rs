//! How a record names its contract.

pub(crate) mod confluent;
mod foreign;
mod header;

pub use confluent::id_header;
pub use foreign::{Framing, Unframed};
pub use header::Header;
