//! What goes into and comes out of a call. `Debug` shows no record's bytes or value.

use std::{fmt, sync::Arc};

use crate::{ContractVersion, Error, Header, schema::RecordType};

/// A value with the rest of its Kafka record, which a dead letter would carry.
pub struct Outgoing<'a, T: ?Sized> {
    pub(super) value: &'a T,
    pub(super) surroundings: Surroundings<'a>,
}

/// The rest of the Kafka record that a value is written for.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    pub(super) key: Option<&'a [u8]>,
    pub(super) headers: &'a [Header],
    pub(super) partition: Option<i32>,
}

impl<'a, T: ?Sized> Outgoing<'a, T> {
    /// A value with no key and no headers.
    pub fn new(value: &'a T) -> Self {
        Self { value, surroundings: Surroundings::default() }
    }

    /// Sets the record's key, as it goes on the wire.
    #[must_use]
    pub fn with_key(mut self, key: &'a [u8]) -> Self {
        self.surroundings.key = Some(key);
        self
    }

    /// Sets the record's headers.
    #[must_use]
    pub fn with_headers(mut self, headers: &'a [Header]) -> Self {
        self.surroundings.headers = headers;
        self
    }

    /// Sets the partition that the program has chosen for the record, so that a replay keeps to it.
    #[must_use]
    pub fn with_partition(mut self, partition: i32) -> Self {
        self.surroundings.partition = Some(partition);
        self
    }
}

/// A key or value as it goes to Kafka.
#[derive(Clone, PartialEq, Eq)]
pub struct Serialized {
    pub(super) bytes: Vec<u8>,
    pub(super) written: Written,
}

impl Serialized {
    /// The bytes; `None` is a tombstone.
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.written.is_tombstone).then_some(&self.bytes)
    }

    /// The bytes; `None` is a tombstone.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        (!self.written.is_tombstone).then_some(self.bytes)
    }

    /// See [`Written::header`].
    pub fn header(&self) -> Option<&Header> {
        self.written.header()
    }
}

/// What a write into the caller's buffer adds to the bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Written {
    pub(super) is_tombstone: bool,
    pub(super) header: Option<Arc<Header>>,
}

impl Written {
    /// Whether the value was null. Nothing was written, and Kafka must get a null.
    pub fn is_tombstone(&self) -> bool {
        self.is_tombstone
    }

    /// With [`IdLocation::Header`](crate::IdLocation), the header that names the contract. The
    /// record must carry it, in place of any other of its name.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_deref()
    }
}

/// A key or value as it comes from Kafka. Bytes and [`Serialized`] convert into it.
#[derive(Clone, Copy)]
pub struct Incoming<'a> {
    pub(super) bytes: Option<&'a [u8]>,
    pub(super) counterpart: Option<&'a [u8]>,
    pub(super) headers: &'a [Header],
    pub(super) position: Option<(i32, i64)>,
}

impl<'a> Incoming<'a> {
    /// The bytes to read; `None` is a tombstone.
    #[inline]
    pub fn new(bytes: Option<&'a [u8]>) -> Self {
        Self { bytes, counterpart: None, headers: &[], position: None }
    }

    /// Sets the record's headers, which may name its contract.
    #[must_use]
    pub fn with_headers(self, headers: &'a [Header]) -> Self {
        Self { headers, ..self }
    }

    /// Sets the record's key, which a dead letter would carry.
    #[must_use]
    pub fn with_key(self, key: &'a [u8]) -> Self {
        self.with_counterpart(Some(key))
    }

    /// Sets where the record stands in its topic. A dead letter is replayed to that partition, and
    /// points to that offset if the record is too large for it.
    #[must_use]
    pub fn with_position(self, partition: i32, offset: i64) -> Self {
        Self { position: Some((partition, offset)), ..self }
    }

    /// Sets the other half of the record: for a key, its value.
    #[must_use]
    pub(crate) fn with_counterpart(self, counterpart: Option<&'a [u8]>) -> Self {
        Self { counterpart, ..self }
    }
}

impl<'a> From<Option<&'a [u8]>> for Incoming<'a> {
    #[inline]
    fn from(bytes: Option<&'a [u8]>) -> Self {
        Self::new(bytes)
    }
}

impl<'a> From<&'a [u8]> for Incoming<'a> {
    #[inline]
    fn from(bytes: &'a [u8]) -> Self {
        Self::new(Some(bytes))
    }
}

impl<'a> From<&'a Vec<u8>> for Incoming<'a> {
    #[inline]
    fn from(bytes: &'a Vec<u8>) -> Self {
        Self::new(Some(bytes))
    }
}

impl<'a> From<&'a Serialized> for Incoming<'a> {
    fn from(record: &'a Serialized) -> Self {
        Self::new(record.bytes()).with_headers(record.header().map_or(&[], std::slice::from_ref))
    }
}

/// A value that was read, with what else the read found.
pub struct Received<T> {
    pub(super) value: T,
    pub(super) writer: RecordType,
    pub(super) encrypted_fields: Vec<String>,
    pub(super) erased_fields: Vec<String>,
    pub(super) tolerated: Vec<Error>,
}

impl<T> Received<T> {
    /// The value.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// The value.
    pub fn into_value(self) -> T {
        self.value
    }

    /// The contract that wrote the record.
    pub fn contract(&self) -> &ContractVersion {
        &self.writer.loaded.version
    }

    /// The record's Avro or Protobuf full name, or its JSON Schema's title.
    pub fn record_name(&self) -> Option<&str> {
        self.writer.name()
    }

    /// The paths of the fields that are still ciphertext, since this reader could not decrypt
    /// them and the contract lets that pass.
    pub fn encrypted_fields(&self) -> &[String] {
        &self.encrypted_fields
    }

    /// The sealed fields that are empty because the record's person was forgotten, by their paths in
    /// the version that wrote the record.
    pub fn erased_fields(&self) -> &[String] {
        &self.erased_fields
    }

    /// The failures of rules whose action let the record go on.
    pub fn tolerated_failures(&self) -> &[Error] {
        &self.tolerated
    }
}

impl<T: ?Sized> fmt::Debug for Outgoing<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outgoing")
            .field("headers", &self.surroundings.headers)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Serialized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = self.bytes().map(<[u8]>::len);
        f.debug_struct("Serialized").field("length", &length).finish_non_exhaustive()
    }
}

impl fmt::Debug for Incoming<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Incoming").field("length", &self.bytes.map(<[u8]>::len)))
            .field("headers", &self.headers)
            .finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Received<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Received").field("record_name", &self.record_name()))
            .field("encrypted_fields", &self.encrypted_fields)
            .field("erased_fields", &self.erased_fields)
            .field("tolerated_failures", &self.tolerated)
            .finish_non_exhaustive()
    }
}
