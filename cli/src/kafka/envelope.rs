//! A whole Kafka record as a line of JSON.

use std::{collections::BTreeMap, fmt::Display};

use base64_simd::STANDARD;
use kafka_contracts::{Error, ErrorKind, Header, Result};
use serde::Deserialize;
use serde_json::{Map, Value as Json, json, value::RawValue};

/// A line of `produce --envelope`. Values stay text, so that their numbers stay exact.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope<'a> {
    #[serde(borrow)]
    pub value: &'a RawValue,
    #[serde(borrow)]
    pub key: Option<&'a RawValue>,
    key_base64: Option<String>,
    headers: Option<BTreeMap<String, Option<String>>>,
    pub timestamp: Option<u64>,
    // What `consume --envelope` adds, and a new record does not keep.
    #[serde(rename = "partition")]
    _partition: Option<i32>,
    #[serde(rename = "offset")]
    _offset: Option<i64>,
}

impl<'a> Envelope<'a> {
    pub fn parse(line: &'a str) -> Result<Self> {
        // serde's message would quote the line.
        let wrong = || malformed(r#"expected {"value": …, "key": …, "headers": {name: base64}}"#);
        serde_json::from_str(line).ok().filter(|_| line.starts_with('{')).ok_or_else(wrong)
    }

    /// The key, where it has no contract.
    pub fn plain_key(&self) -> Result<Option<Vec<u8>>> {
        match (self.key, &self.key_base64) {
            (None, None) => Ok(None),
            (None, Some(bytes)) => decode(bytes, "`key_base64`").map(Some),
            (Some(text), None) => serde_json::from_str::<String>(text.get())
                .map(|text| Some(text.into_bytes()))
                .map_err(|_| malformed("`key` must be a string, unless `--typed-keys` is given")),
            (Some(_), Some(_)) => Err(malformed("give `key` or `key_base64`, not both")),
        }
    }

    pub fn headers(&self) -> Result<Vec<Header>> {
        let header = |(name, value): (&String, &Option<String>)| match value {
            Some(value) => Ok(Header::new(name, decode(value, "a header")?)),
            None => Ok(Header::null(name)),
        };
        self.headers.iter().flatten().map(header).collect()
    }
}

/// A JSON object that is put together from members that are JSON text already.
pub struct Line(String);

impl Line {
    pub fn at(partition: i32, offset: i64) -> Self {
        Self(format!(r#"{{"partition":{partition},"offset":{offset}"#))
    }

    pub fn with(self, name: &str, json: impl Display) -> Self {
        Self(format!(r#"{},"{name}":{json}"#, self.0))
    }

    /// `name` if the bytes are text, else `<name>_base64`.
    pub fn with_bytes(self, name: &str, bytes: Option<&[u8]>) -> Self {
        match bytes.map(str::from_utf8).transpose() {
            Ok(text) if !text.is_some_and(|it| it.contains('\0')) => self.with(name, json!(text)),
            _ => self.with(&format!("{name}_base64"), base64(bytes)),
        }
    }

    pub fn with_headers<'a>(self, headers: impl IntoIterator<Item = &'a Header>) -> Self {
        let member = |header: &Header| (header.name().to_owned(), base64(header.value()));
        self.with("headers", Json::Object(headers.into_iter().map(member).collect::<Map<_, _>>()))
    }

    /// Ends the line with the members of `object`.
    pub fn end_with(self, object: &str) -> String {
        format!("{},{}", self.0, object.strip_prefix('{').unwrap_or(object))
    }

    pub fn end(self) -> String {
        self.0 + "}"
    }
}

pub fn base64(bytes: Option<&[u8]>) -> Json {
    json!(bytes.map(|bytes| STANDARD.encode_to_string(bytes)))
}

fn decode(text: &str, what: &str) -> Result<Vec<u8>> {
    base64_simd::forgiving_decode_to_vec(text.as_bytes())
        .map_err(|_| malformed(format!("{what} must be base64")))
}

fn malformed(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Malformed, message)
}
