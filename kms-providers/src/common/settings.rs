//! Settings that fall back on environment variables.

use kafka_contracts_serdes::{Error, ErrorKind, Properties, Result, internal::PropertiesExt};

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

/// A setting that others of its group make necessary.
pub fn required(value: Option<String>, name: &str, service: &str) -> Result<String> {
    value.ok_or_else(|| misconfigured(format!("the {service} credentials lack `{name}`")))
}

/// Adds an item to a comma-separated setting.
pub fn append(properties: &mut Properties, name: &str, item: &str) {
    let list = format!("{},{item}", properties.get(name).unwrap_or_default());
    properties.set(name, list);
}

/// The service's address, where a setting replaces the usual one.
pub fn endpoint(properties: &Properties, name: &str) -> Result<Option<String>> {
    match setting(properties, name) {
        Some(url) if !url.starts_with("https://") && !url.starts_with("http://") => {
            Err(Properties::bad_value(name, "an http or https URL"))
        }
        url => Ok(url),
    }
}
