//! What a client can be told.

mod limits;
mod properties;

pub use limits::Limits;
pub use properties::Properties;
