//! The types of an Avro or a Protobuf schema.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
};

use kafka_contracts_serdes::{
    Error, ErrorKind, Format, Result, Value,
    internal::{
        Logical,
        coverage::Coverage,
        fit,
        schema::declaring_file,
        shape::{Field, Kind, NodeId, Record, Shape},
    },
};

use super::{
    comments,
    model::{Body, Member, Model, Role, Scalar, Type},
};

/// Longer arrays are unwieldy on the stack.
const LONGEST_ARRAY: usize = 1024;
const MOST_DECIMAL_DIGITS: u32 = 28;

/// Gives the type of each kind of record that the contract describes.
pub(super) fn add(
    model: &mut Model,
    coverage: &Arc<Coverage>,
    fallback_name: &str,
) -> Result<Vec<(usize, NodeId)>> {
    let schema = &coverage.loaded().schema;
    let (mut roots, shape) = (Vec::new(), &schema.shape);
    match schema.protobuf_file() {
        None => roots.push(schema.root),
        Some(file) => {
            let mut messages: VecDeque<_> = declaring_file(file).messages().collect();
            while let Some(message) = messages.pop_front() {
                roots.push(schema.message(Some(message.full_name()))?);
                messages.extend(message.child_messages().filter(|it| !it.is_map_entry()));
            }
        }
    }
    if roots.is_empty() {
        return Err(Error::new(ErrorKind::InvalidContract, "the schema declares no message"));
    }
    let own = roots.iter().map(|root| shape.unless_null(*root)).collect();
    let comments = comments::by_full_name(schema);
    let (known, pending) = Default::default();
    let mut walk = Walk { model, coverage, shape, own, comments, known, pending };
    let mut found = Vec::new();
    for root in roots {
        // A null record is a tombstone, which is no value of the type.
        let kind = match walk.type_of(root, fallback_name) {
            Type::Optional(inner) => *inner,
            kind => kind,
        };
        found.push((walk.model.root(kind, fallback_name, shape.format), root));
    }
    while let Some((position, record)) = walk.pending.pop_front() {
        walk.model.types[position].body = Body::Struct(walk.fields(record));
    }
    Ok(found)
}

struct Walk<'a> {
    model: &'a mut Model,
    coverage: &'a Arc<Coverage>,
    shape: &'a Shape,
    /// The types that will carry this contract.
    own: HashSet<NodeId>,
    comments: HashMap<String, String>,
    known: HashMap<NodeId, usize>,
    pending: VecDeque<(usize, &'a Record)>,
}

impl<'a> Walk<'a> {
    /// `name` is for a union, which has none.
    fn type_of(&mut self, id: NodeId, name: &str) -> Type {
        let (node, shape) = (&self.shape[id], self.shape);
        let message = shape
            .record(id)
            .filter(|_| shape.format == Format::Protobuf && !self.own.contains(&id));
        Type::Scalar(match (&node.kind, node.logical, message.map(|it| it.name.full.as_str())) {
            (_, Some(Logical::Decimal { precision: ..=MOST_DECIMAL_DIGITS, scale }), _) => {
                Scalar::Decimal(scale)
            }
            (_, Some(Logical::Decimal { .. }), _) => Scalar::BigDecimal,
            (_, Some(Logical::Uuid), _) => Scalar::Uuid,
            (_, Some(Logical::Date), _) => Scalar::Date,
            (_, Some(Logical::Time(unit)), _) => Scalar::Time(unit),
            (_, Some(Logical::Timestamp(unit)), _) => Scalar::Timestamp(unit),
            (_, Some(Logical::LocalTimestamp(unit)), _) => Scalar::LocalTimestamp(unit),
            (.., Some("google.protobuf.Timestamp")) => Scalar::ProtobufTimestamp,
            (.., Some("google.protobuf.Duration")) => Scalar::ProtobufDuration,
            (.., Some("confluent.type.Decimal")) => Scalar::ProtobufDecimal,
            (Kind::Any | Kind::Null, ..) => Scalar::Unit,
            (Kind::Bool, ..) => Scalar::Bool,
            (Kind::Int, ..) => Scalar::I32,
            (Kind::Long, ..) => Scalar::I64,
            (Kind::UInt, ..) => Scalar::U32,
            (Kind::ULong, ..) => Scalar::U64,
            (Kind::Float, ..) => Scalar::F32,
            (Kind::Double, ..) => Scalar::F64,
            (Kind::String, ..) => Scalar::String,
            (&Kind::Fixed { size: size @ ..=LONGEST_ARRAY, .. }, ..) => Scalar::Fixed(size),
            (Kind::Bytes | Kind::Fixed { .. }, ..) => Scalar::Bytes,
            (Kind::Array(item), ..) => {
                return Type::List(self.type_of(*item, &format!("{name} item")).into());
            }
            (Kind::Map { key, value }, ..) => {
                let key = if let Type::Scalar(key) = self.type_of(*key, name) {
                    key
                } else {
                    Scalar::String
                };
                return Type::Map(key, self.type_of(*value, &format!("{name} value")).into());
            }
            (Kind::Union(branches), ..) => return self.union(branches, name),
            (Kind::Record(_) | Kind::Enum(_), ..) => return Type::Named(self.named(id)),
        })
    }

    fn union(&mut self, branches: &[NodeId], name: &str) -> Type {
        let shape = self.shape;
        let others: Vec<_> =
            branches.iter().filter(|it| !matches!(shape[**it].kind, Kind::Null)).collect();
        let is_nullable = others.len() < branches.len();
        let kind = match others[..] {
            [only] if is_nullable => self.type_of(*only, name),
            _ => {
                let position = self.model.declare(vec![name.to_owned()], shape.format);
                let variants = others.iter().map(|&&branch| {
                    let label = shape[branch].kind.label();
                    Member::new(
                        label,
                        self.type_of(branch, &format!("{name} {label}")),
                        Role::Branch(Some(branch)),
                    )
                });
                let variants = variants.collect();
                self.model.types[position].body = Body::Choice(variants);
                Type::Named(position)
            }
        };
        if is_nullable { kind.optional() } else { kind }
    }

    fn named(&mut self, id: NodeId) -> usize {
        let (node, schema) = (&self.shape[id], &self.coverage.loaded().schema);
        let full = node.kind.label();
        let is_same = |(coverage, other, position): &&(Arc<Coverage>, NodeId, usize)| {
            // A type can carry only one contract.
            let is_free = !self.own.contains(&id) || self.model.types[*position].contract.is_none();
            is_free && fit((schema, id), (&coverage.loaded().schema, *other)).is_exact
        };
        let earlier = || Some(self.model.shared.get(full)?.iter().find(is_same)?.2);
        if let Some(position) = self.known.get(&id).copied().or_else(earlier) {
            return *self.known.entry(id).or_insert(position);
        }
        let parts: Vec<_> = full.split('.').collect();
        let names = (0..parts.len()).rev().map(|first| parts[first..].join(" ")).collect();
        let position = self.model.declare(names, self.shape.format);
        self.known.insert(id, position);
        self.model.shared.entry(full.to_owned()).or_default().push((
            Arc::clone(self.coverage),
            id,
            position,
        ));
        let definition = &mut self.model.types[position];
        (definition.docs, definition.is_deprecated) = (
            Vec::from_iter(node.doc.as_ref().or(self.comments.get(full)).cloned()),
            node.is_deprecated,
        );
        match &node.kind {
            Kind::Enum(symbols) => definition.body = Body::Symbols(symbols.symbols.clone()),
            Kind::Record(record) => self.pending.push_back((position, record)),
            _ => {}
        }
        position
    }

    fn fields(&mut self, record: &'a Record) -> Vec<Member> {
        let (mut members, mut oneofs, owner) = (Vec::new(), HashMap::new(), record.name.simple());
        for (position, field) in record.fields.iter().enumerate() {
            let mut member = self.field(field, position, owner);
            member.doc = member
                .doc
                .or_else(|| self.comments.remove(&format!("{}.{}", record.name.full, field.name)));
            let Some(oneof) = field.protobuf.as_ref().and_then(|it| it.oneof.as_deref()) else {
                let has_presence = field.protobuf.as_ref().is_some_and(|it| it.has_presence);
                member.kind = if has_presence && !field.required {
                    member.kind.optional()
                } else {
                    member.kind
                };
                members.push(member);
                continue;
            };
            let choice = *oneofs.entry(oneof).or_insert_with(|| {
                let choice = self.model.declare(vec![format!("{owner} {oneof}")], Format::Protobuf);
                self.model.types[choice].body = Body::Choice(Vec::new());
                let holder = Member::new(oneof, Type::Named(choice).optional(), Role::Oneof);
                members.push(Member { default: Some(Value::Null), ..holder });
                choice
            });
            if let Body::Choice(variants) = &mut self.model.types[choice].body {
                variants.push(member);
            }
        }
        members
    }

    fn field(&mut self, field: &Field, position: usize, owner: &str) -> Member {
        let kind = self.type_of(field.node, &format!("{owner} {}", field.name));
        let zero = (field.protobuf.is_some() && !field.required).then_some(Value::Null);
        Member {
            doc: field.doc.clone(),
            is_deprecated: field.is_deprecated,
            default: field.default.clone().or(zero),
            ..Member::new(&field.name, kind, Role::Field(position))
        }
    }
}
