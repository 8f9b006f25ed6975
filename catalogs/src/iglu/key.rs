//! The names of Iglu schemas.

use std::fmt;

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use serde_json::{Value as Json, json};

pub const FORMAT: &str = "jsonschema";

/// A line of versions. Both parts are safe as a step of a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Family {
    pub vendor: String,
    pub name: String,
}

/// MODEL-REVISION-ADDITION.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SchemaVer(pub u32, pub u32, pub u32);

/// One schema. It displays as its `iglu:` URI.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    pub family: Family,
    pub version: SchemaVer,
}

impl Family {
    pub fn new(vendor: &str, name: &str) -> Result<Self> {
        check_vendor(vendor)?;
        if !is_name(name) {
            let message = format!("`{name}` is not an Iglu name: letters, digits, `-` and `_`");
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(Self { vendor: vendor.to_owned(), name: name.to_owned() })
    }

    /// `VENDOR/NAME`, or a name of `own_vendor`. A topic's dots become `_`.
    pub fn of_subject(subject: &str, own_vendor: &str) -> Result<Self> {
        let (vendor, name) = subject.split_once('/').unwrap_or((own_vendor, subject));
        Self::new(vendor, &name.replace('.', "_"))
    }
}

impl SchemaVer {
    pub const FIRST: Self = Self(1, 0, 0);

    /// Only the usual spelling counts, so that one version has one name.
    pub fn parse(text: &str) -> Option<Self> {
        let number = |part: &str| {
            let is_usual = !part.starts_with(['+', '0']) || part == "0";
            part.parse().ok().filter(|_| is_usual)
        };
        let mut parts = text.split('-').map(number);
        let version = Self(parts.next()??, parts.next()??, parts.next()??);
        parts.next().is_none().then_some(version)
    }
}

impl Key {
    pub fn parse(uri: &str) -> Option<Self> {
        let (vendor, name, version) = parts(uri)?;
        Some(Self { family: Family { vendor: vendor.into(), name: name.into() }, version })
    }

    /// The key in the `self` of a self-describing schema.
    pub fn of_document(document: &Json) -> Option<Self> {
        let [vendor, name, format, version] =
            ["vendor", "name", "format", "version"].map(|part| document["self"][part].as_str());
        Self::parse(&format!("iglu:{}/{}/{}/{}", vendor?, name?, format?, version?))
    }

    pub fn to_self(&self) -> Json {
        let (Family { vendor, name }, version) = (&self.family, self.version.to_string());
        json!({"vendor": vendor, "name": name, "format": FORMAT, "version": version})
    }
}

pub fn is_uri(text: &str) -> bool {
    parts(text).is_some()
}

pub fn check_vendor(vendor: &str) -> Result<()> {
    is_vendor(vendor).then_some(()).ok_or_else(|| {
        let message =
            format!("`{vendor}` is not an Iglu vendor: letters, digits, `-`, `_` and `.`");
        Error::new(ErrorKind::Config, message)
    })
}

fn parts(uri: &str) -> Option<(&str, &str, SchemaVer)> {
    let mut parts = uri.strip_prefix("iglu:")?.splitn(4, '/');
    let (vendor, name, format) = (parts.next()?, parts.next()?, parts.next()?);
    let version = SchemaVer::parse(parts.next()?)?;
    (is_vendor(vendor) && is_name(name) && format == FORMAT).then_some((vendor, name, version))
}

/// Iglu's own pattern allows `..`, which would lead out of a folder.
fn is_vendor(text: &str) -> bool {
    is_spelt_with(text, b"-_.") && text.bytes().any(|byte| byte != b'.')
}

fn is_name(text: &str) -> bool {
    is_spelt_with(text, b"-_")
}

fn is_spelt_with(text: &str, marks: &[u8]) -> bool {
    (1..=255).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.vendor, self.name)
    }
}

impl fmt::Display for SchemaVer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.0, self.1, self.2)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "iglu:{}/{FORMAT}/{}", self.family, self.version)
    }
}
