//! The floor: straight-line code for this one record, which does the same checks, transform and
//! encryption. It knows the schema, so it validates only what the Rust type leaves open.

mod avro;
mod json;
mod protobuf;
mod wire;

use std::hint::black_box;

use benches::{
    cipher::Bare,
    timing::{Side, repeat},
    workload::{Item, SECRET, Scenario, order_json, typed, v1},
};
use kafka_contracts::{
    Format, Version,
    kms::{Algorithm, DekId, KeyStore, Kms, KmsKey, LocalKms},
    registry::{Deleted, EmbeddedRegistry},
};
use kafka_contracts_serdes::internal::support::runtime::block_on;

use crate::{Case, Way, ours};

/// Each side reads what the other wrote. `record` is one of ours.
pub fn side(case: &Case, registry: &EmbeddedRegistry, record: &[u8]) -> Side<'static> {
    let mut rules = Rules {
        validates: matches!(case.scenario, Scenario::Validate | Scenario::Full),
        note_prefix: if case.scenario == Scenario::Full { "web: " } else { "" },
        cipher: case.scenario.encrypts().then(|| Bare::aws_lc(&data_key(case, registry))),
    };
    let (frame, payload) = record.split_at(if case.format == Format::Protobuf { 6 } else { 5 });
    let frame = frame.to_vec();
    if case.way == Way::Read {
        // The floor of `migrate` is that of a `plain` read.
        let expected = if case.scenario == Scenario::Migrate {
            order_json()
        } else {
            case.scenario.expected()
        };
        let record = (frame, payload);
        return match case.format {
            Format::Avro => reading(avro::read, rules, record, typed(expected)),
            Format::Protobuf => reading(protobuf::read, rules, record, typed(expected)),
            _ => reading(json::read, rules, record, typed(expected)),
        };
    }
    let (order, message): (v1::Order, v1::proto::Order) =
        (typed(order_json()), typed(order_json()));
    let (format, mut out) = (case.format, Vec::new());
    let mut write = move |out: &mut Vec<u8>| {
        out.clear();
        out.extend_from_slice(&frame);
        match format {
            Format::Avro => avro::write(black_box(&order), &mut rules, out),
            Format::Protobuf => protobuf::write(black_box(&message), &mut rules, out),
            _ => json::write(black_box(&order), &mut rules, out),
        }
        .unwrap();
        black_box(out);
    };
    write(&mut out);
    ours::check(case, registry, &out).unwrap();
    repeat(move || write(&mut out))
}

fn reading<T: PartialEq>(
    read: impl Fn(&[u8], &mut Rules) -> Option<T> + 'static,
    mut rules: Rules,
    (frame, payload): (Vec<u8>, &[u8]),
    expected: T,
) -> Side<'static> {
    assert!(read(payload, &mut rules) == Some(expected), "the floor reads another order");
    let record = [&frame, payload].concat();
    repeat(move || {
        black_box(read(black_box(&record).strip_prefix(&*frame).unwrap(), &mut rules).unwrap());
    })
}

fn data_key(case: &Case, registry: &EmbeddedRegistry) -> Vec<u8> {
    let id = DekId::new("orders-kek", format!("{}-value", case.topic), Algorithm::Aes256Gcm);
    let wrapped =
        block_on(registry.dek(&id, Version::Number(1), Deleted::Exclude)).unwrap().wrapped;
    let key = block_on(LocalKms::new(SECRET).unwrap(&KmsKey::new("orders"), &wrapped.unwrap()));
    // It is stored as Tink's message, with a tag and a length before it.
    key.unwrap().expose()[2..].to_vec()
}

/// The rules of one scenario.
struct Rules {
    validates: bool,
    note_prefix: &'static str,
    cipher: Option<Bare>,
}

impl Rules {
    #[inline]
    fn check(&self, (id, total): (&str, i64), email: &str, items: &[Item]) -> Option<()> {
        let is_email = || {
            let at = email.bytes().position(|it| matches!(it, b'@' | b' '));
            at.map(|at| email.as_bytes().split_at(at)).is_some_and(|halves| match halves {
                ([_, ..], [b'@', host @ ..]) => {
                    !host.is_empty() && !host.iter().any(|it| matches!(it, b'@' | b' '))
                }
                _ => false,
            })
        };
        let is_positive = |item: &Item| item.quantity > 0 && item.price_cents >= 0;
        (!self.validates
            || !id.is_empty() && total >= 0 && is_email() && items.iter().all(is_positive))
        .then_some(())
    }

    #[inline]
    fn seal<'a>(&'a mut self, text: &'a str) -> &'a str {
        let Some(cipher) = &mut self.cipher else { return text };
        cipher.seal(text);
        &cipher.text
    }

    #[inline]
    fn open(&mut self, text: &str) -> String {
        self.cipher.as_mut().map_or(text, |cipher| cipher.decrypt(text)).to_owned()
    }
}
