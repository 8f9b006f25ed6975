//! Glue's header: the byte 3, a byte for the compression, and the 16 of the schema version id.

use std::{borrow::Cow, cell::RefCell, io::Read};

use flate2::{Compress, Compression, FlushCompress, Status, bufread::ZlibDecoder};
use kafka_contracts_serdes::{
    ContractVersion, Error, ErrorKind, Guid, Limits, RecordPart, Result, SchemaId, Subject,
    internal::{Framing, LimitsExt, Unframed},
};
use prost::encoding::{decode_varint, encode_varint};

use crate::contracts::subject_of;

const HEADER_VERSION: u8 = 3;
const PLAIN: u8 = 0;
const ZLIB: u8 = 5;

/// How a written record's payload is compressed. Both kinds are always read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GlueCompression {
    /// Not at all.
    #[default]
    None,
    /// With zlib.
    Zlib,
}

pub struct GlueFraming(pub GlueCompression);

impl Framing for GlueFraming {
    fn frame(&self, contract: &ContractVersion, payload: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let id = (contract.guid)
            .ok_or_else(|| Error::new(ErrorKind::Registry, "the contract is not from Glue"))?;
        let is_plain = self.0 == GlueCompression::None;
        out.extend([HEADER_VERSION, if is_plain { PLAIN } else { ZLIB }]);
        out.extend_from_slice(id.as_bytes());
        if is_plain {
            out.extend_from_slice(payload);
            return Ok(());
        }
        deflate(payload, out)
    }

    fn unframe<'a>(&self, record: &'a [u8], limits: &Limits) -> Result<Option<Unframed<'a>>> {
        let [HEADER_VERSION, compression @ (PLAIN | ZLIB), rest @ ..] = record else {
            return Ok(None);
        };
        let (id, payload) =
            rest.split_first_chunk().ok_or_else(|| malformed("the Glue header is cut short"))?;
        let payload = match *compression {
            PLAIN => Cow::Borrowed(payload),
            _ => Cow::Owned(inflate(payload, limits)?),
        };
        Ok(Some(Unframed { id: SchemaId::Guid(Guid::from_bytes(*id)), payload }))
    }

    fn topic_subject(&self, topic: &str, part: RecordPart) -> Option<Subject> {
        Some(subject_of(topic, part))
    }

    /// AWS numbers a file's messages in the order of their full names.
    fn message_selector(&self, messages: &[String], chosen: usize) -> Vec<u8> {
        let before = messages.iter().filter(|name| Some(*name) < messages.get(chosen)).count();
        let mut selector = Vec::new();
        encode_varint(before as u64, &mut selector);
        selector
    }

    fn select_message(&self, messages: &[String], payload: &[u8]) -> Result<(usize, usize)> {
        let mut rest = payload;
        let rank = (decode_varint(&mut rest).ok().and_then(|rank| usize::try_from(rank).ok()))
            .filter(|rank| *rank < messages.len())
            .ok_or_else(|| malformed("the message index names no message of the schema"))?;
        let mut positions: Vec<_> = (0..messages.len()).collect();
        let (_, position, _) = positions.select_nth_unstable_by_key(rank, |&at| &messages[at]);
        Ok((*position, payload.len() - rest.len()))
    }
}

fn deflate(payload: &[u8], out: &mut Vec<u8>) -> Result<()> {
    thread_local! {
        /// Its tables take some 300 KB, too much to allocate for each record.
        static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), true));
    }
    DEFLATER.with_borrow_mut(|deflater| {
        deflater.reset();
        loop {
            let rest = payload.get(deflater.total_in() as usize..).unwrap_or_default();
            out.reserve(rest.len() / 2 + 256);
            match deflater.compress_vec(rest, out, FlushCompress::Finish) {
                Ok(Status::StreamEnd) => return Ok(()),
                Ok(_) => {}
                Err(_) => return Err(Error::new(ErrorKind::Io, "zlib cannot compress the record")),
            }
        }
    })
}

fn inflate(stream: &[u8], limits: &Limits) -> Result<Vec<u8>> {
    let (mut decoder, mut payload) = (ZlibDecoder::new(stream), Vec::new());
    let most = (limits.record_bytes as u64).saturating_add(1);
    let read = decoder.by_ref().take(most).read_to_end(&mut payload);
    if payload.len() > limits.record_bytes {
        return Err(limits.record_too_large());
    }
    if read.is_err() || stream.is_empty() || !decoder.get_ref().is_empty() {
        return Err(malformed("the payload is not one whole zlib stream"));
    }
    Ok(payload)
}

fn malformed(message: &str) -> Error {
    Error::new(ErrorKind::Malformed, message)
}
