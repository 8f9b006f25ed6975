//! A URL, kept apart from the credentials that it may hold.

use std::fmt;

use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::{auth::Credentials, builder::config_error};

/// It displays without user and password.
pub(super) struct Endpoint {
    pub url: Url,
    pub user_info: Option<(String, String)>,
}

impl Endpoint {
    pub fn parse_list(urls: &str) -> Result<Vec<Self>> {
        const KEY: &str = "schema.registry.url";
        let urls = urls.split(',').filter(|url| !url.trim().is_empty());
        let endpoints = urls.map(|url| Self::parse(url, KEY)).collect::<Result<Vec<_>>>()?;
        if endpoints.is_empty() {
            return Err(config_error(format!("no registry is given: set `{KEY}`")));
        }
        if endpoints.iter().any(|endpoint| endpoint.url.query().is_some()) {
            return Err(Properties::bad_value(KEY, "a URL without a query"));
        }
        Ok(endpoints)
    }

    /// An error names the setting and never shows the text, which may hold a password.
    pub fn parse(text: &str, key: &str) -> Result<Self> {
        const EXPECTED: &str = "a URL that begins with `http://` or `https://`, with any \
            `/`, `?`, `#` or `,` in its password percent-encoded";
        // An `@` after the host is the rest of a password that was not escaped.
        let whole = |url: &Url| !url[url::Position::BeforePath..].contains('@');
        let mut url = (Url::parse(text.trim()).ok())
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .filter(|url| url.fragment().is_none() && whole(url))
            .ok_or_else(|| Properties::bad_value(key, EXPECTED))?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user_info = (!url.username().is_empty() || url.password().is_some())
            .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default())));
        // Neither can fail, as an HTTP URL has a host.
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self { url, user_info })
    }

    pub fn secrets(&self) -> Vec<String> {
        let credentials = self.user_info.clone().map(|(user, pass)| Credentials::Basic(user, pass));
        credentials.iter().flat_map(Credentials::secrets).collect()
    }

    pub fn is_loopback(&self) -> bool {
        match self.url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }

    pub fn uses_tls(&self) -> bool {
        self.url.scheme() == "https"
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url[..url::Position::AfterPath].trim_end_matches('/'))
    }
}
