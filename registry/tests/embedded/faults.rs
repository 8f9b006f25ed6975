//! The failures that a test can stage, and the log of requests.

use std::{
    net::TcpListener,
    time::{Duration, Instant},
};

use kafka_contracts_registry::{
    EmbeddedRegistry, Fault, HttpRegistry, RegistryAdmin, RegistryServer,
};
use kafka_contracts_serdes::{Deleted, ErrorKind, internal::support::runtime::block_on};
use serde_json::json;

use crate::{
    api::{Api, With, record, rule},
    keys::KEKS,
};

#[test]
fn faults_hit_the_requests_they_match_in_order_and_are_used_up() {
    let api = Api::new();
    api.server.inject(Fault::status(503).on_path("/config").times(2));
    api.server.inject(Fault::status(401).on_method("put"));
    api.server.inject(Fault::status(500).on_path("/config"));
    assert!(api.get("/subjects").is_ok());
    assert_eq!([(); 4].map(|()| api.get("/config").err()), [Some(503), Some(503), Some(500), None]);
    assert_eq!(api.put("/config", &json!({ "normalize": true })), Err(401));
    assert_eq!(api.get("/config").unwrap().get("normalize"), None);

    api.server.inject(Fault::status(429).with_retry_after(Duration::from_millis(1500)).always());
    for _ in 0..3 {
        assert_eq!(api.exchange("GET", "/", String::new()).unwrap().1["retry-after"], "2");
    }
    api.server.clear_faults();
    assert!(api.get("/").is_ok());
}

#[test]
fn a_lost_reply_follows_the_change_and_a_dropped_connection_precedes_it() {
    for (fault, subjects) in
        [(Fault::dropped_connection(), json!([])), (Fault::lost_reply(), json!(["s"]))]
    {
        let api = Api::new();
        api.server.inject(fault);
        assert!(api.exchange("POST", "/subjects/s/versions", record(&[]).to_string()).is_err());
        assert_eq!(api.get("/subjects"), Ok(subjects));
    }
}

#[test]
fn a_delay_answers_late_and_silence_never() {
    let api = Api::new();
    let (started, delay) = (Instant::now(), Duration::from_millis(100));
    api.server.inject(Fault::delay(delay));
    assert!(api.get("/").is_ok() && started.elapsed() >= delay);

    api.server.inject(Fault::silence());
    let client = HttpRegistry::builder().url(api.server.url()).call_timeout(delay).build().unwrap();
    let error = block_on(client.subjects(Deleted::Exclude)).unwrap_err();
    assert!(error.message().contains("timed out"), "{error}");
}

#[test]
fn requests_are_logged_even_in_an_outage() {
    let api = Api::new();
    api.server.set_outage(true);
    assert!(api.exchange("GET", "/subjects?deleted=true", String::new()).is_err());
    api.server.set_outage(false);
    api.put("/config", &json!({})).unwrap();
    let log = api.server.requests();
    assert_eq!(
        Vec::from_iter(log.iter().map(ToString::to_string)),
        ["GET /subjects?deleted=true", "PUT /config"]
    );
    assert_eq!((api.server.request_count(), log[1].body_bytes), (2, 2));
    api.server.clear_requests();
    assert_eq!((api.server.request_count(), api.server.requests()), (0, vec![]));
}

#[test]
fn the_community_edition_drops_rules_and_has_no_keys() {
    let api = Api::new();
    api.server.set_community_edition(true);
    api.put("/config", &json!({ "overrideRuleSet": { "domainRules": [rule("o", "")] } })).unwrap();
    api.register(
        "s",
        &record(&[]).with_rules([rule("r", "")]).with_properties(json!({ "a": "b" })),
    )
    .unwrap();
    let stored = api.latest("s");
    assert_eq!((stored.get("ruleSet"), stored.get("metadata")), (None, None));
    assert_eq!(api.get(KEKS), Err(404));
}

#[test]
fn a_server_listens_on_loopback_and_a_taken_port_is_an_error() {
    assert!(RegistryServer::start().unwrap().address().ip().is_loopback());
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let refused = RegistryServer::serve_at(EmbeddedRegistry::new(), taken.local_addr().unwrap());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Io);
}
