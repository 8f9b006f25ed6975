//! Where a service is, and how it is reached.

use std::{fmt, time::Duration};

use kafka_contracts_registry::{HttpRegistry, HttpRegistryBuilder};
use kafka_contracts_serdes::{Error, ErrorKind, Properties, Result};

/// Only these are taken, so that a Confluent registry's URL and credentials never apply here.
const NETWORK_SETTINGS: [&str; 5] = ["max.retries", "retries.", "http.", "proxy", "ssl."];
/// Segment's rate limits last a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(61);

/// The address, token and network settings of an Iglu server, Segment or RudderStack.
#[derive(Clone, Default)]
#[must_use]
pub struct Endpoint {
    url: Option<String>,
    token: Option<String>,
    settings: Properties,
}

impl Endpoint {
    /// The service's usual address, with the token from its environment variable.
    pub fn new() -> Self {
        Self::default()
    }

    /// The base URL. An Iglu server has no usual one.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// The token or API key, in place of the environment variable's.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Takes the registry client's settings for retries, timeouts, proxies and TLS, and no others.
    pub fn properties(mut self, properties: &Properties) -> Self {
        let about_the_network = |key: &str| NETWORK_SETTINGS.iter().any(|it| key.starts_with(it));
        self.settings.extend(properties.iter().filter(|(key, _)| about_the_network(key)));
        self
    }

    pub(crate) fn url_or<'a>(&'a self, usual: Option<&'a str>) -> Result<&'a str> {
        let missing = || Error::new(ErrorKind::Config, "the service's URL is not given");
        Ok(self.url.as_deref().or(usual).ok_or_else(missing)?.trim().trim_end_matches('/'))
    }

    pub(crate) fn token_or(&self, variable: &str) -> Option<String> {
        let token = self.token.clone().or_else(|| std::env::var(variable).ok())?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }

    pub(crate) fn client(&self, url: &str) -> Result<HttpRegistryBuilder> {
        if !reqwest::Url::parse(url).is_ok_and(|url| url.scheme().starts_with("http")) {
            let message = "the service's URL must begin with `http://` or `https://`";
            return Err(Error::new(ErrorKind::Config, message));
        }
        let patient = HttpRegistry::builder().retry_wait(Duration::from_millis(500), LONGEST_WAIT);
        Ok(patient.properties(&self.settings).url(url))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint").field("settings", &self.settings).finish_non_exhaustive()
    }
}
