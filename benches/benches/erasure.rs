//! A key for each of a million persons, in a real store.
//!
//! `KEY_STORE_URL=postgres://… cargo bench -p benches --features postgres --bench erasure -- [cached]`

use std::{hint::black_box, time::Instant};

use benches::{
    timing::{race, repeat},
    workload::{FORMATS, SECRET, format_name, order_json, schema, typed, v1},
};
use futures_util::{StreamExt, stream};
use kafka_contracts::{
    Contract, Contracts, Format, Protobuf, Rule, RuleMode, kms::LocalKms,
    registry::EmbeddedRegistry,
};

const PERSONS: i64 = 1_000_000;
const ONE_BY_ONE: i64 = 5_000;
const AT_ONCE: usize = 1_000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (url, registry) =
        (std::env::var("KEY_STORE_URL").expect("set KEY_STORE_URL"), EmbeddedRegistry::new());
    // Under a KEK of its own, every person of this run is new.
    let kek = format!("bench-{}", rand::random::<u64>());
    for (format, rule_type) in FORMATS.into_iter().flat_map(|it| [(it, "ENCRYPT"), (it, "SEAL")]) {
        registry
            .add(
                format!("{}-{rule_type}-value", format_name(format)),
                contract(format, rule_type, &kek),
            )
            .unwrap();
    }
    let client = || {
        let builder =
            kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new(SECRET));
        builder.property("key.store.url", &url).build().unwrap()
    };
    cached_writes(&client());
    if std::env::args().any(|it| it == "cached") {
        return;
    }

    println!(
        "\n| persons | calls at once | new persons a second | cold reads a second | resident MiB more, by quarter |"
    );
    println!("| ---: | ---: | ---: | ---: | --- |");
    for (ids, at_once) in [(0..PERSONS, AT_ONCE), (PERSONS..PERSONS + ONE_BY_ONE, 1)] {
        let (order, count) = (typed::<v1::Order>(order_json()), ids.clone().count());
        // The records' own memory is taken beforehand, so that only the client's is measured.
        let (mut records, mut growth) = (vec![[1_u8; 256]; count], Vec::new());
        let (before, serializer, start) =
            (resident_mib(), client().serializer("avro-SEAL"), Instant::now());
        let write = async |id: i64| {
            let mut order = order.clone();
            order.customer.id = id + 10_000_000;
            serializer.serialize(&order).await.unwrap().into_bytes().unwrap()
        };
        let (mut written, mut length) =
            (stream::iter(ids).map(write).buffered(at_once).enumerate(), 0);
        while let Some((at, record)) = written.next().await {
            length = record.len();
            records[at][..length].copy_from_slice(&record);
            growth.extend(
                ((at + 1) % (count / 4) == 0).then(|| resident_mib().saturating_sub(before)),
            );
        }
        let (writes, deserializer, start) = (
            count as f64 / start.elapsed().as_secs_f64(),
            client().deserializer("avro-SEAL"),
            Instant::now(),
        );
        let read = async |record: &[u8; 256]| {
            let read: v1::Order =
                deserializer.deserialize(&record[..length]).await.unwrap().unwrap();
            assert_eq!(read.card_number, order.card_number);
        };
        stream::iter(&records).map(read).buffered(at_once).count().await;
        println!(
            "| {count} | {at_once} | {writes:.0} | {:.0} | {growth:?} |",
            count as f64 / start.elapsed().as_secs_f64()
        );
    }
}

fn cached_writes(client: &Contracts) {
    println!(
        "| format | `ENCRYPT` ns | `SEAL` with a cached person ns | ratio |\n| --- | ---: | ---: | ---: |"
    );
    for format in FORMATS {
        let mut sides = ["ENCRYPT", "SEAL"].map(|rule_type| {
            let (serializer, mut out) =
                (client.serializer(&format!("{}-{rule_type}", format_name(format))), Vec::new());
            let (order, message): (v1::Order, v1::proto::Order) =
                (typed(order_json()), typed(order_json()));
            let mut side = repeat(move || {
                out.clear();
                match format {
                    Format::Protobuf => {
                        serializer.serialize_into_blocking(&Protobuf(black_box(&message)), &mut out)
                    }
                    _ => serializer.serialize_into_blocking(black_box(&order), &mut out),
                }
                .unwrap();
            });
            side(1);
            side
        });
        let times = race(&mut sides);
        println!(
            "| {} | {:.0} | {:.0} | {:.2} |",
            format_name(format),
            times[0],
            times[1],
            times[1] / times[0]
        );
    }
}

/// The workload's order with a field for the ciphertext, and a rule on its three tagged fields.
fn contract(format: Format, rule_type: &str, kek: &str) -> Contract {
    let mut json: serde_json::Value = schema(format, 1).parse().unwrap_or_default();
    match format {
        Format::Avro => json["fields"].as_array_mut().unwrap().push(
            serde_json::json!({"name": "sealed", "type": ["null", "bytes"], "default": null}),
        ),
        _ => json["properties"]["sealed"]["type"] = "string".into(),
    }
    let text = match format {
        Format::Protobuf => schema(format, 1).replace("note = 9;", "note = 9; bytes sealed = 15;"),
        _ => json.to_string(),
    };
    let mut rule = Rule::transform("protect", rule_type, RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", kek)
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "orders");
    if rule_type == "SEAL" {
        rule =
            rule.with_param("seal.into", "sealed").with_param("seal.person", "message.customer.id");
    }
    Contract::new(format, text).with_rule(rule)
}

fn resident_mib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<u64>().unwrap() / 1024
}
