//! An orders pipeline: a producer, a group of two consumers, dead letters and their replay.
//!
//! `cargo run --example pipeline --features kafka` runs it on librdkafka's mock cluster. Add
//! `-- HOST:PORT` for a real one that creates topics on first use. The registry is in the process.

use std::{
    collections::BTreeSet,
    error::Error,
    time::{SystemTime, UNIX_EPOCH},
};

use kafka_contracts::{
    Contract, Contracts, Format, Rule, RuleMode,
    dlq::DeadLetter,
    kafka::{
        Consumer, KafkaSink, Producer, Record, Replay, consumer_config, dead_letter,
        producer_config,
        rdkafka::{
            ClientConfig,
            consumer::{Consumer as _, StreamConsumer},
            mocking::MockCluster,
        },
    },
    kms::LocalKms,
    registry::EmbeddedRegistry,
};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

const ORDERS: usize = 20;

#[derive(Serialize, Deserialize)]
struct Order {
    order_id: String,
    card_number: String,
    currency: String,
}

/// The contract of a shop that takes these currencies, written as a CEL list.
fn contract(currencies: &str, dead_letters: &str) -> Contract {
    let schema = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
        {"name": "order_id", "type": "string"},
        {"name": "card_number", "type": "string", "confluent:tags": ["PII"]},
        {"name": "currency", "type": "string"}]}"#;
    let known_currency = Rule::condition("knownCurrency", "CEL", RuleMode::Write)
        .with_expr(format!("message.currency in {currencies}"))
        .with_doc("the shop does not take this currency")
        .with_on_failure("DLQ")
        .with_param("dlq.topic", dead_letters)
        // The letter keeps the card number, encrypted, so that it can be replayed.
        .with_param("dlq.payload", "encrypted");
    let encrypt_pii = Rule::transform("encryptPii", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("PII")
        .with_param("encrypt.kek.name", "orders-kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "orders");
    Contract::new(Format::Avro, schema).with_rule(known_currency).with_rule(encrypt_pii)
}

#[tokio::main]
async fn main() -> Outcome {
    let mock;
    let brokers = match std::env::args().nth(1) {
        Some(brokers) => brokers,
        None => {
            mock = MockCluster::new(3)?;
            mock.bootstrap_servers()
        }
    };
    let mut config = producer_config();
    config.set("bootstrap.servers", brokers);
    // The keys die with this process, so each run needs topics of its own.
    let topic = format!("orders-{}", SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs());
    let (subject, dead_letters) = (format!("{topic}-value"), format!("{topic}-dlq"));

    let registry = EmbeddedRegistry::new();
    registry.add(subject.as_str(), contract("['EUR', 'USD']", &dead_letters))?;
    let connect = || {
        (kafka_contracts::builder().registry(registry.clone()).kms(LocalKms::new("demo secret")))
            .dead_letter_sink(KafkaSink::new(&config)?)
            .build()
    };
    let contracts = connect()?;
    let refused = produce(&config, &contracts, &topic).await?;

    let ((report, mut reports), (stop, stopped)) = (mpsc::channel(16), watch::channel(()));
    let mut members = Vec::new();
    for name in ["left", "right"] {
        let consumer = Consumer::new(client(&config, &topic)?, contracts.deserializer(&topic))?;
        members.push(tokio::spawn(consume(name, consumer, report.clone(), stopped.clone())));
    }
    drop(report);

    println!("the contract now allows CHF");
    registry.add(subject.as_str(), contract("['EUR', 'USD', 'CHF']", &dead_letters))?;
    replay(&config, &connect()?, &dead_letters, refused).await?;

    let mut arrived = BTreeSet::new();
    while arrived.len() < ORDERS
        && let Some(order_id) = reports.recv().await
    {
        arrived.insert(order_id);
    }
    drop((stop, reports));
    for member in members {
        member.await??;
    }
    println!("{} orders arrived, {refused} of them through the dead-letter topic", arrived.len());
    Ok(())
}

/// Sends the orders, and counts those that the contract refused.
async fn produce(config: &ClientConfig, contracts: &Contracts, topic: &str) -> Outcome<usize> {
    let (orders, mut refused) = (Producer::new(config.create()?, contracts.serializer(topic)), 0);
    for number in 1..=ORDERS {
        let order = Order {
            order_id: format!("ord-{number}"),
            card_number: "4111111111111111".into(),
            currency: if number % 7 == 0 { "CHF" } else { "EUR" }.into(),
        };
        match orders.send(Record::new(&order).with_key(&order.order_id)).await {
            Ok(_) => {}
            Err(error) if error.dead_letter().is_some() => {
                println!("{} was refused: {error}", order.order_id);
                refused += 1;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(refused)
}

async fn consume(
    name: &str,
    mut orders: Consumer<Order>,
    report: mpsc::Sender<String>,
    mut stopped: watch::Receiver<()>,
) -> Outcome {
    loop {
        let record = tokio::select! {
            record = orders.recv() => record?,
            _ = stopped.changed() => break,
        };
        if let Some(Order { order_id, card_number, currency }) = record.value() {
            println!(
                "{name:>5} charges {order_id} in {currency} to the card …{}",
                &card_number[12..]
            );
            let _ = report.send(order_id.clone()).await;
        }
        record.settle();
    }
    Ok(orders.close().await?)
}

async fn replay(
    config: &ClientConfig,
    contracts: &Contracts,
    topic: &str,
    count: usize,
) -> Outcome {
    let (letters, replay) = (client(config, topic)?, Replay::new(config.create()?, contracts));
    letters.subscribe(&[topic])?;
    for _ in 0..count {
        let message = letters.recv().await?;
        let letter = dead_letter(&message);
        let receipt = replay.send(&letter).await?;
        letters.store_offset_from_message(&message)?;
        let rule = letter.header(DeadLetter::RULE).unwrap_or_default();
        println!("a letter of `{rule}` went to partition {}", receipt.partition());
    }
    Ok(())
}

fn client(config: &ClientConfig, group: &str) -> Outcome<StreamConsumer> {
    let brokers = config.get("bootstrap.servers").unwrap_or_default();
    Ok(consumer_config().set("bootstrap.servers", brokers).set("group.id", group).create()?)
}
