//! The types to generate.

use std::{collections::HashMap, sync::Arc};

use kafka_contracts_serdes::{
    Format, Value,
    internal::{TimeUnit, coverage::Coverage, shape::NodeId},
};

#[derive(Default)]
pub(super) struct Model {
    pub types: Vec<Definition>,
    /// What the root types carry.
    pub contracts: Vec<String>,
    pub notes: Vec<String>,
    /// The named types of earlier contracts by their full names, so that a shared one is made once.
    pub shared: HashMap<String, Vec<(Arc<Coverage>, NodeId, usize)>>,
}

/// A struct or an enum.
pub(super) struct Definition {
    /// Its name in the schema, and then longer ones for when that is taken.
    pub names: Vec<String>,
    pub format: Format,
    pub body: Body,
    pub docs: Vec<String>,
    pub is_deprecated: bool,
    /// Even which variant it is must not be shown.
    pub is_secret: bool,
    /// For the type of a whole record, the position of its contract.
    pub contract: Option<usize>,
}

pub(super) enum Body {
    Struct(Vec<Member>),
    /// An Avro union, a JSON Schema choice or a Protobuf oneof.
    Choice(Vec<Member>),
    /// Each symbol with its number.
    Symbols(Vec<(String, i32)>),
    /// A whole record that is no struct or enum.
    Wrapper(Member),
}

/// A field, or a variant that holds a value.
pub(super) struct Member {
    /// Its name in the schema.
    pub name: String,
    pub kind: Type,
    pub role: Role,
    pub doc: Option<String>,
    pub is_deprecated: bool,
    /// The value that it has if it is not given. Null stands for `None` and for Protobuf's zero.
    pub default: Option<Value>,
    pub is_secret: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A field or a member of a oneof, at this position in its record.
    Field(usize),
    /// A JSON property that is left out if it is `None`.
    OptionalProperty,
    /// The JSON properties that the schema does not name.
    OtherProperties,
    /// A Protobuf oneof, whose variants are fields of the same message.
    Oneof,
    /// The value of a wrapper, or a branch. That of an Avro union has a type of its own.
    Branch(Option<NodeId>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Scalar(Scalar),
    /// A position in [`Model::types`].
    Named(usize),
    Optional(Box<Type>),
    List(Box<Type>),
    Map(Scalar, Box<Type>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scalar {
    Unit,
    Bool,
    I32,
    I64,
    U32,
    U64,
    F32,
    F64,
    String,
    Bytes,
    Fixed(usize),
    Uuid,
    /// An Avro decimal with this scale, which `rust_decimal` can hold.
    Decimal(u32),
    BigDecimal,
    Date,
    Time(TimeUnit),
    Timestamp(TimeUnit),
    LocalTimestamp(TimeUnit),
    ProtobufTimestamp,
    ProtobufDuration,
    ProtobufDecimal,
    JsonDate,
    JsonDateTime,
    JsonValue,
}

impl Model {
    /// Adds a type whose body is filled in later, so that it can refer to itself.
    pub fn declare(&mut self, names: Vec<String>, format: Format) -> usize {
        let (body, docs) = (Body::Struct(Vec::new()), Vec::new());
        self.types.push(Definition {
            names,
            format,
            body,
            docs,
            is_deprecated: false,
            is_secret: false,
            contract: None,
        });
        self.types.len() - 1
    }

    /// The definition for a whole record of the type `kind`.
    pub fn root(&mut self, kind: Type, name: &str, format: Format) -> usize {
        if let Type::Named(position) = kind {
            return position;
        }
        let position = self.declare(vec![name.to_owned()], format);
        self.types[position].body = Body::Wrapper(Member::new("", kind, Role::Branch(None)));
        position
    }
}

impl Body {
    pub fn members(&self) -> &[Member] {
        match self {
            Self::Struct(members) | Self::Choice(members) => members,
            Self::Wrapper(member) => std::slice::from_ref(member),
            Self::Symbols(_) => &[],
        }
    }

    pub fn members_mut(&mut self) -> &mut [Member] {
        match self {
            Self::Struct(members) | Self::Choice(members) => members,
            Self::Wrapper(member) => std::slice::from_mut(member),
            Self::Symbols(_) => &mut [],
        }
    }
}

impl Member {
    pub fn new(name: &str, kind: Type, role: Role) -> Self {
        let name = name.to_owned();
        Self { name, kind, role, doc: None, is_deprecated: false, default: None, is_secret: false }
    }
}

impl Type {
    pub fn optional(self) -> Self {
        if let Self::Optional(_) = self { self } else { Self::Optional(Box::new(self)) }
    }

    /// The named type that it holds without a list or a map in between.
    pub fn held_inline(&self) -> Option<usize> {
        match self {
            Self::Named(position) => Some(*position),
            Self::Optional(inner) => inner.held_inline(),
            _ => None,
        }
    }
}
