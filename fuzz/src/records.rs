//! Bytes from a topic.

use std::sync::LazyLock;

use kafka_contracts::{
    Contract, Deserializer, Format, Header, Incoming, PlainJson, Rule, RuleMode, Serializer, Value,
    kms::LocalKms, registry::EmbeddedRegistry,
};

const AVRO: &str = include_str!("../seeds/schemas/all.avsc");
const PROTOBUF: &str = include_str!("../seeds/schemas/all.proto");
const JSON: &str = include_str!("../seeds/schemas/all.json");

struct Topic {
    serializer: Serializer,
    deserializer: Deserializer,
}

/// Schema id 1, in a registry of its own.
fn topic(contract: Contract) -> Topic {
    let registry = EmbeddedRegistry::new();
    registry.add("t-value", contract).unwrap();
    let builder = kafka_contracts::builder().registry(registry).kms(LocalKms::new("secret"));
    let contracts = builder.property("json.fail.invalid.schema", "false").build().unwrap();
    let serializer = contracts.serializer("t");
    serializer.warm_up_blocking().unwrap();
    Topic { serializer, deserializer: contracts.deserializer("t") }
}

fn encrypt(rule_type: &str, algorithm: &str, expiry_days: &str) -> Rule {
    Rule::transform("encrypt", rule_type, RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key")
        .with_param("encrypt.dek.algorithm", algorithm)
        .with_param("encrypt.dek.expiry.days", expiry_days)
}

/// For each format, the contract with no rule and with encryption.
static FORMATS: LazyLock<[[Topic; 2]; 3]> = LazyLock::new(|| {
    [(Format::Avro, AVRO), (Format::Protobuf, PROTOBUF), (Format::Json, JSON)].map(
        |(format, schema)| {
            let contract = Contract::new(format, schema);
            [
                topic(contract.clone()),
                topic(contract.with_rule(encrypt("ENCRYPT", "AES256_GCM", "0"))),
            ]
        },
    )
});

pub fn framing(bytes: &[u8]) {
    let deserializer = &FORMATS[1][0].deserializer;
    let _ = deserializer.deserialize_blocking::<Value>(bytes);
    let headers = [Header::new("__value_schema_id", bytes)];
    let _ =
        deserializer.deserialize_blocking::<Value>(Incoming::from(bytes).with_headers(&headers));
}

/// Whatever decodes can be written again, also under encryption, and then reads the same.
pub fn codec(format: Format, payload: &[u8]) {
    let topics = &FORMATS[format as usize];
    let lead: &[u8] =
        if format == Format::Protobuf { &[0, 0, 0, 0, 1, 0] } else { &[0, 0, 0, 0, 1] };
    let record = [lead, payload].concat();
    let text = topics[0].deserializer.deserialize_blocking::<PlainJson>(&record);
    let (Ok(Some(text)), Ok(Some(value))) =
        (text, topics[0].deserializer.deserialize_blocking::<Value>(&record))
    else {
        return;
    };
    // A tagged value may be one that cannot be encrypted.
    let written = [
        Some(topics[0].serializer.serialize_blocking(&value).unwrap()),
        topics[1].serializer.serialize_blocking(&value).ok(),
    ];
    for (topic, record) in topics.iter().zip(written) {
        let again = record
            .and_then(|it| topic.deserializer.deserialize_blocking::<PlainJson>(&it).unwrap());
        // A Protobuf map has no order.
        let sorted = |text: &PlainJson| {
            let mut bytes = text.0.clone().into_bytes();
            bytes.sort_unstable();
            bytes
        };
        assert!(
            again.as_ref().is_none_or(|again| sorted(again) == sorted(&text)),
            "{} became {}",
            text.0,
            again.unwrap().0
        );
    }
}

/// No bytes that a writer did not make decrypt.
pub fn ciphertext(bytes: &[u8]) {
    static TOPICS: LazyLock<Vec<Topic>> = LazyLock::new(|| {
        let mut topics = Vec::new();
        for (algorithm, days) in ["AES128_GCM", "AES256_GCM", "AES256_SIV"]
            .into_iter()
            .flat_map(|it| [(it, "0"), (it, "1")])
        {
            for (rule_type, schema) in
                [("ENCRYPT", "string"), ("ENCRYPT", "bytes"), ("ENCRYPT_PAYLOAD", "bytes")]
            {
                let schema = format!(
                    r#"{{"type": "record", "name": "R", "fields": [{{"name": "f", "type": "{schema}", "confluent:tags": ["PII"]}}]}}"#
                );
                topics.push(topic(
                    Contract::new(Format::Avro, schema)
                        .with_rule(encrypt(rule_type, algorithm, days)),
                ));
            }
        }
        topics
    });
    let Some((&choice, payload)) = bytes.split_first() else { return };
    let record = [&[0, 0, 0, 0, 1], payload].concat();
    assert!(
        TOPICS[usize::from(choice) % TOPICS.len()]
            .deserializer
            .deserialize_blocking::<Value>(&record)
            .is_err()
    );
}

/// A changed record never opens to other values, and any JSON that is sealed opens as it was.
pub fn sealed(bytes: &[u8]) {
    const AVRO: &str = r#"{"type": "record", "name": "Person", "fields": [
        {"name": "name", "type": "string", "confluent:tags": ["PII"]},
        {"name": "visits", "type": {"type": "array", "items": "int"}, "confluent:tags": ["PII"]},
        {"name": "sealed", "type": ["null", "bytes"], "default": null}]}"#;
    const JSON: &str = r#"{"type": "object", "properties": {
        "value": {"confluent:tags": ["PII"]}, "sealed": {"type": "string"}}}"#;
    const PERSON: &str = r#"{"name": "SECRET", "visits": [1, 2]}"#;
    static TOPICS: LazyLock<[Topic; 2]> = LazyLock::new(|| {
        let seal = || encrypt("SEAL", "AES256_GCM", "0").with_param("seal.into", "sealed");
        [(Format::Avro, AVRO), (Format::Json, JSON)]
            .map(|(format, schema)| topic(Contract::new(format, schema).with_rule(seal())))
    });
    static RECORD: LazyLock<Vec<u8>> =
        LazyLock::new(|| TOPICS[0].serializer.serialize_blocking(&PlainJson(PERSON)).unwrap().bytes().unwrap().to_vec());
    let read = |topic: &Topic, record: &[u8]| {
        topic.deserializer.deserialize_blocking::<serde_json::Value>(record).ok().flatten()
    };

    let mut changed = RECORD.clone();
    changed.resize(changed.len().max(5 + bytes.len()), 0);
    changed[5..].iter_mut().zip(bytes).for_each(|(byte, change)| *byte ^= change);
    if let Some(person) = read(&TOPICS[0], &changed).filter(|it| it["name"] == "SECRET") {
        assert_eq!(person["visits"], serde_json::json!([1, 2]));
    }

    let Ok(value) = serde_json::from_slice::<serde_json::Value>(bytes) else { return };
    let written = TOPICS[1].serializer.serialize_blocking(&serde_json::json!({"value": value}));
    if let Ok(record) = written {
        assert_eq!(read(&TOPICS[1], record.bytes().unwrap()).unwrap()["value"], value);
    }
}
