//! The names of the HTTP client's settings, which are known even in a build without the client.

/// As in Java, each of the `shared` names may also be given behind `schema.registry.`.
macro_rules! names {
    (alone: [$($alone:literal,)*] shared: [$($shared:literal,)*] prefixed: [$($prefixed:literal,)*]) => {
        &[
            $($alone,)*
            $($shared, concat!("schema.registry.", $shared),)*
            $(concat!("schema.registry.", $prefixed),)*
        ]
    };
}

/// Every key that `HttpRegistry::from_properties` knows. One that ends in `.` is a prefix.
pub const PROPERTY_NAMES: &[&str] = names! {
    alone: [
        "normalize.schemas",
    ]
    shared: [
        "url",
        "keeps.rules",
        "url.randomize",
        "max.retries",
        "retries.wait.ms",
        "retries.max.wait.ms",
        "http.connect.timeout.ms",
        "http.read.timeout.ms",
        "http.call.timeout.ms",
        "http.max.response.bytes",
        "timeout",
        "proxy",
        "proxy.host",
        "proxy.port",
        "request.header.",
        "basic.auth.credentials.source",
        "basic.auth.user.info",
        "bearer.auth.credentials.source",
        "bearer.auth.token",
        "bearer.auth.issuer.endpoint.url",
        "bearer.auth.issuer.endpoint.query",
        "bearer.auth.uami.endpoint.url",
        "bearer.auth.uami.endpoint.query",
        "bearer.auth.client.id",
        "bearer.auth.client.secret",
        "bearer.auth.scope",
        "bearer.auth.scope.claim.name",
        "bearer.auth.sub.claim.name",
        "bearer.auth.cache.expiry.buffer.seconds",
        "bearer.auth.logical.cluster",
        "bearer.auth.identity.pool.id",
        "bearer.auth.custom.provider.class",
        "bearer.auth.custom.provider.function",
        "bearer.auth.custom.provider.config",
        "ssl.ca.location",
        "ssl.certificate.location",
        "ssl.key.location",
        "ssl.key.password",
    ]
    // Without the prefix these are Kafka's own.
    prefixed: [
        "ssl.truststore.location",
        "ssl.truststore.certificates",
        "ssl.truststore.type",
        "ssl.truststore.password",
        "ssl.keystore.location",
        "ssl.keystore.key",
        "ssl.keystore.certificate.chain",
        "ssl.keystore.type",
        "ssl.keystore.password",
        "ssl.endpoint.identification.algorithm",
        "ssl.protocol",
        "ssl.enabled.protocols",
        "ssl.cipher.suites",
        "ssl.provider",
        "ssl.engine.factory.class",
    ]
};
