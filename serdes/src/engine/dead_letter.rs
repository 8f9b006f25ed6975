//! The `DLQ` action: what a letter may hold, and sending it.

use std::sync::Arc;

use super::Wiring;
use crate::{
    Contract, Direction, Error, ErrorKind, Header, Properties, RecordPart, Result, Rule, Subject,
    error::DeadLetterStatus,
    rules::{DeadLetter, DeadLetterPayload, dead_letter::Origin},
};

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
        origin: Origin<'_>,
        (consumed, counterpart): (Option<&[u8]>, Option<&[u8]>),
        headers: Vec<Header>,
    ) -> Error {
        let Self { error, has_failed, direction, subject, destination, content, message } = self;
        let (payload, bytes) = match content {
            Content::Consumed => (DeadLetterPayload::Original, consumed.map(<[u8]>::to_vec)),
            Content::Prepared(payload, bytes) => (payload, Some(bytes)),
            Content::Withheld => (DeadLetterPayload::Withheld, None),
        };
        let application = &wiring.settings.application;
        let outcome = match (destination.topic, &wiring.sink) {
            (None, _) => Err(Error::new(ErrorKind::Config, "the rule has no `dlq.topic`")),
            (_, None) => Err(Error::new(ErrorKind::Config, "the client has no dead-letter sink")),
            (Some(topic), Some(sink)) => {
                let other = counterpart.map(<[u8]>::to_vec);
                let (key, value) =
                    if origin.part == RecordPart::Key { (bytes, other) } else { (other, bytes) };
                let mut letter = DeadLetter { topic, key, value, headers };
                letter.explain(&error, direction, Some(&subject), (origin, application), payload);
                letter.headers.extend(message.map(|name| Header::new(DeadLetter::RECORD, name)));
                if !has_failed {
                    letter.headers.retain(|header| header.name() != DeadLetter::EXCEPTION);
                }
                let consumed_value =
                    if origin.part == RecordPart::Key { counterpart } else { consumed };
                letter.store(Arc::clone(sink), consumed_value.map_or(0, <[u8]>::len)).await
            }
        };
        DeadLetterStatus::settle(error, (subject.as_str(), application), outcome)
    }
}
