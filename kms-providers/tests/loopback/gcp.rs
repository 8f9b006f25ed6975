use std::sync::{
    Arc, LazyLock,
    atomic::{AtomicU8, Ordering},
};

use base64_simd::{STANDARD, URL_SAFE_NO_PAD};
use google_cloud_auth::credentials::service_account;
use google_cloud_kms_v1::client::KeyManagementService;
use kafka_contracts_kms_providers::{GcpKms, KmsRetry};
use kafka_contracts_rules_encryption::{Kms, KmsKey, open, seal};
use kafka_contracts_serdes::ErrorKind;
use serde_json::{Value, json};

use crate::support::{
    MAX_RETRIES, assert_final, assert_outage, configured, dek,
    front::{Backend, Front, Reply, Request},
    quick, round_trip,
    suite::{Remote, Rig},
};

const RING: &str = "projects/p/locations/global/keyRings/r/cryptoKeys";
const EMAIL: &str = "writer@example.com";

static PRIVATE_KEY: LazyLock<String> = LazyLock::new(|| {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem()
});

struct Gcp {
    front: Front,
    primary: Arc<AtomicU8>,
}

impl Rig for Gcp {
    async fn start() -> Self {
        let primary = Arc::new(AtomicU8::new(1));
        let version = primary.clone();
        let fake = move |request: &Request| serve(request, version.load(Ordering::SeqCst));
        Self { front: Front::start(Backend::Fake(Box::new(fake)), None).await, primary }
    }

    fn provider(&self, retry: KmsRetry) -> impl Kms + std::fmt::Debug {
        let builder = GcpKms::builder().service_account(EMAIL, "key-1", &*PRIVATE_KEY);
        builder.endpoint(&self.front.url).retry(retry).build().unwrap()
    }

    fn key(&self) -> KmsKey {
        KmsKey::new(format!("{RING}/a"))
    }
}

impl Remote for Gcp {
    fn front(&self) -> &Front {
        &self.front
    }

    async fn other_key(&self) -> KmsKey {
        KmsKey::new(format!("{RING}/b"))
    }

    async fn rotate(&self) {
        self.primary.fetch_add(1, Ordering::SeqCst);
    }

    fn malformed_ids(&self) -> Vec<String> {
        ["", "/..", "/a?x=1", "/a/../b", "/a#", "/a/cryptoKeyVersions"]
            .map(|end| format!("{RING}{end}"))
            .into()
    }

    fn secrets(&self) -> Vec<String> {
        let token = self.front.take()[0].header("authorization").replace("Bearer ", "");
        vec![token, PRIVATE_KEY.lines().nth(3).unwrap().to_owned()]
    }

    fn throttled() -> Reply {
        failure(429, "RESOURCE_EXHAUSTED")
    }

    fn denied() -> Reply {
        failure(403, "PERMISSION_DENIED")
    }

    fn unwell() -> Reply {
        failure(503, "UNAVAILABLE")
    }
}

suite!(remote Gcp);

#[tokio::test]
async fn confluents_settings_work_with_escaped_line_ends() {
    let gcp = Gcp::start().await;
    let settings = [
        ("gcp.endpoint", gcp.front.url.as_str()),
        ("client.id", "1"),
        ("client.email", EMAIL),
        ("private.key.id", "key-1"),
        ("private.key", &PRIVATE_KEY.replace('\n', "\\n")),
    ];
    round_trip(&*configured("gcp-kms", &settings), &gcp.key()).await;
}

#[tokio::test]
async fn a_client_that_the_user_built_is_used() {
    let gcp = Gcp::start().await;
    let account = json!({
        "client_email": EMAIL, "private_key_id": "key-1", "private_key": *PRIVATE_KEY, "project_id": "p",
    });
    let client = (KeyManagementService::builder().with_endpoint(&gcp.front.url))
        .with_credentials(service_account::Builder::new(account).build().unwrap());
    let kms = GcpKms::builder().client(client.build().await.unwrap()).build().unwrap();
    round_trip(&kms, &gcp.key()).await;
}

#[tokio::test]
async fn wrong_credentials_are_denied() {
    let gcp = Gcp::start().await;
    for (email, key) in [("stranger@example.com", PRIVATE_KEY.as_str()), (EMAIL, "not a key")] {
        let builder = GcpKms::builder().service_account(email, "key-1", key).retry(quick());
        let kms = builder.endpoint(&gcp.front.url).build().unwrap();
        assert_final(&kms.wrap(&gcp.key(), &dek()).await.unwrap_err(), ErrorKind::Denied, "denied");
    }
}

#[tokio::test]
async fn an_id_with_a_version_unwraps_through_its_key() {
    let gcp = Gcp::start().await;
    round_trip(&gcp.provider(quick()), &KmsKey::new(format!("{RING}/a/cryptoKeyVersions/1"))).await;
}

/// Registries hold these bytes for good, so they may never change.
#[tokio::test]
async fn the_stored_bytes_are_the_plain_ciphertext() {
    const STORED: &[u8] = b"\n$\0\xfb\xff";
    let gcp = Gcp::start().await;
    let reply = json!({
        "verifiedPlaintextCrc32c": true,
        "ciphertext": "CiQA+/8=", "ciphertextCrc32c": crc32c(STORED),
        "plaintext": "AQ==", "plaintextCrc32c": crc32c(&[1]),
    });
    gcp.front.inject(2, Reply::new(200, reply));
    let kms = gcp.provider(quick());
    assert_eq!(kms.wrap(&gcp.key(), &dek()).await.unwrap(), STORED);
    kms.unwrap(&gcp.key(), STORED).await.unwrap();
    let sent = json!({"ciphertext": "CiQA+/8=", "ciphertextCrc32c": crc32c(STORED)});
    let mut request = gcp.front.take().pop().unwrap().json();
    request.as_object_mut().unwrap().remove("name");
    assert_eq!(request, sent);
}

#[tokio::test]
async fn a_reply_that_fails_its_checksum_is_never_used() {
    let gcp = Gcp::start().await;
    let damaged = json!({
        "verifiedPlaintextCrc32c": true,
        "ciphertext": "AAAA", "ciphertextCrc32c": "1", "plaintext": "AAAA", "plaintextCrc32c": "1",
    });
    gcp.front.inject(2 * (MAX_RETRIES + 1), Reply::new(200, damaged));
    let kms = gcp.provider(quick());
    assert_outage(&kms.wrap(&gcp.key(), &dek()).await.unwrap_err(), "checksum");
    assert_outage(&kms.unwrap(&gcp.key(), b"x").await.unwrap_err(), "checksum");
}

/// `cryptoKeys.encrypt` and `cryptoKeys.decrypt`. A ciphertext begins with its key version.
fn serve(request: &Request, primary: u8) -> Reply {
    let claims = request.header("authorization").split('.').nth(1).unwrap_or_default();
    let claims = serde_json::from_slice::<Value>(&URL_SAFE_NO_PAD.decode_to_vec(claims).unwrap());
    if !claims.is_ok_and(|claims| claims["iss"] == EMAIL) {
        return failure(401, "UNAUTHENTICATED");
    }
    let Some(call) = request.path.strip_prefix(&format!("/v1/{RING}/")) else {
        return failure(404, "NOT_FOUND");
    };
    let body = request.json();
    let checked = |field: &str| {
        let bytes = STANDARD.decode_to_vec(body[field].as_str()?).ok()?;
        (body[format!("{field}Crc32c")] == crc32c(&bytes)).then_some(bytes)
    };
    let key = |version| [[call.as_bytes()[0]; 8], [version; 8]].concat();
    let reply = match &call[1..] {
        ":encrypt" | "/cryptoKeyVersions/1:encrypt" => checked("plaintext").map(|plaintext| {
            let sealed = [vec![primary], seal(&key(primary), &plaintext).unwrap()].concat();
            json!({
                "ciphertext": STANDARD.encode_to_string(&sealed),
                "ciphertextCrc32c": crc32c(&sealed),
                "verifiedPlaintextCrc32c": true,
            })
        }),
        ":decrypt" => checked("ciphertext").and_then(|sealed| {
            let plaintext = open(&key(*sealed.first()?), &sealed[1..]).ok()?;
            let plaintext = plaintext.expose();
            Some(json!({"plaintext": STANDARD.encode_to_string(plaintext), "plaintextCrc32c": crc32c(plaintext)}))
        }),
        _ => None,
    };
    reply.map_or_else(|| failure(400, "INVALID_ARGUMENT"), |reply| Reply::new(200, reply))
}

fn failure(code: u16, status: &str) -> Reply {
    Reply::new(code, json!({"error": {"code": code, "message": "ECHO", "status": status}}))
}

/// Bit by bit, so as not to share the provider's implementation.
fn crc32c(bytes: &[u8]) -> String {
    let step = |crc: u32, _| (crc >> 1) ^ (0x82f6_3b78 * (crc & 1));
    (!bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), step))).to_string()
}
