//! Dead letters where a real broker differs from a mock: size limits and transactions.

use kafka_contracts::{
    Format, PlainJson,
    dlq::{DeadLetterPayload, DeadLetterStatus},
    kafka::{KafkaSink, Producer, producer_config},
};
use rdkafka::producer::{FutureProducer, Producer as _};
use serde_json::json;

use super::{
    World,
    broker::{self, LONG, create_topic, plain, stored, wait_until},
    exchange, order,
};

#[test]
fn a_record_too_large_for_a_letter_is_pointed_to_and_replayed() {
    let (_broker, world) = (broker::shared(), World::new(Format::Json, 3));
    create_topic(&world.name("@small"), 1, &[("max.message.bytes", "1000000")]);
    let mut large = order(1, "unreadable");
    large["note"] = "n".repeat(1_020_000).into();
    let lines = [large, order(2, "new")].map(|value| json!({"key": "k", "value": value}));
    exchange(world.ours("produce --topic @orders --envelope"), &lines);

    let read =
        exchange(world.ours("consume --topic @orders --group @shop -X dlq.topic=@small"), &[]);
    assert_eq!(
        (&read[0]["error"]["rule"], &read[1]["value"]),
        (&json!("readable"), &order(2, "new"))
    );
    let letter = exchange(world.ours("dlq show --topic @small"), &[]).remove(0);
    assert_eq!((&letter["payload"], &letter["source_offset"]), (&json!("pointer"), &json!(0)));

    exchange(world.ours("dlq replay --topic @small --to @orders"), &[]);
    let [first, _, again] = &stored(&world.name("@orders"))[..] else { panic!("three records") };
    assert!(
        (first.partition, &first.key, &first.value) == (again.partition, &again.key, &again.value)
    );
}

#[test]
fn a_letter_joins_the_programs_transaction_or_has_its_own() {
    let (_broker, world) = (broker::shared(), World::new(Format::Avro, 1));
    let client: FutureProducer =
        plain(producer_config()).set("transactional.id", world.name("@writer")).create().unwrap();
    client.init_transactions(LONG).unwrap();
    let contracts =
        world.builder().dead_letter_sink(KafkaSink::with_client(client.clone())).build().unwrap();
    let producer = Producer::new(client.clone(), contracts.serializer(&world.name("@orders")));
    let refuse = |id| {
        let error =
            producer.send_blocking(&PlainJson(order(id, "unwritable").to_string())).unwrap_err();
        assert_eq!(
            error.dead_letter(),
            Some(DeadLetterStatus::Stored(DeadLetterPayload::Redacted))
        );
    };
    refuse(1);
    client.begin_transaction().unwrap();
    refuse(2);
    client.abort_transaction(LONG).unwrap();
    refuse(3);

    let ids = || {
        let letters = exchange(world.ours("dlq show --topic @dead"), &[]);
        letters.iter().map(|letter| letter["value"]["id"].clone()).collect::<Vec<_>>()
    };
    // The broker writes a transaction's markers after it has answered the commit.
    wait_until(|| ids().len() >= 2);
    assert_eq!(ids(), [1, 3]);
}
