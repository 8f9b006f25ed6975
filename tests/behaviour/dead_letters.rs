//! The `DLQ` action: what a letter holds, and what the caller learns.

use kafka_contracts::{
    Contract, Direction, ErrorKind, Format, Header, IdLocation, Incoming, Outgoing, PlainJson,
    RecordPart, Rule, RuleMode, Selection,
    dlq::{DeadLetter, DeadLetterPayload as Payload, DeadLetterStatus as Status, MemorySink},
    kms::LocalKms,
    registry::{EmbeddedRegistry, Fault, RegistryServer},
};
use serde_json::{Value as Json, json};

use crate::support::{
    SSN, SUBJECT, TOPIC, Topic, builder, condition, encrypt, people, person, read_json, with_kek,
};

fn to_dlq(rule: Rule) -> Rule {
    rule.with_on_failure("DLQ").with_param("dlq.topic", "dead")
}

fn small_id() -> Rule {
    to_dlq(condition("smallId", "message.id < 5"))
}

fn seal_payload() -> Rule {
    with_kek(Rule::transform("seal", "ENCRYPT_PAYLOAD", RuleMode::WriteRead))
}

fn topic(contract: Contract) -> (Topic, MemorySink) {
    let sink = MemorySink::new();
    (Topic::with(contract, |builder| builder.dead_letter_sink(sink.clone())), sink)
}

fn only_letter(sink: &MemorySink) -> DeadLetter {
    let [letter] = sink.take().try_into().unwrap();
    let headers = letter.headers.iter().map(Header::value);
    for bytes in headers.chain([letter.key.as_deref()]).flatten() {
        assert!(!String::from_utf8_lossy(bytes).contains(SSN));
    }
    letter
}

fn text(letter: &DeadLetter) -> String {
    String::from_utf8_lossy(letter.content().unwrap_or_default()).into_owned()
}

fn json_of(letter: &DeadLetter) -> Json {
    serde_json::from_str(&text(letter)).unwrap()
}

#[test]
fn a_letter_has_the_key_the_records_headers_and_then_javas() {
    let [avro, ..] = people();
    let (topic, sink) = topic(avro.with_rule(small_id().with_doc("too big")).with_rule(encrypt()));
    let headers =
        [Header::new("trace", "t1"), Header::new("__rule.part", "key"), Header::null("n")];
    let value = person();
    let record = Outgoing::new(&value).with_key(b"k1").with_headers(&headers);
    let error = topic.serializer.serialize_blocking(&record).unwrap_err();
    assert_eq!((error.kind(), error.rule()), (ErrorKind::Violation, Some("smallId")));
    assert_eq!(error.dead_letter(), Some(Status::Stored(Payload::Redacted)));

    let letter = only_letter(&sink);
    assert_eq!((letter.topic.as_str(), letter.key.as_deref()), ("dead", Some(&b"k1"[..])));
    let expected = [
        Header::new("trace", "t1"),
        Header::null("n"),
        Header::new("__rule.name", "smallId"),
        Header::new("__rule.mode", "WRITE"),
        Header::new("__rule.subject", SUBJECT),
        Header::new("__rule.topic", TOPIC),
        Header::new("__rule.exception", "too big"),
        Header::new("__rule.payload", "redacted"),
    ];
    assert_eq!(letter.headers, expected);
    assert!(!format!("{letter:?} {sink:?} {error:?}").contains("hello"));
}

#[test]
fn tagged_fields_are_redacted_wherever_the_failed_rule_stands() {
    let copies = Rule::transform("copy", "CEL_FIELD", RuleMode::Write)
        .with_expr("name == 'note' ; message.ssn");
    let mut disabled = encrypt();
    disabled.disabled = true;
    let orders = [
        vec![small_id(), encrypt()],
        vec![encrypt(), small_id()],
        vec![copies, small_id(), encrypt()],
        vec![small_id(), disabled],
    ];
    for contract in people() {
        for rules in orders.clone() {
            let (topic, sink) =
                topic(rules.into_iter().fold(contract.clone(), Contract::with_rule));
            topic.write(&person()).unwrap_err();
            let expected = json!({"id": 7, "ssn": "<REDACTED>", "note": "hello"});
            assert_eq!(json_of(&only_letter(&sink)), expected);
        }
    }
}

#[test]
fn nothing_is_redacted_without_an_encryption_rule() {
    for contract in people() {
        let (topic, sink) = topic(contract.with_rule(small_id()));
        let error = topic.write(&person()).unwrap_err();
        assert_eq!(error.dead_letter(), Some(Status::Stored(Payload::Json)));
        assert_eq!(json_of(&only_letter(&sink)), person());
    }
}

#[test]
fn the_tags_of_other_rule_types_are_redacted_on_request() {
    let mask = Rule::transform("mask", "CEL_FIELD", RuleMode::Write).with_tag("PII");
    let ([avro, ..], sink) = (people(), MemorySink::new());
    let topic = Topic::with(avro.with_rule(small_id()).with_rule(mask.with_expr("'x'")), |it| {
        it.dead_letter_sink(sink.clone()).property("dlq.redact.rule.types", "CEL_FIELD")
    });
    topic.write(&person()).unwrap_err();
    assert_eq!(json_of(&only_letter(&sink))["ssn"], "<REDACTED>");
}

#[test]
fn redaction_reaches_nested_values_and_those_that_cannot_be_encrypted() {
    let avro = r#"{"type": "record", "name": "R", "fields": [
        {"name": "id", "type": "int"},
        {"name": "pin", "type": ["null", "string", "long"], "confluent:tags": ["PII"]},
        {"name": "cards", "type": {"type": "map", "values": {"type": "array", "items": {
            "type": "record", "name": "Card", "fields": [
                {"name": "number", "type": "string", "confluent:tags": ["PII"]}]}}}}]}"#;
    let json = r#"{"type": "object", "properties": {
        "pin": {"confluent:tags": ["PII"]},
        "cards": {"additionalProperties": {"items": {"oneOf": [
            {"type": "object", "properties": {
                "number": {"type": "string", "maxLength": 3, "confluent:tags": ["PII"]}}},
            {"type": "null"}]}}}}}"#;
    let value = json!({"id": 7, "pin": 987654, "cards": {"own": [{"number": SSN}]}});
    for (format, schema) in [(Format::Avro, avro), (Format::Json, json)] {
        let contract = Contract::new(format, schema).with_rule(small_id());
        let (topic, sink) = topic(contract.with_rule(encrypt()));
        topic.write(&value).unwrap_err();
        let text = text(&only_letter(&sink));
        assert!(text.contains("<REDACTED>"), "{text}");
        assert!(!text.contains(SSN) && !text.contains("987654"), "{text}");
    }
}

#[test]
fn a_value_of_the_wrong_shape_does_not_slip_past_redaction() {
    let [.., json] = people();
    let (topic, sink) = topic(json.with_rule(small_id()).with_rule(encrypt()));
    for ssn in [json!([SSN]), json!({"inner": SSN}), json!(78_051_120)] {
        topic.write(&json!({"id": 7, "ssn": ssn})).unwrap_err();
        let text = text(&only_letter(&sink));
        assert!(!text.contains(SSN) && !text.contains("78051120"), "{text}");
    }
}

#[test]
fn a_top_level_string_under_an_encryption_rule_is_not_sent() {
    let everything = with_kek(Rule::transform("all", "ENCRYPT", RuleMode::WriteRead));
    let contract = Contract::new(Format::Avro, r#""string""#)
        .with_rule(to_dlq(condition("short", "size(message) < 5")))
        .with_rule(everything);
    let (topic, sink) = topic(contract);
    topic.write(&json!(SSN)).unwrap_err();
    assert_eq!(json_of(&only_letter(&sink)), "<REDACTED>");
}

#[test]
fn a_failed_encryption_rule_sends_no_plaintext() {
    let broken = |rule: Rule| to_dlq(rule.with_param("encrypt.kms.type", "no-such-kms"));
    for contract in people() {
        for (rule, payload) in [(encrypt(), Payload::Redacted), (seal_payload(), Payload::Withheld)]
        {
            let (topic, sink) = topic(contract.clone().with_rule(broken(rule)));
            let error = topic.write(&person()).unwrap_err();
            assert_eq!(error.dead_letter(), Some(Status::Stored(payload)), "{error}");
            assert!(!text(&only_letter(&sink)).contains(SSN));
        }
    }
}

#[test]
fn under_payload_encryption_the_payload_is_withheld_and_the_caller_told() {
    for contract in people() {
        let (topic, sink) = topic(contract.with_rule(small_id()).with_rule(seal_payload()));
        let error = topic.write(&person()).unwrap_err();
        assert!(error.to_string().ends_with("with the payload withheld"), "{error}");
        let letter = only_letter(&sink);
        assert_eq!((letter.payload(), letter.value), (Some(Payload::Withheld), None));
    }
}

#[test]
fn an_encrypted_letter_keeps_the_record_as_it_was_given() {
    let shout = Rule::transform("shout", "CEL_FIELD", RuleMode::Write)
        .with_expr("name == 'note' ; value + '!'");
    for contract in people() {
        for (rule, location) in
            [(encrypt(), IdLocation::Prefix), (seal_payload(), IdLocation::Header)]
        {
            let keeping = small_id().with_param("dlq.payload", "encrypted");
            let rules = [shout.clone(), keeping, rule];
            let (topic, sink) =
                topic(rules.into_iter().fold(contract.clone(), Contract::with_rule));
            let serializer = topic.serializer.clone().with_id_location(location);
            let error = serializer.serialize_blocking(&person()).unwrap_err();
            assert_eq!(error.dead_letter(), Some(Status::Stored(Payload::Encrypted)));
            let letter = only_letter(&sink);
            assert!(!text(&letter).contains(SSN));
            let record = Incoming::new(letter.content()).with_headers(&letter.headers);
            let reader = builder(&topic.registry).build().unwrap().letter_reader(&letter);
            assert_eq!(read_json(&reader, record).unwrap(), person());
        }
    }
}

#[test]
fn a_letter_that_cannot_be_encrypted_is_redacted() {
    let (mut disabled, mut tolerant) = (encrypt(), encrypt().with_on_failure("NONE"));
    disabled.disabled = true;
    tolerant = tolerant.with_param("encrypt.kms.type", "no-such-kms");
    for rule in [disabled, tolerant] {
        let [avro, ..] = people();
        let contract = avro.with_property("dlq.payload", "encrypted").with_rule(small_id());
        let (topic, sink) = topic(contract.with_rule(rule));
        topic.write(&person()).unwrap_err();
        assert_eq!(json_of(&only_letter(&sink))["ssn"], "<REDACTED>");
    }
}

#[test]
fn a_failed_read_sends_the_consumed_bytes_and_a_replay_may_skip_the_rule() {
    let on_read = to_dlq(Rule::condition("smallId", "CEL", RuleMode::Read));
    for contract in people() {
        let contract = contract.with_rule(on_read.clone().with_expr("message.id < 5"));
        let (topic, sink) = topic(contract.with_rule(encrypt()));
        let written = topic.write(&person()).unwrap();
        let error = topic.read(Incoming::from(&written).with_key(b"k1")).unwrap_err();
        assert_eq!(error.dead_letter(), Some(Status::Stored(Payload::Original)));
        let letter = only_letter(&sink);
        assert_eq!((letter.key.as_deref(), letter.content()), (Some(&b"k1"[..]), written.bytes()));
        assert_eq!(letter.direction(), Some(Direction::Read));

        let record = Incoming::new(letter.content()).with_headers(&letter.headers);
        let replaying = topic.deserializer.clone().skipping_failed_rule();
        assert_eq!(read_json(&replaying, record).unwrap(), person());
        // Without the opt-in it fails again, and the new headers replace the old.
        topic.read(record).unwrap_err();
        assert_eq!(only_letter(&sink).headers, letter.headers);
    }
}

#[test]
fn the_header_never_switches_encryption_off_on_a_write() {
    let [avro, ..] = people();
    let (topic, _) = topic(avro.with_rule(encrypt()));
    let (value, headers) = (person(), [Header::new(DeadLetter::RULE, "encrypt")]);
    let serializer = topic.serializer.clone().skipping_failed_rule();
    let written = serializer.serialize_blocking(&Outgoing::new(&value).with_headers(&headers));
    assert!(!crate::support::shows(&written.unwrap(), SSN));
}

#[test]
fn a_failed_migration_sends_nothing_that_the_topic_holds_encrypted() {
    let fails = Rule::transform("up", "JSONATA", RuleMode::Upgrade).with_expr("$error('no')");
    for contract in people() {
        for (rule, payload) in [
            (encrypt(), Payload::Original),
            (seal_payload(), Payload::Original),
            (condition("any", "true"), Payload::Json),
        ] {
            let first = contract.clone().with_rule(rule);
            let (topic, sink) = topic(first.clone());
            let written = topic.write(&person()).unwrap();
            topic.registry.add(SUBJECT, first.with_rule(to_dlq(fails.clone()))).unwrap();
            let reader = topic.deserializer.clone().with_selection(Selection::Version(2));
            let error = read_json(&reader, &written).unwrap_err();
            assert_eq!(error.dead_letter(), Some(Status::Stored(payload)), "{error}");
            let letter = only_letter(&sink);
            assert_eq!(letter.direction(), Some(Direction::Upgrade));
            assert_eq!(text(&letter).contains(SSN), payload == Payload::Json);
        }
    }
}

#[test]
fn a_failed_key_is_the_letters_key() {
    let ([avro, ..], registry, sink) = (people(), EmbeddedRegistry::new(), MemorySink::new());
    registry.add("orders-key", avro.with_rule(small_id()).with_rule(encrypt())).unwrap();
    let contracts = builder(&registry).dead_letter_sink(sink.clone()).build().unwrap();
    contracts.serializer(TOPIC).for_keys().serialize_blocking(&person()).unwrap_err();
    let letter = only_letter(&sink);
    assert_eq!((letter.part(), &letter.value), (RecordPart::Key, &None));
    assert_eq!(json_of(&letter)["ssn"], "<REDACTED>");
}

#[test]
fn the_clients_topic_comes_before_the_rules_and_that_before_the_contracts() {
    let bare = condition("smallId", "message.id < 5").with_on_failure("DLQ");
    for (rule, setting, expected) in [
        (bare, None, "of-contract"),
        (small_id(), None, "dead"),
        (small_id(), Some(("rule.actions.dlq.param.dlq.topic", "of-client")), "of-client"),
    ] {
        let ([avro, ..], sink) = (people(), MemorySink::new());
        let topic =
            Topic::with(avro.with_property("dlq.topic", "of-contract").with_rule(rule), |it| {
                setting
                    .iter()
                    .fold(it, |it, (k, v)| it.property(*k, *v))
                    .dead_letter_sink(sink.clone())
            });
        topic.write(&person()).unwrap_err();
        assert_eq!(only_letter(&sink).topic, expected);
    }
}

#[test]
fn the_caller_learns_why_no_letter_was_stored() {
    let [avro, ..] = people();
    let no_topic = avro.clone().with_rule(condition("never", "false").with_on_failure("DLQ"));
    let (contract, full) = (avro.with_rule(small_id()), MemorySink::with_capacity(0));
    let cases = [
        (topic(no_topic).0, "no `dlq.topic`", false),
        (Topic::new(contract.clone()), "no dead-letter sink", false),
        (Topic::with(contract, |builder| builder.dead_letter_sink(full)), "is full", true),
    ];
    for (topic, reason, is_retriable) in cases {
        let error = topic.write(&person()).unwrap_err();
        assert_eq!(
            (error.kind(), error.dead_letter()),
            (ErrorKind::Violation, Some(Status::NotStored))
        );
        assert!(error.message().contains(reason), "{error}");
        assert_eq!(error.is_retriable(), is_retriable);
    }
}

#[test]
fn an_outage_makes_no_letter() {
    let ([avro, ..], server, sink) =
        (people(), RegistryServer::start().unwrap(), MemorySink::new());
    let keeping = small_id().with_param("dlq.payload", "encrypted");
    server.registry().add(SUBJECT, avro.with_rule(keeping).with_rule(to_dlq(encrypt()))).unwrap();
    let client = || {
        let builder = kafka_contracts::builder().property("schema.registry.url", server.url());
        let builder = builder.property("max.retries", "0").kms(LocalKms::new("secret"));
        builder.dead_letter_sink(sink.clone()).build().unwrap()
    };
    let good = json!({"id": 1, "ssn": SSN, "note": ""});
    let written = client().serializer(TOPIC).serialize_blocking(&good).unwrap();

    server.inject(Fault::status(503).on_path("/dek-registry").always());
    let (serializer, deserializer) = (client().serializer(TOPIC), client().deserializer(TOPIC));
    let errors = [
        serializer.serialize_blocking(&good).unwrap_err(),
        serializer.serialize_blocking(&person()).unwrap_err(),
        deserializer.deserialize_blocking::<PlainJson>(&written).unwrap_err(),
    ];
    assert!(errors.iter().all(|it| it.is_retriable() && it.dead_letter().is_none()), "{errors:?}");
    assert_eq!(sink.take(), []);
}

#[test]
fn the_letters_of_confluents_clients_are_told_apart() {
    let letter = |mode: &str, value: &str| {
        let mut letter = DeadLetter::new("dead");
        letter.headers.push(Header::new(DeadLetter::MODE, mode));
        letter.value = Some(value.into());
        letter.payload()
    };
    assert_eq!(letter("WRITE", r#"{"ssn": "<REDACTED>"}"#), Some(Payload::Redacted));
    assert_eq!(letter("WRITE", r#"{"scan": "PFJFREFDVEVEPg=="}"#), Some(Payload::Redacted));
    assert_eq!(letter("UPGRADE", r#"{"id": 1}"#), Some(Payload::Json));
    assert_eq!(letter("READ", "\0\0\0\0\u{1}"), Some(Payload::Original));
    assert_eq!(letter("SIDEWAYS", "{}"), None);
}
