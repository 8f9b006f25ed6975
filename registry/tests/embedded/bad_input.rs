//! Bad requests get Confluent's error codes, and change nothing.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    api::{Api, With, avro, json_schema, proto3, record, reference, rule},
    keys::{KEKS, kek},
};

#[test]
fn a_bad_path_has_its_code() {
    let api = Api::new();
    api.register("s", &record(&[])).unwrap();
    for (path, code) in [
        ("/subjects/other/versions", 40401),
        ("/subjects/other/versions/1", 40401),
        ("/subjects/s/versions/2", 40402),
        ("/subjects/s/versions/0", 42202),
        ("/subjects/s/versions/-2", 42202),
        ("/subjects/s/versions/99999999999", 42202),
        ("/subjects/s/versions/first", 42202),
        ("/schemas/ids/2", 40403),
        ("/schemas/ids/-1", 40403),
        ("/schemas/guids/00000000-0000-0000-0000-000000000000", 40403),
        ("/subjects/%FF/versions", 400),
        ("/subjects?limit=some", 400),
        ("/subjects/s/metadata?key=alone", 400),
        ("/nowhere", 404),
        ("/subjects/s", 405),
    ] {
        assert_eq!(api.get(path), Err(code), "{path}");
    }
}

#[test]
fn a_bad_registration_has_its_code() {
    let api = Api::new();
    let ruled = |rule| record(&[]).with_rules([rule]);
    for (body, code) in [
        (json!({ "schema": "{" }), 42201),
        (json!({ "schema": 7 }), 42201),
        (avro(json!("Unknown")), 42201),
        (json_schema(json!({ "type": "text" })), 42201),
        (json_schema(json!({ "$ref": "#/nowhere" })), 42201),
        (proto3("message M { int32 a = 1; int32 b = 1; }"), 42201),
        (proto3("").with("schema", "AAAA"), 42201),
        (record(&[]).with("schemaType", "XML"), 42201),
        (record(&[]).with("references", [json!({ "name": "n" })]), 42201),
        (record(&[]).with("references", [reference("n", "s", i32::MIN)]), 42201),
        (record(&[]).with("metadata", json!({ "tags": 1 })), 42201),
        (record(&[]).with("schemaTagsToAdd", [json!({})]), 42201),
        (json!({ "schema": "[".repeat(100_000) }), 42201),
        (record(&[]).with("version", "next"), 42202),
        (json_schema(json!({ "title": "x".repeat(5 << 20) })), 42209),
        (ruled(rule("two words", "")), 42210),
        (ruled(rule("r", "").with("mode", "UPGRADE")), 42210),
        (ruled(rule("r", "").with("kind", "WISH")), 42210),
        (ruled(rule("r", "").with("onFailure", "NONE,ERROR")), 42210),
        (record(&[]).with_rules([rule("r", ""), rule("r", "")]), 42210),
        (json!([]), 400),
    ] {
        assert_eq!(api.register("s", &body), Err(code), "{:.200}", body.to_string());
    }
    for subject in ["a%00b", "__GLOBAL", "__EMPTY", ":.__GLOBAL:s", ":.eu:"] {
        assert_eq!(api.register(subject, &record(&[])), Err(42208), "{subject}");
    }
    for body in ["", "{", &"[".repeat(100_000)] {
        assert_eq!(api.call("POST", "/subjects/s/versions", body.to_owned()), Err(400));
    }
    assert_eq!(api.get("/subjects?deleted=true"), Ok(json!([])));
}

#[test]
fn null_and_unknown_members_are_ignored() {
    let nulls = ["schemaType", "references", "metadata", "ruleSet", "id", "version", "novelty"];
    let api = Api::new();
    api.register("s", &record(&[])).unwrap();
    let body = nulls.iter().fold(record(&[]), |body, name| body.with(name, Value::Null));
    assert_eq!(api.register("s", &body), Ok((1, 1)));
}

#[test]
fn a_refusal_does_not_repeat_what_may_be_a_secret() {
    let api = Api::new();
    for (method, path, body) in [
        (
            "POST",
            "/subjects/s/versions",
            record(&[]).with("metadata", json!({ "properties": "s3cret" })),
        ),
        (
            "POST",
            "/subjects/s/versions",
            record(&[]).with_rules([rule("r", "").with("params", "s3cret")]),
        ),
        ("PUT", "/config", json!({ "defaultMetadata": { "properties": "s3cret" } })),
        ("POST", KEKS, kek("k").with("kmsProps", "s3cret")),
        ("POST", &format!("{KEKS}/k/deks/s"), json!({ "version": "s3cret" })),
    ] {
        let (status, _, text) = api.exchange(method, path, body.to_string()).unwrap();
        assert!(status == 422 && !text.contains("s3cret"), "{text}");
    }
}

/// The status line that answers a request which is never finished.
fn answer_to_unfinished(api: &Api, header: &str, body: &[u8]) -> String {
    let mut socket = TcpStream::connect(api.server.address()).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    write!(socket, "POST /subjects/s/versions HTTP/1.1\r\nhost: x\r\n{header}\r\n\r\n").unwrap();
    socket.write_all(body).unwrap();
    BufReader::new(socket).lines().next().unwrap().unwrap()
}

#[test]
fn an_oversized_body_is_refused_before_it_ends() {
    let api = Api::new();
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(9);
    for (header, body) in [
        ("content-length: 99999999999", ""),
        ("content-length: 9000000\r\nexpect: 100-continue", ""),
        ("transfer-encoding: chunked", chunks.as_str()),
    ] {
        assert!(answer_to_unfinished(&api, header, body.as_bytes()).starts_with("HTTP/1.1 413"));
    }
    assert_eq!(api.call("POST", "/subjects/s/versions", " ".repeat(9 << 20)), Err(413));
    assert_eq!(api.register("s", &record(&[])), Ok((1, 1)));
}
