//! Credentials, and settings that are wrong.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
};

use super::*;

/// The URL of an OAuth issuer, and a message for each token that it gives.
fn issuer() -> (String, mpsc::Receiver<()>) {
    let (listener, (sender, tokens)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/token", listener.local_addr().unwrap());
    thread::spawn(move || {
        for (n, mut socket) in listener.incoming().flatten().enumerate() {
            let mut request =
                BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok);
            request.find(String::is_empty);
            sender.send(()).unwrap();
            let body =
                json!({ "access_token": format!("token-{n}"), "expires_in": 3600 }).to_string();
            let head = format!("connection: close\r\ncontent-length: {}", body.len());
            write!(socket, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n{body}").unwrap();
            request.for_each(drop);
        }
    });
    (url, tokens)
}

#[test]
fn a_token_that_ran_out_is_renewed_and_the_caches_are_kept() {
    let (server, (issuer, tokens)) = (serving(plain()), issuer());
    let old = written(&server);
    server.registry().add(SUBJECT, plain().with_property("new", "yes")).unwrap();
    let new = written(&server);
    let contracts = (builder(&server).property("bearer.auth.issuer.endpoint.url", issuer))
        .property("bearer.auth.client.id", "id")
        .property("bearer.auth.client.secret", "secret");
    let contracts = contracts.build().unwrap();
    read_json(&contracts.deserializer(TOPIC), &old).unwrap();
    server.inject(Fault::status(401));
    for record in [&new, &old] {
        assert_eq!(read_json(&contracts.deserializer(TOPIC), record).unwrap(), person());
    }
    assert_eq!((tokens.try_iter().count(), requests_to(&server, "/schemas/ids/1")), (2, 1));
}

#[test]
fn a_wrong_setting_is_named_with_the_nearest_right_one() {
    let server = RegistryServer::start().unwrap();
    for (key, value, says) in [
        ("schema.registry.ulr", "s3cret", "`schema.registry.url`"),
        ("basic.auth.userinfo", "me:s3cret", "`basic.auth.user.info`"),
        ("bearer.auth.tokn", "s3cret", "`bearer.auth.token`"),
        ("latest.cache.ttl.secs", "1", "`latest.cache.ttl.sec`"),
        ("http.read.timeout.sm", "1", "`http.read.timeout.ms`"),
        ("http.timeout.ms", "1", "`http."),
        ("max.retrys", "1", "`max.retries`"),
        ("basic.auth.user.info", "s3cret", "`user:password`"),
        ("basic.auth.credentials.source", "USERINFO", "USER_INFO"),
        ("schema.registry.url", "ftp://me:s3cret@localhost", "http"),
        ("max.retries", "-1", "whole number"),
        ("latest.cache.ttl.sec", "NaN", "seconds"),
        ("missing.schema.cache.ttl.sec", "-2", "seconds"),
        ("cache.capacity", "many", "number"),
    ] {
        let error = builder(&server).property(key, value).build().unwrap_err();
        let text = format!("{error} {error:?}");
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(text.contains(key) && text.contains(says) && !text.contains("s3cret"), "{text}");
    }
}

#[test]
fn kafkas_own_settings_may_share_the_file() {
    let server = serving(plain());
    let kafkas = [
        "bootstrap.servers",
        "acks",
        "retries",
        "retry.backoff.ms",
        "max.poll.records",
        "auto.offset.reset",
        "request.timeout.ms",
        "key.serializer",
        "value.deserializer",
        "ssl.ca.location",
        "ssl.truststore.location",
        "sasl.jaas.config",
        "https.ca.location",
        "client.id",
    ];
    let contracts =
        kafkas.iter().fold(builder(&server), |builder, key| builder.property(*key, "x"));
    write(&contracts.build().unwrap().serializer(TOPIC), &person()).unwrap();
}
