//! The client's settings.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use kafka_contracts_serdes::{Error, ErrorKind, Properties, Result, internal::support::PerProcess};
use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue};

use super::{
    HttpRegistry, OAuthClient,
    auth::{Authenticator, Credentials},
    call::MEDIA_TYPE,
    connection::{ConnectionSettings, Identity},
    endpoint::Endpoint,
    retry::RetrySettings,
    transport::Transport,
};

const DEFAULT_MAX_RESPONSE_BYTES: usize = 32 << 20;

/// Builds an [`HttpRegistry`]. A later call overrides an earlier one, and a bad setting is reported
/// by [`build`](Self::build).
#[derive(Clone, Default)]
#[must_use]
pub struct HttpRegistryBuilder {
    pub(super) urls: String,
    pub(super) random_first_url: bool,
    pub(super) credentials: Option<Credentials>,
    pub(super) headers: BTreeMap<String, String>,
    pub(super) connection: ConnectionSettings,
    pub(super) retry: RetrySettings,
    pub(super) max_response_bytes: Option<usize>,
    pub(super) normalize: bool,
    pub(super) keeps_rules: Option<bool>,
    error: Option<Error>,
}

impl HttpRegistryBuilder {
    /// The registry's URL, or several for one registry separated by commas. A `user:password@` in
    /// a URL is used if no other credentials are given.
    pub fn url(mut self, urls: impl Into<String>) -> Self {
        self.urls = urls.into();
        self
    }

    /// Takes the settings that `properties` has under Confluent's names, and ignores other keys.
    pub fn properties(mut self, properties: &Properties) -> Self {
        let applied = self.apply(properties);
        self.error = self.error.or(applied.err());
        self
    }

    /// Authenticates with a user and a password, such as a Confluent Cloud API key and secret.
    pub fn basic_auth(mut self, user: impl Into<String>, password: impl Into<String>) -> Self {
        self.credentials = Some(Credentials::Basic(user.into(), password.into()));
        self
    }

    /// Authenticates with a token that never changes.
    pub fn bearer_token(mut self, token: impl Into<String>) -> Self {
        self.credentials = Some(Credentials::Bearer(token.into()));
        self
    }

    /// Authenticates with the token that `source` gives. It is asked before every request, so it
    /// should keep its token until that runs out.
    pub fn bearer_token_from<F, T>(mut self, source: F) -> Self
    where
        F: Fn() -> T + Send + Sync + 'static,
        T: Future<Output = Result<String>> + Send + 'static,
    {
        self.credentials = Some(Credentials::Source(Arc::new(move || Box::pin(source()))));
        self
    }

    /// Authenticates with OAuth's client-credentials grant, and renews the token in time.
    pub fn oauth(mut self, client: OAuthClient) -> Self {
        self.credentials = Some(Credentials::OAuth(client));
        self
    }

    /// The Confluent Cloud registry that a bearer token is for, such as `lsrc-123`.
    pub fn logical_cluster(self, id: impl Into<String>) -> Self {
        self.header(LOGICAL_CLUSTER, id)
    }

    /// The Confluent Cloud identity pool of a bearer token, such as `pool-abc`.
    pub fn identity_pool(self, id: impl Into<String>) -> Self {
        self.header(IDENTITY_POOL, id)
    }

    /// Sends a header with every request to the registry.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into().to_ascii_lowercase(), value.into());
        self
    }

    /// Trusts these certificate authorities for the registry, in place of the system's.
    pub fn ca_pem(mut self, certificates: impl Into<Vec<u8>>) -> Self {
        self.connection.authorities = Some(certificates.into());
        self
    }

    /// Presents a certificate chain and its unencrypted private key, for mutual TLS.
    pub fn identity_pem(mut self, chain: impl Into<Vec<u8>>, key: impl Into<Vec<u8>>) -> Self {
        let (chain, key) = (chain.into(), key.into().into());
        self.connection.identity = Some(Identity { chain, key, password: None });
        self
    }

    /// Connects through this HTTP proxy, whose URL may hold `user:password@`. Without one,
    /// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` apply to a registry that is not on loopback.
    pub fn proxy(mut self, url: impl Into<String>) -> Self {
        self.connection.proxy = Some(url.into());
        self
    }

    /// How long connecting may take. The default is 5 s.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connection.connect_timeout = Some(timeout);
        self
    }

    /// How long one attempt may take, up to the reply's last byte. The default is 10 s.
    pub fn request_timeout(mut self, timeout: Duration) -> Self {
        self.retry.request_timeout = Some(timeout);
        self
    }

    /// How long a call may take with all its retries. While the request timeout and the retries
    /// are left as they are, the default is 20 s and 10 s more for each further URL. Otherwise
    /// only those settings end a call.
    pub fn call_timeout(mut self, timeout: Duration) -> Self {
        self.retry.call_timeout = Some(timeout);
        self
    }

    /// How often each URL is tried again after an outage. The default is 3.
    pub fn max_retries(mut self, retries: u32) -> Self {
        self.retry.max_retries = Some(retries);
        self
    }

    /// The wait before the first retry, which doubles up to `longest`. Up to half of each wait is
    /// left out at random. The defaults are 500 ms and 20 s.
    pub fn retry_wait(mut self, first: Duration, longest: Duration) -> Self {
        (self.retry.first_wait, self.retry.longest_wait) = (Some(first), Some(longest));
        self
    }

    /// The largest reply that is read. The default is 32 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.max_response_bytes = Some(bytes);
        self
    }

    /// Whether the registry normalizes a schema before it registers, finds or checks it.
    pub fn normalize_schemas(mut self, normalize: bool) -> Self {
        self.normalize = normalize;
        self
    }

    /// Checks the settings. It does not contact the registry.
    pub fn build(self) -> Result<HttpRegistry> {
        let (normalize, keeps_rules) = (self.normalize, self.keeps_rules);
        Ok(HttpRegistry { transport: Arc::new(self.transport()?), normalize, keeps_rules })
    }

    pub(super) fn transport(self) -> Result<Transport> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let endpoints = Endpoint::parse_list(&self.urls)?;
        let first = if self.random_first_url { rand::random_range(0..endpoints.len()) } else { 0 };
        let retry = self.retry.policy(endpoints.len())?;
        let mut secrets: Vec<_> = endpoints.iter().flat_map(Endpoint::secrets).collect();
        secrets.extend(self.credentials.iter().flat_map(Credentials::secrets));
        secrets.extend(self.connection.proxy_secrets());
        // An extra header is often an API key.
        let extra = |name: &str| ![LOGICAL_CLUSTER, IDENTITY_POOL].contains(&name);
        secrets.extend(self.headers.iter().filter(|(n, _)| extra(n)).map(|(_, v)| v.clone()));
        let client = PerProcess::default();
        client.get_or_make(|| self.connection.registry_client(&endpoints))?;
        Ok(Transport {
            client,
            headers: request_headers(&self.headers)?,
            authenticator: Authenticator::new(self.credentials, &self.connection, &retry)?,
            max_response_bytes: self.max_response_bytes.unwrap_or(DEFAULT_MAX_RESPONSE_BYTES),
            connection: self.connection,
            preferred: AtomicUsize::new(first),
            endpoints,
            retry,
            secrets,
            read_refusal: None,
        })
    }
}

impl fmt::Debug for HttpRegistryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpRegistryBuilder").field("retry", &self.retry).finish_non_exhaustive()
    }
}

pub(super) const LOGICAL_CLUSTER: &str = "target-sr-cluster";
pub(super) const IDENTITY_POOL: &str = "confluent-identity-pool-id";

pub(super) fn config_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

fn request_headers(extra: &BTreeMap<String, String>) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let accepted = format!("{MEDIA_TYPE}, application/json");
    let standard = [
        (ACCEPT.as_str(), accepted.as_str()),
        ("confluent-accept-unknown-properties", "true"),
        ("confluent-client-version", concat!("rust/", env!("CARGO_PKG_VERSION"))),
    ];
    for (name, value) in standard.into_iter().chain(extra.iter().map(|(n, v)| (&**n, &**v))) {
        let name = HeaderName::try_from(name)
            .map_err(|_| config_error("a `request.header.` name is not a valid header name"))?;
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|_| config_error(format!("the header `{name}` has a control character")))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
