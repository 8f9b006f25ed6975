//! Keeps a token for one server: the user's own, or one from a login, which is renewed.

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use kafka_contracts_serdes::{ErrorKind, Result, internal::support::runtime};
use reqwest::header::HeaderValue;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{sync::Mutex, time::Instant};
use zeroize::Zeroizing;

use super::server::{Server, header};
use crate::common::{fault::Fault, settings::misconfigured};

pub const TOKEN_FILE: &str = "vault.kubernetes.token.file";

/// Longer leases are treated as this long, which keeps sums of times in range.
const LONGEST_LEASE: Duration = Duration::from_secs(366 * 86_400);
const SHORTEST_RENEWAL_WAIT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub enum Credentials {
    Token(HeaderValue),
    Login(Login),
}

#[derive(Clone)]
pub struct Login {
    pub mount: String,
    pub method: Method,
}

#[derive(Clone)]
pub enum Method {
    AppRole {
        role_id: Zeroizing<String>,
        secret_id: Zeroizing<String>,
    },
    /// Kubernetes replaces the file's token before it runs out, so each login reads it anew.
    Kubernetes {
        role: String,
        token_file: PathBuf,
    },
}

pub struct Session {
    pub server: Server,
    credentials: Credentials,
    /// Held during a login, so that concurrent calls share it.
    lease: Mutex<Option<Lease>>,
}

#[derive(Clone)]
struct Lease {
    token: HeaderValue,
    ends: Instant,
    renewable: bool,
}

impl Session {
    pub fn new(server: Server, credentials: Credentials) -> Arc<Self> {
        Arc::new(Self { server, credentials, lease: Mutex::new(None) })
    }

    pub async fn post<T: DeserializeOwned>(
        self: &Arc<Self>,
        path: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<T, Fault> {
        let login = match &self.credentials {
            Credentials::Token(token) => return self.server.post(path, Some(token), body).await,
            Credentials::Login(login) => login,
        };
        let mut refused = None;
        loop {
            let (token, is_new) = self.token(login, refused.as_ref()).await?;
            match self.server.post(path, Some(&token), body).await {
                // A revoked token looks like a missing permission; only a new token can tell.
                Err(fault)
                    if fault.error.kind() == ErrorKind::Denied && !is_new && refused.is_none() =>
                {
                    refused = Some(token);
                }
                result => return result,
            }
        }
    }

    /// A token other than `refused`, and whether this call logged in for it.
    async fn token(
        self: &Arc<Self>,
        login: &Login,
        refused: Option<&HeaderValue>,
    ) -> Result<(HeaderValue, bool), Fault> {
        let mut current = self.lease.lock().await;
        let usable = |lease: &&Lease| Instant::now() < lease.ends && Some(&lease.token) != refused;
        if let Some(lease) = current.as_ref().filter(usable) {
            return Ok((lease.token.clone(), false));
        }
        let jwt;
        let body = BTreeMap::from(match &login.method {
            Method::AppRole { role_id, secret_id } => {
                [("role_id", role_id.as_str()), ("secret_id", secret_id)]
            }
            Method::Kubernetes { role, token_file } => {
                let unreadable =
                    |cause| misconfigured(format!("cannot read `{TOKEN_FILE}`: {cause}"));
                jwt = Zeroizing::new(fs::read_to_string(token_file).map_err(unreadable)?);
                [("role", role.as_str()), ("jwt", jwt.trim())]
            }
        });
        let lease = (self.lease_from(&format!("auth/{}/login", login.mount), None, &body).await)
            .map_err(|fault| fault.context("logging in"))?;
        *current = Some(lease.clone());
        runtime::detach(keep_alive(Arc::downgrade(self), lease.clone()));
        Ok((lease.token, true))
    }

    async fn lease_from(
        &self,
        path: &str,
        token: Option<&HeaderValue>,
        body: &(impl Serialize + Sync),
    ) -> Result<Lease, Fault> {
        let asked = Instant::now();
        let Granted { auth } = self.server.post(path, token, body).await?;
        let duration = match auth.lease_duration {
            // From a login it means no end; from a renewal, that the end has come.
            0 if token.is_none() => LONGEST_LEASE,
            seconds => Duration::from_secs(seconds).min(LONGEST_LEASE),
        };
        let token =
            header(&Zeroizing::new(auth.client_token), "").map_err(|_| Fault::bad_reply())?;
        Ok(Lease { token, ends: asked + duration, renewable: auth.renewable })
    }

    async fn holds(&self, token: &HeaderValue) -> bool {
        self.lease.lock().await.as_ref().is_some_and(|lease| lease.token == token)
    }
}

/// Renews a token halfway through what is left of its lease. Calls may be days apart, and a secret
/// id may be good for one login only, so this cannot wait for the next call. It ends with the
/// provider, or once the token is replaced or cannot be extended; the next call then logs in.
async fn keep_alive(session: Weak<Session>, mut lease: Lease) {
    while lease.renewable {
        let wait = lease.ends.saturating_duration_since(Instant::now()) / 2;
        if wait < SHORTEST_RENEWAL_WAIT {
            return;
        }
        tokio::time::sleep(wait).await;
        let Some(session) = session.upgrade() else { return };
        if !session.holds(&lease.token).await {
            return;
        }
        let body = serde_json::Map::new();
        let renewal = session.lease_from("auth/token/renew-self", Some(&lease.token), &body);
        match tokio::time::timeout(wait / 2, renewal).await {
            Ok(Ok(renewed)) => {
                // At its maximum age a token's end no longer moves.
                if renewed.ends < lease.ends + wait / 2 {
                    lease.renewable = false;
                }
                lease.ends = lease.ends.max(renewed.ends);
                let mut current = session.lease.lock().await;
                if let Some(current) = current.as_mut().filter(|held| held.token == lease.token) {
                    current.ends = lease.ends;
                }
            }
            Ok(Err(fault)) => {
                tracing::warn!(error = %fault.error, "a Vault token was not renewed");
                lease.renewable = fault.error.is_retriable();
            }
            Err(_) => tracing::warn!("the renewal of a Vault token timed out"),
        }
    }
}

#[derive(Deserialize)]
struct Granted {
    auth: Auth,
}

#[derive(Deserialize)]
struct Auth {
    client_token: String,
    lease_duration: u64,
    renewable: bool,
}
