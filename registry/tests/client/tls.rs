//! Private authorities, mutual TLS and proxies.

use std::{fs, sync::Arc};

use kafka_contracts_serdes::{ErrorKind, Properties};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{RootCertStore, ServerConfig, server::WebPkiClientVerifier};

use crate::{
    configured, fetch, quick,
    scripted::{Server, Step, schema},
};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    /// A registry with a certificate for `name`, which admits only the `clients`' certificates.
    fn registry(&self, name: &str, clients: Option<&Self>) -> Server {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = clients.map_or(WebPkiClientVerifier::no_client_auth(), |clients| {
            let mut roots = RootCertStore::empty();
            roots.add(clients.0.der().clone()).unwrap();
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone())
                .build()
                .unwrap()
        });
        let (certificate, key) = self.issue(name);
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier)
            .with_single_cert(vec![certificate.into()], key.serialize_der().try_into().unwrap());
        Server::start(Some(config.unwrap()), |_, _| schema())
    }
}

/// `key` under the password `hunter2`, as `openssl pkcs8 -topk8` writes it.
fn encrypted(key: &KeyPair) -> String {
    use pkcs8::{PrivateKeyInfoRef, pkcs5::pbes2::Parameters};
    let scheme = Parameters::generate_pbkdf2_sha256_aes256cbc(2048, &[1; 8], [2; 16]).unwrap();
    let key = PrivateKeyInfoRef::try_from(key.serialized_der()).unwrap();
    let der = key.encrypt_with_params(scheme, "hunter2").unwrap();
    let body = base64_simd::STANDARD.encode_to_string(der.as_bytes());
    format!("-----BEGIN ENCRYPTED PRIVATE KEY-----\n{body}\n-----END ENCRYPTED PRIVATE KEY-----\n")
}

#[test]
fn only_the_given_authority_and_the_right_name_are_trusted() {
    let (ours, other) = (Authority::new(), Authority::new());
    let ask = |server: Server| {
        let lax = [("schema.registry.ssl.endpoint.identification.algorithm", "")];
        let builder = quick(&server.url).properties(&Properties::from_iter(lax));
        fetch(&builder.ca_pem(ours.0.pem()).max_retries(0).build().unwrap())
    };
    ask(ours.registry("127.0.0.1", None)).unwrap();
    for impostor in [other.registry("127.0.0.1", None), ours.registry("other.example", None)] {
        let error = ask(impostor).unwrap_err();
        assert!(error.message().contains("certificate"), "{error}");
    }
}

#[test]
fn a_client_certificate_is_presented_however_it_is_given() {
    let authority = Authority::new();
    let server = authority.registry("127.0.0.1", Some(&authority));
    let (certificate, key) = authority.issue("client");
    let (ca, chain, plain) = (authority.0.pem(), certificate.pem(), key.serialize_pem());
    let anonymous = quick(&server.url).ca_pem(ca.clone()).max_retries(0);
    fetch(&anonymous.clone().build().unwrap()).unwrap_err();
    fetch(&anonymous.identity_pem(chain.clone(), plain.clone()).build().unwrap()).unwrap();

    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let python = [
        ("ssl.ca.location", file("ca", &ca)),
        ("ssl.certificate.location", file("chain", &chain)),
        ("ssl.key.location", file("key", &encrypted(&key))),
        ("ssl.key.password", "hunter2".to_owned()),
    ];
    let java = |key: &str| {
        vec![
            ("schema.registry.ssl.truststore.location", file("ca", &ca)),
            (
                "schema.registry.ssl.keystore.location",
                file(&key.len().to_string(), &(chain.clone() + key)),
            ),
            ("schema.registry.ssl.key.password", "hunter2".to_owned()),
        ]
    };
    let inline = [
        ("schema.registry.ssl.truststore.certificates", ca.replace('\n', " ")),
        ("schema.registry.ssl.keystore.certificate.chain", chain.replace('\n', "")),
        ("schema.registry.ssl.keystore.key", plain.clone()),
    ];
    for settings in [python.to_vec(), java(&plain), java(&encrypted(&key)), inline.to_vec()] {
        let builder = quick(&server.url).properties(&Properties::from_iter(settings));
        fetch(&builder.build().unwrap()).unwrap();
    }

    for password in ["", "hunter3"] {
        let mut settings = Properties::from_iter(python.clone());
        let built =
            quick(&server.url).properties(settings.set("ssl.key.password", password)).build();
        assert!(built.unwrap_err().message().contains("ssl.key.password"));
    }
}

#[test]
fn a_key_that_is_not_the_certificates_is_refused_at_once() {
    let authority = Authority::new();
    let (chain, key) = (authority.issue("a").0.pem(), authority.issue("b").1.serialize_pem());
    let builder = quick("https://127.0.0.1").ca_pem(authority.0.pem()).identity_pem(chain, key);
    assert_eq!(builder.build().unwrap_err().kind(), ErrorKind::Config);
}

#[test]
fn a_java_key_store_is_refused_with_advice() {
    let store = tempfile::NamedTempFile::new().unwrap();
    fs::write(&store, [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2]).unwrap();
    let key = "schema.registry.ssl.truststore.location";
    let error =
        configured("https://127.0.0.1", &[(key, store.path().to_str().unwrap())]).unwrap_err();
    assert!(error.message().contains(key) && error.message().contains("keytool"), "{error}");
}

#[test]
fn plain_requests_go_through_the_proxy() {
    let [server, proxy] = [schema(), schema()].map(|step| Server::playing([step]));
    let (host, port) = proxy.address().split_once(':').unwrap();
    fetch(&configured(&server.url, &[("proxy.host", host), ("proxy.port", port)]).unwrap())
        .unwrap();
    assert_eq!(proxy.lines(), [format!("GET {}/schemas/ids/1", server.url)]);
    assert!(server.lines().is_empty());
}

#[test]
fn tls_is_tunnelled_and_each_side_sees_only_its_own_credentials() {
    let authority = Authority::new();
    let server = authority.registry("127.0.0.1", None);
    let proxy = Server::playing([Step::Tunnel(server.address().to_owned())]);
    let builder = quick(&server.url).ca_pem(authority.0.pem()).bearer_token("t0");
    fetch(&builder.proxy(format!("http://a:b@{}", proxy.address())).build().unwrap()).unwrap();
    assert_eq!(proxy.lines(), [format!("CONNECT {}", server.address())]);
    let seen =
        |by: &Server| ["proxy-authorization", "authorization"].map(|n| by.header(n).concat());
    assert_eq!([seen(&proxy), seen(&server)], [["Basic YTpi", ""], ["", "Bearer t0"]]);
}
