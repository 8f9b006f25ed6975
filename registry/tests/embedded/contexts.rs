//! Contexts: separate registries behind one URL.

use serde_json::json;

use crate::api::{Api, With, avro, record, reference};

#[test]
fn each_context_counts_its_own_ids() {
    let api = Api::new();
    assert_eq!(api.register("s", &avro(json!("int"))), Ok((1, 1)));
    assert_eq!(api.register(":.eu:s", &avro(json!("long"))), Ok((1, 1)));
    assert_eq!(api.register(":.:s", &avro(json!("int"))), Ok((1, 1)));
    let schema = |query| api.get(&format!("/schemas/ids/1{query}")).unwrap()["schema"].clone();
    assert_eq!(["", "?subject=s"].map(schema), ["\"int\""; 2]);
    assert_eq!(
        ["?subject=:.eu:s", "?subject=:.eu:", "?subject=:.eu:x"].map(schema),
        ["\"long\""; 3]
    );
    assert_eq!(api.get("/schemas/ids/1?subject=:.us:s"), Err(40403));
    assert_eq!(api.get("/contexts"), Ok(json!([".", ".eu"])));
    assert_eq!(api.get("/subjects?subjectPrefix=:.eu:"), Ok(json!([":.eu:s"])));
    assert_eq!(api.get("/subjects?subjectPrefix=:*:"), Ok(json!([":.eu:s", "s"])));
}

#[test]
fn a_subject_without_a_context_is_looked_for_in_the_others() {
    let api = Api::new();
    api.register(":.eu:s", &record(&["eu"])).unwrap();
    api.register("other", &record(&["default"])).unwrap();
    assert_eq!(api.latest("s")["subject"], ":.eu:s");
    assert_eq!(api.post("/subjects/s", &record(&["eu"])).unwrap()["subject"], ":.eu:s");
    assert_eq!(api.get("/schemas/ids/1?subject=s").unwrap()["subject"], ":.eu:s");
    assert_eq!(api.get("/schemas/ids/1?subject=unknown").unwrap()["subject"], "other");
    assert_eq!(api.get("/subjects/:.us:s/versions/1"), Err(40401));
}

#[test]
fn a_reference_stays_in_the_context_of_its_user() {
    let api = Api::new();
    let fixed = |size| avro(json!({ "type": "fixed", "name": "F", "size": size }));
    let user = avro(json!(["null", "F"])).with("references", [reference("F", "f", 1)]);
    api.register("f", &fixed(1)).unwrap();
    assert_eq!(api.register(":.eu:user", &user), Err(42201));
    api.register(":.eu:f", &fixed(2)).unwrap();
    api.register(":.eu:user", &user).unwrap();
    let resolved = api.get("/subjects/:.eu:user/versions/1/schema?format=resolved").unwrap();
    assert_eq!(resolved[1]["size"], 2);
    assert_eq!(api.delete("/subjects/:.eu:f"), Err(42206));
    assert_eq!(api.delete("/subjects/f"), Ok(json!([1])));
}

#[test]
fn config_comes_from_the_subject_then_its_context_then_the_global_context() {
    let api = Api::new();
    let level =
        || api.get("/config/:.eu:s?defaultToGlobal=true").unwrap()["compatibilityLevel"].clone();
    api.put("/config", &json!({ "compatibility": "FULL_TRANSITIVE" })).unwrap();
    assert_eq!(level(), "BACKWARD");
    for (scope, set) in [(":.__GLOBAL:", "NONE"), (":.eu:", "FORWARD"), (":.eu:s", "FULL")] {
        api.put(&format!("/config/{scope}"), &json!({ "compatibility": set })).unwrap();
        assert_eq!(level(), set);
    }
}

#[test]
fn a_context_in_the_url_holds_for_every_subject_and_id() {
    let api = Api::new();
    api.register("s", &avro(json!("int"))).unwrap();
    api.register(":.eu:s", &avro(json!("long"))).unwrap();
    for path in ["/schemas/ids/1", "/schemas/ids/1?subject=s", "/subjects/s/versions/1"] {
        assert_eq!(
            api.get(&format!("/contexts/.eu{path}")).unwrap()["schema"],
            "\"long\"",
            "{path}"
        );
        assert_eq!(
            api.get(&format!("/contexts/:.:{path}")).unwrap()["schema"],
            "\"int\"",
            "{path}"
        );
    }
    assert_eq!(api.get("/contexts/.eu/subjects"), Ok(json!([":.eu:s"])));
}
