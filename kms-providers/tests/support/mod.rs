//! What the loopback tests and the service tests share.

// Each test target, and each set of features, uses a part of this.
#![allow(dead_code, unused_macros)]

pub mod front;
#[macro_use]
pub mod suite;
pub mod tls;

use std::{
    io,
    process::Command,
    sync::{Mutex, Once},
    time::Duration,
};

use kafka_contracts_kms_providers::KmsRetry;
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{Error, ErrorKind, Properties, Secret};

pub const MAX_RETRIES: usize = 2;

/// The usual policy, with waits too short to notice.
pub fn quick() -> KmsRetry {
    let mut retry = KmsRetry::default();
    retry.max_retries = MAX_RETRIES as u32;
    retry.first_wait = Duration::from_millis(2);
    retry.timeout = retry.deadline;
    retry
}

/// The provider that the library would pick for `kms_type` under these settings.
pub fn configured(kms_type: &str, settings: &[(&str, &str)]) -> std::sync::Arc<dyn Kms> {
    let properties = Properties::from_iter(settings.iter().copied());
    let providers = kafka_contracts_kms_providers::from_properties(&properties).unwrap();
    providers.into_iter().find(|kms| kms.kms_type() == kms_type).unwrap()
}

pub fn dek() -> Secret {
    b"\x1a\x200123456789abcdef0123456789abcdef".to_vec().into()
}

pub async fn round_trip(kms: &dyn Kms, key: &KmsKey) -> Vec<u8> {
    let wrapped = kms.wrap(key, &dek()).await.unwrap();
    assert_eq!(kms.unwrap(key, &wrapped).await.unwrap().expose(), dek().expose());
    wrapped
}

#[track_caller]
pub fn assert_final(error: &Error, kind: ErrorKind, words: &str) {
    assert_eq!((error.kind(), error.is_retriable()), (kind, false), "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[track_caller]
pub fn assert_outage(error: &Error, words: &str) {
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Kms, true), "{error}");
    assert!(error.message().contains(words), "{error}");
}

/// Whether this is the process that [`rerun_with`] started.
pub fn is_rerun() -> bool {
    std::env::var_os("KMS_TEST_RERUN").is_some()
}

/// Runs the current test again in a process that has only these variables.
pub async fn rerun_with(variables: &[(&str, &str)]) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env_clear();
    command.envs([("KMS_TEST_RERUN", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
    command.envs(variables.iter().copied());
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

/// Everything logged at any level, in any thread, since the first call.
pub fn logs() -> String {
    static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    static START: Once = Once::new();
    struct Log;
    impl io::Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            LOG.lock().unwrap().write(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    START.call_once(|| {
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_writer(|| Log).init();
    });
    String::from_utf8_lossy(&LOG.lock().unwrap()).into_owned()
}
