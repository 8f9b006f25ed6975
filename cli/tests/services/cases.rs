//! The root package's tests read the Python client's bytes for each case. This is the way back.

use crate::support::{Case, Client, check_each};

#[test]
fn python_reads_what_we_write_in_every_case() {
    check_each(Case::all(), |case| {
        let server = case.serve();
        case.read(Client::Python, &server, &case.write(Client::Ours, &server)?)
    });
}

/// Confluent's Go client 2.15 skips or panics on nested Protobuf messages, Avro records that are used
/// by name, and integers under a field rule. A case that passes must leave this list.
const GO_FAILS: [&str; 6] = [
    "avro-nested",
    "json-rule-order",
    "protobuf-full",
    "protobuf-nested",
    "protobuf-reference",
    "protobuf-rule-order",
];

#[test]
fn go_and_we_read_each_others_records() {
    check_each(Case::all(), |case| {
        match (
            case.exchange([Client::Ours, Client::Go], &case.serve()),
            GO_FAILS.contains(&&*case.name),
        ) {
            (Ok(()), true) => Err("it is listed as a failure, and passes".into()),
            (Err(why), true) if why.contains("Ours cannot write") => Err(why),
            (Err(_), true) => Ok(()),
            (outcome, false) => outcome,
        }
    });
}
