//! Seeded cuts and changes to valid records.

use kafka_contracts::{Format, PlainJson, Value};
use serde_json::Value as Json;

use crate::{
    generated::{Case, Dice, SECRET, seeds, tagged},
    support::{Topic, encrypt},
};

#[test]
fn a_cut_or_damaged_record_gets_at_most_one_error_and_the_next_one_goes_on() {
    let mut errors = 0;
    for seed in seeds(20) {
        let mut dice = Dice::new(seed);
        for Case { contract, samples } in tagged(seed) {
            // A Protobuf record that is cut between two fields is a shorter record.
            let shows_cuts = contract.format != Format::Protobuf;
            let contract = if seed % 2 == 0 { contract.with_rule(encrypt()) } else { contract };
            let topic = Topic::new(contract);
            let mut fails = |bytes: &[u8]| {
                let failures = [
                    topic.deserializer.deserialize_blocking::<PlainJson>(bytes).err(),
                    topic.deserializer.deserialize_blocking::<Value>(bytes).err(),
                    topic.deserializer.deserialize_blocking::<Json>(bytes).err(),
                ];
                for error in failures.iter().flatten() {
                    let shows_secret = seed % 2 == 0 && error.to_string().contains(SECRET);
                    assert!(!error.is_retriable() && !shows_secret, "seed {seed}: {error}");
                    errors += 1;
                }
                failures.iter().all(Option::is_some)
            };
            for sample in samples {
                let Ok(record) = topic.write(&sample.plain) else { continue };
                let bytes = record.bytes().unwrap();
                for _ in 0..12 {
                    let cut = &bytes[..dice.below(bytes.len())];
                    assert!(fails(cut) || !shows_cuts, "seed {seed}: {cut:?}");
                    fails(&damaged(bytes, &mut dice));
                }
                assert_eq!(topic.read(&record).unwrap(), sample.plain, "seed {seed}");
            }
        }
    }
    assert!(errors > 5_000, "{errors}");
}

fn damaged(bytes: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..1 + dice.below(3) {
        let at = dice.below(bytes.len());
        match dice.below(4) {
            0 => bytes[at] ^= 1 << dice.below(8),
            1 => bytes[at] = dice.below(256) as u8,
            2 => drop(bytes.remove(at)),
            _ => drop(bytes.splice(at..at, vec![0xff; 1 + dice.below(10)])),
        }
    }
    bytes
}
