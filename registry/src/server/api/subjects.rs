//! `/subjects` and `/compatibility/subjects`.

use std::collections::BTreeMap;

use kafka_contracts_serdes::{Deleted, Subject};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::{
    Call, Reply,
    call::version,
    contracts::{answer, bare_schema, formatted, registration},
    http_error, no_such_path, ok, wrong_method,
};

pub(super) fn route(call: &Call, path: &[&str]) -> Reply {
    let registry = call.registry;
    let Some((subject, path)) = path.split_first() else {
        return if call.method == "GET" { list(call) } else { Err(wrong_method()) };
    };
    let subject = &Subject::from(*subject);
    match (call.method, path) {
        ("POST", []) => {
            let (sent, state) = (registration(call, call.object()?)?, registry.read());
            let found = state.look_up(subject, &sent.contract, sent.normalize, call.deleted())?;
            answer(call, &state, found)
        }
        ("DELETE", []) => ok(registry.write().delete_subject(subject, call.deletion())?),
        ("GET", ["metadata"]) => latest_with_metadata(call, subject),
        ("GET", ["versions"]) => {
            let state = registry.read();
            let mut numbers = state.version_numbers(subject, call.deleted())?;
            if call.flag("deletedOnly") {
                let live = state.version_numbers(subject, Deleted::Exclude).unwrap_or_default();
                numbers.retain(|number| !live.contains(number));
            }
            call.page(numbers)
        }
        ("POST", ["versions"]) => {
            let sent = registration(call, call.object()?)?;
            let mut state = registry.write();
            let stored = state.register(subject, sent)?;
            let mut stored = formatted(call, &state, stored)?;
            stored.subject = None;
            ok(stored)
        }
        ("GET", ["versions", number]) => {
            let state = registry.read();
            answer(call, &state, state.version(subject, version(number)?, call.deleted())?)
        }
        ("GET", ["versions", number, "schema"]) => {
            let state = registry.read();
            bare_schema(call, &state, state.version(subject, version(number)?, call.deleted())?)
        }
        ("GET", ["versions", number, "referencedby"]) => {
            call.page(registry.read().referenced_by(subject, version(number)?)?)
        }
        ("DELETE", ["versions", number]) => {
            ok(registry.write().delete_version(subject, version(number)?, call.deletion())?)
        }
        (_, [] | ["metadata" | "versions"] | ["versions", _]) => Err(wrong_method()),
        _ => Err(no_such_path()),
    }
}

pub(super) fn compatibility(call: &Call, path: &[&str]) -> Reply {
    let (subject, against) = match path {
        [subject, "versions"] => (subject, None),
        [subject, "versions", number] => (subject, Some(version(number)?)),
        _ => return Err(no_such_path()),
    };
    if call.method != "POST" {
        return Err(wrong_method());
    }
    let (sent, state) = (registration(call, call.object()?)?, call.registry.read());
    let messages =
        state.incompatibilities(&(*subject).into(), &sent.contract, against, sent.normalize)?;
    if call.flag("verbose") {
        ok(json!({ "is_compatible": messages.is_empty(), "messages": messages }))
    } else {
        ok(json!({ "is_compatible": messages.is_empty() }))
    }
}

fn list(call: &Call) -> Reply {
    let state = call.registry.read();
    let is_live = |subject| state.version_numbers(subject, Deleted::Exclude).is_ok();
    call.page(state.subject_names(call.deleted()).filter(|subject| {
        call.has_prefix(subject) && !(call.flag("deletedOnly") && is_live(subject))
    }))
}

fn latest_with_metadata(call: &Call, subject: &Subject) -> Reply {
    if call.params("key").count() != call.params("value").count() {
        return Err(http_error(400, "each `key` needs a `value`"));
    }
    let state = call.registry.read();
    let find = |decode: fn(&str) -> String| {
        let pairs = call.params("key").map(decode).zip(call.params("value").map(decode));
        state.latest_with_metadata(subject, &pairs.collect::<BTreeMap<_, _>>(), call.deleted())
    };
    // Python encodes keys and values twice.
    let found = find(str::to_owned)
        .or_else(|_| find(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()))?;
    answer(call, &state, found)
}
