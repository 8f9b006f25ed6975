//! One string field through the `ENCRYPT` rule, beside the bare cipher with its nonce and base64.
//!
//! `cargo bench -p benches --bench crypto` measures the rule on `aws-lc-rs`. Add
//! `--no-default-features` for the rule on `aes-gcm`.

use std::{
    hint::black_box,
    sync::Arc,
    time::{Duration, Instant},
};

use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};
use aes_siv::siv::Aes256Siv;
use aws_lc_rs::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use base64_simd::STANDARD;
use kafka_contracts_rules_encryption::{GCM_BACKEND, Keyring};
use kafka_contracts_serdes::{
    Algorithm, Contract, Dek, DekId, Deleted, Direction, Format, Kek, KeyStore, Limits, Properties,
    Result, Rule, RuleMode, Value, Version, async_trait,
    rules::{CompiledRule, FieldRef, FieldRule, FieldType, Output, RuleContext},
    support::runtime::block_on,
};
use rand::{Rng, rngs::StdRng};

const SIZES: [usize; 5] = [16, 256, 4 << 10, 64 << 10, 1 << 20];
const ROUNDS: usize = 15;
const ROUND_TIME: Duration = Duration::from_millis(5);
const KEY_BYTE: u8 = 7;

fn main() {
    println!("Nanoseconds for a string field. The rule's AES-GCM is {GCM_BACKEND}.\n");
    println!("| algorithm | bytes | direction | rule | bare backend | bare | rule ÷ bare |");
    println!("| --- | ---: | --- | ---: | --- | ---: | ---: |");
    for &algorithm in Algorithm::ALL {
        let [encrypt, decrypt] = [Direction::Write, Direction::Read].map(|to| rule(algorithm, to));
        for size in SIZES {
            let plain = "x".repeat(size);
            for mut bare in Bare::all(algorithm) {
                let (backend, mut ours) = (bare.backend, Output::default());
                let report = |direction, [rule, bare]: [f64; 2]| {
                    let ratio = rule / bare;
                    println!(
                        "| {algorithm} | {size} | {direction} | {rule:.0} | {backend} | {bare:.0} | {ratio:.2} |"
                    );
                };
                let write = |field: &FieldRef<'_>| {
                    compare(|| apply(&*encrypt, field, &mut ours), || bare.seal(&plain))
                };
                report("write", with_field(&plain, write));

                // Each side reads what the other wrote.
                let (our_text, bare_text) = (ours.text.clone(), bare.text.clone());
                let read = |field: &FieldRef<'_>| {
                    compare(|| apply(&*decrypt, field, &mut ours), || bare.open(&our_text))
                };
                report("read", with_field(&bare_text, read));
                assert!(ours.text == plain && bare.text == plain && our_text != plain);
            }
        }
    }
}

/// The least time for one call of each, over rounds in which they take turns.
fn compare(mut ours: impl FnMut(), mut bare: impl FnMut()) -> [f64; 2] {
    fn time(calls: u32, call: &mut impl FnMut()) -> Duration {
        let started = Instant::now();
        (0..calls).for_each(|_| call());
        started.elapsed()
    }
    let mut calls = 1;
    while time(calls, &mut ours) < ROUND_TIME {
        calls *= 2;
    }
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        best = [best[0].min(time(calls, &mut ours)), best[1].min(time(calls, &mut bare))];
    }
    best.map(|best| best.as_secs_f64() * 1e9 / f64::from(calls))
}

fn rule(algorithm: Algorithm, direction: Direction) -> Box<dyn FieldRule> {
    let rule = (Rule::transform("pii", "ENCRYPT", RuleMode::WriteRead))
        .with_param("encrypt.kek.name", "bench")
        .with_param("encrypt.dek.algorithm", algorithm.as_str());
    let (contract, subject) = (Contract::new(Format::Json, "{}"), "bench-value".into());
    let settings = Properties::new();
    let keyring = Keyring::new(Some(Arc::new(KnownKeys)), Vec::new(), &settings).unwrap();
    let context = RuleContext::new(&rule, &contract, &subject, direction, &settings);
    let CompiledRule::Field(rule) = keyring.executors()[0].compile(&context).unwrap() else {
        panic!("ENCRYPT is a field rule");
    };
    block_on(rule.warm_up().unwrap()).unwrap();
    rule
}

fn with_field<T>(text: &str, run: impl FnOnce(&FieldRef<'_>) -> T) -> T {
    let record = Value::Map(vec![("field".into(), Value::String(text.into()))]);
    let result = record.view(Limits::default(), |record| {
        run(&FieldRef::new(record, "field", FieldType::String).unwrap())
    });
    result.unwrap()
}

fn apply(rule: &dyn FieldRule, field: &FieldRef<'_>, output: &mut Output) {
    output.text.clear();
    output.bytes.clear();
    black_box(rule.apply(black_box(field), output).unwrap());
}

/// A cipher called directly, with reused buffers and the same wire format.
struct Bare {
    backend: &'static str,
    cipher: BareCipher,
    random: StdRng,
    bytes: Vec<u8>,
    text: String,
}

enum BareCipher {
    AwsLc(LessSafeKey),
    Gcm128(Box<Aes128Gcm>),
    Gcm256(Box<Aes256Gcm>),
    Siv(Box<Aes256Siv>),
}

impl Bare {
    fn all(algorithm: Algorithm) -> Vec<Self> {
        let key = key_of(algorithm);
        let aws_lc = |of| BareCipher::AwsLc(LessSafeKey::new(UnboundKey::new(of, &key).unwrap()));
        let ciphers = match algorithm {
            Algorithm::Aes128Gcm => vec![
                ("aws-lc-rs", aws_lc(&AES_128_GCM)),
                ("aes-gcm", BareCipher::Gcm128(Aes128Gcm::new_from_slice(&key).unwrap().into())),
            ],
            Algorithm::Aes256Gcm => vec![
                ("aws-lc-rs", aws_lc(&AES_256_GCM)),
                ("aes-gcm", BareCipher::Gcm256(Aes256Gcm::new_from_slice(&key).unwrap().into())),
            ],
            _ => {
                vec![("aes-siv", BareCipher::Siv(Aes256Siv::new_from_slice(&key).unwrap().into()))]
            }
        };
        let ready = |(backend, cipher)| {
            let (bytes, text) = Default::default();
            Self { backend, cipher, random: rand::make_rng(), bytes, text }
        };
        ciphers.into_iter().map(ready).collect()
    }

    fn seal(&mut self, plain: &str) {
        let (plain, bytes, mut nonce) = (black_box(plain.as_bytes()), &mut self.bytes, [0; 12]);
        bytes.clear();
        if !matches!(self.cipher, BareCipher::Siv(_)) {
            self.random.fill_bytes(&mut nonce);
            bytes.extend_from_slice(&nonce);
        }
        match &mut self.cipher {
            BareCipher::AwsLc(key) => {
                let nonce = Nonce::assume_unique_for_key(nonce);
                key.seal_out_of_place_append(nonce, Aad::empty(), plain, &[], bytes).unwrap();
            }
            BareCipher::Gcm128(key) => seal_after_nonce(&**key, plain, bytes),
            BareCipher::Gcm256(key) => seal_after_nonce(&**key, plain, bytes),
            BareCipher::Siv(key) => {
                bytes.extend_from_slice(&[0; 16]);
                bytes.extend_from_slice(plain);
                let iv = key.encrypt_inout_detached([b""], (&mut bytes[16..]).into()).unwrap();
                bytes[..16].copy_from_slice(&iv);
            }
        }
        self.text.clear();
        STANDARD.encode_append(bytes, black_box(&mut self.text));
    }

    fn open(&mut self, sealed: &str) {
        let bytes = &mut self.bytes;
        bytes.clear();
        STANDARD.decode_append(black_box(sealed), bytes).unwrap();
        let plain = match &mut self.cipher {
            BareCipher::AwsLc(key) => {
                let (nonce, rest) = bytes.split_first_chunk_mut().unwrap();
                key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).unwrap()
            }
            BareCipher::Gcm128(key) => open_after_nonce(&**key, bytes),
            BareCipher::Gcm256(key) => open_after_nonce(&**key, bytes),
            BareCipher::Siv(key) => {
                let (iv, body) = bytes.split_first_chunk_mut::<16>().unwrap();
                key.decrypt_inout_detached([b""], body.into(), &(*iv).into()).unwrap();
                body
            }
        };
        self.text.clear();
        black_box(&mut self.text).push_str(str::from_utf8(plain).unwrap());
    }
}

fn seal_after_nonce(key: &impl AeadInOut, plain: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(plain);
    let (nonce, body) = bytes.split_at_mut(12);
    let tag = key.encrypt_inout_detached((&*nonce).try_into().unwrap(), &[], body.into());
    bytes.extend_from_slice(&tag.unwrap());
}

fn open_after_nonce<'a>(key: &impl AeadInOut, bytes: &'a mut [u8]) -> &'a mut [u8] {
    let (nonce, rest) = bytes.split_at_mut(12);
    let (body, tag) = rest.split_at_mut(rest.len() - 16);
    let (nonce, tag) = ((&*nonce).try_into().unwrap(), (&*tag).try_into().unwrap());
    key.decrypt_inout_detached(nonce, &[], body.into(), tag).unwrap();
    body
}

fn key_of(algorithm: Algorithm) -> Vec<u8> {
    let length = match algorithm {
        Algorithm::Aes128Gcm => 16,
        Algorithm::Aes256Gcm => 32,
        _ => 64,
    };
    vec![KEY_BYTE; length]
}

/// A shared KEK whose keys the bare ciphers know too.
struct KnownKeys;

#[async_trait]
impl KeyStore for KnownKeys {
    async fn kek(&self, name: &str, _: Option<&str>, _: Deleted) -> Result<Kek> {
        let mut kek = Kek::new(name, "local-kms", "bench");
        kek.shared = true;
        Ok(kek)
    }

    async fn create_kek(&self, _: &Kek, _: Option<&str>) -> Result<Kek> {
        unreachable!("every KEK exists")
    }

    async fn dek(&self, id: &DekId, _: Version, _: Deleted) -> Result<Dek> {
        let key = key_of(id.algorithm);
        let tink_field = if id.algorithm == Algorithm::Aes256Siv { 0x12 } else { 0x1a };
        let mut dek = Dek::new(id.clone(), 1, Vec::new());
        dek.unwrapped = Some([vec![tink_field, key.len() as u8], key].concat().into());
        Ok(dek)
    }

    async fn create_dek(&self, _: &DekId, _: u32, _: Option<&[u8]>) -> Result<Dek> {
        unreachable!("every DEK exists")
    }
}
