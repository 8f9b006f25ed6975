//! Freshness, volume and null rates: what a contract promises, and how records are held to it.

mod declared;
mod field_path;

pub use declared::{PROPERTY_PREFIX, ServiceLevels, duration_text, parse_duration};
pub use field_path::FieldPath;
