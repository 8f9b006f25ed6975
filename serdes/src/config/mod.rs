//! What a client can be told.

mod limits;
mod properties;
mod properties_file;

pub use limits::Limits;
pub use properties::Properties;
