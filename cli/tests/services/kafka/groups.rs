//! What a real broker knows and a mock does not: its group protocols, and its cluster's id.

use kafka_contracts::{Contract, Format, kafka::consumer_config};
use rdkafka::consumer::{BaseConsumer, Consumer};
use serde_json::json;

use super::{
    CARD, World,
    broker::{self, LONG, plain, stored, wait_until},
    exchange, order,
};

#[test]
fn a_member_that_joins_a_cooperative_group_waits_for_its_share() {
    let _broker = broker::shared();
    for setting in ["partition.assignment.strategy=cooperative-sticky", "group.protocol=consumer"] {
        let world = World::new(Format::Avro, 4);
        let lines: Vec<_> =
            (0..40).map(|id| json!({"key": id.to_string(), "value": order(id, "new")})).collect();
        exchange(world.ours("produce --topic @orders --envelope"), &lines);

        let (name, value) = setting.split_once('=').unwrap();
        let mut config = plain(consumer_config());
        let first: BaseConsumer =
            config.set("group.id", world.name("@shop")).set(name, value).create().unwrap();
        first.subscribe(&[&world.name("@orders")]).unwrap();
        let serve = || while first.poll(std::time::Duration::ZERO).is_some() {};
        wait_until(|| {
            serve();
            first.assignment().unwrap().count() == 4
        });
        let second =
            world.ours(&format!("consume --topic @orders --group @shop --envelope -X {setting}"));
        let reading = std::thread::spawn(move || exchange(second, &[]));
        wait_until(|| {
            serve();
            reading.is_finished()
        });
        let read = reading.join().unwrap();
        let is_read = |partition: i32| read.iter().any(|line| line["partition"] == partition);
        let share = stored(&world.name("@orders")).into_iter().filter(|it| is_read(it.partition));
        assert_eq!(
            ((0..4).filter(|it| is_read(*it)).count(), share.count()),
            (2, read.len()),
            "{setting}"
        );
    }
}

#[test]
fn an_association_counts_only_for_its_own_cluster() {
    let (_broker, world) = (broker::shared(), World::new(Format::Avro, 1));
    world.server.registry().add("unprotected", Contract::new(Format::Json, "{}")).unwrap();
    let associate = |cluster: &str| {
        let body = json!({"resourceName": world.name("@orders"), "resourceNamespace": cluster, "resourceId": cluster,
            "associations": [{"subject": "unprotected", "associationType": "value"}]});
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = async {
            client.post(format!("{}/associations", world.server.url())).json(&body).send().await
        };
        runtime.block_on(request).unwrap().error_for_status().unwrap();
    };
    let writes_in_clear = || {
        exchange(world.ours("produce --topic @orders"), &[order(1, "new")])[0]["offset"]
            .as_u64()
            .unwrap();
        String::from_utf8_lossy(&stored(&world.name("@orders")).pop().unwrap().value.unwrap())
            .contains(CARD)
    };

    associate("another-cluster");
    assert!(!writes_in_clear());
    assert_eq!(
        exchange(world.ours("consume --topic @orders"), &[]),
        [json!({"value": order(1, "new")})]
    );
    let without_brokers = world.builder().build().unwrap().serializer(&world.name("@orders"));
    let error = without_brokers.serialize_blocking(&order(1, "new")).unwrap_err();
    assert!(error.message().contains("subject.name.strategy.kafka.cluster.id"), "{error}");

    let client: BaseConsumer = plain(consumer_config()).create().unwrap();
    associate(&client.client().fetch_cluster_id(LONG).unwrap());
    assert!(writes_in_clear());
}
