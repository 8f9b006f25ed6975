//! One string field through the `ENCRYPT` rule, beside the bare cipher with its nonce and base64.
//!
//! `cargo bench -p benches --bench crypto` measures the rule on `aws-lc-rs`. Add
//! `--no-default-features` for the rule on `aes-gcm`.

use std::{hint::black_box, sync::Arc};

use benches::{
    cipher::{Bare, key_of},
    timing::{race, repeat},
};
use kafka_contracts_rules_encryption::{GCM_BACKEND, Keyring};
use kafka_contracts_serdes::{
    Algorithm, Contract, Dek, DekId, Deleted, Direction, Format, Kek, KeyStore, Limits, Properties,
    Result, Rule, RuleMode, Value, Version, async_trait,
    internal::{FieldRefExt, RuleContextExt, ValueExt, support::runtime::block_on},
    rules::{CompiledRule, FieldRef, FieldRule, FieldType, Output, RuleContext},
};

const SIZES: [usize; 5] = [16, 256, 4 << 10, 64 << 10, 1 << 20];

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

fn compare(ours: impl FnMut(), bare: impl FnMut()) -> [f64; 2] {
    let times = race(&mut [repeat(ours), repeat(bare)]);
    [times[0], times[1]]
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
