//! The tables that the Protobuf codec reads.

use crate::{Result, error::invalid, shape::NodeId};

/// How one message type lies on the wire.
#[derive(Clone)]
pub(crate) struct Layout {
    #[cfg(feature = "protobuf")]
    pub descriptor: prost_reflect::MessageDescriptor,
    /// Its name within its package, as an imported type may move to another.
    pub local_name: String,
    /// In the order of the record's fields, which is by number.
    pub fields: Vec<WireField>,
    /// What stands at each low field number; the others are searched for.
    pub(super) by_number: Vec<Option<Numbered>>,
}

/// What the decoder needs to know of the field with some number.
#[derive(Clone, Copy)]
pub(crate) struct Numbered {
    pub position: u32,
    /// Its number and wire type if it is neither repeated nor has rivals, and otherwise zero.
    pub plain_key: u32,
    pub encoding: Encoding,
    pub has_presence: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct WireField {
    pub number: u32,
    pub encoding: Encoding,
    /// The field's type: for a repeated field the list, for a map the map.
    pub node: NodeId,
    /// The type of one value on the wire: for a map, the entry message.
    pub item: NodeId,
    pub repeated: bool,
    pub packed: bool,
    pub is_map: bool,
    pub has_presence: bool,
    /// The positions of the other members of its oneof.
    pub rivals: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Encoding {
    Int32,
    Int64,
    UInt32,
    UInt64,
    SInt32,
    SInt64,
    Bool,
    Enum,
    Fixed32,
    SFixed32,
    Float,
    Fixed64,
    SFixed64,
    Double,
    String,
    Bytes,
    Message,
    Group,
}

impl Encoding {
    pub const VARINT: u8 = 0;
    pub const EIGHT_BYTES: u8 = 1;
    pub const DELIMITED: u8 = 2;
    pub const GROUP_START: u8 = 3;
    pub const GROUP_END: u8 = 4;
    pub const FOUR_BYTES: u8 = 5;

    #[inline(always)]
    pub fn wire_type(self) -> u8 {
        match self {
            Self::Fixed32 | Self::SFixed32 | Self::Float => Self::FOUR_BYTES,
            Self::Fixed64 | Self::SFixed64 | Self::Double => Self::EIGHT_BYTES,
            Self::String | Self::Bytes | Self::Message => Self::DELIMITED,
            Self::Group => Self::GROUP_START,
            _ => Self::VARINT,
        }
    }
}

impl Layout {
    #[inline(always)]
    pub fn of(layouts: &[Option<Self>], message: NodeId) -> Result<&Self> {
        let layout = layouts.get(message.0 as usize).and_then(Option::as_ref);
        layout.ok_or_else(|| invalid("the type is not a message"))
    }
    #[inline(always)]
    pub fn position(&self, number: u32) -> Option<usize> {
        match self.by_number.get(number as usize) {
            Some(field) => field.map(|it| it.position as usize),
            None => self.fields.binary_search_by_key(&number, |field| field.number).ok(),
        }
    }

    /// The field that `key` announces, if it is a single value that displaces no other.
    #[inline(always)]
    pub fn plain_field(&self, key: u64) -> Option<&Numbered> {
        self.by_number
            .get((key >> 3) as usize)?
            .as_ref()
            .filter(|it| u64::from(it.plain_key) == key)
    }

    /// Makes the fields at other positions unknown. The members of a oneof displace one another, so
    /// they all stay.
    pub fn retain(&mut self, keeps: impl Fn(usize) -> bool) {
        for field in &mut self.by_number {
            field.take_if(|it| {
                !keeps(it.position as usize) && self.fields[it.position as usize].rivals.is_empty()
            });
        }
    }

    /// Indexes the fields by number, once their oneofs are known.
    pub(super) fn index(&mut self) {
        let count = self.fields.last().map_or(0, |last| last.number as usize + 1);
        self.by_number = vec![None; count.min(4 * self.fields.len() + 16)];
        for (field, position) in self.fields.iter().zip(0..) {
            let WireField { number, encoding, has_presence, .. } = *field;
            let is_plain = !field.repeated && field.rivals.is_empty();
            let plain_key =
                if is_plain { number << 3 | u32::from(encoding.wire_type()) } else { 0 };
            if let Some(entry) = self.by_number.get_mut(number as usize) {
                *entry = Some(Numbered { position, plain_key, encoding, has_presence });
            }
        }
    }
}
