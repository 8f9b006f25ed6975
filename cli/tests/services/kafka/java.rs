//! A compacted topic that is shared with Java's producer.

use std::collections::BTreeSet;

use kafka_contracts::{
    Format,
    kafka::{Producer, Record, producer_config},
};
use serde_json::json;

use super::{
    World,
    broker::{self, create_topic, java_tool, plain, stored, wait_until},
    exchange,
};

#[test]
fn compaction_forgets_the_keys_that_java_wrote_and_we_tombstoned() {
    let (_broker, world) = (broker::shared(), World::new(Format::Avro, 1));
    let topic = world.name("@people");
    let eager =
        [("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0")];
    create_topic(&topic, 7, &eager);
    let lines: String = (0..61).map(|key| format!("person-{key}:java\n")).collect();
    let arguments = format!(
        "--topic {topic} --reader-property parse.key=true --reader-property key.separator=:"
    );
    java_tool("ConsoleProducer", &arguments, &lines);

    let tombstones: Vec<_> =
        (1..31).map(|key| json!({"key": format!("person-{key}"), "value": null})).collect();
    exchange(world.ours("produce --topic @people --envelope"), &tombstones);
    let serializer = world.builder().build().unwrap().serializer(&topic);
    let producer = Producer::new(plain(producer_config()).create().unwrap(), serializer);
    for key in 31..61 {
        producer.send_blocking(Record::tombstone().with_key(&format!("person-{key}"))).unwrap();
    }

    wait_until(|| {
        // Only a segment that a later record has closed is compacted.
        for partition in 0..7 {
            producer
                .send_blocking(Record::tombstone().with_key("filler").with_partition(partition))
                .unwrap();
        }
        let kept = stored(&topic).into_iter().filter(|record| record.value.is_some());
        kept.filter_map(|record| record.key).collect::<BTreeSet<_>>()
            == [b"person-0".to_vec()].into()
    });
}
