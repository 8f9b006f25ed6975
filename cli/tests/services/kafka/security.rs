//! The commands over TLS and SCRAM, with only the ACLs that `docs/kafka.md` lists.

use std::process::Command;

use kafka_contracts::Format;
use serde_json::json;

use super::{
    World,
    broker::{self, java_tool},
    exchange, order,
};
use crate::support::service_variable;

fn as_user(world: &World, user: &str, words: &str) -> Command {
    let mut command = world.ours_at("KAFKA_SECURE_BROKERS", words);
    for setting in [
        "security.protocol=SASL_SSL",
        "sasl.mechanism=SCRAM-SHA-512",
        &format!("sasl.username={user}"),
        &format!("sasl.password={user}-secret"),
        &format!("ssl.ca.location={}", service_variable("KAFKA_CA")),
    ] {
        command.args(["-X", setting]);
    }
    command
}

#[test]
fn each_command_works_with_its_least_acls_and_is_told_what_it_lacks() {
    let (_broker, world) = (broker::shared(), World::new(Format::Avro, 2));
    for (users, grant) in [
        ("writer replayer", "Write --topic @orders"),
        ("writer member", "Write --topic @dead"),
        ("reader member", "Read --topic @orders"),
        ("reader replayer", "Read --topic @dead"),
        ("member replayer", "Read --group @shop"),
    ] {
        let users: Vec<_> =
            users.split(' ').map(|user| format!("--allow-principal User:{user}")).collect();
        java_tool(
            "AclCommand",
            &world.name(&format!("--add {} --operation {grant}", users.join(" "))),
            "",
        );
    }
    let run = |user, words, input: &[_]| exchange(as_user(&world, user, words), input);

    let orders = [order(1, "new"), order(2, "unwritable")];
    let receipts = run("writer", "produce --topic @orders -X compression.type=zstd", &orders);
    assert_eq!(
        (&receipts[0]["offset"], &receipts[1]["error"]["rule"]),
        (&json!(0), &json!("writable"))
    );
    assert_eq!(run("reader", "consume --topic @orders", &[]), [json!({"value": orders[0]})]);
    let mut following =
        as_user(&world, "reader", "consume --topic @orders --follow --max 2").spawn().unwrap();
    assert_eq!(run("member", "consume --topic @orders --group @shop", &[]).len(), 1);
    run("writer", "produce --topic @orders", &[order(3, "unreadable")]);
    assert_eq!(
        run("member", "consume --topic @orders --group @shop", &[])[0]["error"]["rule"],
        "readable"
    );
    following.wait().unwrap();
    let followed = std::io::read_to_string(following.stdout.take().unwrap()).unwrap();
    assert!(followed.contains("readable") && followed.lines().count() == 2, "{followed}");

    assert_eq!(run("reader", "dlq show --topic @dead", &[]).len(), 2);
    let replayed = run("replayer", "dlq replay --topic @dead --group @shop", &[]);
    assert_eq!(replayed[1]["topic"], world.name("@orders"));

    for (user, words, cause) in [
        ("writer", "consume --topic @orders", "TopicAuthorizationFailed"),
        ("reader", "consume --topic @orders --group @shop", "GroupAuthorizationFailed"),
        ("nobody", "consume --topic @orders --timeout 3", "SASL authentication error"),
    ] {
        let output = as_user(&world, user, words).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && said.contains(cause) && !said.contains("-secret"),
            "{said}"
        );
    }
}
