//! Serializers against a registry over HTTP: what they ask, what they keep, and how they meet outages.

mod settings;

use std::{
    thread,
    time::{Duration, Instant},
};

use kafka_contracts::{
    Builder, Contract, Contracts, ErrorKind, Format, PlainJson, Reference, Result, Rule, RuleMode,
    Selection, Serialized, Serializer, kms::LocalKms,
};
use kafka_contracts_registry::{Fault, RegistryServer};
use serde_json::{Value as Json, json};

use crate::support::{SSN, SUBJECT, TOPIC, encrypt, people, person, read_json, shows};

const OFTEN: Duration = Duration::from_millis(20);
const LATEST: &str = "/subjects/orders-value/versions/latest";

fn serving(contract: Contract) -> RegistryServer {
    let server = RegistryServer::start().unwrap();
    server.registry().add(SUBJECT, contract).unwrap();
    server
}

fn plain() -> Contract {
    people()[0].clone()
}

fn encrypted() -> Contract {
    plain().with_rule(encrypt())
}

/// A client that hardly waits between its attempts.
fn builder(server: &RegistryServer) -> Builder {
    let builder = kafka_contracts::builder().kms(LocalKms::new("a secret for tests"));
    builder.property("schema.registry.url", server.url()).property("retries.wait.ms", "1")
}

fn client(server: &RegistryServer) -> Contracts {
    builder(server).build().unwrap()
}

fn registering(contracts: &Contracts, topic: &str, contract: Contract) -> Serializer {
    contracts.serializer(topic).with_schema(contract).with_selection(Selection::AutoRegister)
}

fn write(serializer: &Serializer, value: &Json) -> Result<Serialized> {
    serializer.serialize_blocking(&PlainJson(value.to_string()))
}

/// A person, as another process wrote it.
fn written(server: &RegistryServer) -> Serialized {
    let record = write(&client(server).serializer(TOPIC), &person()).unwrap();
    server.clear_requests();
    record
}

fn id_of(record: &Serialized) -> u32 {
    u32::from_be_bytes(record.bytes().unwrap()[1..5].try_into().unwrap())
}

fn requests_to(server: &RegistryServer, path: &str) -> usize {
    server.requests().iter().filter(|request| request.path == path).count()
}

fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came about");
        thread::sleep(Duration::from_millis(5));
    }
}

/// Waits until a refresh that began after now has ended, with all its retries.
fn after_a_refresh(server: &RegistryServer) {
    server.clear_requests();
    eventually(|| requests_to(server, LATEST) > 8);
}

#[test]
fn two_thousand_writes_make_at_most_eight_requests() {
    for contract in people() {
        let server = serving(contract.with_rule(encrypt()));
        let contracts = client(&server);
        let kept = contracts.serializer(TOPIC);
        for _ in 0..1_000 {
            for serializer in [&kept, &contracts.serializer(TOPIC)] {
                assert!(!shows(&write(serializer, &person()).unwrap(), SSN));
            }
        }
        assert!(server.request_count() <= 8, "{:?}", server.requests());
    }
}

#[test]
fn five_hundred_reads_of_an_unknown_id_make_at_most_eight_requests() {
    let server = serving(plain());
    let deserializer = client(&server).deserializer(TOPIC);
    for _ in 0..500 {
        let error = read_json(&deserializer, &[0, 0, 0, 0, 99, 0][..]).unwrap_err();
        assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::NotFound, false));
        assert!(error.to_string().contains("schema id 99"), "{error}");
    }
    assert!(server.request_count() <= 8, "{:?}", server.requests());
}

#[test]
fn what_was_missing_is_asked_for_again() {
    let record = written(&serving(plain()));
    for seconds in ["0", "0.05"] {
        let server = RegistryServer::start().unwrap();
        let contracts =
            builder(&server).property("missing.id.cache.ttl.sec", seconds).build().unwrap();
        let (serializer, deserializer) =
            (contracts.serializer(TOPIC), contracts.deserializer(TOPIC));
        assert!(
            read_json(&deserializer, &record).is_err() && write(&serializer, &person()).is_err()
        );
        server.registry().add(SUBJECT, plain()).unwrap();
        eventually(|| read_json(&deserializer, &record).is_ok());
        eventually(|| write(&serializer, &person()).is_ok());
    }
}

#[tokio::test]
async fn concurrent_misses_share_one_request() {
    let server = serving(encrypted());
    let (record, deserializer) = (written(&server), client(&server).deserializer(TOPIC));
    server.inject(Fault::delay(OFTEN).always());
    let reads = (0..100).map(|_| deserializer.deserialize::<PlainJson>(&record));
    futures_util::future::try_join_all(reads).await.unwrap();
    let requests = server.requests();
    assert!(requests.iter().all(|it| requests_to(&server, &it.path) == 1), "{requests:?}");
}

#[test]
fn an_id_that_gets_no_answer_holds_up_no_other() {
    let server = serving(plain());
    let record = written(&server);
    let contracts = builder(&server).property("http.read.timeout.ms", "600000").build().unwrap();
    let (stuck, other) = (contracts.deserializer(TOPIC), contracts.deserializer(TOPIC));
    server.inject(Fault::silence().on_path("/schemas/ids/99"));
    let waiting = thread::spawn(move || read_json(&stuck, &[0, 0, 0, 0, 99][..]));
    eventually(|| requests_to(&server, "/schemas/ids/99") == 1);
    assert_eq!(read_json(&other, &record).unwrap(), person());
    assert!(!waiting.is_finished());
}

#[test]
fn a_full_cache_forgets_contracts_and_loses_no_record() {
    let server = RegistryServer::start().unwrap();
    let contracts = builder(&server).property("cache.capacity", "2").build().unwrap();
    let records = Vec::from_iter((0..100).map(|n| {
        let topic = format!("t{n}");
        server
            .registry()
            .add(format!("{topic}-value"), plain().with_property("t", &topic))
            .unwrap();
        (write(&contracts.serializer(&topic), &person()).unwrap(), topic)
    }));
    server.clear_requests();
    for (record, topic) in &records {
        assert_eq!(read_json(&contracts.deserializer(topic), record).unwrap(), person());
    }
    assert!(requests_to(&server, "/schemas/ids/1") > 0);
}

#[test]
fn an_outage_of_any_call_is_retriable_and_is_never_kept() {
    let faults = [Fault::status(503), Fault::status(429), Fault::dropped_connection()];
    for path in ["/associations", "/subjects", "/schemas", "/dek-registry"] {
        for fault in &faults {
            let server = serving(encrypted());
            let (record, contracts) = (written(&server), client(&server));
            let reader = contracts.deserializer(TOPIC).with_selection(Selection::Latest);
            let both =
                || read_json(&reader, &record).and(write(&contracts.serializer(TOPIC), &person()));
            server.inject(fault.clone().on_path(path).always());
            let error = both().unwrap_err();
            assert!(error.is_retriable(), "{path}: {error}");
            server.clear_faults();
            both().unwrap();
        }
    }
}

#[test]
fn a_short_outage_goes_unnoticed() {
    let server = serving(plain());
    server.inject(Fault::dropped_connection());
    server.inject(Fault::status(503).on_path("/subjects").times(3));
    write(&client(&server).serializer(TOPIC), &person()).unwrap();
    assert_eq!(requests_to(&server, LATEST), 4);
}

#[test]
fn a_silent_registry_gives_a_retriable_error() {
    let server = serving(plain());
    server.inject(Fault::silence().always());
    let contracts = builder(&server).property("http.call.timeout.ms", "100").build().unwrap();
    let error = write(&contracts.serializer(TOPIC), &person()).unwrap_err();
    assert!(error.is_retriable() && error.message().contains("timed out"), "{error}");
}

#[test]
fn a_second_url_takes_over() {
    let (down, up) = (RegistryServer::start().unwrap(), serving(plain()));
    down.set_outage(true);
    let urls = format!("{},{}/", down.url(), up.url());
    write(&kafka_contracts::connect(&urls).unwrap().serializer(TOPIC), &person()).unwrap();
    assert_eq!(down.request_count(), 1);
}

#[test]
fn the_last_known_contract_serves_until_the_registry_is_back() {
    // A bare 404 is a gateway's, which has lost its back end.
    let refusals = [503, 401, 404].map(Fault::status);
    for fault in refusals.into_iter().chain([Fault::dropped_connection()]) {
        let server = serving(encrypted());
        let contracts = builder(&server).refresh_interval(OFTEN).build().unwrap();
        let serializer = contracts.serializer(TOPIC);
        serializer.warm_up_blocking().unwrap();
        server.inject(fault.always());
        after_a_refresh(&server);
        server.registry().add(SUBJECT, encrypted().with_property("new", "yes")).unwrap();
        for serializer in [&serializer, &contracts.serializer(TOPIC)] {
            let record = write(serializer, &person()).unwrap();
            assert!(id_of(&record) == 1 && !shows(&record, SSN));
        }
        server.clear_faults();
        eventually(|| id_of(&write(&serializer, &person()).unwrap()) == 2);
    }
}

#[test]
fn an_outage_never_gives_unmigrated_data() {
    let schema = |title: &str| Contract::new(Format::Json, json!({ "title": title }).to_string());
    let server = serving(schema("Old"));
    let record = written(&server);
    let rename =
        Rule::transform("rename", "JSONATA", RuleMode::Upgrade).with_expr("{'number': id}");
    server.registry().add(SUBJECT, schema("New").with_rule(rename)).unwrap();
    let reader = || {
        let contracts = builder(&server).refresh_interval(OFTEN).build().unwrap();
        contracts.deserializer(TOPIC).with_selection(Selection::Latest)
    };
    let (warm, cold) = (reader(), reader());
    read_json(&warm, &record).unwrap();
    server.inject(Fault::status(503).on_path("/subjects").always());
    after_a_refresh(&server);
    assert_eq!(read_json(&warm, &record).unwrap(), json!({ "number": 7 }));
    assert!(read_json(&cold, &record).unwrap_err().is_retriable());
}

#[test]
fn a_deleted_subject_stops_writes_until_it_is_back() {
    let server = serving(plain());
    let serializer = builder(&server).refresh_interval(OFTEN).build().unwrap().serializer(TOPIC);
    serializer.warm_up_blocking().unwrap();
    server.registry().soft_delete(SUBJECT, 1).unwrap();
    eventually(|| write(&serializer, &person()).is_err_and(|it| it.kind() == ErrorKind::NotFound));
    server.registry().add(SUBJECT, encrypted()).unwrap();
    eventually(|| write(&serializer, &person()).is_ok_and(|record| !shows(&record, SSN)));
}

#[test]
fn after_a_warm_up_the_first_record_needs_no_registry() {
    for (selection, location) in [
        (None, "prefix"),
        (Some(Selection::Latest), "header"),
        (Some(Selection::Version(1)), "prefix"),
    ] {
        let server = serving(encrypted());
        let producer = builder(&server).property("schema.id.serializer", location).build().unwrap();
        let serializer = producer.serializer(TOPIC);
        let deserializer = selection
            .into_iter()
            .fold(client(&server).deserializer(TOPIC), |it, s| it.with_selection(s));
        serializer.warm_up_blocking().unwrap();
        deserializer.warm_up_blocking().unwrap();
        server.set_outage(true);
        assert_eq!(
            read_json(&deserializer, &write(&serializer, &person()).unwrap()).unwrap(),
            person()
        );
    }
}

#[test]
fn a_warm_up_finds_what_the_first_record_would() {
    let rule = |kind, expr| Rule::condition("check", kind, RuleMode::WriteRead).with_expr(expr);
    let broken = serving(plain().with_rule(rule("CEL", "1 +")));
    let (empty, down) = (RegistryServer::start().unwrap(), serving(plain()));
    down.set_outage(true);
    for (server, kind) in [
        (broken, ErrorKind::InvalidRule),
        (empty, ErrorKind::NotFound),
        (down, ErrorKind::Registry),
    ] {
        let contracts = client(&server);
        assert_eq!(contracts.serializer(TOPIC).warm_up_blocking().unwrap_err().kind(), kind);
        assert_eq!(contracts.deserializer(TOPIC).warm_up_blocking().unwrap_err().kind(), kind);
    }
}

#[test]
fn a_registry_that_drops_the_rules_gets_no_record() {
    for contract in people() {
        let server = RegistryServer::start().unwrap();
        server.set_community_edition(true);
        let own = contract.clone().with_rule(encrypt());
        let assert_refused = |serializer| {
            let error = write(&serializer, &person()).unwrap_err();
            assert_eq!((error.kind(), error.rule()), (ErrorKind::InvalidContract, Some("encrypt")));
        };
        assert_refused(registering(&client(&server), TOPIC, own.clone()));
        assert!(server.requests().iter().all(|request| request.method != "POST"));
        write(&registering(&client(&server), TOPIC, contract), &person()).unwrap();
        for selection in [Selection::Latest, Selection::LookUp, Selection::AutoRegister] {
            assert_refused(
                client(&server)
                    .serializer(TOPIC)
                    .with_schema(own.clone())
                    .with_selection(selection),
            );
        }
    }
}

#[test]
fn a_registration_is_retried_with_its_whole_body_and_no_null_member() {
    let server = RegistryServer::start().unwrap();
    for fault in [Fault::status(503), Fault::dropped_connection(), Fault::lost_reply()] {
        server.inject(fault.on_method("POST"));
    }
    let contract = Contract::new(Format::Json, "{}");
    assert_eq!(
        id_of(&write(&registering(&client(&server), TOPIC, contract), &person()).unwrap()),
        1
    );
    let posts = server.requests().into_iter().filter(|request| request.method == "POST");
    let body = json!({ "schemaType": "JSON", "schema": "{}" }).to_string();
    assert_eq!(Vec::from_iter(posts.map(|request| request.body_bytes)), [body.len(); 4]);
}

#[test]
fn a_key_whose_creation_went_unanswered_is_the_one_in_use() {
    let server = serving(encrypted());
    server.inject(Fault::lost_reply().on_method("POST").on_path("/dek-registry/v1/keks/kek/deks"));
    server.inject(Fault::lost_reply().on_method("POST"));
    let record = written(&server);
    assert_eq!(read_json(&client(&server).deserializer(TOPIC), &record).unwrap(), person());
}

#[test]
fn one_schema_has_the_id_of_each_subject_and_one_id_the_schema_of_each_context() {
    let server = serving(plain().with_property("owner", "sales"));
    server.registry().add("returns-value", plain()).unwrap();
    server.registry().add(":.eu:orders-value", people()[2].clone()).unwrap();
    let contracts = client(&server);
    for (topic, id) in [(TOPIC, 1), ("returns", 2)] {
        let serializer =
            contracts.serializer(topic).with_schema(plain()).with_selection(Selection::LookUp);
        assert_eq!(id_of(&write(&serializer, &person()).unwrap()), id);
    }
    let reader = client(&server);
    for context in [".", "eu"] {
        let record = write(&contracts.serializer(TOPIC).with_context(context), &person()).unwrap();
        let read = read_json(&reader.deserializer(TOPIC).with_context(context), &record);
        assert_eq!((id_of(&record), read.unwrap()), (1, person()));
    }
}

#[test]
fn an_import_is_registered_under_its_path_and_brings_its_own_imports() {
    let server = RegistryServer::start().unwrap();
    let part = "syntax = 'proto3'; import 'google/protobuf/timestamp.proto';
        message Part { google.protobuf.Timestamp at = 1; }";
    let whole = "syntax = 'proto3'; import 'acme/v1/part.proto'; message Whole { Part part = 1; }";
    let contracts = builder(&server).property("schema.registry.url", format!("{}/", server.url()));
    let serializer =
        registering(&contracts.build().unwrap(), TOPIC, Contract::new(Format::Protobuf, whole));
    let value = json!({ "part": { "at": "2020-01-02T03:04:05Z" } });
    let record = write(&serializer.with_import("acme/v1/part.proto", part), &value).unwrap();
    assert_eq!(read_json(&client(&server).deserializer(TOPIC), &record).unwrap(), value);
    assert_eq!(requests_to(&server, "/subjects/acme%2Fv1%2Fpart.proto/versions/1"), 2);
}

#[test]
fn a_shared_reference_is_fetched_once_and_hides_no_other() {
    let avro = |name: &str, used: &[&str]| {
        let fields = Vec::from_iter(used.iter().map(|it| json!({ "name": it, "type": it })));
        Contract::new(
            Format::Avro,
            json!({ "type": "record", "name": name, "fields": fields }).to_string(),
        )
    };
    let json = |_: &str, used: &[&str]| {
        let properties: Json = used.iter().map(|it| (*it, json!({ "$ref": it }))).collect();
        Contract::new(
            Format::Json,
            json!({ "properties": properties, "required": used }).to_string(),
        )
    };
    for schema in [avro, json] {
        let server = RegistryServer::start().unwrap();
        for (name, used) in [("D", &[][..]), ("B", &["D"]), ("C", &["D"]), ("A", &["B", "C"])] {
            let mut contract = schema(name, used);
            contract
                .references
                .extend(used.iter().map(|it| Reference::new(*it, format!("{it}-value"), 1)));
            server.registry().add(format!("{name}-value"), contract).unwrap();
        }
        let contracts = client(&server);
        write(&contracts.serializer("B"), &json!({ "D": {} })).unwrap();
        let value = json!({ "B": { "D": {} }, "C": { "D": {} } });
        let record = write(&contracts.serializer("A"), &value).unwrap();
        assert_eq!(read_json(&contracts.deserializer("A"), &record).unwrap(), value);
        assert!(write(&contracts.serializer("A"), &json!({ "B": { "D": {} }, "C": {} })).is_err());
        assert_eq!(requests_to(&server, "/subjects/D-value/versions/1"), 1);
    }
}

#[test]
fn a_tombstone_needs_no_registry() {
    let server = serving(encrypted());
    let contracts = client(&server);
    let record = contracts.serializer(TOPIC).serialize_blocking(&None::<i32>).unwrap();
    assert_eq!(read_json(&contracts.deserializer(TOPIC), &record).unwrap(), Json::Null);
    assert_eq!((record.bytes(), server.request_count()), (None, 0));
}
