//! TLS, proxies and redirects.

use std::{slice, time::Duration};

use kafka_contracts_serdes::{Result, internal::ErrorExt};
use reqwest::{Certificate, Client, Proxy, StatusCode, redirect};
use zeroize::Zeroizing;

use super::{builder::config_error, endpoint::Endpoint, reply::from_reqwest};

const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MOST_REDIRECTS: usize = 5;

#[derive(Clone, Default)]
pub(super) struct ConnectionSettings {
    pub authorities: Option<Vec<u8>>,
    pub identity: Option<Identity>,
    pub only_tls_1_3: bool,
    pub proxy: Option<String>,
    pub connect_timeout: Option<Duration>,
}

/// A client certificate in PEM.
#[derive(Clone)]
pub(super) struct Identity {
    pub chain: Vec<u8>,
    pub key: Zeroizing<Vec<u8>>,
    pub password: Option<String>,
}

impl ConnectionSettings {
    pub fn registry_client(&self, endpoints: &[Endpoint]) -> Result<Client> {
        self.client(endpoints, self.authorities.is_none(), true)
    }

    /// A token issuer is often public while the registry is not, so it may use either authority.
    pub fn issuer_client(&self, issuer: &Endpoint) -> Result<Client> {
        self.client(slice::from_ref(issuer), true, true)
    }

    /// A metadata service answers only its own machine, so no proxy may stand between.
    pub fn metadata_client(&self, service: &Endpoint) -> Result<Client> {
        self.client(slice::from_ref(service), true, false)
    }

    pub fn proxy_secrets(&self) -> Vec<String> {
        self.proxy().ok().flatten().iter().flat_map(Endpoint::secrets).collect()
    }

    fn proxy(&self) -> Result<Option<Endpoint>> {
        self.proxy.as_deref().map(|url| Endpoint::parse(url, "proxy")).transpose()
    }

    fn client(
        &self,
        endpoints: &[Endpoint],
        trusts_system: bool,
        uses_proxy: bool,
    ) -> Result<Client> {
        let connect_timeout = self.connect_timeout.unwrap_or(DEFAULT_CONNECT_TIMEOUT);
        if connect_timeout.is_zero() {
            return Err(config_error("`http.connect.timeout.ms` must be above zero"));
        }
        let mut builder = Client::builder()
            .user_agent(concat!("kafka-contracts/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(connect_timeout)
            .redirect(redirects_within_the_origin())
            .referer(false);

        let proxy = self.proxy()?.filter(|_| uses_proxy);
        // The system's store is slow to load, and missing from minimal images.
        let uses_tls = endpoints.iter().chain(&proxy).any(Endpoint::uses_tls);
        builder = match trusts_system && uses_tls {
            true => builder.tls_certs_merge(self.authorities()?),
            false => builder.tls_certs_only(self.authorities()?),
        };
        if let Some(identity) = &self.identity {
            builder = builder.identity(identity.load()?);
        }
        if self.only_tls_1_3 {
            builder = builder.tls_version_min(reqwest::tls::Version::TLS_1_3);
        }

        if let Some(Endpoint { url, user_info }) = proxy {
            let proxy = Proxy::all(url).map_err(|_| config_error("`proxy` is not usable"))?;
            builder = builder.proxy(match user_info {
                Some((user, password)) => proxy.basic_auth(&user, &password),
                None => proxy,
            });
        } else if !uses_proxy || endpoints.iter().all(Endpoint::is_loopback) {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|cause| {
            from_reqwest(kafka_contracts_serdes::ErrorKind::Config, cause)
                .context("cannot set up TLS")
        })
    }

    fn authorities(&self) -> Result<Vec<Certificate>> {
        let Some(pem) = &self.authorities else {
            return Ok(Vec::new());
        };
        (Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty()))
            .ok_or_else(|| config_error("the CA (`ssl.ca.location`) holds no PEM certificate"))
    }
}

impl Identity {
    fn load(&self) -> Result<reqwest::Identity> {
        let decrypted = self.decrypted_key()?;
        let key = decrypted.as_ref().map_or(&self.key[..], |key| key.as_bytes());
        let chain = if self.chain == key { &[] } else { &self.chain[..] };
        let pem = Zeroizing::new([chain, b"\n", key].concat());
        reqwest::Identity::from_pem(&pem).map_err(|_| {
            config_error(
                "mutual TLS needs a PEM certificate (`ssl.certificate.location`) and its PEM \
                 private key (`ssl.key.location`)",
            )
        })
    }

    fn decrypted_key(&self) -> Result<Option<Zeroizing<String>>> {
        const BEGIN: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
        const CONVERT: &str = "convert it with `openssl pkcs8 -topk8 -v2 aes256`";
        let text = str::from_utf8(&self.key).unwrap_or_default();
        if text.contains("Proc-Type: 4,ENCRYPTED") {
            return Err(config_error(format!(
                "the client key is in OpenSSL's old format: {CONVERT}"
            )));
        }
        let Some((_, rest)) = text.split_once(BEGIN) else {
            return Ok(None);
        };
        let password = (self.password.as_ref())
            .ok_or_else(|| config_error("the client key is encrypted: set `ssl.key.password`"))?;
        let body = rest.split('-').next().unwrap_or_default();
        let der = base64_simd::forgiving_decode_to_vec(body.as_bytes()).unwrap_or_default();
        let key = pkcs8::EncryptedPrivateKeyInfoRef::try_from(&der[..])
            .and_then(|encrypted| encrypted.decrypt(password))
            .map_err(|_| {
                let problem = "`ssl.key.password` does not decrypt the client key";
                config_error(format!("{problem}; if the password is right, {CONVERT}"))
            })?;
        let body = Zeroizing::new(base64_simd::STANDARD.encode_to_string(key.as_bytes()));
        let pem = ["-----BEGIN PRIVATE KEY-----", &body, "-----END PRIVATE KEY-----\n"].join("\n");
        Ok(Some(pem.into()))
    }
}

/// Headers and bodies hold secrets, so they never go to another origin. Only 307 and 308 repeat a
/// request as it was.
fn redirects_within_the_origin() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let repeats = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT];
        let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
        let follows = stays
            && repeats.contains(&attempt.status())
            && attempt.previous().len() <= MOST_REDIRECTS;
        if follows { attempt.follow() } else { attempt.stop() }
    })
}
