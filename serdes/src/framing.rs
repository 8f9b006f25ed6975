//! Confluent's framing: a magic byte, an id or a GUID, and for Protobuf the message indexes.

use crate::{
    ContractVersion, Error, ErrorKind, Guid, IdLocation, RecordPart, Result, SchemaId,
    error::malformed,
    formats::varint::{Input, write_signed},
};

const ID: u8 = 0;
const GUID: u8 = 1;

/// The name of the header that holds the GUID of this half of a record.
#[inline]
pub fn id_header(part: RecordPart) -> &'static str {
    match part {
        RecordPart::Key => "__key_schema_id",
        RecordPart::Value => "__value_schema_id",
    }
}

#[inline]
pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    matches!(bytes, [ID | GUID, ..])
}

/// The bytes that name `version`, and the Protobuf message at `indexes` in it.
pub(crate) fn frame(
    version: &ContractVersion,
    location: IdLocation,
    indexes: Option<&[i64]>,
) -> Result<Vec<u8>> {
    let lacks = |what| Error::new(ErrorKind::Unsupported, format!("the registry gave no {what}"));
    let mut frame = match location {
        IdLocation::Prefix => {
            let id = version.id.filter(|id| (1..=i32::MAX as u32).contains(id));
            [&[ID], &id.ok_or_else(|| lacks("valid schema id"))?.to_be_bytes()[..]].concat()
        }
        IdLocation::Header => {
            let guid = version.guid.ok_or_else(|| lacks("GUID, which the id header needs"))?;
            [&[GUID], &guid.as_bytes()[..]].concat()
        }
    };
    match indexes {
        None => {}
        Some([0]) => frame.push(0),
        Some(indexes) => {
            write_signed(indexes.len() as i64, &mut frame);
            indexes.iter().for_each(|&index| write_signed(index, &mut frame));
        }
    }
    Ok(frame)
}

/// The id that leads `bytes`, and its length.
pub(crate) fn read_id(bytes: &[u8]) -> Result<(SchemaId, usize)> {
    let cut = || malformed("the record ends inside its schema id");
    match bytes {
        [ID, rest @ ..] => {
            Ok((SchemaId::Number(u32::from_be_bytes(*rest.first_chunk().ok_or_else(cut)?)), 5))
        }
        [GUID, rest @ ..] => {
            Ok((SchemaId::Guid(Guid::from_bytes(*rest.first_chunk().ok_or_else(cut)?)), 17))
        }
        _ => Err(malformed("the schema id has an unknown magic byte")),
    }
}

/// The message indexes that lead `bytes`, and their length.
pub(crate) fn read_indexes(bytes: &[u8], deepest: usize) -> Result<(Vec<i64>, usize)> {
    let bad = || malformed("the message indexes are cut or damaged");
    let mut input = Input(bytes);
    let indexes = match usize::try_from(input.signed().map_err(|_| bad())?) {
        Ok(0) => vec![0],
        Ok(count) if count <= deepest => {
            (0..count).map(|_| input.signed().map_err(|_| bad())).collect::<Result<_>>()?
        }
        _ => return Err(bad()),
    };
    Ok((indexes, bytes.len() - input.0.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Contract, Format};

    #[test]
    fn message_indexes_are_zigzag_varints_with_a_short_form_for_the_first_message() {
        let mut version = ContractVersion::from(Contract::new(Format::Protobuf, ""));
        version.id = Some(258);
        let cases: [(&[i64], &[u8]); 5] = [
            (&[0], &[0]),
            (&[1], &[2, 2]),
            (&[0, 0], &[4, 0, 0]),
            (&[1, 0], &[4, 2, 0]),
            (&[0, 2, 1], &[6, 0, 4, 2]),
        ];
        for (indexes, bytes) in cases {
            let framed = frame(&version, IdLocation::Prefix, Some(indexes)).unwrap();
            assert_eq!(framed, [&[0, 0, 0, 1, 2], bytes].concat());
            assert_eq!(read_indexes(bytes, 8).unwrap(), (indexes.to_vec(), bytes.len()));
        }
        assert_eq!(read_indexes(&[2, 0], 8).unwrap().0, [0]);
        for bad in [&[][..], &[1], &[4, 0], &[0xfe, 0xff, 0xff, 0xff, 0x0f]] {
            assert_eq!(read_indexes(bad, 8).unwrap_err().kind(), ErrorKind::Malformed);
        }
    }
}
