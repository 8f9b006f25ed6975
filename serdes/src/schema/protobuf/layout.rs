//! The tables that the Protobuf codec reads.

use crate::shape::NodeId;

/// How one message type lies on the wire.
pub(crate) struct Layout {
    #[cfg(feature = "protobuf")]
    pub descriptor: prost_reflect::MessageDescriptor,
    /// Its name within its package, as an imported type may move to another.
    pub local_name: String,
    /// In the order of the record's fields, which is by number.
    pub fields: Vec<WireField>,
    /// The position of each low field number, plus one; the others are searched for.
    pub(super) positions: Vec<u32>,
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
    /// Its encoding, if it is neither repeated nor has rivals.
    pub plain: Option<Encoding>,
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
    pub fn position(&self, number: u32) -> Option<usize> {
        match self.positions.get(number as usize) {
            Some(position) => (*position as usize).checked_sub(1),
            None => self.fields.binary_search_by_key(&number, |field| field.number).ok(),
        }
    }
}
