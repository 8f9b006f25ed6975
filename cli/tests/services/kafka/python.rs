//! Topics and dead letters shared with Confluent's Python client.

use kafka_contracts::Format;
use serde_json::{Value as Json, json};

use super::{CARD, SECRET, World, broker, exchange, order};
use crate::support::{isolated, service_variable};

fn python(world: &World, action: &str, input: &[Json]) -> Vec<Json> {
    let mut command = isolated(service_variable("PEER_PYTHON"));
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/peers/kafka_peer.py"));
    command.args([&service_variable("KAFKA_BROKERS"), world.server.url(), &world.name("@orders")]);
    command.args(action.split(' ')).env("LOCAL_SECRET", SECRET);
    exchange(command, input)
}

#[test]
fn python_reads_our_topic_and_a_letter_that_we_replay() {
    let _broker = broker::shared();
    for format in [Format::Avro, Format::Json] {
        let world = World::new(format, 1);
        let orders = [order(1, "new"), Json::Null, order(2, "unreadable")];
        exchange(world.ours("produce --topic @orders"), &orders);
        exchange(world.ours("consume --topic @orders"), &[]);
        exchange(world.ours("dlq replay --topic @dead --skip-rule readable"), &[]);
        let expected = [order(1, "new"), Json::Null, json!("refused"), order(2, "unreadable")];
        assert_eq!(python(&world, "read 4", &[]), expected);
    }
}

#[test]
fn we_read_pythons_topic_and_its_letters() {
    let _broker = broker::shared();
    for format in [Format::Avro, Format::Json] {
        let world = World::new(format, 1);
        let orders = [order(1, "new"), order(2, "unwritable"), order(3, "unreadable")];
        assert_eq!(python(&world, "write", &orders), ["sent", "refused", "sent"]);
        assert_eq!(python(&world, "read 2", &[]), [order(1, "new"), json!("refused")]);
        let read = exchange(world.ours("consume --topic @orders --envelope"), &[]);
        assert_eq!((&read[0]["key"], &read[0]["value"]), (&json!("k"), &orders[0]));
        assert_eq!(read[1]["error"]["rule"], "readable");
        exchange(world.ours("produce --topic @orders"), &orders[1..2]);

        // Python's write, Python's read, our read, our write.
        let letters = exchange(world.ours("dlq show --topic @dead --decrypt"), &[]);
        let redacted = json!({"id": 2, "card": "<REDACTED>", "state": "unwritable"});
        assert_eq!(
            (letters.len(), &letters[0]["value"], &letters[1]["value"]),
            (4, &redacted, &orders[2])
        );
        for (theirs, ours) in [(&letters[0], &letters[3]), (&letters[1], &letters[2])] {
            for member in ["topic", "subject", "rule", "mode", "part", "payload", "value"] {
                assert_eq!(theirs[member], ours[member], "{member}");
            }
        }
        assert!(
            !json!(exchange(world.ours("dlq show --topic @dead"), &[])).to_string().contains(CARD)
        );

        let replayed = exchange(world.ours("dlq replay --topic @dead --skip-rule readable"), &[]);
        assert_eq!(replayed[0]["error"]["kind"], "unsupported");
        let skipping = "consume --topic @orders -X rule.skip.header.enable=true";
        assert_eq!(exchange(world.ours(skipping), &[])[2], json!({"value": orders[2]}));
    }
}
