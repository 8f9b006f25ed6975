//! The embedded registry behaves alike in the process and behind our HTTP client.

use std::collections::BTreeMap;

use kafka_contracts_registry::{
    Compatibility, Deletion, EmbeddedRegistry, HttpRegistry, RegistryAdmin, RegistryConfig,
    RegistryServer,
};
use kafka_contracts_serdes::{
    Algorithm, Contract, DekId, Deleted, ErrorKind, Format, Kek, RecordPart, SchemaId, Subject,
    Version, internal::support::runtime::block_on,
};
use serde_json::json;

fn both_ways(check: impl AsyncFn(&dyn RegistryAdmin, &EmbeddedRegistry)) {
    let direct = EmbeddedRegistry::new();
    block_on(check(&direct, &direct));
    let server = RegistryServer::start().unwrap();
    block_on(check(&HttpRegistry::new(server.url()).unwrap(), server.registry()));
}

fn avro(kind: &str) -> Contract {
    Contract::new(Format::Avro, format!("\"{kind}\""))
}

#[test]
fn contracts_are_registered_found_and_deleted() {
    both_ways(async |registry, embedded| {
        let subject = &Subject::from(":.eu:a/b c");
        let contract = avro("long").with_property("stage", "a&b=c d");
        let stored = registry.register(subject, &contract).await.unwrap();
        let properties = BTreeMap::from([("stage".to_owned(), "a&b=c d".to_owned())]);
        for found in [
            registry.by_id(&SchemaId::Number(1), Some(subject)).await,
            registry.by_id(&SchemaId::Guid(stored.guid.unwrap()), None).await,
            registry.version(subject, Version::Latest).await,
            registry.latest_with_metadata(subject, &properties).await,
            registry.look_up(subject, &contract, Deleted::Exclude).await,
        ] {
            assert_eq!(found.unwrap().contract, contract);
        }

        assert_eq!(registry.incompatibilities(subject, &avro("int")).await.unwrap().len(), 1);
        let error = registry.register(subject, &avro("int")).await.unwrap_err();
        assert_eq!((error.kind(), error.code()), (ErrorKind::Conflict, Some(40901)));
        let config = RegistryConfig::new().with_compatibility(Compatibility::Forward);
        registry.set_config(Some(subject), &config).await.unwrap();
        assert_eq!(registry.config(Some(subject)).await.unwrap(), config);
        registry.register(subject, &avro("int")).await.unwrap();

        embedded.associate("t", RecordPart::Key, subject).unwrap();
        let associated = registry.associated_subject(None, "t", RecordPart::Key).await.unwrap();
        assert_eq!(associated.as_ref(), Some(subject));

        assert_eq!(
            registry.delete_version(subject, Version::Latest, Deletion::Soft).await.unwrap(),
            2
        );
        assert_eq!(registry.versions(subject, Deleted::Exclude).await.unwrap(), [1]);
        assert!(registry.version(subject, Version::Number(2)).await.unwrap().deleted);
        assert_eq!(registry.delete_subject(subject, Deletion::Soft).await.unwrap(), [1]);
        assert_eq!(
            registry.subjects(Deleted::Include).await.unwrap(),
            std::slice::from_ref(subject)
        );
    });
}

#[test]
fn keys_are_stored_listed_and_aged() {
    both_ways(async |registry, embedded| {
        let keys = registry.key_store().unwrap();
        let id = DekId::new("k", ":.eu:s", Algorithm::Aes256Siv);
        keys.create_kek(&Kek::new("k", "local-kms", "key"), Some(".eu")).await.unwrap();
        let created = keys.create_dek(&id, 1, Some(b"old")).await.unwrap().created_at_ms.unwrap();
        assert_eq!(
            keys.create_dek(&id, 1, Some(b"new")).await.unwrap_err().kind(),
            ErrorKind::Conflict
        );
        keys.rewrap_dek(&id, 1, Some(b"new")).await.unwrap();
        embedded.age_dek(&id, std::time::Duration::from_secs(1)).unwrap();
        let dek = keys.dek(&id, Version::Latest, Deleted::Exclude).await.unwrap();
        assert_eq!(
            (dek.wrapped.unwrap(), dek.created_at_ms),
            (b"new".to_vec(), Some(created - 1000))
        );
        assert_eq!(keys.kek_names().await.unwrap(), ["k"]);
        assert_eq!(keys.dek_subjects("k").await.unwrap(), std::slice::from_ref(&id.subject));
        assert_eq!(keys.dek_versions(&id).await.unwrap(), [1]);
    });
}

#[test]
fn an_import_keeps_numbers_and_text_and_is_all_or_nothing() {
    let registry = EmbeddedRegistry::new();
    let entry = |subject, id, schema| json!({ "subject": subject, "version": 5, "id": id, "schema": schema });
    registry.import(&json!({ "schemas": [entry("s", 70, " \"int\" ")] }).to_string()).unwrap();
    let found = registry.add("s", avro("int")).unwrap();
    assert_eq!(
        (found.id, found.version, &*found.contract.schema),
        (Some(70), Some(5), " \"int\" ")
    );

    let clashing = json!({ "schemas": [entry("t", 80, "\"long\""), entry("u", 70, "\"long\"")] });
    assert_eq!(registry.import(&clashing.to_string()).unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(registry.add("t", avro("long")).unwrap().id, Some(71));
}
