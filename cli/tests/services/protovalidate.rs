//! The conformance cases of protovalidate, which `scripts/services` writes out.

use std::{collections::BTreeMap, fs};

use kafka_contracts::{
    Contract, Contracts, Error, ErrorKind, Format, Protobuf, registry::EmbeddedRegistry,
};
use prost::{
    DecodeError,
    bytes::{Buf, BufMut},
    encoding::{DecodeContext, WireType},
};
use serde_json::{Value as Json, json};

use crate::support::service_variable;

/// A message that is already encoded.
struct Encoded(Vec<u8>);

impl prost::Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn merge_field(
        &mut self,
        _: u32,
        _: WireType,
        _: &mut impl Buf,
        _: DecodeContext,
    ) -> Result<(), DecodeError> {
        unreachable!("it is only written")
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {}
}

/// A client with a subject for each file. `validate.proto` is left to the built-in one.
fn client(files: &BTreeMap<String, Json>) -> Contracts {
    let is_case = |path: &str| path.starts_with("buf/validate/conformance/");
    let schemas = files.iter().filter(|(path, _)| is_case(path)).zip(1..).map(|((path, file), id)| {
        let imports = file["imports"].as_array().into_iter().flatten().filter(|it| is_case(it.as_str().unwrap()));
        let references: Json = imports.map(|it| json!({"name": it, "subject": format!("{}-value", it.as_str().unwrap()), "version": 1})).collect();
        json!({"subject": format!("{path}-value"), "version": 1, "id": id, "schemaType": "PROTOBUF",
               "schema": file["descriptor"], "references": references})
    });
    let registry = EmbeddedRegistry::new();
    registry.import(&json!({"schemas": schemas.collect::<Json>()}).to_string()).unwrap();
    let any = Contract::new(
        Format::Protobuf,
        "syntax = 'proto3'; import public 'google/protobuf/any.proto';",
    );
    registry.add("google/protobuf/any.proto-value", any).unwrap();
    kafka_contracts::builder().registry(registry).build().unwrap()
}

/// What is wrong with our verdict, if anything.
fn fault(case: &Json, outcome: &Result<(), Error>) -> Option<String> {
    let violations = outcome.as_ref().err().map_or(&[][..], Error::violations);
    let agrees = match case["expect"].as_str().unwrap() {
        "valid" => outcome.is_ok(),
        "violations" => {
            let expected = case["violations"].as_array().unwrap();
            let id = |it: &Json| {
                it["rule_id"].as_str().filter(|it| !it.is_empty()).unwrap_or("unnamed").to_owned()
            };
            // We name neither a key that fails, nor a oneof, which is no field.
            let is_at = |path: &str, it: &Json| {
                let field = it["field"].as_str().unwrap_or_default();
                let without_key =
                    field.rsplit_once('[').filter(|_| it["for_key"] == true).map(|it| it.0);
                let is_oneof =
                    id(it) == "required" && it["rule"].as_str().is_none_or(str::is_empty);
                is_oneof || path.replace('"', "") == without_key.unwrap_or(field).replace('"', "")
            };
            let matches = |ours: &Error, it: &Json| {
                ours.kind() == ErrorKind::Violation
                    && ours.rule() == Some(&id(it))
                    && is_at(ours.path().unwrap_or_default(), it)
            };
            violations.len() == expected.len()
                && expected.iter().all(|it| violations.iter().any(|ours| matches(ours, it)))
        }
        _ => violations
            .iter()
            .any(|it| matches!(it.kind(), ErrorKind::InvalidRule | ErrorKind::RuleFailed)),
    };
    (!agrees).then(|| {
        format!(
            "{}/{}: expected {} {}, got {outcome:?}",
            case["suite"], case["name"], case["expect"], case["violations"]
        )
    })
}

#[test]
fn every_case_holds_or_is_refused_as_an_edition() {
    let read = |name| {
        fs::read_to_string(format!("{}/{name}", service_variable("PROTOVALIDATE_CASES"))).unwrap()
    };
    let files: BTreeMap<String, Json> = serde_json::from_str(&read("files.json")).unwrap();
    let contracts = client(&files);
    let (mut faults, mut held, mut editions) = (Vec::new(), 0, 0);
    for line in read("cases.jsonl").lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let [file, message, payload] =
            ["file", "message", "payload"].map(|it| case[it].as_str().unwrap_or_default());
        let payload = Encoded(base64_simd::STANDARD.decode_to_vec(payload).unwrap());
        let outcome = contracts
            .serializer(file)
            .with_record_name(message)
            .serialize_blocking(&Protobuf(&payload))
            .map(drop);
        if outcome.as_ref().is_err_and(|it| it.message().contains("editions are not supported")) {
            editions += 1;
            continue;
        }
        held += 1;
        faults.extend(fault(&case, &outcome));
    }
    assert!(faults.is_empty(), "{} of {held} failed:\n{}", faults.len(), faults.join("\n"));
    assert_eq!((held, editions), (2_440, 432));
}
