//! Credentials reach the registry, and nothing else.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::Duration,
};

use kafka_contracts_registry::{HttpRegistry, OAuthClient};
use kafka_contracts_serdes::ErrorKind;
use serde_json::{Value, json};

use crate::{
    configured, fetch, quick,
    scripted::{Server, Step, hang_up, refusal, reply, reply_with, schema},
};

/// `me:p@ss:w` as RFC 7617 encodes it.
const BASIC: &str = "Basic bWU6cEBzczp3";

fn token(name: &str, expires_in: impl Into<Value>) -> Step {
    reply(200, json!({"access_token": name, "expires_in": expires_in.into()}))
}

fn with_oauth(registry: &Server, issuer: &Server) -> HttpRegistry {
    quick(&registry.url).oauth(OAuthClient::new(&issuer.url, "me", "p@ss:w")).build().unwrap()
}

#[test]
fn basic_credentials_come_from_any_source() {
    let server = Server::playing([schema()]);
    let source = "basic.auth.credentials.source";
    let jaas =
        r#"org.example.Login required note="password=no" username='me' password = "p@ss:w";"#;
    for registry in [
        quick(&server.url).basic_auth("me", "p@ss:w").build(),
        HttpRegistry::new(&format!("http://me:p%40ss%3Aw@{}", server.address())),
        configured(&server.url, &[("basic.auth.user.info", "me:p@ss:w")]),
        configured(
            &server.url,
            &[(source, "user_info"), ("schema.registry.basic.auth.user.info", "me:p@ss:w")],
        ),
        configured(&server.url, &[(source, "SASL_INHERIT"), ("sasl.jaas.config", jaas)]),
        configured(
            &server.url,
            &[(source, "SASL_INHERIT"), ("sasl.username", "me"), ("sasl.password", "p@ss:w")],
        ),
    ] {
        fetch(&registry.unwrap()).unwrap();
    }
    assert_eq!(server.header("authorization"), [BASIC; 6]);
}

#[test]
fn credentials_in_a_url_go_to_that_url_only() {
    let [first, second] = [hang_up(), schema()].map(|step| Server::playing([step]));
    let urls = format!("http://me:p%40ss%3Aw@{},{}", first.address(), second.url);
    fetch(&quick(&urls).build().unwrap()).unwrap();
    assert_eq!([first, second].map(|server| server.header("authorization")), [[BASIC], [""]]);
}

#[test]
fn a_bearer_token_travels_with_confluent_clouds_headers() {
    let server = Server::playing([schema()]);
    let settings = [
        ("bearer.auth.token", "t0"),
        ("bearer.auth.logical.cluster", "lsrc-1"),
        ("bearer.auth.identity.pool.id", "pool-1"),
        ("request.header.X-Team", "sales"),
    ];
    fetch(&configured(&server.url, &settings).unwrap()).unwrap();
    let names = ["authorization", "target-sr-cluster", "confluent-identity-pool-id", "x-team"];
    assert_eq!(
        names.map(|n| server.header(n).concat()),
        ["Bearer t0", "lsrc-1", "pool-1", "sales"]
    );
}

#[test]
fn a_token_source_is_asked_for_each_request() {
    let server = Server::playing([reply(503, ""), schema()]);
    let count = AtomicU32::new(0);
    let source =
        move || std::future::ready(Ok(format!("t{}", count.fetch_add(1, Ordering::Relaxed))));
    fetch(&quick(&server.url).bearer_token_from(source).build().unwrap()).unwrap();
    assert_eq!(server.header("authorization"), ["Bearer t0", "Bearer t1"]);
}

#[test]
fn concurrent_calls_share_one_oauth_token() {
    let [server, issuer] = [schema(), token("t0", 3600)].map(|step| Server::playing([step]));
    let settings = [
        ("bearer.auth.credentials.source", "OAUTHBEARER"),
        ("bearer.auth.issuer.endpoint.url", &format!("{}/token?tenant=1", issuer.url)),
        ("bearer.auth.client.id", "me"),
        ("bearer.auth.client.secret", "p@ss:w"),
        ("bearer.auth.scope", "api://sr/.default"),
        ("request.header.X-Key", "for the registry"),
    ];
    let registry = configured(&server.url, &settings).unwrap();
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| fetch(&registry).unwrap()))));
    assert_eq!(server.header("authorization"), ["Bearer t0"; 8]);
    assert_eq!(issuer.lines(), ["POST /token?tenant=1"]);
    assert_eq!([issuer.header("authorization"), issuer.header("x-key")], [[BASIC], [""]]);
    let form = "grant_type=client_credentials&scope=api%3A%2F%2Fsr%2F.default";
    assert_eq!(issuer.requests()[0].body, form);
}

#[test]
fn a_token_is_renewed_when_it_runs_out() {
    // The claims are {"exp":1}.
    let jwt = reply(200, json!({"access_token": "h.eyJleHAiOjF9.s"}));
    let issuer = Server::playing([jwt, token("t1", "0"), token("t2", 1), token("t3", 1e30)]);
    let server = Server::playing([schema()]);
    let registry = with_oauth(&server, &issuer);
    for pause in [0, 0, 0, 850, 0] {
        thread::sleep(Duration::from_millis(pause));
        fetch(&registry).unwrap();
    }
    let tokens = ["h.eyJleHAiOjF9.s", "t1", "t2", "t3", "t3"].map(|t| format!("Bearer {t}"));
    assert_eq!(server.header("authorization"), tokens);
}

#[test]
fn a_valid_token_outlasts_an_outage_of_its_issuer() {
    let issuer = Server::playing([token("t0", 4), reply(503, "")]);
    let server = Server::playing([schema()]);
    let buffer = Duration::from_secs(2);
    let client = OAuthClient::new(&issuer.url, "me", "p").with_expiry_buffer(buffer);
    let registry = quick(&server.url).oauth(client).build().unwrap();
    for pause in [Duration::ZERO, buffer, Duration::ZERO] {
        thread::sleep(pause);
        fetch(&registry).unwrap();
    }
    assert_eq!(issuer.lines().len(), 2);
}

#[test]
fn a_refused_token_is_replaced_once() {
    let issuer = Server::answering(|index, _| token(&format!("t{index}"), 3600));
    let server = Server::playing([reply(401, ""), schema(), reply(401, "")]);
    let registry = with_oauth(&server, &issuer);
    fetch(&registry).unwrap();
    assert_eq!(fetch(&registry).unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!(
        server.header("authorization"),
        ["Bearer t0", "Bearer t1", "Bearer t1", "Bearer t2"]
    );
}

#[test]
fn an_issuers_outage_is_retried_and_its_refusal_is_not() {
    let denial = json!({"error": "invalid_client", "error_description": "p@ss:w is wrong"});
    let issuer = Server::playing([hang_up(), reply(503, ""), reply(400, denial)]);
    let error = fetch(&with_oauth(&Server::playing([schema()]), &issuer)).unwrap_err();
    assert_eq!((error.kind(), issuer.lines().len()), (ErrorKind::Denied, 3));
    assert!(error.message().contains("invalid_client") && !error.message().contains("p@ss"));
}

#[test]
fn nothing_follows_a_redirect_to_another_origin() {
    let elsewhere = Server::playing([schema()]);
    for status in [301, 302, 307, 308] {
        let location = format!("location: {}/x\r\n", elsewhere.url);
        let server = Server::playing([reply_with(status, &location, "")]);
        let error = fetch(&quick(&server.url).bearer_token("t0").build().unwrap()).unwrap_err();
        assert!(error.message().contains(&format!("redirect to {}", elsewhere.url)), "{error}");
        fetch(&with_oauth(&server, &server)).unwrap_err();
    }
    assert!(elsewhere.lines().is_empty());
}

#[test]
fn a_redirect_within_the_origin_is_followed_a_few_times() {
    let moved = reply_with(307, "location: /moved\r\n", "");
    let server = Server::playing([moved.clone(), schema(), moved]);
    let registry = quick(&server.url).build().unwrap();
    fetch(&registry).unwrap();
    assert_eq!(server.lines()[1], "GET /moved");
    assert_eq!(fetch(&registry).unwrap_err().code(), Some(307));
}

#[test]
fn no_credential_shows_even_if_the_server_repeats_it() {
    let echo = Server::answering(|_, request| refusal(40101, &format!("{:?}", request.headers)));
    let plain = Server::playing([refusal(40101, "hunter2 is wrong")]);
    let dead = Server::playing([hang_up()]);
    let issuer = Server::playing([token("hunter2", 3600)]);
    let in_url = |server: &Server| quick(&format!("http://me:hunter2@{}", server.address()));
    let oauth = OAuthClient::new(&issuer.url, "me", "hunter2-too");
    assert!(!format!("{oauth:?}").contains("hunter2"));
    for builder in [
        in_url(&echo),
        in_url(&plain),
        in_url(&dead),
        quick(&plain.url).basic_auth("me", "hunter2"),
        quick(&echo.url).bearer_token("hunter2"),
        quick(&echo.url).header("x-key", "hunter2"),
        quick(&echo.url).oauth(oauth),
        quick(&echo.url).proxy(format!("http://me:hunter2@{}", echo.address())),
    ] {
        let registry = builder.clone().build().unwrap();
        let shown = format!("{builder:?} {registry:?} {:?}", fetch(&registry).unwrap_err());
        assert!(!shown.contains("hunter2") && !shown.contains("bWU6aHVudGVyMg"), "{shown}");
    }
}

#[test]
fn a_managed_identity_gets_its_token_from_the_metadata_service_and_not_through_a_proxy() {
    const QUERY: &str = "api-version=2018-02-01&resource=api://registry&client_id=the-identity";
    for (source, names) in [("UAMI", "uami"), ("OAUTHBEARER_AZURE_IMDS", "issuer")] {
        let (proxy, service) =
            (Server::playing([schema()]), Server::playing([token("t0", "86399")]));
        let [url, query] = ["url", "query"].map(|it| format!("bearer.auth.{names}.endpoint.{it}"));
        let settings = [
            ("bearer.auth.credentials.source", source),
            (&url, &service.url),
            ("proxy", &proxy.url),
            (&query, QUERY),
        ];
        let registry = configured(&proxy.url, &settings).unwrap();
        (0..2).for_each(|_| drop(fetch(&registry).unwrap()));
        assert_eq!(service.lines(), [format!("GET /?{QUERY}")]);
        assert_eq!(
            (service.header("metadata"), service.header("authorization")),
            (vec!["true".into()], vec!["".into()])
        );
        assert_eq!(proxy.header("authorization"), ["Bearer t0"; 2]);
        assert!(
            configured(&proxy.url, &settings[..3])
                .unwrap_err()
                .message()
                .contains("endpoint.query")
        );
    }
}
