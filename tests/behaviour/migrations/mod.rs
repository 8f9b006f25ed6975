//! Records read as another version. Every read is made with fast paths on and off.

mod chains;
mod exactness;
mod failures;
mod languages;
mod native;
mod property;
mod protection;
mod steps;

use kafka_contracts::{
    Builder, Contract, Contracts, Error, Format, PlainJson, Result, Rule, RuleMode, RuleSet,
    Selection, Serialized,
    registry::{Compatibility, EmbeddedRegistry, RegistryConfig},
};
use serde_json::{Value as Json, json};

use crate::support::{self, SUBJECT, TOPIC, read_json};

const FORMATS: [Format; 3] = [Format::Avro, Format::Protobuf, Format::Json];

/// A subject's versions, with a client that takes fast paths and one that does not.
struct History {
    registry: EmbeddedRegistry,
    clients: [Contracts; 2],
}

impl History {
    fn new(versions: impl IntoIterator<Item = Contract>) -> Self {
        Self::with(versions, |builder| builder)
    }

    fn with(
        versions: impl IntoIterator<Item = Contract>,
        set_up: impl Fn(Builder) -> Builder,
    ) -> Self {
        let registry = EmbeddedRegistry::new();
        registry.configure(&RegistryConfig::new().with_compatibility(Compatibility::None)).unwrap();
        for mut contract in versions {
            // Without a rule set it would inherit one.
            contract.rule_set.get_or_insert_with(RuleSet::default);
            registry.add(SUBJECT, contract).unwrap();
        }
        let clients = ["true", "false"].map(|fast| {
            set_up(support::builder(&registry)).property("fast.paths.enable", fast).build().unwrap()
        });
        Self { registry, clients }
    }

    /// Writes with a client of its own, so that the readers have nothing cached.
    #[track_caller]
    fn write(&self, version: u32, value: &Json) -> Serialized {
        let serializer = support::builder(&self.registry).build().unwrap().serializer(TOPIC);
        let serializer = serializer.with_selection(Selection::Version(version));
        serializer.serialize_blocking(&PlainJson(value.to_string())).unwrap()
    }

    #[track_caller]
    fn read(&self, selection: &Selection, record: &Serialized) -> Result<Json> {
        let [fast, general] = self.clients.each_ref().map(|client| {
            read_json(&client.deserializer(TOPIC).with_selection(selection.clone()), record)
        });
        let comparable = |result: &Result<Json>| result.clone().map_err(|error| error.to_string());
        assert_eq!(comparable(&fast), comparable(&general), "fast paths change the result");
        fast
    }

    #[track_caller]
    fn try_migrate(&self, (from, to): (u32, u32), value: &Json) -> Result<Json> {
        self.read(&Selection::Version(to), &self.write(from, value))
    }

    #[track_caller]
    fn migrate(&self, way: (u32, u32), value: &Json) -> Json {
        self.try_migrate(way, value).unwrap()
    }

    #[track_caller]
    fn refusal(&self, way: (u32, u32), value: &Json) -> Error {
        self.try_migrate(way, value).unwrap_err()
    }
}

/// A closed record with fields such as `int size = 2`. A `secret` is a string tagged `PII`.
fn record(format: Format, fields: &str) -> Contract {
    let fields =
        fields.split(';').map(|field| match field.split_whitespace().collect::<Vec<_>>()[..] {
            [kind, name, "=", number] => (kind, name, number),
            _ => panic!("not a field: {field}"),
        });
    let tags = |kind| if kind == "secret" { json!(["PII"]) } else { json!([]) };
    let name_of = |kind, int| if kind == "int" { int } else { "string" };
    match format {
        Format::Avro => avro(Json::from_iter(fields.map(|(kind, name, _)| {
            json!({"name": name, "type": name_of(kind, "int"), "confluent:tags": tags(kind)})
        }))),
        Format::Protobuf => protobuf(&String::from_iter(fields.map(|(kind, name, number)| {
            let tag = if kind == "secret" { "[(confluent.field_meta).tags = 'PII']" } else { "" };
            format!("{} {name} = {number} {tag};", name_of(kind, "int32"))
        }))),
        _ => {
            let properties = serde_json::Map::from_iter(fields.map(|(kind, name, _)| {
                (name.into(), json!({"type": name_of(kind, "integer"), "confluent:tags": tags(kind)}))
            }));
            let schema = json!({"type": "object", "required": Vec::from_iter(properties.keys()),
                "properties": properties, "additionalProperties": false});
            Contract::new(Format::Json, schema.to_string())
        }
    }
}

fn avro(fields: Json) -> Contract {
    let schema = json!({"type": "record", "name": "Box", "namespace": "test", "fields": fields});
    Contract::new(Format::Avro, schema.to_string())
}

fn protobuf(body: &str) -> Contract {
    let head = "syntax = 'proto3'; package test; import 'confluent/meta.proto';
        import 'google/protobuf/wrappers.proto';";
    Contract::new(Format::Protobuf, format!("{head} message Box {{ {body} }}"))
}

fn jsonata(name: &str, mode: RuleMode, expr: &str) -> Rule {
    Rule::transform(name, "JSONATA", mode).with_expr(expr)
}

fn upgrade(expr: &str) -> Rule {
    jsonata("up", RuleMode::Upgrade, expr)
}

/// Confluent's idiom for a rename.
fn rename(old: &str, new: &str) -> String {
    format!("$merge([$sift($, function($v, $k) {{$k != '{old}'}}), {{'{new}': $.{old}}}])")
}

/// The contract with the rules of a rename, both ways.
fn renaming(contract: Contract, old: &str, new: &str) -> Contract {
    (contract.with_rule(jsonata(&format!("{old}-to-{new}"), RuleMode::Upgrade, &rename(old, new))))
        .with_rule(jsonata(&format!("{new}-to-{old}"), RuleMode::Downgrade, &rename(new, old)))
}
