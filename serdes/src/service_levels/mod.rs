//! Freshness, volume and null rates: what a contract promises, and how records are held to it.

mod declared;
mod field_path;
mod measurement;
mod meter;
mod monitor;

pub use declared::{ServiceLevels, duration_text, parse_duration};
pub use field_path::{FieldPath, Probe};
pub use measurement::{Measurement, Objective};
pub use monitor::ServiceLevelMonitor;
