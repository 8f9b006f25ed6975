//! Cost against the number of fields, items and rules, and against a field's size.

use std::hint::black_box;

use benches::{
    cipher::Bare,
    timing::{Side, race, repeat},
    workload::{FORMATS, Scenario, client, format_name, order_json, schema, typed, v1},
};
use kafka_contracts::{
    Contract, Contracts, Encode, Format, Protobuf, Rule, RuleMode, Value,
    kms::Algorithm,
    registry::{EmbeddedRegistry, Registry},
};
use kafka_contracts_serdes::internal::support::runtime::block_on;
use serde_json::{Value as Json, json};

const FACTORS: [usize; 3] = [1, 10, 100];

pub fn run() {
    println!("| format | what grows | write ns ×1 | ×10 | ×100 | ×100 ÷ ×10 |");
    println!("| --- | --- | ---: | ---: | ---: | ---: |");
    type Grown = fn(Format, usize) -> Side<'static>;
    let kinds: [(&str, Grown); 4] = [
        ("10 encrypted fields", fields),
        ("3 items, `full`", items),
        ("3 conditions", rules),
        ("a 100-byte encrypted field, `full`", |format, factor| large_field(format, 100 * factor)),
    ];
    for (format, (name, grown)) in FORMATS.into_iter().flat_map(|it| kinds.map(|kind| (it, kind))) {
        let ns = race(&mut FACTORS.map(|factor| grown(format, factor)));
        let (format, step) = (format_name(format), ns[2] / ns[1]);
        println!("| {format} | {name} | {:.0} | {:.0} | {:.0} | {step:.1} |", ns[0], ns[1], ns[2]);
    }

    println!(
        "\n| format | encrypted field | `full` write ns | bare cipher and base64 ns | ratio |"
    );
    println!("| --- | ---: | ---: | ---: | ---: |");
    for (format, size) in FORMATS.into_iter().flat_map(|it| [(it, 64 << 10), (it, 1 << 20)]) {
        let (mut bare, plain) = (Bare::all(Algorithm::Aes256Gcm).remove(0), "x".repeat(size));
        let ns = race(&mut [large_field(format, size), repeat(move || bare.seal(&plain))]);
        let (format, kib) = (format_name(format), size >> 10);
        println!("| {format} | {kib} KiB | {:.0} | {:.0} | {:.2} |", ns[0], ns[1], ns[0] / ns[1]);
    }
}

fn items(format: Format, factor: usize) -> Side<'static> {
    let mut order = order_json();
    let items =
        order["items"].as_array().unwrap().iter().cycle().take(3 * factor).cloned().collect();
    order["items"] = items;
    writing_order(format, contract_of(Scenario::Full, format), order)
}

fn large_field(format: Format, size: usize) -> Side<'static> {
    let mut order = order_json();
    order["card_number"] = "x".repeat(size).into();
    writing_order(format, contract_of(Scenario::Full, format), order)
}

fn rules(format: Format, factor: usize) -> Side<'static> {
    let conditions = contract_of(Scenario::Validate, format).rule_set.unwrap().domain_rules;
    let copies = conditions.iter().cycle().zip(0..3 * factor).map(|(rule, number)| {
        Rule::condition(format!("rule{number}"), "CEL", RuleMode::Write)
            .with_expr(rule.expr.clone().unwrap())
    });
    writing_order(
        format,
        copies.fold(Contract::new(format, schema(format, 1)), Contract::with_rule),
        order_json(),
    )
}

/// No Rust type has a thousand fields, so this one starts from a dynamic value.
fn fields(format: Format, factor: usize) -> Side<'static> {
    let names = || (1..=10 * factor).map(|number| (number, format!("field{number}")));
    let schema = match format {
        Format::Avro => {
            let fields: Vec<_> = names()
                .map(|(_, name)| json!({"name": name, "type": "string", "confluent:tags": ["PII"]}))
                .collect();
            json!({"type": "record", "name": "Wide", "fields": fields}).to_string()
        }
        Format::Protobuf => {
            let field = |(number, name)| {
                format!("string {name} = {number} [(confluent.field_meta).tags = \"PII\"];")
            };
            let fields: String = names().map(field).collect();
            format!(
                "syntax = \"proto3\"; import \"confluent/meta.proto\"; message Wide {{ {fields} }}"
            )
        }
        _ => {
            let properties: Json = names()
                .map(|(_, name)| (name, json!({"type": "string", "confluent:tags": ["PII"]})))
                .collect();
            json!({"type": "object", "properties": properties}).to_string()
        }
    };
    let mut contract = contract_of(Scenario::Encrypt, format);
    contract.schema = schema;
    let value = Value::Map(
        names().map(|(_, name)| (name, Value::String("a short secret".into()))).collect(),
    );
    writing(contract, Box::leak(Box::new(value)))
}

pub fn contract_of(scenario: Scenario, format: Format) -> Contract {
    let registry = EmbeddedRegistry::new();
    let subject = format!("{}-value", scenario.register(format, &registry)).into();
    block_on(registry.version(&subject, 1.into())).unwrap().contract
}

pub fn client_of(contract: Contract) -> Contracts {
    let registry = EmbeddedRegistry::new();
    registry.add("topic-value", contract).unwrap();
    client(&registry)
}

fn writing_order(format: Format, contract: Contract, order: Json) -> Side<'static> {
    match format {
        Format::Protobuf => {
            let message = &*Box::leak(Box::new(typed::<v1::proto::Order>(order)));
            writing(contract, Box::leak(Box::new(Protobuf(message))))
        }
        _ => writing(contract, Box::leak(Box::new(typed::<v1::Order>(order)))),
    }
}

fn writing<T: Encode>(contract: Contract, value: &'static T) -> Side<'static> {
    let (serializer, mut out) = (client_of(contract).serializer("topic"), Vec::new());
    serializer.warm_up_blocking().unwrap();
    repeat(move || {
        out.clear();
        serializer.serialize_into_blocking(black_box(value), &mut out).unwrap();
        black_box(&out);
    })
}
