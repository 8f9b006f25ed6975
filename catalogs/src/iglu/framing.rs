//! Self-describing JSON: `{"schema": "iglu:…", "data": …}`.

use std::borrow::Cow;

use kafka_contracts_serdes::{
    ContractVersion, Error, ErrorKind, Limits, RecordPart, Result, SchemaId, Subject,
    internal::{Framing, Unframed},
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::key::is_uri;
use crate::contracts::subject_of;

/// The metadata property that carries a version's URI from the registry to the framing.
pub const URI_PROPERTY: &str = "iglu.schema";

pub struct SelfDescribing;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    #[serde(borrow)]
    schema: Cow<'a, str>,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl Framing for SelfDescribing {
    fn frame(&self, contract: &ContractVersion, payload: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let uri = (contract.contract.property(URI_PROPERTY))
            .ok_or_else(|| Error::new(ErrorKind::Registry, "the contract is not from Iglu"))?;
        for part in [br#"{"schema":""#, uri.as_bytes(), br#"","data":"#, payload, b"}"] {
            out.extend_from_slice(part);
        }
        Ok(())
    }

    fn unframe<'a>(&self, record: &'a [u8], _: &Limits) -> Result<Option<Unframed<'a>>> {
        if !record.trim_ascii_start().starts_with(b"{") {
            return Ok(None);
        }
        // Neither the parser's message nor a bad URI is shown: they may be any part of a record.
        let malformed = |what| Err(Error::new(ErrorKind::Malformed, what));
        match serde_json::from_slice::<Envelope<'_>>(record) {
            Ok(Envelope { schema, data }) if is_uri(&schema) => Ok(Some(Unframed {
                id: SchemaId::Uri(schema.into()),
                payload: data.get().as_bytes().into(),
            })),
            Ok(envelope) if envelope.schema.starts_with("iglu:") => {
                malformed("the record's `schema` is not iglu:VENDOR/NAME/jsonschema/M-R-A")
            }
            Err(cause) if !cause.is_data() && record.windows(6).any(|it| it == b"\"iglu:") => {
                malformed("the self-describing record is not JSON")
            }
            _ => Ok(None),
        }
    }

    fn topic_subject(&self, topic: &str, part: RecordPart) -> Option<Subject> {
        Some(subject_of(&topic.replace('.', "_"), part))
    }
}
