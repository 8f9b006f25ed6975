//! Soft and permanent deletion.

use serde_json::json;

use crate::api::{Api, avro, record};

fn with_two_versions() -> Api {
    let api = Api::new();
    api.register("s", &record(&["a"])).unwrap();
    api.register("s", &record(&["b"])).unwrap();
    api
}

#[test]
fn a_soft_deleted_version_is_hidden_but_its_id_resolves() {
    let api = with_two_versions();
    assert_eq!(api.delete("/subjects/s/versions/latest"), Ok(json!(2)));
    assert_eq!(api.get("/subjects/s/versions"), Ok(json!([1])));
    assert_eq!(api.get("/subjects/s/versions?deleted=true"), Ok(json!([1, 2])));
    assert_eq!(api.get("/subjects/s/versions/latest?deleted=true").unwrap()["version"], 1);
    assert_eq!(api.get("/subjects/s/versions/2"), Err(40402));
    assert_eq!(api.get("/subjects/s/versions/2?deleted=true").unwrap()["deleted"], true);
    assert_eq!(api.post("/subjects/s", &record(&["b"])), Err(40403));
    assert_eq!(api.post("/subjects/s?deleted=True", &record(&["b"])).unwrap()["version"], 2);
    assert!(api.get("/schemas/ids/2").is_ok() && api.get("/schemas/ids/2?subject=s").is_ok());
    assert_eq!(api.register("s", &record(&["c"])), Ok((3, 3)));
}

#[test]
fn registering_a_deleted_contract_again_keeps_its_id_and_replaces_its_version() {
    let api = with_two_versions();
    api.delete("/subjects/s/versions/1").unwrap();
    assert_eq!(api.register("s", &record(&["a"])), Ok((1, 3)));
    assert_eq!(api.get("/subjects/s/versions?deleted=true"), Ok(json!([2, 3])));
}

#[test]
fn a_deleted_version_is_not_compared_with() {
    let api = with_two_versions();
    assert_eq!(api.register("s", &avro(json!("int"))), Err(40901));
    assert_eq!(api.delete("/subjects/s"), Ok(json!([1, 2])));
    assert_eq!(
        (api.get("/subjects"), api.get("/subjects?deleted=true")),
        (Ok(json!([])), Ok(json!(["s"])))
    );
    assert_eq!(api.get("/subjects/s/versions/latest"), Err(40401));
    assert_eq!(api.register("s", &avro(json!("int"))), Ok((3, 3)));
}

#[test]
fn a_permanent_deletion_needs_a_soft_one_first() {
    let api = with_two_versions();
    for (path, too_soon, again, gone) in
        [("/subjects/s/versions/1", 40407, 40406, 40402), ("/subjects/s", 40405, 40404, 40401)]
    {
        let permanent = format!("{path}?permanent=true");
        assert_eq!(api.delete(&permanent), Err(too_soon));
        api.delete(path).unwrap();
        assert_eq!(api.delete(path), Err(again));
        api.delete(&permanent).unwrap();
        assert_eq!(api.delete(path), Err(gone));
    }
}

#[test]
fn a_permanent_deletion_takes_the_settings_and_never_frees_an_id() {
    let api = with_two_versions();
    api.register("other", &record(&["a"])).unwrap();
    api.put("/config/s", &json!({ "compatibility": "NONE" })).unwrap();
    api.put("/mode/s", &json!({ "mode": "READWRITE" })).unwrap();
    api.delete("/subjects/s").unwrap();
    assert_eq!(api.delete("/subjects/s?permanent=true"), Ok(json!([1, 2])));
    assert_eq!((api.get("/config/s"), api.get("/mode/s")), (Err(40408), Err(40409)));
    assert!(api.get("/schemas/ids/1").is_ok(), "another subject has it");
    assert_eq!(api.get("/schemas/ids/2"), Err(40403));
    assert_eq!(api.register("s", &record(&["c"])), Ok((3, 1)));
}
