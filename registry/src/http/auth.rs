//! The `Authorization` header.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use kafka_contracts_serdes::{Error, ErrorKind, Result};
use reqwest::header::HeaderValue;

use super::{
    OAuthClient, builder::config_error, connection::ConnectionSettings, endpoint::Endpoint,
    oauth::Issuer, retry::RetryPolicy,
};

type TokenSource = Arc<dyn Fn() -> BoxFuture<'static, Result<String>> + Send + Sync>;

#[derive(Clone)]
pub(super) enum Credentials {
    Basic(String, String),
    Bearer(String),
    Source(TokenSource),
    OAuth(OAuthClient),
}

pub(super) enum Authenticator {
    FromUrl,
    Fixed(HeaderValue),
    Source(TokenSource),
    Issuer(Box<Issuer>),
}

impl Credentials {
    /// What a reply must not be able to put into an error.
    pub fn secrets(&self) -> Vec<String> {
        match self {
            Self::Basic(user, password) => vec![password.clone(), encoded_pair(user, password)],
            Self::Bearer(token) => vec![token.trim().to_owned()],
            Self::OAuth(client) => {
                Vec::from_iter(Some(client.secret.clone()).filter(|it| !it.is_empty()))
            }
            Self::Source(_) => Vec::new(),
        }
    }
}

impl Authenticator {
    pub fn new(
        credentials: Option<Credentials>,
        connection: &ConnectionSettings,
        retry: &RetryPolicy,
    ) -> Result<Self> {
        Ok(match credentials {
            None => Self::FromUrl,
            Some(Credentials::Basic(user, password)) => Self::Fixed(basic(&user, &password)?),
            Some(Credentials::Bearer(token)) => Self::Fixed(bearer(&token)?),
            Some(Credentials::Source(source)) => Self::Source(source),
            Some(Credentials::OAuth(client)) => {
                Self::Issuer(Box::new(Issuer::new(client, connection, retry.request_timeout)?))
            }
        })
    }

    pub async fn authorization(&self, endpoint: &Endpoint) -> Result<Option<HeaderValue>> {
        match self {
            Self::FromUrl => {
                endpoint.user_info.as_ref().map(|(user, pass)| basic(user, pass)).transpose()
            }
            Self::Fixed(header) => Ok(Some(header.clone())),
            Self::Source(source) => bearer(&source().await?).map(Some),
            Self::Issuer(issuer) => issuer.authorization().await.map(Some),
        }
    }

    /// Forgets a token that the registry refused, and tells whether another can be had.
    pub async fn discard(&self, refused: Option<&HeaderValue>) -> bool {
        let (Self::Issuer(issuer), Some(refused)) = (self, refused) else {
            return false;
        };
        issuer.discard(refused).await;
        true
    }
}

pub(super) fn basic(user: &str, password: &str) -> Result<HeaderValue> {
    header("Basic", &encoded_pair(user, password))
}

pub(super) fn bearer(token: &str) -> Result<HeaderValue> {
    match token.trim() {
        "" => Err(config_error("the bearer token is empty")),
        token => header("Bearer", token),
    }
}

fn header(scheme: &str, credential: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {credential}"))
        .map_err(|_| Error::new(ErrorKind::Config, "the bearer token has a control character"))?;
    header.set_sensitive(true);
    Ok(header)
}

fn encoded_pair(user: &str, password: &str) -> String {
    base64_simd::STANDARD.encode_to_string(format!("{user}:{password}"))
}
