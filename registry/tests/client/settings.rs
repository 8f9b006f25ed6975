//! A bad setting is named, and its value is not.

use kafka_contracts_registry::{HttpRegistry, PROPERTY_NAMES};
use kafka_contracts_serdes::{ErrorKind, Properties, internal::PropertiesExt};

use crate::configured;

/// Nothing here makes a request.
const URL: &str = "http://127.0.0.1";

#[test]
fn a_bad_value_names_its_key() {
    for (key, value, named) in [
        ("schema.registry.url", "hunter2:8081", ""),
        ("schema.registry.url", "ftp://me:hunter2@host", ""),
        ("schema.registry.url", "http://me:12/hunter2@host", ""),
        ("schema.registry.url", "http://me:hunter2,x@host", ""),
        ("schema.registry.url", "http://host?key=hunter2", ""),
        ("schema.registry.url", ",", ""),
        ("max.retries", "-1", ""),
        ("schema.registry.retries.wait.ms", "hunter2", ""),
        ("http.read.timeout.ms", "0", ""),
        ("http.connect.timeout.ms", "0", ""),
        ("timeout", "NaN", ""),
        ("normalize.schemas", "hunter2", ""),
        ("basic.auth.user.info", "hunter2", ""),
        ("basic.auth.credentials.source", "USERINFO", "did you mean `USER_INFO`"),
        ("basic.auth.credentials.source", "USER_INFO", "basic.auth.user.info"),
        ("bearer.auth.credentials.source", "STATIC_TOKEN", "bearer.auth.token"),
        ("bearer.auth.credentials.source", "CUSTOM", "bearer_token_from"),
        ("bearer.auth.custom.provider.class", "org.example.Tokens", ""),
        ("bearer.auth.client.secret", "hunter2", "bearer.auth.issuer.endpoint.url"),
        ("bearer.auth.token", "hunter2\nx", "bearer token"),
        ("request.header.X-Key", "hunter2\nx", "x-key"),
        ("proxy", "socks5://me:hunter2@host", ""),
        ("proxy.host", "host", "proxy.port"),
        ("ssl.key.location", "hunter2", ""),
        ("schema.registry.ssl.keystore.key", "hunter2", "PEM"),
        ("schema.registry.ssl.truststore.certificates", "hunter2", "PEM"),
        ("schema.registry.ssl.enabled.protocols", "TLSv1", ""),
    ] {
        let error = configured(URL, &[(key, value)]).expect_err(key);
        let named = if named.is_empty() { key } else { named };
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.message().contains(named) && !error.message().contains("hunter2"), "{error}");
        assert!(PROPERTY_NAMES.iter().any(|n| *n == key || n.ends_with('.') && key.starts_with(n)));
    }
}

#[test]
fn two_kinds_of_credentials_are_an_error() {
    let both = [("basic.auth.user.info", "a:b"), ("bearer.auth.token", "t")];
    assert!(configured(URL, &both).unwrap_err().message().contains("keep one"));
}

#[test]
fn the_brokers_tls_settings_are_left_to_kafka() {
    let text = "url=http://127.0.0.1\nssl.truststore.location=kafka.jks\nmax.retries=";
    let mut properties = Properties::parse(text).unwrap();
    HttpRegistry::from_properties(&properties).unwrap();
    HttpRegistry::from_properties(properties.set("ssl.ca.location", "missing.pem")).unwrap_err();
    HttpRegistry::from_properties(properties.set("bootstrap.servers", "broker:9093")).unwrap();
}
