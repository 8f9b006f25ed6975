//! Key ids that are URLs, and the addresses that they may name.

use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};
use url::Url;

use super::is_plain_segment;

/// A key id taken apart. Nothing else of the id reaches a request or an error.
pub struct KeyUrl {
    /// The scheme, the host, and the port unless it is the scheme's own.
    pub origin: String,
    pub segments: Vec<String>,
}

impl KeyUrl {
    /// An id without a scheme is https, as in Confluent's Java client.
    pub fn parse(id: &str) -> Option<Self> {
        let url =
            if id.contains("://") { Url::parse(id) } else { Url::parse(&format!("https://{id}")) };
        let url = url.ok().filter(|url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none()
        })?;
        let segments = (url.path_segments()?.filter(|segment| !segment.is_empty()))
            .map(|segment| is_plain_segment(segment).then(|| segment.to_owned()))
            .collect::<Option<_>>()?;
        Some(Self { origin: url.origin().ascii_serialization(), segments })
    }
}

/// The origins in a comma-separated list, which the setting `name` gave.
pub fn origins(list: &str, name: &str) -> Result<Vec<String>> {
    (list.split(',').map(str::trim).filter(|address| !address.is_empty()))
        .map(|address| match KeyUrl::parse(address) {
            Some(url) if url.segments.is_empty() => Ok(url.origin),
            _ => Err(Properties::bad_value(name, "addresses of the form https://HOST:PORT")),
        })
        .collect()
}
