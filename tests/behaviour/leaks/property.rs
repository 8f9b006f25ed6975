//! Generated schemas, with tags on fields, types, containers, `$ref` targets, branches and patterns.

use std::{
    io,
    sync::{Arc, Mutex},
};

use kafka_contracts::{
    Contract, ErrorKind, Result, Rule, RuleMode, async_trait,
    dlq::{DeadLetter, DeadLetterSink},
};
use serde_json::{Value as Json, json};

use crate::{
    generated::{Case, SECRET, base64, seeds, tagged},
    support::{Topic, condition, encrypt, shows, with_kek},
};

#[test]
fn every_tagged_value_is_encrypted_or_the_write_is_refused() {
    let (mut secrets, mut refusals) = ([0; 3], [0; 3]);
    for seed in seeds(40) {
        for (format, Case { contract, samples }) in tagged(seed).into_iter().enumerate() {
            let schema = format!("seed {seed}: {} {:?}", contract.schema, contract.metadata);
            let fast = if seed % 2 == 0 { "true" } else { "false" };
            let topic = Topic::with(contract.with_rule(encrypt()), |it| {
                it.property("fast.paths.enable", fast)
            });
            for sample in samples {
                let context = format!("{schema}\n{}", sample.plain);
                let record = match topic.write(&sample.plain) {
                    Ok(record) => record,
                    Err(error) => {
                        assert!(sample.cannot_be_encrypted, "{error}\n{context}");
                        assert_eq!(error.kind(), ErrorKind::Encryption, "{error}\n{context}");
                        assert!(error.path().is_some(), "{error}\n{context}");
                        assert_no_secret(format!("{error:?}").as_bytes(), &context);
                        refusals[format] += 1;
                        continue;
                    }
                };
                assert!(!sample.cannot_be_encrypted, "{context}");
                assert_no_secret(record.bytes().unwrap(), &context);
                assert!(sample.untagged.iter().all(|mark| shows(&record, mark)), "{context}");
                assert_eq!(topic.read(&record).unwrap(), sample.plain, "{context}");
                secrets[format] += sample.secrets;
            }
        }
    }
    assert!(secrets.iter().all(|count| *count > 150), "{secrets:?}");
    assert!(refusals.iter().all(|count| *count > 3), "{refusals:?}");
}

#[test]
fn no_tagged_value_reaches_an_error_a_log_or_a_dead_letter() {
    let (log, letters) = (Collected::default(), Collected::default());
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let _logging =
        tracing::subscriber::set_default(subscriber.with_writer(move || writer.clone()).finish());
    // With a single subscriber, `tracing` would let other tests' threads switch our events off.
    let _second = tracing::Dispatch::new(tracing_subscriber::fmt().with_writer(io::sink).finish());
    let mut errors = String::new();
    for seed in seeds(16) {
        for Case { contract, samples } in tagged(seed) {
            let expr = ["false", "int(string(message)) > 0", "message[string(message)]"];
            let refuse = condition("refuse", expr[seed as usize % 3]).with_on_failure("DLQ");
            let payload = if seed % 2 == 0 { "redacted" } else { "encrypted" };
            let refuse = refuse.with_param("dlq.topic", "dead").with_param("dlq.payload", payload);
            let mask = |expr| {
                Rule::transform("mask", "CEL_FIELD", RuleMode::Write)
                    .with_tag("PII")
                    .with_expr(expr)
            };
            let seal = with_kek(Rule::transform("seal", "ENCRYPT_PAYLOAD", RuleMode::WriteRead));
            let rules = match seed / 2 % 4 {
                0 => vec![refuse, encrypt()],
                1 => vec![refuse, mask("typeName == 'BYTES' ? dyn(b'') : dyn('')")],
                2 => vec![encrypt(), refuse, mask("value.substring(0, 1)")],
                _ => vec![refuse, seal],
            };
            let contract = rules.into_iter().fold(contract, Contract::with_rule);
            let topic = Topic::with(contract, |it| it.dead_letter_sink(letters.clone()));
            for sample in samples {
                for value in misfits(&sample.plain).take(4).chain([sample.plain.clone()]) {
                    errors += &format!("{:?}\n", topic.write(&value).unwrap_err());
                }
            }
        }
    }
    for (collected, sign) in
        [(log.text(), "not stored"), (letters.text(), "<REDACTED>"), (errors, "InvalidValue")]
    {
        assert!(collected.contains(sign), "{collected}");
        collected.lines().for_each(|line| assert_no_secret(line.as_bytes(), line));
    }
}

/// The value with one tagged string moved into a list, a member or a key, where its place may take
/// none.
fn misfits(value: &Json) -> impl Iterator<Item = Json> {
    let text = value.to_string();
    let starts: Vec<_> = text.match_indices(&format!("\"{SECRET}")).map(|found| found.0).collect();
    starts.into_iter().enumerate().map(move |(nth, start)| {
        let mut rest = serde_json::Deserializer::from_str(&text[start..]).into_iter::<String>();
        let secret = rest.next().unwrap().unwrap();
        let secret = match nth % 3 {
            0 => json!([[secret]]),
            1 => json!({secret: 7}),
            _ => json!({"unknown": secret}),
        };
        let end = start + rest.byte_offset();
        serde_json::from_str(&format!("{}{secret}{}", &text[..start], &text[end..])).unwrap()
    })
}

fn assert_no_secret(bytes: &[u8], context: &str) {
    let text = String::from_utf8_lossy(bytes);
    assert!(!text.contains(SECRET) && !text.contains(&base64(SECRET)), "{text}\n{context}");
}

/// A log, or a sink that keeps each letter and then fails, so that the failure is logged too.
#[derive(Clone, Default)]
pub(super) struct Collected(Arc<Mutex<Vec<u8>>>);

impl Collected {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }
}

impl io::Write for Collected {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[async_trait]
impl DeadLetterSink for Collected {
    async fn send(&self, letter: DeadLetter) -> Result<()> {
        let headers = letter.headers.iter().filter_map(|header| header.value());
        for part in headers.chain(letter.value.as_deref()) {
            self.0.lock().unwrap().extend([part, b"\n"].concat());
        }
        Err(kafka_contracts::Error::new(ErrorKind::Kafka, "the topic is full"))
    }
}
