//! One request to the registry, whichever URL it goes to.

use std::fmt::{self, Display, Write};

use kafka_contracts_serdes::{Deleted, Error, ErrorKind, Result, internal::ErrorExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;

pub(super) const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone)]
pub(super) struct Call {
    /// The label in metrics.
    pub operation: &'static str,
    pub method: Method,
    pub path: String,
    pub query: String,
    pub body: Option<Vec<u8>>,
    /// What the body holds that a reply must not be able to put into an error.
    pub secrets: Vec<String>,
    /// The member of the body that some registries refuse a request for.
    pub optional_member: Option<&'static str>,
}

impl Call {
    /// Each part of `path` is one segment, whatever it holds.
    pub fn new(operation: &'static str, method: Method, path: &[&str]) -> Result<Self> {
        // URL parsers and proxies resolve these even when escaped, to a different resource.
        if let Some(name) = path.iter().find(|name| ["", ".", ".."].contains(name)) {
            let message = format!("`{name}` cannot be the name of a subject, topic or key");
            return Err(Error::new(ErrorKind::Config, message));
        }
        let path = path.iter().flat_map(|name| ["/"].into_iter().chain(escaped(name))).collect();
        Ok(Self {
            operation,
            method,
            path,
            query: String::new(),
            body: None,
            secrets: Vec::new(),
            optional_member: None,
        })
    }

    pub fn get(operation: &'static str, path: &[&str]) -> Result<Self> {
        Self::new(operation, Method::GET, path)
    }

    pub fn post(operation: &'static str, path: &[&str], body: &impl Serialize) -> Result<Self> {
        Self::new(operation, Method::POST, path)?.body(body)
    }

    pub fn body(mut self, body: &impl Serialize) -> Result<Self> {
        let unwritable = |_| Error::new(ErrorKind::Registry, "the request is not valid JSON");
        self.body = Some(serde_json::to_vec(body).map_err(unwritable)?);
        Ok(self)
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        let separator = if self.query.is_empty() { '?' } else { '&' };
        // Writing to a string cannot fail.
        let _ = write!(self.query, "{separator}{name}={}", escaped(value));
        self
    }

    pub fn query_if_some(self, name: &str, value: Option<&str>) -> Self {
        value.into_iter().fold(self, |call, value| call.query(name, value))
    }

    pub fn flag(self, name: &str, is_set: bool) -> Self {
        self.query_if_some(name, is_set.then_some("true"))
    }

    pub fn deleted(self, deleted: Deleted) -> Self {
        self.flag("deleted", deleted == Deleted::Include)
    }

    pub fn withholding(mut self, secrets: impl IntoIterator<Item = String>) -> Self {
        self.secrets.extend(secrets);
        self
    }

    /// Adds the likely cause to a refusal that has none of Confluent's more exact codes.
    pub fn explain(&self, refusal: Error) -> Error {
        match self.optional_member.filter(|_| refusal.code() == Some(422)) {
            Some(member) => refusal.remark(&format!(
                "the request has `{member}`, which a registry that keeps no rules may refuse, as \
                 Redpanda does"
            )),
            None => refusal,
        }
    }

    pub fn is_about_keys(&self) -> bool {
        self.path.starts_with("/dek-registry/")
    }
}

/// Without the query, which may hold the value of a sensitive property.
impl Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

fn escaped(text: &str) -> percent_encoding::PercentEncode<'_> {
    utf8_percent_encode(text, ESCAPED)
}
