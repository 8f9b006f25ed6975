//! The HTTP client for Vault: its TLS settings, and where it may be redirected.

use kafka_contracts_serdes::{Properties, Result, internal::PropertiesExt};
use reqwest::{Certificate, Client, ClientBuilder, Identity, redirect::Policy};
use zeroize::Zeroizing;

use crate::common::settings::{misconfigured, setting_or};

const MOST_REDIRECTS: usize = 3;

pub fn client(
    properties: &Properties,
    given: Option<ClientBuilder>,
    allowed: &[String],
) -> Result<Client> {
    let builder = match given {
        Some(builder) => builder,
        None if allowed.iter().any(|origin| origin.starts_with("https:")) => tls(properties)?,
        // Plain HTTP must work on a system that has no CA certificates.
        None => Client::builder().tls_certs_only([]),
    };
    // A standby node redirects to the active one, and the token's header would follow anywhere.
    let allowed = allowed.to_vec();
    let redirects = Policy::custom(move |redirect| {
        let is_allowed = allowed.contains(&redirect.url().origin().ascii_serialization());
        if is_allowed && redirect.previous().len() <= MOST_REDIRECTS {
            redirect.follow()
        } else {
            redirect.stop()
        }
    });
    builder.redirect(redirects).build().map_err(|_| {
        misconfigured("the Vault client cannot start: check its certificates and the system's CAs")
    })
}

fn tls(properties: &Properties) -> Result<ClientBuilder> {
    let file = |name: &'static str, fallback| {
        let path = setting_or(properties, name, fallback);
        path.map(|path| Pem::read(name, &path)).transpose()
    };
    let mut builder = Client::builder();

    let authorities = match file("ssl.ca.location", "VAULT_CACERT")? {
        None => {
            file("ssl.truststore.location", "VAULT_SSL_TRUSTSTORE_LOCATION")?.and_then(Pem::if_text)
        }
        given => given,
    };
    if let Some(pem) = authorities {
        let certificates = Certificate::from_pem_bundle(&pem.bytes).unwrap_or_default();
        if certificates.is_empty() {
            return Err(Properties::bad_value(pem.setting, "a PEM file of certificates"));
        }
        builder = builder.tls_certs_merge(certificates);
    }

    let identity = match file("ssl.certificate.location", "VAULT_CLIENT_CERT")? {
        None => {
            file("ssl.keystore.location", "VAULT_SSL_KEYSTORE_LOCATION")?.and_then(Pem::if_text)
        }
        given => given,
    };
    if let Some(pem) = identity {
        let key = file("ssl.key.location", "VAULT_CLIENT_KEY")?.map(|key| key.bytes);
        let both = Zeroizing::new([&pem.bytes[..], b"\n", &key.unwrap_or_default()[..]].concat());
        let expected = "a PEM certificate, with an unencrypted key in it or in `ssl.key.location`";
        let identity = Identity::from_pem(&both);
        builder =
            builder.identity(identity.map_err(|_| Properties::bad_value(pem.setting, expected))?);
    }
    Ok(builder)
}

struct Pem {
    setting: &'static str,
    bytes: Zeroizing<Vec<u8>>,
}

impl Pem {
    fn read(setting: &'static str, path: &str) -> Result<Self> {
        match std::fs::read(path) {
            Ok(bytes) => Ok(Self { setting, bytes: Zeroizing::new(bytes) }),
            Err(cause) => {
                Err(misconfigured(format!("Vault's `{setting}` cannot be read: {cause}")))
            }
        }
    }

    /// Java's binary stores are passed over, not refused: the same settings may be Kafka's.
    fn if_text(self) -> Option<Self> {
        let is_text = self.bytes.windows(11).any(|window| window == b"-----BEGIN ");
        if !is_text {
            tracing::warn!("Vault's client ignores `{}`, which is not a PEM file", self.setting);
        }
        is_text.then_some(self)
    }
}
