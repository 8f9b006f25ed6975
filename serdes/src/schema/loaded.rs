//! A registered contract with its schema parsed.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Detail, Schema, protobuf::ProtobufSchema};
use crate::{
    Contract, ContractVersion, Format, Limits, Phase, Result, Subject, Value,
    shape::Kind,
    shape::{NodeId, Shape},
};

/// A contract with its schema parsed.
pub struct Loaded {
    /// The contract, with what the registry said of it.
    pub version: ContractVersion,
    /// Its schema, with the types of its references.
    pub schema: Schema,
    /// The references that have tags in their metadata, or rules.
    pub(crate) references: Vec<Referenced>,
    /// The subject and version that each reference without rules stood for when it was loaded.
    pub(crate) plain_referents: Vec<(Subject, u32)>,
    /// Tells it from every other, so that plans can be cached without comparing contracts.
    pub(crate) serial: u64,
}

/// A referenced contract that says more than its schema does.
pub(crate) struct Referenced {
    /// Its position among all the references, as in [`Node::declared_in`](super::Node).
    pub position: usize,
    pub name: String,
    pub contract: Contract,
}

/// The type of a whole record: a schema's top-level type, or one of its Protobuf messages.
#[derive(Clone)]
pub(crate) struct RecordType {
    pub loaded: Arc<Loaded>,
    pub node: NodeId,
}

impl Loaded {
    /// Parses the schema of `version`, whose `references` are as for [`Schema::parse`].
    pub fn parse(
        version: ContractVersion,
        references: &[(String, Contract)],
        limits: &Limits,
    ) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let mut schema = Schema::parse(&version.contract, references, limits)?;
        let_writers_leave_out_targets(&mut schema, &version.contract);
        let references = (references.iter().enumerate())
            .filter(|(_, (_, contract))| contract.has_tags_or_rules())
            .map(|(position, (name, contract))| Referenced {
                position,
                name: name.clone(),
                contract: contract.clone(),
            });
        Ok(Self {
            version,
            schema,
            references: references.collect(),
            plain_referents: Vec::new(),
            serial: NEXT.fetch_add(1, Relaxed),
        })
    }

    /// The contract.
    #[inline]
    pub fn contract(&self) -> &Contract {
        &self.version.contract
    }

    #[inline]
    pub(crate) fn protobuf(&self) -> Option<&ProtobufSchema> {
        if let Detail::Protobuf(schema) = &self.schema.detail { Some(schema) } else { None }
    }
}

/// The field that a rule seals into is the rule's to fill, so in Avro it needs no default of its own.
fn let_writers_leave_out_targets(schema: &mut Schema, contract: &Contract) {
    let rules = contract.rules(Phase::Domain).iter();
    let names = rules
        .filter_map(|it| it.params.get("seal.into").map(String::as_str))
        .chain(contract.property("seal.into"));
    for name in names {
        let shape = &mut schema.shape;
        let Some((at, field)) =
            shape.record(schema.root).and_then(|it| it.position(name).zip(it.field(name)))
        else {
            continue;
        };
        let is_nullable =
            shape.branches(&field.node).iter().any(|it| matches!(shape[*it].kind, Kind::Null));
        if let (true, Kind::Record(record)) =
            (is_nullable && contract.format == Format::Avro, &mut shape.node_mut(schema.root).kind)
        {
            (record.fields[at].default, record.fields[at].required) = (Some(Value::Null), false);
        }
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
