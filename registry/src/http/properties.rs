//! The client's settings under the names that Confluent's Java and Python clients use.

use std::{fs::File, io::Read, str::FromStr, time::Duration};

use kafka_contracts_serdes::{
    Error, Properties, Result,
    internal::{PropertiesExt, support::did_you_mean},
};

use super::{
    HttpRegistryBuilder, OAuthClient,
    auth::Credentials,
    builder::{IDENTITY_POOL, LOGICAL_CLUSTER, config_error},
    connection::Identity,
};

const PREFIX: &str = "schema.registry.";
const LARGEST_PEM_FILE: u64 = 16 << 20;
const AZURE_METADATA_SERVICE: &str = "http://169.254.169.254/metadata/identity/oauth2/token";
const USE_TOKEN_SOURCE: &str = "give the token with `HttpRegistryBuilder::bearer_token_from`";
const PYTHON_TLS_NAMES: &[&str] =
    &["ssl.ca.location", "ssl.certificate.location", "ssl.key.location", "ssl.key.password"];

/// Settings that Java's client has and this one cannot honour, with what to do instead.
const UNSUPPORTED: &[(&str, &str)] = &[
    ("bearer.auth.custom.provider.class", USE_TOKEN_SOURCE),
    ("bearer.auth.custom.provider.function", USE_TOKEN_SOURCE),
    ("bearer.auth.custom.provider.config", USE_TOKEN_SOURCE),
    ("ssl.engine.factory.class", "give PEM files instead"),
    ("ssl.provider", "TLS comes from rustls"),
    ("ssl.cipher.suites", "the cipher suites are those of rustls"),
];

impl HttpRegistryBuilder {
    pub(super) fn apply(&mut self, properties: &Properties) -> Result<()> {
        let source = Source(properties);
        if let Some((name, advice)) = UNSUPPORTED.iter().find(|(n, _)| source.text(n).is_some()) {
            return Err(config_error(format!("`{}` is not supported: {advice}", source.key(name))));
        }
        if let Some(urls) = source.text("url") {
            urls.clone_into(&mut self.urls);
        }
        self.random_first_url = source.flag("url.randomize")?.unwrap_or(self.random_first_url);
        self.normalize = properties.flag("normalize.schemas")?.unwrap_or(self.normalize);
        set(&mut self.keeps_rules, source.flag("keeps.rules")?);
        let bytes = source.parsed("http.max.response.bytes", "a number of bytes")?;
        set(&mut self.max_response_bytes, bytes);
        set(&mut self.credentials, source.credentials()?);
        set(&mut self.connection.proxy, source.proxy()?);
        self.apply_headers(source);
        self.apply_timing(source)?;
        self.apply_tls(source)
    }

    fn apply_headers(&mut self, source: Source<'_>) {
        for (key, value) in source.0.iter() {
            if let Some(name) = key.trim_start_matches(PREFIX).strip_prefix("request.header.") {
                self.headers.insert(name.to_ascii_lowercase(), value.to_owned());
            }
        }
        let cloud = [
            (LOGICAL_CLUSTER, "bearer.auth.logical.cluster"),
            (IDENTITY_POOL, "bearer.auth.identity.pool.id"),
        ];
        for (header, name) in cloud {
            self.headers.extend(source.text(name).map(|id| (header.to_owned(), id.to_owned())));
        }
    }

    fn apply_timing(&mut self, source: Source<'_>) -> Result<()> {
        const SECONDS: &str = "a number of seconds above zero";
        if let Some(seconds) = source.parsed("timeout", SECONDS)? {
            let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|t| !t.is_zero());
            self.retry.request_timeout = Some(timeout.ok_or(source.bad("timeout", SECONDS))?);
        }
        let durations = [
            ("http.connect.timeout.ms", &mut self.connection.connect_timeout),
            ("http.read.timeout.ms", &mut self.retry.request_timeout),
            ("http.call.timeout.ms", &mut self.retry.call_timeout),
            ("retries.wait.ms", &mut self.retry.first_wait),
            ("retries.max.wait.ms", &mut self.retry.longest_wait),
        ];
        for (name, setting) in durations {
            let millis = source.parsed(name, "a whole number of milliseconds")?;
            set(setting, millis.map(Duration::from_millis));
        }
        set(&mut self.retry.max_retries, source.parsed("max.retries", "a whole number from 0")?);
        Ok(())
    }

    fn apply_tls(&mut self, source: Source<'_>) -> Result<()> {
        let authorities = source
            .pem("ssl.truststore.certificates", &["ssl.ca.location", "ssl.truststore.location"])?;
        set(&mut self.connection.authorities, authorities);

        let chain = source.pem(
            "ssl.keystore.certificate.chain",
            &["ssl.certificate.location", "ssl.keystore.location"],
        )?;
        let key = source.pem("ssl.keystore.key", &["ssl.key.location"])?;
        // One file may hold both.
        if let Some(key) = key.or_else(|| chain.clone()) {
            let password = source.text("ssl.key.password").map(str::to_owned);
            let chain = chain.unwrap_or_default();
            self.connection.identity = Some(Identity { chain, key: key.into(), password });
        }

        if let Some(enabled) = source.text("ssl.enabled.protocols") {
            if !enabled.contains("TLSv1.2") && !enabled.contains("TLSv1.3") {
                return Err(source.bad("ssl.enabled.protocols", "a list with TLSv1.2 or TLSv1.3"));
            }
            self.connection.only_tls_1_3 = !enabled.contains("TLSv1.2");
        }
        if source.0.get(&source.key("ssl.endpoint.identification.algorithm")) == Some("") {
            tracing::warn!("the registry's host name is checked whatever the settings say");
        }
        Ok(())
    }
}

/// Finds a setting with or without `schema.registry.` in front; with it wins.
#[derive(Clone, Copy)]
struct Source<'a>(&'a Properties);

impl<'a> Source<'a> {
    fn key(self, name: &str) -> String {
        let prefixed = format!("{PREFIX}{name}");
        // Where Kafka's client is configured too, a bare `ssl.` key is about the brokers.
        let has_kafka = ["bootstrap.servers", "metadata.broker.list", "security.protocol"]
            .iter()
            .any(|key| self.0.get(key).is_some());
        let is_kafkas =
            name.starts_with("ssl.") && (has_kafka || !PYTHON_TLS_NAMES.contains(&name));
        if is_kafkas || self.0.get(&prefixed).is_some() { prefixed } else { name.to_owned() }
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.0.get(&self.key(name)).map(str::trim).filter(|value| !value.is_empty())
    }

    fn parsed<T: FromStr>(self, name: &str, expected: &str) -> Result<Option<T>> {
        self.0.parsed(&self.key(name), expected)
    }

    fn flag(self, name: &str) -> Result<Option<bool>> {
        self.0.flag(&self.key(name))
    }

    fn bad(self, name: &str, expected: &str) -> Error {
        Properties::bad_value(&self.key(name), expected)
    }

    fn choice(self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let Some(given) = self.text(name) else {
            return Ok(None);
        };
        let found = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(given));
        found.map(Some).ok_or_else(|| {
            let hint = did_you_mean(given, choices.iter().copied());
            self.bad(name, &format!("one of {}{hint}", choices.join(", ")))
        })
    }

    fn proxy(self) -> Result<Option<String>> {
        let port = self.parsed::<u16>("proxy.port", "a port number");
        match self.text("proxy.host") {
            // Java's default port is -1.
            None if self.text("proxy.port").is_some_and(|port| port != "-1") => {
                Err(missing("proxy.host", "`proxy.port`"))
            }
            None => Ok(self.text("proxy").map(str::to_owned)),
            Some(host) => {
                let port = port?.ok_or_else(|| missing("proxy.port", "`proxy.host`"))?;
                let scheme = if host.contains("://") { "" } else { "http://" };
                Ok(Some(format!("{scheme}{host}:{port}")))
            }
        }
    }

    /// PEM text that is given `inline`, or in the first of the `files` that is set.
    fn pem(self, inline: &str, files: &[&str]) -> Result<Option<Vec<u8>>> {
        if let Some(text) = self.text(inline) {
            return Ok(Some(restore_line_breaks(text).into_bytes()));
        }
        let Some((name, path)) = files.iter().find_map(|name| Some((name, self.text(name)?)))
        else {
            return Ok(None);
        };
        // The path is not shown, as people paste the key itself there.
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(LARGEST_PEM_FILE).read_to_end(&mut bytes))
            .map_err(|cause| {
                config_error(format!("cannot read the file of `{}`: {cause}", self.key(name)))
            })?;
        if !bytes.windows(11).any(|window| window == b"-----BEGIN ") {
            let expected = "a PEM file; convert a JKS or PKCS #12 store with `keytool` and \
                `openssl pkcs12`";
            return Err(self.bad(name, expected));
        }
        Ok(Some(bytes))
    }

    fn credentials(self) -> Result<Option<Credentials>> {
        match (self.basic()?, self.bearer()?) {
            (Some(_), Some(_)) => Err(config_error(
                "both `basic.auth.` and `bearer.auth.` credentials are set; keep one kind",
            )),
            (basic, bearer) => Ok(basic.or(bearer)),
        }
    }

    fn basic(self) -> Result<Option<Credentials>> {
        const INFO: &str = "basic.auth.user.info";
        let sources = ["USER_INFO", "URL", "SASL_INHERIT"];
        let source = self.choice("basic.auth.credentials.source", &sources)?;
        let (user, password) = match source.or(self.text(INFO).and(Some("USER_INFO"))) {
            Some("USER_INFO") => {
                let info = self.text(INFO).ok_or_else(|| missing(INFO, "the source USER_INFO"))?;
                info.split_once(':').ok_or_else(|| self.bad(INFO, "`user:password`"))?
            }
            Some("SASL_INHERIT") => {
                let inherited = |key, option| {
                    (self.text(key).or_else(|| self.jaas_option(option)))
                        .ok_or_else(|| missing(key, "the source SASL_INHERIT"))
                };
                (inherited("sasl.username", "username")?, inherited("sasl.password", "password")?)
            }
            _ => return Ok(None),
        };
        Ok(Some(Credentials::Basic(user.to_owned(), password.to_owned())))
    }

    fn bearer(self) -> Result<Option<Credentials>> {
        const SOURCE: &str = "bearer.auth.credentials.source";
        const TOKEN: &str = "bearer.auth.token";
        if let Ok(Some(source)) = self.choice(SOURCE, &["CUSTOM"]) {
            let key = self.key(SOURCE);
            return Err(config_error(format!(
                "`{key}={source}` is not supported: {USE_TOKEN_SOURCE}"
            )));
        }
        let sources = [
            "STATIC_TOKEN",
            "OAUTHBEARER",
            "SASL_OAUTHBEARER_INHERIT",
            "UAMI",
            "OAUTHBEARER_AZURE_IMDS",
        ];
        let oauth = ["issuer.endpoint.url", "client.id", "client.secret"];
        let has_oauth =
            oauth.iter().any(|name| self.text(&format!("bearer.auth.{name}")).is_some());
        let implied =
            self.text(TOKEN).and(Some("STATIC_TOKEN")).or(has_oauth.then_some("OAUTHBEARER"));
        Ok(match self.choice(SOURCE, &sources)?.or(implied) {
            None => None,
            Some("STATIC_TOKEN") => {
                let token =
                    self.text(TOKEN).ok_or_else(|| missing(TOKEN, "the source STATIC_TOKEN"));
                Some(Credentials::Bearer(token?.to_owned()))
            }
            Some(source) => {
                let mut client = match source {
                    "UAMI" | "OAUTHBEARER_AZURE_IMDS" => self.managed_identity()?,
                    _ => self.oauth(source != "OAUTHBEARER")?,
                };
                let buffer = "bearer.auth.cache.expiry.buffer.seconds";
                if let Some(seconds) = self.parsed(buffer, "a whole number of seconds")? {
                    client = client.with_expiry_buffer(Duration::from_secs(seconds));
                }
                Some(Credentials::OAuth(client))
            }
        })
    }

    /// Java's names have `uami` where Python's have `issuer`.
    fn managed_identity(self) -> Result<OAuthClient> {
        let find = |name| {
            ["uami", "issuer"]
                .iter()
                .find_map(|it| self.text(&format!("bearer.auth.{it}.endpoint.{name}")))
        };
        let url = find("url").unwrap_or(AZURE_METADATA_SERVICE);
        let (address, own_query) = url.split_once('?').map_or((url, None), |it| (it.0, Some(it.1)));
        let query = find("query")
            .or(own_query)
            .ok_or_else(|| missing("bearer.auth.uami.endpoint.query", "a managed identity"))?;
        Ok(OAuthClient::azure_managed_identity(format!(
            "{address}?{}",
            query.trim_start_matches('?')
        )))
    }

    fn oauth(self, inherits: bool) -> Result<OAuthClient> {
        let find = |name: &str, sasl: &str, jaas: &str| {
            let key = format!("bearer.auth.{name}");
            let kafkas = self.text(&format!("sasl.oauthbearer.{sasl}")).or(self.jaas_option(jaas));
            self.text(&key).or(kafkas.filter(|_| inherits)).ok_or_else(|| missing(&key, "OAuth"))
        };
        let mut client = OAuthClient::new(
            find("issuer.endpoint.url", "token.endpoint.url", "tokenEndpointUrl")?,
            find("client.id", "client.id", "clientId")?,
            find("client.secret", "client.secret", "clientSecret")?,
        );
        if let Ok(scope) = find("scope", "scope", "scope") {
            client = client.with_scope(scope);
        }
        Ok(client)
    }

    /// One `name="value"` of Kafka's `sasl.jaas.config`.
    fn jaas_option(self, wanted: &str) -> Option<&'a str> {
        let mut rest = self.text("sasl.jaas.config")?;
        loop {
            let (before, after) = rest.split_once('=')?;
            let after = after.trim_start();
            let (value, after) = match after.strip_prefix(['"', '\'']) {
                Some(quoted) => quoted.split_once(&after[..1])?,
                None => after.split_once([' ', '\t', ';']).unwrap_or((after, "")),
            };
            if before.split_whitespace().next_back() == Some(wanted) {
                return Some(value);
            }
            rest = after;
        }
    }
}

fn set<T>(setting: &mut Option<T>, given: Option<T>) {
    if given.is_some() {
        *setting = given;
    }
}

fn missing(key: &str, needed_by: &str) -> Error {
    config_error(format!("`{key}` is not set, and {needed_by} needs it"))
}

/// Continuation lines in a properties file join a PEM text into one line.
fn restore_line_breaks(pem: &str) -> String {
    (pem.split("-----").enumerate())
        .map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().flat_map(|word| [word, "\n"]).collect(),
            _ => format!("-----{part}-----\n"),
        })
        .collect()
}
