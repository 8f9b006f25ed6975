//! Confluent's REST API. Each module matches the paths under its first segment.

mod associations;
mod call;
mod contracts;
mod keys;
mod schemas;
mod settings;
mod subjects;

use kafka_contracts_serdes::{Error, ErrorKind, Result};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::json;

pub(super) use self::call::Call;

/// The body of the answer. `None` is 204.
pub(super) type Reply = Result<Option<String>>;

pub(super) fn route(call: &Call, path: &str) -> Reply {
    let path = path.strip_suffix('/').unwrap_or(path);
    let segments = (path.split('/').skip_while(|segment| segment.is_empty()))
        .map(|segment| percent_decode_str(segment).decode_utf8())
        .collect::<Result<Vec<_>, _>>()
        .map_err(|_| http_error(400, "the path is not UTF-8"))?;
    let segments: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();
    match segments.as_slice() {
        ["contexts", context, rest @ ..] if !rest.is_empty() => {
            let (call, path) = (call.in_context(context), rest.iter().enumerate());
            let is_subject = |at: usize| {
                matches!(
                    rest[..at],
                    ["subjects" | "config" | "mode"]
                        | ["compatibility", "subjects"]
                        | [_, _, "keks", _, "deks"]
                )
            };
            let mut path: Vec<_> = path
                .map(|(at, it)| if is_subject(at) { call.qualify(it) } else { (*it).to_owned() })
                .collect();
            path.extend(matches!(rest, ["config" | "mode"]).then(|| call.qualify("")));
            route_segments(&call, &path.iter().map(String::as_str).collect::<Vec<_>>())
        }
        segments => route_segments(call, segments),
    }
}

fn route_segments(call: &Call, segments: &[&str]) -> Reply {
    match segments {
        [] => ok(json!({})),
        ["subjects", rest @ ..] => subjects::route(call, rest),
        ["compatibility", "subjects", rest @ ..] => subjects::compatibility(call, rest),
        ["schemas", rest @ ..] => schemas::route(call, rest),
        ["contexts"] if call.method == "GET" => call.page(call.registry.read().contexts()),
        ["config"] => settings::config(call, &"".into()),
        ["config", scope] => settings::config(call, &(*scope).into()),
        ["mode"] => settings::mode(call, &"".into()),
        ["mode", scope] => settings::mode(call, &(*scope).into()),
        ["associations", rest @ ..] => associations::route(call, rest),
        ["dek-registry", "v1", "keks", rest @ ..] if !call.community_edition => {
            keys::route(call, rest)
        }
        _ => Err(no_such_path()),
    }
}

/// An error that Confluent has no code for: its `error_code` is the HTTP status.
pub(super) fn http_error(status: u16, message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Registry, message).with_code(status.into())
}

fn ok(body: impl Serialize) -> Reply {
    serde_json::to_string(&body).map(Some).map_err(|cause| http_error(500, cause.to_string()))
}

fn no_such_path() -> Error {
    http_error(404, "HTTP 404 Not Found")
}

fn wrong_method() -> Error {
    http_error(405, "HTTP 405 Method Not Allowed")
}
