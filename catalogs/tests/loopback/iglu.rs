//! Iglu: a server as its source describes it, and a static folder.

use std::{collections::BTreeMap, fs};

use kafka_contracts_catalogs::IgluRegistry;
use kafka_contracts_serdes::{ErrorKind, Format, Registry, SchemaId, Version};
use serde_json::{Value as Json, json};

use crate::support::{
    TOKEN, assert_error, endpoint, export, order, order_with,
    server::{Reply, Request, Server, Service},
};

/// Private schemas by `VENDOR/NAME/FORMAT/VERSION`.
#[derive(Default)]
pub struct Iglu {
    schemas: BTreeMap<String, Json>,
    loses_reply: bool,
}

fn message(status: u16, text: &str) -> Reply {
    (status, json!({"message": text}))
}

impl Service for Iglu {
    fn answer(&mut self, request: &Request) -> Reply {
        let has_key = request.header("apikey") == TOKEN;
        match (&*request.method, &request.steps()[..]) {
            ("GET", ["api", "schemas", vendor, name]) if has_key => {
                let own =
                    self.schemas.keys().filter(|it| it.starts_with(&format!("{vendor}/{name}/")));
                match own.map(|key| format!("iglu:{key}")).collect::<Vec<_>>() {
                    none if none.is_empty() => message(404, "No schemas available"),
                    uris => (200, uris.into()),
                }
            }
            ("GET", ["api", "schemas", key @ ..]) => {
                let found = self.schemas.get(&key.join("/")).filter(|_| has_key);
                found.map_or(message(404, "The schema is not found"), |it| (200, it.clone()))
            }
            ("POST", ["api", "schemas"]) if !has_key => message(403, "Not enough permissions"),
            ("POST", ["api", "schemas"]) if request.query["isPublic"] != "false" => {
                message(409, "Inconsistent schema availability")
            }
            ("POST", ["api", "schemas"]) => {
                let parts = ["vendor", "name", "format", "version"];
                let key = parts.map(|part| request.body["self"][part].as_str().unwrap()).join("/");
                if self.schemas.contains_key(&key) {
                    return message(409, "Schema already exists");
                }
                self.schemas.insert(key.clone(), request.body.clone());
                if self.loses_reply {
                    return (502, Json::Null);
                }
                let location = format!("iglu:{key}");
                (
                    201,
                    json!({"message": "Schema created", "updated": false, "location": location, "status": 201}),
                )
            }
            _ => message(404, "The endpoint does not exist"),
        }
    }
}

pub async fn on_server() -> (Server<Iglu>, IgluRegistry) {
    let server = Server::start(Iglu::default()).await;
    let builder = IgluRegistry::builder("org.example");
    let registry = builder.server(endpoint(&format!("{}/api", server.url))).build().unwrap();
    (server, registry)
}

#[tokio::test]
async fn versions_follow_one_another_on_a_server_and_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = IgluRegistry::builder("org.example").folder(folder.path()).build().unwrap();
    let (_server, on_server) = on_server().await;
    for registry in [on_server, in_folder] {
        let names: Vec<_> = (0..10).map(|at| format!("f{at}")).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        for count in 0..=10 {
            let export = order_with(&names[..count]);
            let expected = format!("iglu:org.example/orders/jsonschema/1-0-{count}");
            for published in [registry.dry_run(&export).await, registry.publish(&export).await] {
                let published = published.unwrap();
                assert_eq!((published.location(), published.changed()), (&*expected, true));
            }
        }
        assert!(!registry.publish(&order_with(&names)).await.unwrap().changed());
        let breaking = export(Format::Avro, order(json!([{"name": "id", "type": "string"}])));
        assert!(registry.publish(&breaking).await.unwrap().location().ends_with("/2-0-0"));

        let earlier = registry.publish(&order_with(&[])).await.unwrap();
        assert!(!earlier.changed() && earlier.location().ends_with("/1-0-0"));

        let latest = registry.version(&"orders".into(), Version::Latest).await.unwrap();
        assert_eq!(latest.version, Some(12));
        assert!(latest.contract.schema.contains("2-0-0"));
        let id = SchemaId::Uri("iglu:org.example/orders/jsonschema/1-0-10".into());
        assert_eq!(registry.by_id(&id, None).await.unwrap().version, Some(11));
        let missing = registry.version(&"refunds".into(), Version::Latest).await;
        assert_error(missing, ErrorKind::NotFound, "org.example/refunds");
    }
    let files = fs::read_dir(folder.path().join("schemas/org.example/orders/jsonschema")).unwrap();
    assert_eq!(files.count(), 12);
}

#[tokio::test]
async fn a_lost_reply_is_no_conflict_but_another_writers_version_is() {
    let (server, registry) = on_server().await;
    server.state().service.loses_reply = true;
    assert!(registry.publish(&order_with(&[])).await.unwrap().changed());
    assert_eq!(server.count("POST"), 2);

    server.fail(1, "GET", message(404, "No schemas available"));
    assert_error(
        registry.publish(&order_with(&["note"])).await,
        ErrorKind::Conflict,
        "already exists",
    );
    server.fail(1, "POST", message(201, "Schema created"));
    assert_error(registry.publish(&order_with(&["note"])).await, ErrorKind::Registry, "read back");
}

#[tokio::test]
async fn a_servers_refusals_say_why() {
    let (server, registry) = on_server().await;
    let report =
        json!([{"message": "maxLength is too low", "level": "ERROR", "pointer": "/properties/a"}]);
    server.fail(
        1,
        "POST",
        (400, json!({"message": "The schema has some issues", "report": report})),
    );
    let words = "some issues; /properties/a: maxLength is too low";
    assert_error(registry.publish(&order_with(&[])).await, ErrorKind::Registry, words);

    let builder = || IgluRegistry::builder("org.example");
    let stranger = builder().server(endpoint(&server.url).token("other")).build().unwrap();
    assert_error(stranger.publish(&order_with(&[])).await, ErrorKind::Denied, "permissions");
    let public = builder().server(endpoint(&server.url)).public(true).build().unwrap();
    assert_error(public.publish(&order_with(&[])).await, ErrorKind::Conflict, "availability");

    server.fail(3, "GET", message(503, &format!("no database for {TOKEN}")));
    let outage = registry.version(&"orders".into(), Version::Latest).await;
    assert!(assert_error(outage, ErrorKind::Registry, "503").is_retriable());
    assert_error(builder().build(), ErrorKind::Config, "a server or a folder");
    assert_error(builder().server(endpoint("iglu.example")).build(), ErrorKind::Config, "http://");
    assert_error(builder().folder("no/such/folder").build(), ErrorKind::Config, "not a folder");
}
