//! The `DLQ` action: what a letter may hold, and sending it.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Wiring,
    walk::{Leaf, Selector, Trail, Visitor, Walk},
};
use crate::{
    Contract, Direction, Error, ErrorKind, Format, Header, Phase, Properties, RecordPart, Result,
    Rule, Subject, TagReach,
    formats::{
        avro::Form,
        json::{self, NonFinite},
    },
    record::{Slot, Tape},
    rules::{DeadLetter, DeadLetterPayload, DeadLetterStatus, FieldSite, FieldType, Halt},
    schema::RecordType,
    support::runtime,
};

const REDACTED: &str = "<REDACTED>";

#[derive(Clone)]
pub(crate) struct Destination {
    topic: Option<String>,
    /// `dlq.payload=encrypted`: the letter keeps all its data, under the contract's encryption.
    pub keeps_data: bool,
}

/// A record that a rule sent to the dead-letter topic.
pub(crate) struct Refusal {
    pub error: Error,
    /// False if it was the rule's `onSuccess`.
    pub has_failed: bool,
    pub direction: Direction,
    pub subject: Subject,
    pub destination: Destination,
    pub content: Content,
    /// The Protobuf message that was being written, which its JSON form does not name.
    pub message: Option<String>,
}

pub(crate) enum Content {
    /// The bytes that were read.
    Consumed,
    Prepared(DeadLetterPayload, Vec<u8>),
    Withheld,
}

impl Destination {
    pub fn of(properties: &Properties, rule: &Rule, contract: &Contract) -> Result<Self> {
        let client = properties.scoped("rule.actions", "dlq", "DLQ");
        let chosen = ["dlq.topic", "dlq.payload"].into_iter().filter_map(|key| {
            let own = rule.params.get(key).map(String::as_str);
            Some((key, client.get(key).or(own).or(contract.property(key))?))
        });
        let chosen: Properties = chosen.collect();
        let payload = chosen.choice("dlq.payload", &[("redacted", false), ("encrypted", true)])?;
        Ok(Self { topic: chosen.parsed("dlq.topic", "")?, keeps_data: payload == Some(true) })
    }
}

impl Refusal {
    /// Sends the letter, and gives the rule's error with what became of it. `consumed` is the half
    /// of the Kafka record that failed, and `counterpart` the other.
    pub async fn send(
        self,
        wiring: &Wiring,
        (source_topic, part): (&str, RecordPart),
        (consumed, counterpart): (Option<&[u8]>, Option<&[u8]>),
        headers: Vec<Header>,
    ) -> Error {
        let Self { error, has_failed, direction, subject, destination, content, message } = self;
        let (payload, bytes) = match content {
            Content::Consumed => (DeadLetterPayload::Original, consumed.map(<[u8]>::to_vec)),
            Content::Prepared(payload, bytes) => (payload, Some(bytes)),
            Content::Withheld => (DeadLetterPayload::Withheld, None),
        };
        let outcome = match (destination.topic, &wiring.sink) {
            (None, _) => Err(Error::new(ErrorKind::Config, "the rule has no `dlq.topic`")),
            (_, None) => Err(Error::new(ErrorKind::Config, "the client has no dead-letter sink")),
            (Some(topic), Some(sink)) => {
                let other = counterpart.map(<[u8]>::to_vec);
                let (key, value) =
                    if part == RecordPart::Key { (bytes, other) } else { (other, bytes) };
                let mut letter = DeadLetter { topic, key, value, headers };
                letter.explain(&error, direction, Some(&subject), (source_topic, part), payload);
                letter.headers.extend(message.map(|name| Header::new(DeadLetter::RECORD, name)));
                if !has_failed {
                    letter.headers.retain(|header| header.name() != DeadLetter::EXCEPTION);
                }
                let sink = Arc::clone(sink);
                runtime::spawn(async move { sink.send(letter).await }).await
            }
        };
        DeadLetterStatus::settle(error, subject.as_str(), outcome.map(|()| payload))
    }
}

/// Hides all that a contract encrypts, whether or not its rules are switched on.
pub(super) struct Redactor {
    /// `None` if the whole payload is secret.
    walks: Option<Vec<Walk>>,
    /// A rule has no tags, so it means every value.
    hides_all: bool,
}

impl Redactor {
    pub fn new(wiring: &Wiring, record: &RecordType) -> Result<Self> {
        let secret =
            |phase| record.contract().rules(phase).iter().filter(|rule| wiring.protects(rule));
        let seals_payload = |rule: &Rule| rule.has_type("ENCRYPT_PAYLOAD");
        if secret(Phase::Encoding).next().is_some() || secret(Phase::Domain).any(seals_payload) {
            return Ok(Self { walks: None, hides_all: true });
        }
        let tag_sets: BTreeSet<_> = secret(Phase::Domain).map(|rule| &rule.tags).collect();
        let hides_all = tag_sets.iter().any(|tags| tags.is_empty());
        let walks = tag_sets.into_iter().map(|tags| {
            let (reach, protects, could_act) =
                (TagReach::Everywhere, None, &|_: &FieldSite<'_>| true);
            let (needs_full_names, all_branches) = (false, true);
            Walk::new(
                record,
                &Selector { tags, reach, protects, could_act, needs_full_names, all_branches },
            )
        });
        Ok(Self { walks: Some(walks.collect::<Result<_>>()?), hides_all })
    }

    /// The record as redacted JSON, or nothing if that cannot be had.
    pub fn redact(&self, record: &RecordType, tape: &mut Tape<'_>, root: usize) -> Content {
        let Some(walks) = &self.walks else { return Content::Withheld };
        // The walks visit fields, and a bare value or list has none.
        if self.hides_all && !matches!(tape.cells[root].slot, Slot::Record(_) | Slot::Map(_)) {
            return Content::Withheld;
        }
        let mut eraser = Eraser(record.format());
        for walk in walks {
            if walk.run(tape, root, &mut Trail::default(), &mut eraser).is_err() {
                return Content::Withheld;
            }
        }
        let payload =
            if walks.is_empty() { DeadLetterPayload::Json } else { DeadLetterPayload::Redacted };
        let mut text = Vec::new();
        (record.untyped(tape, root, Form::Json))
            .and_then(|cell| json::print(tape, &cell, NonFinite::Quote, &mut text))
            .map_or(Content::Withheld, |()| Content::Prepared(payload, text))
    }
}

struct Eraser(Format);

impl Visitor for Eraser {
    fn leaf(&mut self, tape: &mut Tape<'_>, leaf: &Leaf<'_>) -> Result<(), Halt> {
        tape.cells[leaf.at].slot = match (leaf.field_type, self.0) {
            (FieldType::String, _) => Slot::Str(REDACTED),
            (FieldType::Bytes, _) => Slot::Bytes(REDACTED.as_bytes()),
            // Protobuf has no null, and this is every other type's zero.
            (_, Format::Protobuf) => Slot::Int(0),
            _ => Slot::Null,
        };
        Ok(())
    }

    fn unreachable(&mut self, _: usize, why: &'static str) -> Result<(), Halt> {
        Err(Error::new(crate::ErrorKind::Encryption, why).into())
    }
}
