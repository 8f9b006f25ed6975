//! `/schemas`.

use kafka_contracts_serdes::{Format, Result, Subject};
use serde_json::json;

use super::{
    Call, Reply,
    contracts::{answer, bare_schema, formatted},
    no_such_path, ok, wrong_method,
};
use crate::embedded::{Code, members};

pub(super) fn route(call: &Call, path: &[&str]) -> Reply {
    if call.method != "GET" {
        return Err(wrong_method());
    }
    let state = call.registry.read();
    let subject = call.param("subject").map(Subject::from);
    let subject = subject.as_ref();
    match path {
        [] => {
            let mut versions: Vec<_> = (state.all_versions(call.deleted()))
                .filter(|version| version.subject.as_ref().is_some_and(|s| call.has_prefix(s)))
                .collect();
            if call.flag("latestOnly") {
                versions.reverse();
                versions.dedup_by(|a, b| a.subject == b.subject);
                versions.reverse();
            }
            call.page(versions)
        }
        ["types"] => ok([Format::Json, Format::Protobuf, Format::Avro]),
        ["guids", guid] => {
            let guid =
                guid.parse().map_err(|_| Code::SchemaNotFound.error("that is not a GUID"))?;
            answer(call, &state, state.by_guid(guid)?)
        }
        ["ids", number] => {
            let mut answer = members(&formatted(call, &state, state.by_id(id(number)?, subject)?)?);
            answer.remove("id");
            if call.flag("fetchMaxId") {
                answer.insert("maxId".into(), state.last_id(subject).into());
            }
            ok(answer)
        }
        ["ids", number, "schema"] => bare_schema(call, &state, state.by_id(id(number)?, subject)?),
        ["ids", number, "versions"] => {
            let uses = state.uses_of(id(number)?, subject, call.deleted())?.into_iter();
            call.page(
                uses.map(|(subject, version)| json!({ "subject": subject, "version": version })),
            )
        }
        ["ids", number, "subjects"] => {
            let uses = state.uses_of(id(number)?, subject, call.deleted())?.into_iter();
            let mut subjects: Vec<_> = uses.map(|(subject, _)| subject).collect();
            subjects.dedup();
            call.page(subjects)
        }
        _ => Err(no_such_path()),
    }
}

fn id(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Code::SchemaNotFound.error("that is not a schema id"))
}
