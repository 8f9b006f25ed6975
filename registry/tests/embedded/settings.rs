//! Config, modes and associations.

use serde_json::json;

use crate::api::{Api, With, record};

#[test]
fn a_put_changes_only_what_it_sends_and_a_null_clears() {
    let api = Api::new();
    assert_eq!(api.get("/config"), Ok(json!({ "compatibilityLevel": "BACKWARD" })));
    assert_eq!(api.get("/config/s"), Err(40408));
    let sent = json!({ "compatibility": "FULL", "compatibilityGroup": "major" });
    assert_eq!(api.put("/config/s", &sent), Ok(sent));
    api.put("/config/s", &json!({ "normalize": true, "compatibilityGroup": null })).unwrap();
    assert_eq!(api.put("/config/s", &json!({ "compatibility": "SIDEWAYS" })), Err(42203));
    assert_eq!(
        api.get("/config/s"),
        Ok(json!({ "compatibilityLevel": "FULL", "normalize": true }))
    );
    assert_eq!(api.delete("/config/s").unwrap()["compatibilityLevel"], "FULL");
    assert_eq!(api.get("/config/s"), Err(40408));
}

#[test]
fn an_alias_stands_for_its_subject() {
    let api = Api::new();
    api.register("s", &record(&["a"])).unwrap();
    api.put("/config/nickname", &json!({ "alias": "s" })).unwrap();
    assert_eq!(api.register("nickname", &record(&["b"])), Ok((2, 2)));
    assert_eq!(api.latest("nickname")["subject"], "s");
}

#[test]
fn nothing_changes_in_read_only_mode() {
    let api = Api::new();
    api.register("s", &record(&["a"])).unwrap();
    assert_eq!(api.put("/mode", &json!({ "mode": "FROZEN" })), Err(42204));
    api.put("/mode", &json!({ "mode": "READONLY" })).unwrap();
    assert_eq!(api.register("s", &record(&["b"])), Err(42205));
    assert_eq!(api.delete("/subjects/s"), Err(42205));
    assert_eq!(api.put("/config/s", &json!({ "normalize": true })), Err(42205));
    api.put("/mode/s", &json!({ "mode": "READWRITE" })).unwrap();
    assert_eq!(api.register("s", &record(&["b"])), Ok((2, 2)));
    api.put("/mode", &json!({ "mode": "READONLY_OVERRIDE" })).unwrap();
    assert_eq!(api.register("s", &record(&["c"])), Err(42205));
}

#[test]
fn an_id_is_chosen_only_in_import_mode() {
    let api = Api::new();
    let numbered = |field, id, version| record(&[field]).with("id", id).with("version", version);
    assert_eq!(api.register("s", &numbered("a", 40, 7)), Err(42205));
    api.put("/mode", &json!({ "mode": "IMPORT" })).unwrap();
    assert_eq!(api.register("s", &numbered("a", 40, 7)), Ok((40, 7)));
    assert_eq!(api.register("s", &numbered("b", 40, 8)), Err(42205));
    assert_eq!(api.register("s", &numbered("a", 41, 7)), Err(42207));
    api.put("/mode", &json!({ "mode": "READWRITE" })).unwrap();
    assert_eq!(api.register("s", &record(&["b"])), Ok((41, 8)));
    assert_eq!(api.put("/mode", &json!({ "mode": "IMPORT" })), Err(42205));
}

#[test]
fn a_topic_is_associated_with_one_subject_for_each_part() {
    let api = Api::new();
    let find = |namespace, part| {
        let query = format!("resourceType=topic&associationType={part}");
        let links =
            api.get(&format!("/associations/resources/{namespace}/orders?{query}")).unwrap();
        Vec::from_iter(links.as_array().unwrap().iter().map(|link| link["subject"].clone()))
    };
    let link = |subject| {
        let links =
            [json!({ "subject": subject, "associationType": "value", "schema": record(&[]) })];
        let resource =
            json!({ "resourceName": "orders", "resourceNamespace": "c1", "resourceId": "r" });
        api.post("/associations", &resource.with("associations", links))
    };
    assert!(find("-", "value").is_empty());
    link("s").unwrap();
    assert_eq!((find("-", "value"), find("c1", "value")), (vec![json!("s")], vec![json!("s")]));
    assert!(find("c2", "value").is_empty() && find("c1", "key").is_empty());
    assert_eq!(link("other"), Err(40904));
    assert_eq!(api.get("/subjects"), Ok(json!(["s"])));
    api.delete("/associations/resources/r").unwrap();
    assert!(find("-", "value").is_empty());
}
