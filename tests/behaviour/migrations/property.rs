//! Generated chains of versions read the same with encryption as without.

use kafka_contracts::{Contract, Format, Rule, RuleMode};
use serde_json::{Value as Json, json};

use super::{FORMATS, History, avro, jsonata, protobuf, rename};
use crate::{
    generated::{Dice, base64, seeds},
    support::{shows, with_kek},
};

const VERSIONS: usize = 4;

#[derive(Clone)]
struct Field {
    name: String,
    number: usize,
    is_bytes: bool,
    is_tagged: bool,
}

#[derive(Clone)]
struct Version {
    step: usize,
    fields: Vec<Field>,
    migrations: Vec<Rule>,
    encryption: Option<Rule>,
}

#[test]
fn every_reader_gets_what_it_would_without_encryption() {
    let (mut agreed, mut hidden) = (0, 0);
    for (seed, format) in seeds(12).flat_map(|seed| FORMATS.map(|format| (seed, format))) {
        let chain = chain(&mut Dice::new(seed), format);
        let [encrypted, plain] = [true, false]
            .map(|encrypts| History::new(chain.iter().map(|it| it.contract(format, encrypts))));
        for (writer, version) in (1..).zip(&chain) {
            let value = version.value();
            let records = [&encrypted, &plain].map(|history| history.write(writer, &value));
            for field in
                version.fields.iter().filter(|it| it.is_tagged && version.encryption.is_some())
            {
                assert!(!shows(&records[0], &field.text()), "seed {seed}, {format}");
                hidden += 1;
            }
            for reader in 1..=VERSIONS as u32 {
                let selection = kafka_contracts::Selection::Version(reader);
                let (with, without) =
                    (encrypted.read(&selection, &records[0]), plain.read(&selection, &records[1]));
                let context = format!("seed {seed}, {format}, {writer} as {reader}: {with:?}");
                agreed += usize::from(with.is_ok());
                assert_eq!(
                    with.map_err(|it| it.kind()),
                    without.map_err(|it| it.kind()),
                    "{context}"
                );
            }
        }
    }
    assert!(agreed > 400 && hidden > 100, "{agreed} reads, {hidden} hidden values");
}

fn chain(dice: &mut Dice, format: Format) -> Vec<Version> {
    let field = |dice: &mut Dice, number| Field {
        name: format!("f{number}"),
        number,
        is_bytes: false,
        is_tagged: dice.below(2) == 0,
    };
    let fields = (1..=3).map(|number| field(dice, number)).collect();
    let mut chain =
        vec![Version { step: 0, fields, migrations: Vec::new(), encryption: encryption(dice) }];
    for step in 1..VERSIONS {
        let mut next = Version { step, ..chain[step - 1].clone() };
        let at = dice.below(next.fields.len());
        let name = next.fields[at].name.clone();
        let both_ways = |up: String, down: String| {
            vec![
                jsonata(&format!("up{step}"), RuleMode::Upgrade, &up),
                jsonata(&format!("down{step}"), RuleMode::Downgrade, &down),
            ]
        };
        // The other changes leave the migration rules as they are, as a registry's inheritance does.
        match dice.below(6) {
            0 | 1 => {
                let new = format!("{name}r");
                next.migrations = both_ways(rename(&name, &new), rename(&new, &name));
                next.fields[at].name = new;
            }
            2 if !next.fields[at].is_bytes => {
                let apply = |expr: String| format!("$merge([$, {{'{name}': {expr}}}])");
                next.migrations = both_ways(
                    apply(format!("$uppercase({name}) & '!'")),
                    apply(format!("$substring({name}, 1)")),
                );
            }
            3 if format != Format::Json => next.fields[at].is_bytes ^= true,
            4 if next.fields.len() > 1 => drop(next.fields.remove(at)),
            _ => next.fields.push(field(dice, 10 + step)),
        }
        next.fields.iter_mut().for_each(|field| field.is_tagged ^= dice.below(4) == 0);
        if dice.below(2) == 0 {
            next.encryption = encryption(dice);
        }
        chain.push(next);
    }
    chain
}

fn encryption(dice: &mut Dice) -> Option<Rule> {
    let rule = match dice.below(8) {
        0 => return None,
        1 => Rule::transform("encrypt", "ENCRYPT_PAYLOAD", RuleMode::WriteRead),
        _ => Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead).with_tag("PII"),
    };
    let rule = with_kek(rule).with_param("encrypt.kek.name", ["one", "other"][dice.below(2)]);
    let rule = rule.with_param(
        "encrypt.dek.algorithm",
        ["AES256_GCM", "AES128_GCM", "AES256_SIV"][dice.below(3)],
    );
    Some(rule.with_param("encrypt.dek.expiry.days", ["0", "30"][dice.below(2)]))
}

impl Field {
    fn text(&self) -> String {
        format!("Value of {}", self.name)
    }

    fn type_name(&self) -> &str {
        if self.is_bytes { "bytes" } else { "string" }
    }
}

impl Version {
    fn contract(&self, format: Format, encrypts: bool) -> Contract {
        let (fields, tags) =
            (self.fields.iter(), |it: &Field| json!(Vec::from_iter(it.is_tagged.then_some("PII"))));
        let contract = match format {
            Format::Avro => avro(fields.map(|it| json!({"name": it.name, "type": it.type_name(), "default": "", "confluent:tags": tags(it)})).collect()),
            Format::Protobuf => protobuf(&String::from_iter(fields.map(|it| {
                let tag = if it.is_tagged { "[(confluent.field_meta).tags = 'PII']" } else { "" };
                format!("{} {} = {} {tag};", it.type_name(), it.name, it.number)
            }))),
            _ => {
                let properties: Json = fields.map(|it| (&it.name, json!({"type": "string", "confluent:tags": tags(it)}))).collect();
                Contract::new(format, json!({"type": "object", "properties": properties}).to_string())
            }
        };
        // A registry would take a version that equals an earlier one for that one.
        let contract = contract.with_property("step", self.step.to_string());
        let encryption = self.encryption.iter().filter(|_| encrypts);
        self.migrations.iter().chain(encryption).cloned().fold(contract, Contract::with_rule)
    }

    fn value(&self) -> Json {
        self.fields
            .iter()
            .map(|it| (&it.name, if it.is_bytes { base64(it.text()) } else { it.text() }))
            .collect()
    }
}
