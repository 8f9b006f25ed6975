//! Seeded schemas with values that fit them, in each format.
//!
//! A generator knows which values its tags cover without asking the library: a covered string
//! begins with [`SECRET`], and any other with a mark of its own.

pub mod avro;
pub mod json;
pub mod protobuf;

use std::ops::Range;

use kafka_contracts::{Contract, Format};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value as Json, json};

pub const SECRET: &str = "SECRET";
const SAMPLES: usize = 6;
/// Below this, values take the shortest way out of a recursive type.
const DEEPEST: usize = 5;

/// `usual` seeds, or as many as `BEHAVIOUR_SEEDS` says.
pub fn seeds(usual: u64) -> Range<u64> {
    0..std::env::var("BEHAVIOUR_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub struct Case {
    pub contract: Contract,
    pub samples: Vec<Sample>,
}

#[derive(Default)]
pub struct Sample {
    /// The value in plain JSON, as a read gives it.
    pub plain: Json,
    /// The marks of the strings that no tag covers.
    pub untagged: Vec<String>,
    pub secrets: usize,
    /// A tag covers a value that is neither a string nor bytes.
    pub cannot_be_encrypted: bool,
}

/// A case with `PII` tags in each format.
pub fn tagged(seed: u64) -> [Case; 3] {
    [
        avro::generate(Dice::tagging(seed)).case,
        protobuf::generate(Dice::tagging(seed)).case,
        json::generate(Dice::tagging(seed)),
    ]
}

/// The source of choices, and the notes on the sample that is being made.
pub struct Dice {
    rng: StdRng,
    has_tags: bool,
    names: usize,
    patterns: Vec<String>,
    sample: Sample,
}

/// How a field is tagged.
#[derive(Clone, Copy, PartialEq)]
enum Tag {
    None,
    Inline,
    Pattern,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let (rng, sample) = (StdRng::seed_from_u64(seed), Sample::default());
        Self { rng, has_tags: false, names: 0, patterns: Vec::new(), sample }
    }

    fn tagging(seed: u64) -> Self {
        Self { has_tags: true, ..Self::new(seed) }
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.rng.random_range(0..end)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Other scalars are rare beside tags, since a covered one refuses the whole record.
    fn wants_text(&mut self) -> bool {
        self.below(8) < if self.has_tags { 7 } else { 2 }
    }

    fn count(&mut self, depth: usize) -> usize {
        if depth > DEEPEST { 0 } else { self.below(3) }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn tags_type(&mut self) -> bool {
        self.has_tags && self.one_in(9)
    }

    fn tag_field(&mut self, name: &str) -> Tag {
        match self.has_tags.then(|| self.below(10)) {
            Some(0 | 1) => Tag::Inline,
            Some(2) => {
                self.patterns.push(format!("**.{name}"));
                Tag::Pattern
            }
            _ => Tag::None,
        }
    }

    fn text(&mut self, is_covered: bool) -> String {
        if self.one_in(12) {
            return String::new();
        }
        let long = "long ".repeat(30);
        let tail = self.pick(&["", "", " \"quoted\\\"\n\u{1}", " żółć 🦀", &long]);
        let mark = self.name(if is_covered { SECRET } else { "public" }) + ";";
        self.sample.secrets += usize::from(is_covered);
        self.sample.untagged.extend((!is_covered).then(|| mark.clone()));
        mark + tail
    }

    /// Notes a value that is neither a string nor bytes.
    fn other(&mut self, is_covered: bool) {
        self.sample.cannot_be_encrypted |= is_covered;
    }

    fn long(&mut self) -> i64 {
        let any = self.rng.random::<i64>() >> self.below(64);
        self.pick(&[0, -1, i64::MIN, i64::MAX, any, any, any, any])
    }

    fn int(&mut self) -> i32 {
        let any = self.rng.random::<i32>() >> self.below(32);
        self.pick(&[0, -1, i32::MIN, i32::MAX, any, any, any, any])
    }

    /// Its digits are few and exact, so that every parser reads the same number.
    fn fraction(&mut self) -> f32 {
        f32::from(self.rng.random::<i16>()) / 4.0
    }

    fn case(
        mut self,
        format: Format,
        schema: String,
        mut value: impl FnMut(&mut Self) -> Json,
    ) -> Case {
        let sample = |_| Sample { plain: value(&mut self), ..std::mem::take(&mut self.sample) };
        let samples = (0..SAMPLES).map(sample).collect();
        let add = |contract: Contract, pattern| contract.with_tag(pattern, "PII");
        Case {
            contract: self.patterns.into_iter().fold(Contract::new(format, schema), add),
            samples,
        }
    }
}

fn with_tags(mut schema: Json, is_tagged: bool) -> Json {
    if is_tagged {
        schema["confluent:tags"] = json!(["OTHER", "PII"]);
    }
    schema
}

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    base64_simd::STANDARD.encode_to_string(bytes)
}
