//! Why one request failed, in terms that every service shares.
//!
//! A service's own message may quote the request, so a fault holds only statuses and error names.

use std::{
    error::Error as StdError,
    fmt::Display,
    iter,
    time::{Duration, SystemTime},
};

use kafka_contracts_serdes::{Error, ErrorKind, internal::ErrorExt};

pub struct Fault {
    pub error: Error,
    pub throttled: bool,
    pub retry_after: Option<Duration>,
}

impl Fault {
    /// The service is unreachable or unwell.
    pub fn outage(detail: impl Into<String>) -> Self {
        Error::new(ErrorKind::Kms, detail).retriable().into()
    }

    pub fn throttled(detail: impl Display) -> Self {
        Self { throttled: true, ..Self::outage(format!("throttled: {detail}")) }
    }

    /// The credentials are missing or wrong, or lack the permission.
    pub fn denied(detail: impl Display) -> Self {
        Error::new(ErrorKind::Denied, format!("denied: {detail}")).into()
    }

    /// The request will never succeed: an unknown or disabled key, or a damaged ciphertext.
    pub fn refused(detail: impl Into<String>) -> Self {
        Error::new(ErrorKind::Kms, detail).into()
    }

    /// A success without its result comes from a proxy or a cut connection, not from the service.
    pub fn bad_reply() -> Self {
        Self::outage("the reply is not one that the service gives")
    }

    /// A request that got no answer.
    pub fn unreachable(error: &(dyn StdError + 'static)) -> Self {
        // The outer errors quote URLs and bodies; the socket's or TLS's own says what matters.
        match causes(error).find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
            Some(cause) => {
                let fault = Self::outage(format!("the connection failed: {cause}"));
                fault.error.with_source(std::io::Error::new(cause.kind(), cause.to_string())).into()
            }
            None => Self::outage("the connection failed"),
        }
    }

    /// What an HTTP status usually means.
    pub fn of_status(status: u16, name: Option<&str>) -> Self {
        let detail = describe(status, name);
        match status {
            401 | 403 => Self::denied(detail),
            429 => Self::throttled(detail),
            408 | 500 | 502.. => Self::outage(detail),
            _ => Self::refused(detail),
        }
    }

    /// Takes the value of a `Retry-After` header: seconds, or a date.
    pub fn after(mut self, header: Option<&str>) -> Self {
        self.retry_after = header.map(str::trim).and_then(|text| match text.parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok(),
        });
        self
    }

    pub fn context(self, context: impl Display) -> Self {
        Self { error: self.error.context(context), ..self }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, throttled: false, retry_after: None }
    }
}

/// `HTTP 400 (Name)`, leaving out a `name` that does not look like one.
pub fn describe(status: u16, name: Option<&str>) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_., ".contains(&byte);
    match name.filter(|name| name.len() <= 64 && name.bytes().all(plain)) {
        Some(name) => format!("HTTP {status} ({name})"),
        None => format!("HTTP {status}"),
    }
}

/// An error and its sources, outermost first.
pub fn causes<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |error| (*error).source())
}
