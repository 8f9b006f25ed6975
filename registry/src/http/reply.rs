//! Reads a reply, and turns a refusal into an error.

use std::{
    error::Error as _,
    iter,
    time::{Duration, SystemTime},
};

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use reqwest::{
    RequestBuilder, StatusCode,
    header::{HeaderMap, HeaderName, LOCATION, RETRY_AFTER},
};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, error::Category};
use zeroize::Zeroizing;

use super::{call::Call, service::ReadRefusal};

const LONGEST_MESSAGE: usize = 2_000;
const NOT_A_REGISTRY: &str =
    "the reply is not a registry's; check the URL and any gateway before it";

pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Zeroizing<Vec<u8>>,
    headers: HeaderMap,
}

#[derive(Deserialize)]
struct Refusal {
    #[serde(default)]
    error_code: Value,
    message: Option<String>,
}

impl Reply {
    /// Sends `request` and reads at most `limit` bytes. A failure of the network is retriable.
    pub async fn receive(request: RequestBuilder, limit: usize) -> Result<Self> {
        let failed = |cause| from_reqwest(ErrorKind::Registry, cause).retriable();
        let mut response = request.send().await.map_err(failed)?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut body = Zeroizing::new(Vec::new());
        let mut fits = response.content_length().is_none_or(|length| length <= limit as u64);
        while fits && let Some(chunk) = response.chunk().await.map_err(failed)? {
            fits = chunk.len() <= limit - body.len();
            body.extend_from_slice(if fits { &chunk } else { &[] });
        }
        // Of a refusal the status is enough.
        if !fits && status.is_success() {
            let message =
                format!("the reply is larger than `http.max.response.bytes` allows ({limit})");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(Self { status, body, headers })
    }

    pub fn parse<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        let body: &[u8] = if self.body.is_empty() { b"null" } else { &self.body };
        serde_json::from_slice(body).map_err(|cause| {
            let error = |message: String| Error::new(ErrorKind::Registry, message);
            match cause.classify() {
                // The parser quotes what it stumbles on, unless that is a name.
                Category::Data
                    if call.is_about_keys() || cause.to_string().starts_with("invalid") =>
                {
                    let (line, column) = (cause.line(), cause.column());
                    error(format!(
                        "the reply has an unexpected value at line {line} column {column}"
                    ))
                }
                Category::Data => {
                    error(format!("unexpected reply: {}", printable(&cause.to_string())))
                }
                // Such as a maintenance page.
                _ => error(NOT_A_REGISTRY.to_owned()).retriable(),
            }
        })
    }

    /// The error for a status other than success. `is_secret` finds a credential in a text.
    pub fn error(&self, is_secret: impl Fn(&str) -> bool) -> Error {
        let status = self.status;
        let refusal = serde_json::from_slice::<Refusal>(&self.body).ok();
        let stated_code = refusal.as_ref().and_then(|refusal| refusal.error_code.as_u64());
        // Apicurio states 0 where it has no code.
        let stated_code =
            stated_code.and_then(|code| u32::try_from(code).ok()).filter(|it| *it > 0);
        let code = stated_code.unwrap_or(status.as_u16().into());
        // A gateway without its back end answers 404 too, which must not pass for a missing id.
        // Karapace answers a call that it does not have with a bare JSON string.
        let is_json = || serde_json::from_slice::<IgnoredAny>(&self.body).is_ok();
        let from_gateway = status == 404 && !self.body.is_empty() && !is_json();
        let kind = match (status.as_u16(), code) {
            (401 | 403 | 407, _) => ErrorKind::Denied,
            (404, _) if !from_gateway => ErrorKind::NotFound,
            (409, _) => ErrorKind::Conflict,
            (413, _) | (422, 422 | 42201 | 42209 | 42210) => ErrorKind::InvalidContract,
            _ => ErrorKind::Registry,
        };
        let detail = match refusal.and_then(|refusal| refusal.message) {
            _ if status.is_redirection() => Some(self.redirection()),
            _ if from_gateway => Some(NOT_A_REGISTRY.to_owned()),
            message => message,
        };
        let message =
            match (detail.filter(|text| !text.is_empty() && !is_secret(text)), stated_code) {
                (Some(detail), Some(code)) => format!("{} (error {code})", printable(&detail)),
                (Some(detail), None) => format!("HTTP {status}: {}", printable(&detail)),
                (None, Some(code)) => format!("HTTP {status} (error {code})"),
                (None, None) => format!("HTTP {status}"),
            };
        let error = Error::new(kind, message).with_code(code);
        if is_outage(status) || from_gateway { error.retriable() } else { error }
    }

    /// Puts another service's refusal into a registry's shape, and gives the wait that it asks for.
    pub fn restate(&mut self, read: ReadRefusal) -> Option<Duration> {
        let (message, wait) = read(&serde_json::from_slice(&self.body).ok()?);
        *self.body = serde_json::json!({ "message": message }).to_string().into_bytes();
        wait
    }

    /// The wait that the server asks for, in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?.trim();
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until)
    }

    fn redirection(&self) -> String {
        let target = self.header(LOCATION).and_then(|location| url::Url::parse(location).ok());
        let target = target.map(|url| format!(" to {}", url.origin().ascii_serialization()));
        format!("the redirect{} is not followed; give the final URL", target.unwrap_or_default())
    }

    fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

pub(super) fn is_outage(status: StatusCode) -> bool {
    let code = status.as_u16();
    matches!(code, 408 | 429) || status.is_server_error() && !matches!(code, 501 | 505)
}

/// An error whose message is the chain of causes, without the URL that `reqwest` would add.
pub(super) fn from_reqwest(kind: ErrorKind, error: reqwest::Error) -> Error {
    let error = error.without_url();
    let chain = iter::successors(error.source(), |&cause| cause.source());
    let mut texts: Vec<_> = chain.map(ToString::to_string).collect();
    texts.retain(|text| !text.starts_with("client error ("));
    texts.dedup();
    let message = if texts.is_empty() { error.to_string() } else { texts.join(": ") };
    Error::new(kind, message).with_source(error)
}

/// One bounded line, as the text ends up in logs and terminals.
fn printable(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(LONGEST_MESSAGE).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
