//! What a field rule is given, and what it gives back.

use crate::{Value, ValueRef};

/// One value that a field rule's tags select. Items of a list and values of a map count as values
/// of the field that holds them.
#[derive(Clone, Copy)]
pub struct FieldRef<'a> {
    pub(crate) value: ValueRef<'a>,
    pub(crate) parent: ValueRef<'a>,
    pub(crate) name: &'a str,
    pub(crate) full_name: &'a str,
    pub(crate) tags: &'a [String],
    pub(crate) field_type: FieldType,
    pub(crate) may_be_clear: bool,
}

impl<'a> FieldRef<'a> {
    /// A field of `parent` that has no tags, for testing a rule without a schema.
    pub(crate) fn new(parent: ValueRef<'a>, name: &'a str, field_type: FieldType) -> Option<Self> {
        Some(Self {
            value: parent.get(name)?,
            parent,
            name,
            full_name: name,
            tags: &[],
            field_type,
            may_be_clear: false,
        })
    }

    /// The same in a place that some writers leave in clear, for testing a rule without a schema.
    #[must_use]
    pub(crate) fn possibly_clear(self) -> Self {
        Self { may_be_clear: true, ..self }
    }

    /// The value.
    #[inline]
    pub fn value(&self) -> ValueRef<'a> {
        self.value
    }

    /// The record that directly contains the field.
    #[inline]
    pub fn parent(&self) -> ValueRef<'a> {
        self.parent
    }

    /// The field's name.
    #[inline]
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// `shop.Customer.email` in Avro and Protobuf; `$.customers[0].email` in JSON Schema.
    #[inline]
    pub fn full_name(&self) -> &'a str {
        self.full_name
    }

    /// The field's tags.
    #[inline]
    pub fn tags(&self) -> &'a [String] {
        self.tags
    }

    /// The value's type, inside any union, list or map.
    #[inline]
    pub fn field_type(&self) -> FieldType {
        self.field_type
    }

    /// Whether some of Confluent's clients do not find this value when they encrypt, so that a
    /// record may hold it in clear without being damaged.
    #[inline]
    pub fn may_be_clear(&self) -> bool {
        self.may_be_clear
    }
}

/// What is known of a field before any record. `None` means that it varies between records.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct FieldSite<'a> {
    /// The field's name.
    pub name: Option<&'a str>,
    /// Its full name.
    pub full_name: Option<&'a str>,
    /// Its tags.
    pub tags: Option<&'a [String]>,
    /// The type of its values.
    pub field_type: Option<FieldType>,
}

/// The type of a value as field rules know it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldType {
    /// A string.
    String,
    /// Bytes of any length.
    Bytes,
    /// A 32-bit integer, or any JSON integer.
    Int,
    /// A 64-bit integer.
    Long,
    /// A 32-bit float.
    Float,
    /// A 64-bit float, or any other JSON number.
    Double,
    /// A boolean.
    Boolean,
    /// An enum symbol.
    Enum,
    /// An Avro fixed.
    Fixed,
    /// A Protobuf decimal, timestamp or duration, which is one value although it is a message.
    Record,
    /// An Avro null.
    Null,
}

impl FieldType {
    /// The type as CEL's `typeName` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::String => "STRING",
            Self::Bytes => "BYTES",
            Self::Int => "INT",
            Self::Long => "LONG",
            Self::Float => "FLOAT",
            Self::Double => "DOUBLE",
            Self::Boolean => "BOOLEAN",
            Self::Enum => "ENUM",
            Self::Fixed => "FIXED",
            Self::Record => "RECORD",
            Self::Null => "NULL",
        }
    }
}

/// What a field or payload rule found.
#[derive(Debug)]
#[non_exhaustive]
pub enum FieldOutcome {
    /// The condition holds, or the transform changes nothing.
    Pass,
    /// The condition is false.
    Fail,
    /// The new value is the string in [`Output::text`].
    Text,
    /// The new value is the bytes in [`Output::bytes`].
    Bytes,
    /// The new value is this one, which must fit the field.
    Replace(Value),
    /// The value stays ciphertext on purpose; the reader is told so.
    Sealed,
}

/// Buffers for a rule's result. They are reused, so filling them does not allocate, and a rule may
/// use the one that it does not return as scratch space.
#[derive(Default)]
#[non_exhaustive]
pub struct Output {
    /// The result, with [`FieldOutcome::Text`].
    pub text: String,
    /// The result, with [`FieldOutcome::Bytes`].
    pub bytes: Vec<u8>,
    /// How much of its budget a field rule has spent on this record's earlier values.
    pub steps_spent: u64,
}
