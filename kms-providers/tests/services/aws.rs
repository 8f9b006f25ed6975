use aws_sdk_kms::{
    Client, Config,
    config::{BehaviorVersion, Credentials, Region},
};
use kafka_contracts_kms_providers::{AwsKms, AwsKmsBuilder, KmsRetry};
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::ErrorKind;
use serde_json::json;

use crate::{
    service_variable,
    support::{
        MAX_RETRIES, assert_final, assert_outage, configured, dek,
        front::{Backend, Front, Reply, Request},
        is_rerun, quick, rerun_with, round_trip,
        suite::{Remote, Rig},
    },
};

const REGION: &str = "eu-west-1";
const ROLE: &str = "arn:aws:iam::123456789012:role/writer";
const SECRET: &str = "aws-secret-access-key";

struct Aws {
    front: Front,
    admin: Client,
    arn: String,
}

impl Aws {
    fn builder(&self) -> AwsKmsBuilder {
        AwsKms::builder().access_key("STATIC", SECRET).endpoint(&self.front.url).retry(quick())
    }
}

impl Rig for Aws {
    async fn start() -> Self {
        let moto = service_variable("MOTO_URL");
        let admin = client(&moto, "ADMIN", REGION);
        let arn = create_key(&admin).await;
        Self { front: Front::start(Backend::Real(moto), None).await, admin, arn }
    }

    fn provider(&self, retry: KmsRetry) -> impl Kms + std::fmt::Debug {
        self.builder().retry(retry).build().unwrap()
    }

    fn key(&self) -> KmsKey {
        KmsKey::new(&self.arn)
    }
}

impl Remote for Aws {
    fn front(&self) -> &Front {
        &self.front
    }

    async fn other_key(&self) -> KmsKey {
        KmsKey::new(create_key(&self.admin).await)
    }

    async fn rotate(&self) {
        self.admin.rotate_key_on_demand().key_id(&self.arn).send().await.unwrap();
    }

    fn malformed_ids(&self) -> Vec<String> {
        let regions =
            ["", "localhost/", "a.b", "a@b"].map(|region| self.arn.replace(REGION, region));
        regions
            .into_iter()
            .chain([self.arn.replace(":kms:", ":s3:"), "arn:aws:kms".into()])
            .collect()
    }

    fn secrets(&self) -> Vec<String> {
        vec![SECRET.to_owned()]
    }

    fn throttled() -> Reply {
        failure(400, "ThrottlingException")
    }

    fn denied() -> Reply {
        failure(400, "AccessDeniedException")
    }

    fn unwell() -> Reply {
        failure(500, "KeyUnavailableException")
    }
}

suite!(remote Aws);

#[tokio::test]
async fn the_stored_bytes_are_the_plain_ciphertext_blob() {
    let aws = Aws::start().await;
    let settings = [
        ("access.key.id", "STATIC"),
        ("secret.access.key", SECRET),
        ("aws.endpoint", &aws.front.url),
    ];
    let wrapped = round_trip(&*configured("aws-kms", &settings), &aws.key()).await;
    let reply = aws.admin.decrypt().ciphertext_blob(wrapped.into()).send().await.unwrap();
    assert_eq!(reply.plaintext.unwrap().as_ref(), dek().expose());
}

#[tokio::test]
async fn each_key_is_called_in_its_own_region_with_the_users_client() {
    let aws = Aws::start().await;
    let far = create_key(&client(&service_variable("MOTO_URL"), "ADMIN", "ap-south-1")).await;
    let kms = AwsKms::builder().client(client(&aws.front.url, "OWN", REGION)).build().unwrap();
    let bare = aws.arn.rsplit('/').next().unwrap();
    for (id, region) in [(&*aws.arn, REGION), (&far, "ap-south-1"), (bare, REGION)] {
        round_trip(&kms, &KmsKey::new(id)).await;
        assert_eq!(signer(&aws.front.take()[0]), ("OWN", region));
    }
}

#[tokio::test]
async fn an_alias_works_and_a_disabled_or_unknown_key_is_final() {
    let aws = Aws::start().await;
    let kms = aws.provider(quick());
    let alias = format!("alias/{}", aws.arn.rsplit('/').next().unwrap());
    aws.admin.create_alias().alias_name(&alias).target_key_id(&aws.arn).send().await.unwrap();
    round_trip(&kms, &KmsKey::new(aws.arn.replace(":key/", ":alias/"))).await;

    let unknown = KmsKey::new(aws.arn.replace(":key/", ":alias/no-"));
    assert_final(&kms.wrap(&unknown, &dek()).await.unwrap_err(), ErrorKind::Kms, "NotFound");
    aws.admin.disable_key().key_id(&aws.arn).send().await.unwrap();
    assert_final(&kms.wrap(&aws.key(), &dek()).await.unwrap_err(), ErrorKind::Kms, "Disabled");
}

#[tokio::test]
async fn a_role_is_assumed_once_and_signs_the_calls() {
    let aws = Aws::start().await;
    let kms = aws.builder().role(ROLE).role_external_id("outside").build().unwrap();
    round_trip(&kms, &aws.key()).await;
    let [sts, encrypt, decrypt] = &aws.front.take()[..] else { panic!("expected three requests") };
    for part in ["Action=AssumeRole", "RoleSessionName=confluent-encrypt", "ExternalId=outside"] {
        assert!(sts.body.contains(part), "{}", sts.body);
    }
    assert_eq!(signer(sts).0, "STATIC");
    assert!(signer(encrypt).0.starts_with("ASIA") && signer(encrypt) == signer(decrypt));
    assert_ne!(encrypt.header("x-amz-security-token"), "");
}

#[tokio::test]
async fn a_refused_role_is_denied_and_an_outage_of_sts_is_retriable() {
    let aws = Aws::start().await;
    let sts = |status, code| {
        Reply::new(
            status,
            format!("<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"),
        )
    };
    let kms = || aws.builder().role(ROLE).build().unwrap();
    aws.front.inject(1, sts(403, "AccessDenied"));
    assert_final(&kms().wrap(&aws.key(), &dek()).await.unwrap_err(), ErrorKind::Denied, "role");
    aws.front.inject(MAX_RETRIES + 1, sts(503, "ServiceUnavailable"));
    let recovering = kms();
    assert_outage(&recovering.wrap(&aws.key(), &dek()).await.unwrap_err(), "credentials");
    round_trip(&recovering, &aws.key()).await;
}

#[tokio::test]
async fn a_profile_wins_over_key_variables_and_takes_the_role_variable() {
    if !is_rerun() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let profile = "[team]\naws_access_key_id = PROFILE\naws_secret_access_key = secret\n";
        std::fs::write(&file, profile).unwrap();
        let file = file.path().to_str().unwrap();
        return rerun_with(&[
            ("MOTO_URL", &service_variable("MOTO_URL")),
            ("AWS_SHARED_CREDENTIALS_FILE", file),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_ACCESS_KEY_ID", "VARIABLE"),
            ("AWS_SECRET_ACCESS_KEY", "secret"),
            ("AWS_ROLE_ARN", ROLE),
            ("AWS_ROLE_SESSION_NAME", "nightly"),
        ])
        .await;
    }
    let aws = Aws::start().await;
    let kms = |profile| AwsKms::builder().profile(profile).endpoint(&aws.front.url).retry(quick());
    round_trip(&kms("team").build().unwrap(), &aws.key()).await;
    let sts = &aws.front.take()[0];
    assert!(signer(sts).0 == "PROFILE" && sts.body.contains("RoleSessionName=nightly"));
    let error = kms("absent").build().unwrap().wrap(&aws.key(), &dek()).await.unwrap_err();
    assert_final(&error, ErrorKind::Denied, "credential");
}

fn client(endpoint: &str, access_key: &str, region: &'static str) -> Client {
    let config = (Config::builder().behavior_version(BehaviorVersion::latest()))
        .credentials_provider(Credentials::new(access_key, "test", None, None, "test"))
        .region(Region::new(region))
        .endpoint_url(endpoint);
    Client::from_conf(config.build())
}

async fn create_key(admin: &Client) -> String {
    admin.create_key().send().await.unwrap().key_metadata.unwrap().arn.unwrap()
}

/// The access key and the region of a request's signature.
fn signer(request: &Request) -> (&str, &str) {
    let (_, scope) = request.header("authorization").split_once("Credential=").unwrap();
    let mut parts = scope.split('/');
    (parts.next().unwrap(), parts.nth(1).unwrap())
}

fn failure(status: u16, name: &str) -> Reply {
    Reply::new(status, json!({"__type": name, "message": "ECHO"}))
}

#[tokio::test]
async fn the_log_crate_gets_no_key_at_the_trace_level_and_keeps_that_level() {
    struct Lines(std::sync::Mutex<String>);
    impl log::Log for Lines {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            let line = format!("{} {}\n", record.target(), record.args());
            self.0.lock().unwrap().push_str(&line);
        }
        fn flush(&self) {}
    }
    static LINES: Lines = Lines(std::sync::Mutex::new(String::new()));

    // `tracing` writes to `log` only in a process that has never had a subscriber.
    let moto = service_variable("MOTO_URL");
    if !is_rerun() {
        return rerun_with(&[("MOTO_URL", &moto)]).await;
    }
    let key = KmsKey::new(create_key(&client(&moto, "ADMIN", REGION)).await);
    log::set_logger(&LINES).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let kms = AwsKms::builder().access_key("STATIC", SECRET).endpoint(&moto).build().unwrap();
    round_trip(&kms, &key).await;
    tracing::trace!("the program's own event");

    let lines = LINES.0.lock().unwrap();
    assert!(lines.contains("aws_smithy_runtime") && lines.contains("the program's own event"));
    assert!(!lines.contains(&base64_simd::STANDARD.encode_to_string(dek().expose())));
}
