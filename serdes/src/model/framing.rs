//! The framing of registries other than Confluent's.

use std::borrow::Cow;

use crate::{ContractVersion, Limits, RecordPart, Result, SchemaId, Subject};

/// Wraps a payload so that a reader can find its contract.
pub trait Framing: Send + Sync + 'static {
    /// Appends the framed record to `out`.
    fn frame(&self, contract: &ContractVersion, payload: &[u8], out: &mut Vec<u8>) -> Result<()>;

    /// Takes a record apart, or gives `None` if it is not framed this way.
    fn unframe<'a>(&self, record: &'a [u8], limits: &Limits) -> Result<Option<Unframed<'a>>>;

    /// The subject of a topic, where this registry's convention is not `<topic>-value`.
    fn topic_subject(&self, _topic: &str, _part: RecordPart) -> Option<Subject> {
        None
    }

    /// The bytes that lead a Protobuf payload to say which message it is. `messages` has the full
    /// name of every message in the file, nested ones too, in declaration order, and then those of
    /// the entry types of its maps.
    fn message_selector(&self, _messages: &[String], _chosen: usize) -> Vec<u8> {
        Vec::new()
    }

    /// The reverse: the position in `messages`, and how many bytes of `payload` said so.
    fn select_message(&self, _messages: &[String], _payload: &[u8]) -> Result<(usize, usize)> {
        Ok((0, 0))
    }
}

/// A record without its framing.
pub struct Unframed<'a> {
    /// The contract that wrote it.
    pub id: SchemaId,
    /// The encoded value.
    pub payload: Cow<'a, [u8]>,
}
