//! Settings that fall back on environment variables.

use kafka_contracts_serdes::{Error, ErrorKind, Properties};

/// A setting's value. An empty one counts as unset, so a narrower scope can cancel a wider one.
pub fn setting(properties: &Properties, name: &str) -> Option<String> {
    properties.get(name).filter(|value| !value.is_empty()).map(str::to_owned)
}

/// An environment variable's value, unless it is empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub fn setting_or(properties: &Properties, name: &str, fallback: &str) -> Option<String> {
    setting(properties, name).or_else(|| variable(fallback))
}

pub fn misconfigured(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}
