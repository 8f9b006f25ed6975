//! Stands in for the code that needs descriptors, in a build without the `protobuf` feature. There no
//! Protobuf schema can be parsed, so none of this is reached.

use super::{Side, guards::MessageGuards};
use crate::{Format, Result, formats::findings::Findings, record::Cell, shape::NodeId};

pub(crate) fn from_untyped<A, B, C, D>(_: A, _: B, _: C, _: D, _: &mut Vec<u8>) -> Result<()> {
    Err(Format::Protobuf.disabled())
}

pub(crate) fn to_untyped<'a, A, B, C>(
    _: &mut A,
    _: B,
    _: C,
    _: super::Mapping,
) -> Result<Cell<'a>> {
    Err(Format::Protobuf.disabled())
}

pub(crate) fn resolve(
    _: (Side<'_>, NodeId),
    _: (Side<'_>, NodeId),
) -> Result<(Vec<MessageGuards>, Findings)> {
    Err(Format::Protobuf.disabled())
}

pub(crate) fn compare_files(_: Side<'_>, _: Side<'_>) -> Result<Findings> {
    Err(Format::Protobuf.disabled())
}
