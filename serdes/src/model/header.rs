//! Kafka record headers.

use std::fmt;

/// A Kafka record header. `Debug` shows its name only.
#[derive(Clone, PartialEq, Eq)]
pub struct Header {
    name: String,
    value: Option<Vec<u8>>,
}

impl Header {
    /// A header with a value.
    pub fn new(name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: Some(value.into()) }
    }

    /// A header whose value is null.
    pub fn null(name: impl Into<String>) -> Self {
        Self { name: name.into(), value: None }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value.
    pub fn value(&self) -> Option<&[u8]> {
        self.value.as_deref()
    }

    /// The value of the last header called `name`, which is the one that counts.
    #[inline]
    pub(crate) fn last<'a>(headers: &'a [Header], name: &str) -> Option<&'a [u8]> {
        headers.iter().rfind(|header| header.name == name)?.value()
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header").field("name", &self.name).finish_non_exhaustive()
    }
}
