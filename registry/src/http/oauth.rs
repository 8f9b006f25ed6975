//! Tokens from OAuth's client-credentials grant, or from an Azure managed identity.

use std::{
    fmt,
    time::{Duration, Instant, SystemTime},
};

use kafka_contracts_serdes::{Error, ErrorKind, Result, internal::ErrorExt};
use reqwest::{
    Client,
    header::{ACCEPT, AUTHORIZATION, HeaderValue},
};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{
    auth::{basic, bearer},
    connection::ConnectionSettings,
    endpoint::Endpoint,
    reply::{Reply, is_outage},
};

const LARGEST_REPLY: usize = 1 << 20;
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_hours(24);
const PAUSE_AFTER_FAILED_RENEWAL: Duration = Duration::from_secs(5);
/// The reasons of RFC 6749. Any other text of an issuer might repeat the secret.
const KNOWN_REASONS: &[&str] = &[
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// A client of an OAuth token issuer, for [`HttpRegistryBuilder::oauth`](super::HttpRegistryBuilder::oauth).
#[derive(Clone)]
pub struct OAuthClient {
    token_url: String,
    id: String,
    pub(super) secret: String,
    scope: Option<String>,
    expiry_buffer: Duration,
    /// Whether the issuer is the metadata service of an Azure machine, which needs no secret.
    is_managed_identity: bool,
}

impl OAuthClient {
    /// A client that gets its tokens from `token_url`.
    pub fn new(
        token_url: impl Into<String>,
        client_id: impl Into<String>,
        client_secret: impl Into<String>,
    ) -> Self {
        Self {
            token_url: token_url.into(),
            id: client_id.into(),
            secret: client_secret.into(),
            scope: None,
            expiry_buffer: Duration::from_secs(300),
            is_managed_identity: false,
        }
    }

    /// A client of Azure's instance metadata service. The query of `token_url` has `api-version`,
    /// `resource` and, for a user-assigned identity, `client_id`.
    pub fn azure_managed_identity(token_url: impl Into<String>) -> Self {
        Self { is_managed_identity: true, ..Self::new(token_url, "", "") }
    }

    /// Asks for this scope, or for several separated by spaces.
    #[must_use]
    pub fn with_scope(mut self, scope: impl Into<String>) -> Self {
        self.scope = Some(scope.into());
        self
    }

    /// Renews a token this long before it runs out, if that is sooner than at 80% of its life.
    /// The default is 5 minutes. It does not apply to a token that lives for less than twice that.
    #[must_use]
    pub fn with_expiry_buffer(mut self, buffer: Duration) -> Self {
        self.expiry_buffer = buffer;
        self
    }

    fn renews_after(&self, lifetime: Duration) -> Duration {
        let usual = lifetime.mul_f64(0.8);
        if self.expiry_buffer > lifetime / 2 {
            usual
        } else {
            usual.min(lifetime - self.expiry_buffer)
        }
    }
}

impl fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthClient").field("scope", &self.scope).finish_non_exhaustive()
    }
}

/// Holds the current token. Its lock makes concurrent calls share one token request.
pub(super) struct Issuer {
    settings: OAuthClient,
    endpoint: Endpoint,
    client: Client,
    request_timeout: Duration,
    token: Mutex<Option<Token>>,
}

struct Token {
    header: HeaderValue,
    renew_at: Instant,
    expires_at: Instant,
}

impl Issuer {
    pub fn new(
        settings: OAuthClient,
        connection: &ConnectionSettings,
        request_timeout: Duration,
    ) -> Result<Self> {
        let endpoint = Endpoint::parse(&settings.token_url, "bearer.auth.issuer.endpoint.url")?;
        let client = match settings.is_managed_identity {
            true => connection.metadata_client(&endpoint)?,
            false => connection.issuer_client(&endpoint)?,
        };
        Ok(Self { settings, endpoint, client, request_timeout, token: Mutex::new(None) })
    }

    pub async fn authorization(&self) -> Result<HeaderValue> {
        let mut current = self.token.lock().await;
        if let Some(token) = current.as_ref().filter(|token| Instant::now() < token.renew_at) {
            return Ok(token.header.clone());
        }
        let error = match self.request_token().await {
            Ok(token) => return Ok(current.insert(token).header.clone()),
            Err(error) => error.context(format_args!("no token from {}", self.endpoint)),
        };
        let now = Instant::now();
        let Some(token) = current.as_mut().filter(|token| now < token.expires_at) else {
            return Err(error);
        };
        tracing::warn!(%error, "the access token was not renewed; the current one is still valid");
        token.renew_at = token.expires_at.min(now + PAUSE_AFTER_FAILED_RENEWAL);
        Ok(token.header.clone())
    }

    pub async fn discard(&self, refused: &HeaderValue) {
        self.token.lock().await.take_if(|token| token.header == refused);
    }

    async fn request_token(&self) -> Result<Token> {
        let OAuthClient { id, secret, scope, .. } = &self.settings;
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(scope.as_deref().map(|scope| ("scope", scope)));
        let url = self.endpoint.url.clone();
        let request = match self.settings.is_managed_identity {
            true => self.client.get(url).header("Metadata", "true"),
            false => self.client.post(url).header(AUTHORIZATION, basic(id, secret)?).form(&form),
        };
        // Half the time, so that the rest is left for a request with the current token.
        let request = request
            .timeout(self.request_timeout.min(LONGEST_LIFETIME) / 2)
            .header(ACCEPT, "application/json");
        let asked_at = Instant::now();
        let reply = Reply::receive(request, LARGEST_REPLY).await?;
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if !reply.status.is_success() {
            let reason = body["error"].as_str().filter(|reason| KNOWN_REASONS.contains(reason));
            let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            let message = format!("HTTP {}{reason}", reply.status);
            return Err(match is_outage(reply.status) {
                true => Error::new(ErrorKind::Registry, message).retriable(),
                false => Error::new(ErrorKind::Denied, message),
            });
        }
        let token = body["access_token"].as_str().unwrap_or_default();
        let header = bearer(token)
            .map_err(|_| Error::new(ErrorKind::Denied, "the reply has no usable `access_token`"))?;
        let lifetime = seconds(&body["expires_in"]).or_else(|| jwt_lifetime(token));
        let lifetime = lifetime.unwrap_or(ASSUMED_LIFETIME).min(LONGEST_LIFETIME);
        let renew_at = asked_at + self.settings.renews_after(lifetime);
        Ok(Token { header, renew_at, expires_at: asked_at + lifetime })
    }
}

/// Some issuers put the number in a string.
fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(value.as_f64().or_else(|| value.as_str()?.parse().ok())?).ok()
}

fn jwt_lifetime(token: &str) -> Option<Duration> {
    let claims = token.split('.').nth(1)?.trim_end_matches('=');
    let claims = base64_simd::URL_SAFE_NO_PAD.decode_to_vec(claims).ok()?;
    let expiry = seconds(&serde_json::from_slice::<Value>(&claims).ok()?["exp"])?;
    Some(expiry.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
}
