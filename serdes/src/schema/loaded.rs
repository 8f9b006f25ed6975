//! A registered contract with its schema parsed.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Detail, NodeId, Schema, Shape};
use crate::{Contract, ContractVersion, Format, formats::protobuf::ProtobufSchema};

pub(crate) struct Loaded {
    pub version: ContractVersion,
    pub schema: Schema,
    /// Tells it from every other, so that plans can be cached without comparing contracts.
    pub serial: u64,
}

/// The type of a whole record: a schema's top-level type, or one of its Protobuf messages.
#[derive(Clone)]
pub(crate) struct RecordType {
    pub loaded: Arc<Loaded>,
    pub node: NodeId,
}

impl Loaded {
    pub fn new(version: ContractVersion, schema: Schema) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { version, schema, serial: NEXT.fetch_add(1, Relaxed) }
    }

    #[inline]
    pub fn contract(&self) -> &Contract {
        &self.version.contract
    }

    #[inline]
    pub fn protobuf(&self) -> Option<&ProtobufSchema> {
        if let Detail::Protobuf(schema) = &self.schema.detail { Some(schema) } else { None }
    }
}

impl RecordType {
    pub fn new(loaded: &Arc<Loaded>, node: NodeId) -> Self {
        Self { loaded: Arc::clone(loaded), node }
    }

    /// What a cache knows it by.
    pub fn key(&self) -> (u64, NodeId) {
        (self.loaded.serial, self.node)
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.loaded.schema.shape
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.shape().format
    }

    pub fn contract(&self) -> &Contract {
        self.loaded.contract()
    }

    #[inline]
    pub fn name(&self) -> Option<&str> {
        self.loaded.schema.record_name(self.node)
    }
}
