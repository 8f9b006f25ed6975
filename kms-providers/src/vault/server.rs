//! Requests to one Vault server.

use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};
use reqwest::{
    Client,
    header::{HeaderValue, RETRY_AFTER},
};
use serde::{Serialize, de::DeserializeOwned};
use zeroize::Zeroizing;

use crate::common::fault::{Fault, describe};

const LARGEST_REPLY: usize = 1 << 20;

/// Vault's errors have no names, and their text may quote a credential. These parts are safe.
const KNOWN_ERRORS: &[&str] = &[
    "invalid token",
    "permission denied",
    "Vault is sealed",
    "encryption key not found",
    "message authentication failed",
    "invalid ciphertext",
    "disallowed by policy",
    "for key derivation",
    "no handler for route",
    "invalid role or secret ID",
    "rate limit quota exceeded",
];

pub struct Server {
    pub origin: String,
    pub http: Client,
    pub namespace: Option<HeaderValue>,
}

impl Server {
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        token: Option<&HeaderValue>,
        body: &(impl Serialize + Sync),
    ) -> Result<T, Fault> {
        let url = format!("{}/v1/{path}", self.origin);
        // An agent or proxy may insist on this header.
        let mut request = self.http.post(url).header("x-vault-request", "true").json(body);
        for (name, value) in
            [("x-vault-token", token), ("x-vault-namespace", self.namespace.as_ref())]
        {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let unreachable = |error: reqwest::Error| Fault::unreachable(&error);
        let mut reply = request.send().await.map_err(unreachable)?;
        let mut body = Zeroizing::new(Vec::with_capacity(4096));
        while let Some(chunk) = reply.chunk().await.map_err(unreachable)? {
            if body.len() + chunk.len() > LARGEST_REPLY {
                return Err(Fault::bad_reply());
            }
            body.extend_from_slice(&chunk);
        }
        if reply.status().is_success() {
            return serde_json::from_slice(&body).map_err(|_| Fault::bad_reply());
        }
        let retry_after = reply.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        Err(classify(reply.status().as_u16(), &body, token.is_none()).after(retry_after))
    }
}

/// A header value that `Debug` does not show.
pub fn header(value: &str, setting: &str) -> Result<HeaderValue> {
    let mut header = HeaderValue::from_str(value.trim())
        .map_err(|_| Properties::bad_value(setting, "one line of text"))?;
    header.set_sensitive(true);
    Ok(header)
}

fn classify(status: u16, body: &[u8], logging_in: bool) -> Fault {
    let text = String::from_utf8_lossy(body);
    let known = KNOWN_ERRORS.iter().copied().find(|known| text.contains(known));
    match status {
        300..400 => Fault::refused(format!(
            "HTTP {status}: a redirect that loops, or to an address that is not in `{}`",
            super::ALLOWED
        )),
        400 if logging_in => Fault::denied(describe(status, known)),
        // A replica that has not caught up yet.
        412 => Fault::outage(describe(status, known)),
        _ => Fault::of_status(status, known),
    }
}
