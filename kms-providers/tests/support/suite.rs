//! The behaviour that every provider must show.

use std::{sync::Arc, time::Duration};

use base64_simd::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use kafka_contracts_kms_providers::{KmsRetry, PROPERTY_NAMES};
use kafka_contracts_rules_encryption::{Kms, KmsKey};
use kafka_contracts_serdes::{ErrorKind, Secret, internal::support::runtime};

use super::{
    MAX_RETRIES, assert_final, assert_outage, dek,
    front::{Fault, Front, Reply},
    logs, quick, round_trip,
};

/// A service with one key.
pub trait Rig {
    async fn start() -> Self;
    /// A new provider, which shares nothing with earlier ones.
    fn provider(&self, retry: KmsRetry) -> impl Kms + std::fmt::Debug;
    fn key(&self) -> KmsKey;
}

/// A service that is called over the network.
pub trait Remote: Rig {
    fn front(&self) -> &Front;
    async fn other_key(&self) -> KmsKey;
    async fn rotate(&self);
    fn malformed_ids(&self) -> Vec<String>;
    /// The credentials that `provider` uses.
    fn secrets(&self) -> Vec<String>;
    /// The service's own replies, with `ECHO` for their message.
    fn throttled() -> Reply;
    fn denied() -> Reply;
    fn unwell() -> Reply;
}

macro_rules! suite {
    ($rig:ty) => {
        suite!($rig:
            another_provider_unwraps_keys_of_every_size
            a_damaged_key_is_refused_for_good
            kms_props_steer_nothing
            concurrent_calls_keep_their_keys_apart
            a_caller_needs_no_runtime
        );
    };
    (remote $rig:ty) => {
        suite!($rig);
        suite!($rig:
            another_key_cannot_unwrap
            old_keys_unwrap_after_a_rotation
            a_malformed_key_id_makes_no_request
            passing_faults_are_retried
            lasting_faults_are_retriable_errors
            a_wait_past_the_deadline_is_not_begun
            a_denial_is_final
            a_service_that_was_down_is_used_again
            a_silent_service_times_out
            a_reply_without_a_result_is_an_error
            no_error_or_log_holds_a_key_or_credential
        );
    };
    ($rig:ty: $($behaviour:ident)+) => {$(
        #[tokio::test]
        async fn $behaviour() {
            let rig = <$rig as crate::support::suite::Rig>::start().await;
            crate::support::suite::$behaviour(rig).await;
        }
    )+};
}

pub async fn another_provider_unwraps_keys_of_every_size(rig: impl Rig) {
    let (writer, reader) = (rig.provider(quick()), rig.provider(quick()));
    for size in [18, 34, 66] {
        let dek: Vec<u8> = (0..size).map(|n| 255 - n * 3).collect();
        let wrapped = writer.wrap(&rig.key(), &dek.clone().into()).await.unwrap();
        assert!(!wrapped.windows(dek.len()).any(|window| window == dek));
        assert_eq!(reader.unwrap(&rig.key(), &wrapped).await.unwrap().expose(), dek);
    }
}

pub async fn a_damaged_key_is_refused_for_good(rig: impl Rig) {
    let kms = rig.provider(quick());
    let wrapped = round_trip(&kms, &rig.key()).await;
    let mut changed = wrapped.clone();
    let byte = &mut changed[wrapped.len() - 6];
    *byte = if *byte == b'A' { b'B' } else { b'A' };
    for damaged in [&changed[..], &wrapped[..wrapped.len() - 4], &[0xff; 3], &[]] {
        assert_final(&kms.unwrap(&rig.key(), damaged).await.unwrap_err(), ErrorKind::Kms, "unwrap");
    }
}

pub async fn kms_props_steer_nothing(rig: impl Rig) {
    let decoy = Front::decoy(None).await;
    let hostile = (PROPERTY_NAMES.iter().filter(|name| !name.starts_with("encrypt.")))
        .fold(rig.key(), |key, name| key.with_property(*name, &decoy.url));
    let wrapped = round_trip(&rig.provider(quick()), &hostile).await;
    let unwrapped = rig.provider(quick()).unwrap(&rig.key(), &wrapped).await.unwrap();
    assert_eq!(unwrapped.expose(), dek().expose());
    assert_eq!(decoy.take().len(), 0);
}

pub async fn concurrent_calls_keep_their_keys_apart(rig: impl Rig) {
    let kms = Arc::new(rig.provider(quick()));
    let calls = (0..16).map(|n| {
        let (kms, key) = (kms.clone(), rig.key());
        tokio::spawn(async move {
            let wrapped = kms.wrap(&key, &Secret::from(vec![n; 34])).await.unwrap();
            assert_eq!(kms.unwrap(&key, &wrapped).await.unwrap().expose(), [n; 34]);
        })
    });
    for call in calls.collect::<Vec<_>>() {
        call.await.unwrap();
    }
}

pub async fn a_caller_needs_no_runtime(rig: impl Rig) {
    let (kms, key) = (rig.provider(quick()), rig.key());
    let thread = std::thread::spawn(move || runtime::block_on(round_trip(&kms, &key)));
    tokio::task::spawn_blocking(|| thread.join().unwrap()).await.unwrap();
}

pub async fn another_key_cannot_unwrap(rig: impl Remote) {
    let kms = rig.provider(quick());
    let wrapped = round_trip(&kms, &rig.key()).await;
    let error = kms.unwrap(&rig.other_key().await, &wrapped).await.unwrap_err();
    assert!(!error.is_retriable() && error.message().contains("HTTP 400"), "{error}");
}

pub async fn old_keys_unwrap_after_a_rotation(rig: impl Remote) {
    let kms = rig.provider(quick());
    let old = round_trip(&kms, &rig.key()).await;
    rig.rotate().await;
    round_trip(&kms, &rig.key()).await;
    let unwrapped = rig.provider(quick()).unwrap(&rig.key(), &old).await.unwrap();
    assert_eq!(unwrapped.expose(), dek().expose());
}

pub async fn a_malformed_key_id_makes_no_request(rig: impl Remote) {
    let kms = rig.provider(quick());
    for id in rig.malformed_ids().into_iter().chain([String::new()]) {
        let key = KmsKey::new(id);
        assert_final(&kms.wrap(&key, &dek()).await.unwrap_err(), ErrorKind::Config, "key id");
        assert_final(&kms.unwrap(&key, b"x").await.unwrap_err(), ErrorKind::Config, "key id");
    }
    assert_eq!(rig.front().take().len(), 0);
}

pub async fn passing_faults_are_retried<R: Remote>(rig: R) {
    let (kms, wrapped) = signed_in(&rig, quick()).await;
    for fault in [R::throttled(), R::unwell(), Reply::new(502, "<html>Bad Gateway</html>")] {
        rig.front().inject(MAX_RETRIES, fault.clone());
        kms.wrap(&rig.key(), &dek()).await.unwrap();
        rig.front().inject(MAX_RETRIES, fault);
        assert_eq!(kms.unwrap(&rig.key(), &wrapped).await.unwrap().expose(), dek().expose());
        assert_eq!(rig.front().take().len(), 2 * (MAX_RETRIES + 1));
    }
}

pub async fn lasting_faults_are_retriable_errors<R: Remote>(rig: R) {
    let (kms, wrapped) = signed_in(&rig, quick()).await;
    for (fault, words) in [(R::throttled(), "throttled"), (R::unwell(), "HTTP 5")] {
        rig.front().inject(2 * (MAX_RETRIES + 1), fault);
        assert_outage(&kms.wrap(&rig.key(), &dek()).await.unwrap_err(), words);
        assert_outage(&kms.unwrap(&rig.key(), &wrapped).await.unwrap_err(), words);
        assert_eq!(rig.front().take().len(), 2 * (MAX_RETRIES + 1));
    }
}

pub async fn a_wait_past_the_deadline_is_not_begun<R: Remote>(rig: R) {
    let (kms, _) = signed_in(&rig, quick()).await;
    rig.front().inject(1, R::throttled().with("retry-after", "3600"));
    assert_outage(&kms.wrap(&rig.key(), &dek()).await.unwrap_err(), "throttled");
    assert_eq!(rig.front().take().len(), 1);
}

pub async fn a_denial_is_final<R: Remote>(rig: R) {
    let (kms, wrapped) = signed_in(&rig, quick()).await;
    rig.front().inject(2, R::denied());
    assert_final(&kms.wrap(&rig.key(), &dek()).await.unwrap_err(), ErrorKind::Denied, "denied");
    assert_final(&kms.unwrap(&rig.key(), &wrapped).await.unwrap_err(), ErrorKind::Denied, "denied");
    assert_eq!(rig.front().take().len(), 2);
}

pub async fn a_service_that_was_down_is_used_again(rig: impl Remote) {
    let kms = rig.provider(quick());
    rig.front().set_down(true);
    assert_outage(&kms.wrap(&rig.key(), &dek()).await.unwrap_err(), "connection failed");
    rig.front().set_down(false);
    round_trip(&kms, &rig.key()).await;
}

pub async fn a_silent_service_times_out(rig: impl Remote) {
    let mut retry = quick();
    retry.timeout = Duration::from_millis(100);
    rig.front().inject(MAX_RETRIES + 1, Fault::Hang);
    let error = rig.provider(retry).wrap(&rig.key(), &dek()).await.unwrap_err();
    assert_outage(&error, "timed out");
}

pub async fn a_reply_without_a_result_is_an_error(rig: impl Remote) {
    let mut retry = quick();
    retry.max_retries = 0;
    let (kms, wrapped) = signed_in(&rig, retry).await;
    for body in ["", "{}", r#"{"data": {}}"#, "<html>Sign in</html>"] {
        rig.front().inject(2, Reply::new(200, body));
        assert_outage(&kms.wrap(&rig.key(), &dek()).await.unwrap_err(), "reply");
        assert_outage(&kms.unwrap(&rig.key(), &wrapped).await.unwrap_err(), "reply");
    }
}

pub async fn no_error_or_log_holds_a_key_or_credential<R: Remote>(rig: R) {
    logs();
    // Its own key, as other tests' calls may have begun before the capture did.
    let dek = Secret::from(b"not-for-any-log-0123456789abcdef".to_vec());
    let kms = rig.provider(quick());
    kms.unwrap(&rig.key(), &kms.wrap(&rig.key(), &dek).await.unwrap()).await.unwrap();
    rig.front().take();
    let mut seen = format!("{kms:?}");
    for (times, fault) in [
        (1, R::denied()),
        (1, Reply::new(400, "ECHO")),
        (MAX_RETRIES + 1, R::throttled()),
        (MAX_RETRIES + 1, Reply::new(200, r#""ECHO""#)),
    ] {
        rig.front().inject(times, fault);
        seen += &format!("{:?}", kms.wrap(&rig.key(), &dek).await.unwrap_err());
    }
    seen += &logs();
    assert!(seen.contains("a KMS call will be repeated"), "the logs are not captured");
    let mut secrets = rig.secrets();
    secrets.push("not-for-any-log".to_owned());
    secrets.push(format!("{:?}", &dek.expose()[..16]).replace(']', ""));
    secrets.extend([STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|it| it.encode_to_string(dek.expose())));
    for secret in secrets {
        assert_eq!(seen.lines().find(|line| line.contains(&secret)), None);
    }
}

/// A provider past its first call, so that each later attempt is one request.
async fn signed_in<R: Remote>(rig: &R, retry: KmsRetry) -> (impl Kms + std::fmt::Debug, Vec<u8>) {
    let kms = rig.provider(retry);
    let wrapped = round_trip(&kms, &rig.key()).await;
    rig.front().take();
    (kms, wrapped)
}
