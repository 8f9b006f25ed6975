//! What a rule refuses to write or read, and what it then says.

use kafka_contracts_serdes::{
    Algorithm, Contract, DekId, Direction, ErrorKind, Format, Limits, Properties, RecordPart,
    Result, Rule, Value,
    internal::{ErrorExt, FieldRefExt, HaltExt, RuleContextExt, ValueExt},
    rules::{CompiledRule, FieldOutcome, FieldRef, FieldType, Output, RuleContext},
};

use crate::{client::*, fakes::*};

fn writer(
    rule: &Rule,
    contract: &Contract,
    part: RecordPart,
    settings: &[(&str, &str)],
) -> Result<Running> {
    let (subject, settings) = (SUBJECT.into(), settings.iter().copied().collect::<Properties>());
    let mut context = RuleContext::new(rule, contract, &subject, Direction::Write, &settings);
    context.part = part;
    let services = Services::default();
    services.fail("wrap sealed", denial().context("the key `sealed`"));
    let executors = Client::new(&services, &[]).keyring.executors();
    let executor = executors.iter().find(|executor| rule.has_type(executor.rule_type()));
    executor.unwrap().compile(&context).map(Running)
}

fn bare() -> Contract {
    Contract::new(Format::Json, "{}")
}

#[test]
fn a_records_key_is_encrypted_at_random_only_on_request() {
    const ALLOW: &str = "encrypt.allow.random.record.keys";
    for rule_type in ["ENCRYPT", "ENCRYPT_PAYLOAD"] {
        let mut rule = rule();
        rule.rule_type = rule_type.into();
        let write = |rule: &Rule, settings| {
            writer(rule, &bare(), RecordPart::Key, settings).and_then(|it| it.bytes(b"k"))
        };
        let error = write(&rule, &[]).unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidRule && error.message().contains(ALLOW));
        write(&rule, &[(ALLOW, "true")]).unwrap();
        write(&rule.clone().with_param(ALLOW, "true"), &[]).unwrap();
        write(&rule.with_param("encrypt.dek.algorithm", "AES256_SIV"), &[]).unwrap();
    }
}

#[test]
fn an_unknown_parameter_stops_writes_and_not_reads() {
    let client = Client::new(&Services::default(), &[]);
    let sealed = client.writer(&rule()).text("secret").unwrap();
    for name in ["encrypt.dek.expiry.day", "encrypt.dek.expiry", "encypt.dek.expiry.days"] {
        let misspelt = rule().with_param(name, "30");
        for (rule, contract) in [(&misspelt, bare()), (&rule(), bare().with_property(name, "30"))] {
            let error = writer(rule, &contract, RecordPart::Value, &[]).err().unwrap();
            assert!(error.message().contains("did you mean `encrypt.dek.expiry.days`"), "{error}");
        }
        assert_eq!(client.reader(&misspelt).text(&sealed).unwrap(), "secret");
    }
    let known =
        rule().with_param("encrypt.alternate.kms.key.ids", "b").with_param("dlq.topic", "d");
    let noted = bare().with_property("encrypt.reason", "audit");
    writer(&known, &noted, RecordPart::Value, &[]).unwrap();
}

#[test]
fn an_error_of_the_kms_does_not_show_a_sensitive_parameter() {
    let mut contract = bare().with_property("encrypt.kms.key.id", "sealed");
    contract.metadata.as_mut().unwrap().sensitive.insert("encrypt.kms.key.id".into());
    let mut rule = rule();
    rule.params.remove("encrypt.kms.key.id");
    let error = writer(&rule, &contract, RecordPart::Value, &[]).unwrap().text("x").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Denied);
    assert!(error.message().contains("the key `<REDACTED>`"), "{error}");
}

#[test]
fn a_key_that_was_deleted_for_good_is_reported_as_gone() {
    let services = Services::default();
    let sealed = Client::new(&services, &[]).writer(&rule()).text("secret").unwrap();
    let read = || Client::new(&services, &[]).reader(&rule()).text(&sealed).unwrap_err();
    services.state().deks.clear();
    assert!(read().message().contains("gone"));
    Client::new(&services, &[]).writer(&rule()).text("later").unwrap();
    assert!(read().message().contains("deleted and is gone"));
}

#[test]
fn a_used_up_key_writes_no_more_until_its_rule_has_an_expiry() {
    let client = Client::new(&Services::default(), &[("encrypt.dek.max.uses", "1000")]);
    let writer = client.writer(&rule());
    let sealed = writer.bytes(b"first").unwrap();
    client.keyring.add_uses(&DekId::new("kek", SUBJECT, Algorithm::Aes256Gcm), 1, (1 << 32) - 3);
    assert_eq!([(); 4].map(|()| writer.bytes(b"x").is_ok()), [true, true, false, false]);
    let error = writer.bytes(b"x").unwrap_err();
    assert!(!error.is_retriable() && error.message().contains("`encrypt.dek.expiry.days`"));
    assert_eq!(client.reader(&rule()).bytes(&sealed).unwrap(), b"first");
    assert_eq!(version_of(&client.writer(&rotating()).bytes(b"x").unwrap()), 2);
}

#[test]
fn plaintext_passes_where_writers_leave_it_and_no_key_is_asked_for() {
    let services = Services::default();
    let sealed = Client::new(&services, &[]).writer(&rule()).text("secret").unwrap();
    services.state().calls.clear();
    let reader = Client::new(&services, &[]).reader(&rule());
    let CompiledRule::Field(decrypt) = &reader.0 else { panic!("it is a field rule") };
    let apply = |text: &str| {
        let record = Value::Map(vec![("field".into(), Value::String(text.into()))]);
        let outcome = record.view(Limits::default(), |record| {
            let field = FieldRef::new(record, "field", FieldType::String).unwrap();
            decrypt.apply(&field.possibly_clear(), &mut Output::default())
        });
        outcome.unwrap()
    };
    for clear in ["Anna", "ann@example.com", "0123456789abcdef0123456789abcdef01234567"] {
        assert!(matches!(apply(clear), Ok(FieldOutcome::Pass)), "{clear}");
    }
    assert!(apply(&sealed).unwrap_err().into_load().is_ok());
    assert_eq!(services.state().calls, [""; 0]);

    assert!(reader.text("Anna").is_err(), "every writer encrypts this place");
    assert!(matches!(apply(&sealed), Ok(FieldOutcome::Text)));
    for damaged in [&sealed[..sealed.len() - 4], &format!("!?{}", &sealed[2..])] {
        assert!(apply(damaged).unwrap_err().into_load().is_err());
    }
}
