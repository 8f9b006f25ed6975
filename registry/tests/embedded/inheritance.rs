//! What a new version takes from the one before it and from the config.

use serde_json::{Value, json};

use crate::api::{Api, With, json_schema, record, rule};

fn rules(version: &Value) -> Vec<String> {
    let spelled = |rule: &Value| format!("{}={}", rule["name"], rule["expr"]).replace('"', "");
    version["ruleSet"]["domainRules"].as_array().into_iter().flatten().map(spelled).collect()
}

#[test]
fn what_a_request_leaves_out_is_inherited_and_what_it_states_replaces() {
    let api = Api::new();
    let first =
        record(&["a"]).with_properties(json!({ "owner": "x" })).with_rules([rule("r", "1")]);
    api.register("s", &first).unwrap();

    api.register("s", &record(&["b"]).with_properties(json!({ "tier": "1" }))).unwrap();
    assert_eq!(rules(&api.latest("s")), ["r=1"]);
    assert_eq!(api.latest("s")["metadata"]["properties"], json!({ "tier": "1" }));

    api.register("s", &record(&["c"]).with("ruleSet", json!({}))).unwrap();
    assert!(rules(&api.latest("s")).is_empty());
    assert_eq!(api.latest("s")["metadata"]["properties"], json!({ "tier": "1" }));
}

#[test]
fn an_empty_schema_adds_a_contract_to_the_latest_one() {
    let api = Api::new();
    let (bare, only_rules) = (json_schema(json!({})), json!({}).with_rules([rule("r", "1")]));
    assert_eq!(api.register("s", &only_rules), Err(42201));
    api.register("s", &bare).unwrap();
    assert_eq!(api.register("s", &only_rules), Ok((2, 2)));
    let latest = api.latest("s");
    assert_eq!((&latest["schemaType"], &latest["schema"]), (&json!("JSON"), &json!("{}")));

    // The bare schema is still version 1, unless only the latest is to be compared.
    assert_eq!(api.register("s", &bare), Ok((1, 1)));
    assert_eq!(api.register("s", &bare.with("version", -1)), Ok((3, 3)));
    assert_eq!(rules(&api.latest("s")), ["r=1"]);
}

#[test]
fn a_schema_that_inherited_is_found_again_as_it_was_sent() {
    let api = Api::new();
    api.register("s", &record(&["a"]).with_rules([rule("r", "1")])).unwrap();
    for _ in 0..2 {
        assert_eq!(api.register("s", &record(&["b"])), Ok((2, 2)));
    }
    assert_eq!(rules(&api.post("/subjects/s", &record(&["b"])).unwrap()), ["r=1"]);
    assert_eq!(api.post("/subjects/s", &record(&["c"])), Err(40403));
    assert_eq!(api.post("/subjects/other", &record(&["b"])), Err(40401));
}

#[test]
fn the_configs_defaults_come_first_and_its_overrides_last() {
    let api = Api::new();
    let config = json!({
        "defaultMetadata": { "properties": { "a": "default", "b": "default" }, "sensitive": ["a"] },
        "overrideMetadata": { "properties": { "c": "override" }, "sensitive": ["c"] },
        "defaultRuleSet": { "domainRules": [rule("b", "default"), rule("a", "default")] },
        "overrideRuleSet": { "domainRules": [rule("c", "override")] },
    });
    api.put("/config", &config).unwrap();
    let sent = (record(&[]).with_properties(json!({ "b": "own", "c": "own" })))
        .with_rules([rule("c", "own"), rule("b", "own")]);
    for _ in 0..2 {
        assert_eq!(api.register("s", &sent), Ok((1, 1)));
    }
    let stored = api.latest("s");
    assert_eq!(rules(&stored), ["a=default", "b=own", "c=override"]);
    let properties = json!({ "a": "default", "b": "own", "c": "override" });
    assert_eq!(stored["metadata"], json!({ "properties": properties, "sensitive": ["a", "c"] }));

    api.put("/config/apart", &json!({ "compatibility": "NONE" })).unwrap();
    api.register("apart", &record(&[])).unwrap();
    assert!(rules(&api.latest("apart")).is_empty());
}

#[test]
fn a_stated_version_must_be_the_next_and_is_kept_as_a_property() {
    let api = Api::new();
    let number = || api.latest("s")["metadata"]["properties"]["confluent:version"].clone();
    assert_eq!(api.register("s", &record(&["a"]).with("version", 2)), Err(42201));
    assert_eq!(api.register("s", &record(&["a"]).with("version", 1)), Ok((1, 1)));
    assert_eq!(number(), "1");
    assert_eq!(api.register("s", &record(&["a"])), Ok((1, 1)));
    assert_eq!(api.register("s", &record(&["b"])), Ok((2, 2)));
    assert_eq!(number(), "2");
}

#[test]
fn the_latest_version_with_all_the_properties_is_found() {
    let api = Api::new();
    for (field, major, stage) in [("a", "1", "live"), ("b", "1", "in test"), ("c", "2", "live")] {
        let properties = json!({ "major": major, "stage": stage });
        api.register("s", &record(&[field]).with_properties(properties)).unwrap();
    }
    let find =
        |query| api.get(&format!("/subjects/s/metadata?{query}")).map(|v| v["version"].clone());
    assert_eq!(find("key=major&value=1"), Ok(json!(2)));
    assert_eq!(find("key=major&key=stage&value=1&value=live"), Ok(json!(1)));
    assert_eq!(find("key=stage&value=in%20test"), Ok(json!(2)));
    assert_eq!(find("key=stage&value=in%2520test"), Ok(json!(2)), "as Python sends it");
    assert_eq!(find("key=major&value=3"), Err(40403));
    api.delete("/subjects/s/versions/2").unwrap();
    assert_eq!(find("key=major&value=1"), Ok(json!(1)));
    assert_eq!(find("key=major&value=1&deleted=true"), Ok(json!(2)));
    assert_eq!(api.get("/subjects/other/metadata?key=major&value=1"), Err(40401));
}
