//! What moto does not imitate of Glue: pending and failed versions, paging and throttling. And
//! damaged records, which need no real registry.

use kafka_contracts::{Limits, PlainJson, Selection};
use kafka_contracts_catalogs::{GlueRegistry, GlueRegistryBuilder};
use kafka_contracts_serdes::{ErrorKind, Properties, Registry, Version};
use serde_json::{Value as Json, json};

use crate::support::{
    TOKEN, assert_error, client, order_with, quick, read,
    server::{Reply, Request, Server, Service},
    write,
};

/// One schema, `orders`.
#[derive(Default)]
struct Glue {
    /// Each definition with the statuses that it will show, of which the last stays.
    versions: Vec<(Json, Vec<&'static str>)>,
    next_statuses: Vec<&'static str>,
}

fn refusal(name: &str, message: &str) -> Reply {
    (400, json!({"__type": name, "Message": message}))
}

impl Glue {
    fn describe(&mut self, at: usize) -> Json {
        let (definition, statuses) = &mut self.versions[at];
        let status = if statuses.len() > 1 { statuses.remove(0) } else { statuses[0] };
        json!({
            "SchemaVersionId": format!("00000000-0000-0000-0000-{at:012}"),
            "SchemaArn": "arn:aws:glue:us-east-1:123456789012:schema/default-registry/orders",
            "SchemaDefinition": definition, "DataFormat": "AVRO", "VersionNumber": at + 1, "Status": status,
        })
    }
}

impl Service for Glue {
    fn answer(&mut self, request: &Request) -> Reply {
        let (body, count) = (&request.body, self.versions.len());
        let same = self.versions.iter().position(|(it, _)| *it == body["SchemaDefinition"]);
        let at = match request.operation() {
            "GetSchemaVersion" => {
                match (body["SchemaVersionId"].as_str(), &body["SchemaVersionNumber"]) {
                    (Some(id), _) => id[24..].parse().ok(),
                    (_, number) if number["LatestVersion"] == true => count.checked_sub(1),
                    (_, number) => Some(number["VersionNumber"].as_u64().unwrap() as usize - 1),
                }
            }
            "GetSchemaByDefinition" => same,
            "CreateSchema" if count > 0 => return refusal("AlreadyExistsException", "It exists."),
            "CreateSchema" | "RegisterSchemaVersion" => same.or_else(|| {
                self.versions.push((body["SchemaDefinition"].clone(), self.next_statuses.clone()));
                Some(count)
            }),
            "ListSchemaVersions" => {
                // Newest first, one a page.
                let at = body["NextToken"].as_str().map_or(count - 1, |it| it.parse().unwrap());
                let next = at.checked_sub(1).map(|next| next.to_string());
                return (200, json!({"Schemas": [self.describe(at)], "NextToken": next}));
            }
            other => panic!("{other} is not expected"),
        };
        match at.filter(|at| *at < self.versions.len()) {
            Some(at) => (200, self.describe(at)),
            None => refusal("EntityNotFoundException", "Schema is not found."),
        }
    }
}

fn builder(url: &str) -> GlueRegistryBuilder {
    let builder = GlueRegistry::builder().endpoint(url).region("us-east-1");
    builder.access_key("test", TOKEN).properties(&quick())
}

async fn glue() -> (Server<Glue>, GlueRegistry) {
    let server = Server::start(Glue { next_statuses: vec!["AVAILABLE"], ..Glue::default() }).await;
    let registry = builder(&server.url).build().unwrap();
    registry.publish(&order_with(&[])).await.unwrap();
    (server, registry)
}

#[tokio::test]
async fn publishing_waits_for_the_compatibility_check() {
    let (server, registry) = glue().await;
    server.state().service.next_statuses = vec!["PENDING", "PENDING", "PENDING", "AVAILABLE"];
    let published = registry.publish(&order_with(&["a"])).await.unwrap();
    assert_eq!(published.location(), "default-registry/orders version 2");

    server.state().service.next_statuses = vec!["PENDING", "PENDING", "FAILURE"];
    for _ in 0..2 {
        assert_error(
            registry.publish(&order_with(&["b"])).await,
            ErrorKind::Conflict,
            "incompatible",
        );
    }
    server.state().service.next_statuses = vec!["PENDING"];
    let impatient = Properties::from_iter([("glue.pending.timeout.ms", "1")]);
    let impatient = builder(&server.url).properties(&impatient).build().unwrap();
    let pending = impatient.publish(&order_with(&["c"])).await;
    assert!(assert_error(pending, ErrorKind::Registry, "still checking").is_retriable());
}

#[tokio::test]
async fn the_latest_version_is_the_highest_available_one_on_any_page() {
    let (server, registry) = glue().await;
    for status in ["AVAILABLE", "FAILURE", "DELETING", "PENDING"] {
        server.state().service.versions.push(("\"int\"".into(), vec![status]));
    }
    server.fail(1, "ListSchemaVersions", (200, json!({"Schemas": [], "NextToken": "4"})));
    let orders = "orders".into();
    assert_eq!(registry.version(&orders, Version::Latest).await.unwrap().version, Some(2));
    assert_error(registry.version(&orders, 3.into()).await, ErrorKind::NotFound, "failed");
    assert!(registry.version(&orders, 4.into()).await.unwrap().deleted);

    server.fail(2, "ListSchemaVersions", (200, json!({"NextToken": "again"})));
    assert_error(
        registry.version(&orders, Version::Latest).await,
        ErrorKind::Registry,
        "do not end",
    );
}

#[tokio::test]
async fn a_schema_that_another_writer_created_first_gets_a_version() {
    let (server, registry) = glue().await;
    server.fail(3, "GetSchemaVersion", refusal("EntityNotFoundException", "Schema is not found."));
    assert!(registry.publish(&order_with(&["a"])).await.unwrap().location().ends_with("version 2"));
    assert_eq!((server.count("CreateSchema"), server.count("RegisterSchemaVersion")), (2, 1));
}

#[tokio::test]
async fn throttling_is_retried_and_refusals_are_not() {
    let (server, registry) = glue().await;
    let latest = async |times, reply| {
        server.fail(times, "GetSchemaVersion", reply);
        registry.version(&"orders".into(), Version::Latest).await
    };
    let throttled = || refusal("ThrottlingException", "Rate exceeded");
    assert_eq!(latest(2, throttled()).await.unwrap().version, Some(1));
    assert!(
        assert_error(latest(3, throttled()).await, ErrorKind::Registry, "throttled").is_retriable()
    );
    for name in ["AccessDeniedException", "InvalidSignatureException"] {
        let denied = latest(1, refusal(name, &format!("x-amz-security-token:{TOKEN}"))).await;
        assert!(!assert_error(denied, ErrorKind::Denied, name).is_retriable());
    }
    let invalid = latest(1, refusal("InvalidInputException", "Bad\nname")).await;
    assert_error(invalid, ErrorKind::InvalidContract, "Bad name");
    let empty = latest(1, (200, json!({"Status": "AVAILABLE"}))).await;
    assert!(assert_error(empty, ErrorKind::Registry, "lacks").is_retriable());
}

#[test]
fn bad_settings_are_refused_and_no_secret_is_shown() {
    let builder = || builder("http://127.0.0.1:9");
    for (name, value, words) in [
        ("glue.compression", "gzip", "NONE or ZLIB"),
        ("glue.compresion", "ZLIB", "`glue.compression`"),
        ("glue.compatibility", "sideways", "BACKWARD_ALL"),
        ("glue.registry.name", "a/b", "not a name in Glue"),
        ("aws.region", "example.com/", "needs a region"),
    ] {
        let built = builder().properties(&Properties::from_iter([(name, value)])).build();
        assert_error(built, ErrorKind::Config, words);
    }
    assert!(!format!("{:?} {:?}", builder(), builder().build()).contains(TOKEN));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reader_passes_over_a_version_that_failed() {
    let (server, registry) = glue().await;
    let old =
        write(&client(registry.clone()).build().unwrap(), "orders", &json!({"id": 7})).unwrap();
    server.state().service.versions.push(("\"int\"".into(), vec!["FAILURE"]));
    registry.publish(&order_with(&["note"])).await.unwrap();
    let reader =
        client(registry).build().unwrap().deserializer("orders").with_selection(Selection::Latest);
    let text: PlainJson = reader.deserialize(&old[..]).await.unwrap().unwrap();
    assert_eq!(text.0, r#"{"id":7,"note":""}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn damaged_records_and_zlib_bombs_are_refused() {
    let (_server, registry) = glue().await;
    let mut limits = Limits::default();
    limits.record_bytes = 4_999;
    let contracts = client(registry).limits(limits).build().unwrap();
    let read = |compression: u8, payload: &[u8]| {
        read(&contracts, "orders", &[&[3, compression], &[0; 16][..], payload].concat())
    };
    // From Python's `zlib.compress`: the byte 14, which is the long 7, and 5,000 zeros.
    let seven = b"\x78\x9c\xe3\x03\x00\x00\x0f\x00\x0f";
    let zeros = b"\x78\xda\xed\xc1\x31\x01\x00\x00\x00\xc2\xa0\xf5\x4f\x6d\x0a\x3f\xa0\x00\x00\x00\x00\x80\xb7\x01\x13\x88\x00\x01";
    assert_eq!(read(0, &[14]).unwrap(), json!({"id": 7}));
    assert_eq!(read(5, seven).unwrap(), json!({"id": 7}));
    assert_error(read(5, zeros), ErrorKind::Limit, "limits.record.bytes");
    for length in 0..seven.len() {
        assert_error(read(5, &seven[..length]), ErrorKind::Malformed, "zlib");
    }
    assert_error(read(5, &[&seven[..], &[0]].concat()), ErrorKind::Malformed, "zlib");
    assert_error(read(5, &[&seven[..8], &[1]].concat()), ErrorKind::Malformed, "zlib");
    assert_error(read(4, &[14]), ErrorKind::Unframed, "schema id");
    let cut = crate::support::read(&contracts, "orders", &[3, 0, 0, 0]);
    assert_error(cut, ErrorKind::Malformed, "cut short");
}
