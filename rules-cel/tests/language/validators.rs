//! `isEmail` and the other checks of a string's form.

use kafka_contracts_serdes::Value;

use crate::{assert_failures, support::Trial};

#[track_caller]
fn assert_judges(method: &str, accepted: &[&str], refused: &[&str]) {
    let trial = Trial::condition(&format!("message.{method}()"));
    let refused = refused.iter().chain(&[""]).map(|text| (text, "fail"));
    for (text, verdict) in accepted.iter().map(|text| (text, "pass")).chain(refused) {
        assert_eq!(trial.run(&Value::String((*text).into())).unwrap(), verdict, "{text:?}");
    }
    assert_failures(&[(&format!("null.{method}()"), "is not defined for (null_type)")]);
}

#[test]
fn email_addresses() {
    let long = format!("{}@example.com", "a".repeat(65));
    assert_judges(
        "isEmail",
        &[
            "a@example.com",
            "a.b+c@mail.example.org",
            "\"a b\"@example.com",
            "a@[127.0.0.1]",
            &long[1..],
        ],
        &[
            "nope",
            "a@",
            "@example.com",
            "a b@example.com",
            "a..b@example.com",
            "a@b@example.com",
            "a@example",
            "a@example.com.",
            "a@-example.com",
            "a@example.com\n",
            &long,
        ],
    );
}

#[test]
fn host_names() {
    let long = format!("{}.com", "a".repeat(64));
    assert_judges(
        "isHostname",
        &["localhost", "a-b.example.com", "example.com.", "3com.example", &long[1..]],
        &["a_b.example.com", "-a.com", "a-.com", "a..com", ".", "a b", "127.0.0.1", &long],
    );
}

#[test]
fn ip_addresses() {
    assert_judges(
        "isIpv4",
        &["0.0.0.0", "192.0.2.255"],
        &["192.0.2.256", "192.0.2", "192.0.2.01", " 192.0.2.1", "::1"],
    );
    assert_judges(
        "isIpv6",
        &["::", "2001:db8::1", "::ffff:192.0.2.1", "1:2:3:4:5:6:7:8"],
        &["1::2::3", "1:2:3:4:5:6:7", "12345::", "[::1]", "192.0.2.1"],
    );
}

#[test]
fn uris_need_a_scheme_and_references_do_not() {
    let absolute =
        ["https://example.com", "http://u:p@[::1]:80/a%20b?q=1#f", "urn:isbn:1", "file:///tmp"];
    let relative = ["/a/b", "../a?b", "#top", "//example.com/a", "example.com"];
    let broken =
        ["http://a b", "http://a/%2", "http://a/%zz", "1a://b", "http:", "http://[a]", "a#b#c"];
    assert_judges("isUri", &absolute, &[&relative[..], &broken].concat());
    assert_judges("isUriRef", &[&absolute[..], &relative].concat(), &broken);
}

#[test]
fn uuids() {
    assert_judges(
        "isUuid",
        &["123e4567-e89b-12d3-a456-426614174000", "123E4567-E89B-12D3-A456-426614174000"],
        &["123e4567e89b12d3a456426614174000", "123e4567-e89b-12d3-a456-42661417400g", "1-2-3-4-5"],
    );
}
