//! Compatibility levels and groups, in every format.

use serde_json::{Value, json};

use crate::api::{Api, With, avro, json_schema, proto3, record, rule};

/// Three schemas, each of which reads the ones before it and none after it.
fn ladders() -> [[Value; 3]; 3] {
    [
        ["int", "long", "double"].map(|kind| avro(json!(kind))),
        [1, 2, 3].map(|most| json_schema(json!({ "type": "string", "maxLength": most }))),
        ["message A {}", "message A {} message B {}", "message A {} message B {} message C {}"]
            .map(proto3),
    ]
}

#[test]
fn each_level_compares_in_its_direction_and_as_far_back_as_it_says() {
    // The rungs that are stored, the one that is offered, and the levels that take it.
    let cases: [(&[usize], usize, &[&str]); 5] = [
        (&[0, 1], 2, &["NONE", "BACKWARD", "BACKWARD_TRANSITIVE"]),
        (&[2, 1], 0, &["NONE", "FORWARD", "FORWARD_TRANSITIVE"]),
        (&[2, 0], 1, &["NONE", "BACKWARD"]),
        (&[0, 2], 1, &["NONE", "FORWARD"]),
        (&[0, 1], 1, &["NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FULL"]),
    ];
    for (ladder, (stored, offered, taking)) in ladders().iter().flat_map(|l| cases.map(|c| (l, c)))
    {
        let api = Api::new();
        for &rung in stored {
            api.post("/subjects/s/versions?force=true", &ladder[rung]).unwrap();
        }
        let offered = ladder[offered].clone().with_properties(json!({ "new": "yes" }));
        for level in kafka_contracts_registry::Compatibility::ALL.iter().map(|it| it.as_str()) {
            api.put("/config/s", &json!({ "compatibility": level })).unwrap();
            let verdict = api.post("/compatibility/subjects/s/versions", &offered).unwrap();
            let expected = taking.contains(&level);
            assert_eq!(verdict["is_compatible"], expected, "{level} {stored:?} {offered}");
            match api.register("s", &offered) {
                Ok(_) if expected => drop(api.delete("/subjects/s/versions/latest").unwrap()),
                refusal => assert_eq!((refusal, expected), (Err(40901), false), "{level}"),
            }
        }
    }
}

#[test]
fn only_versions_of_one_group_are_compared() {
    for [narrow, middle, wide] in ladders() {
        let api = Api::new();
        api.put("/config", &json!({ "compatibilityGroup": "major" })).unwrap();
        // The subject has a config of its own, and still takes the group from the global one.
        api.put("/config/s", &json!({ "compatibility": "BACKWARD" })).unwrap();
        let register = |schema: &Value, properties| {
            api.register("s", &schema.clone().with_properties(properties))
                .map(|(_, version)| version)
        };
        assert_eq!(register(&wide, json!({})), Ok(1));
        assert_eq!(register(&middle, json!({ "other": "1" })), Err(40901));
        assert_eq!(register(&middle, json!({ "major": "1" })), Ok(2));
        assert_eq!(register(&narrow, json!({ "major": "2" })), Ok(3));
        assert_eq!(register(&narrow, json!({ "major": "1" })), Err(40901));
        assert_eq!(register(&wide, json!({ "major": "2" })), Ok(4));
        assert_eq!(api.register("s", &middle), Err(40901), "it inherits the group");
    }
}

#[test]
fn formats_differ_and_rules_play_no_part() {
    let api = Api::new();
    api.register("s", &record(&[]).with_rules([rule("r", "true")])).unwrap();
    assert_eq!(api.register("s", &record(&[]).with_rules([rule("r", "false")])), Ok((2, 2)));
    assert_eq!(api.register("s", &json_schema(json!({}))), Err(40901));
    api.put("/config", &json!({ "compatibility": "NONE" })).unwrap();
    assert_eq!(api.register("s", &json_schema(json!({}))), Ok((3, 3)));
}

#[test]
fn a_check_against_one_version_gives_its_reasons() {
    let api = Api::new();
    let with = |kind| {
        avro(json!({ "type": "record", "name": "R", "fields": [{ "name": "n", "type": kind }] }))
    };
    api.register("s", &with("int")).unwrap();
    api.register("s", &with("long")).unwrap();
    let check =
        |path| api.post(&format!("/compatibility/subjects/{path}?verbose=true"), &with("int"));
    let reason = "it cannot read version 2: at `n`: the writer's `long` cannot be read as `int`";
    assert_eq!(
        check("s/versions/latest"),
        Ok(json!({ "is_compatible": false, "messages": [reason] }))
    );
    assert_eq!(check("s/versions/1").unwrap()["is_compatible"], true);
    assert_eq!(check("s/versions/3"), Err(40402));
    assert_eq!(check("new/versions/latest").unwrap()["is_compatible"], true);
}

#[test]
fn the_lenient_policy_lets_an_open_object_gain_a_property() {
    let api = Api::new();
    let object = |properties| json_schema(json!({ "type": "object", "properties": properties }));
    let grown = object(json!({ "a": { "type": "string" } }));
    api.register("s", &object(json!({}))).unwrap();
    assert_eq!(api.register("s", &grown), Err(40901));
    api.put("/config", &json!({ "compatibilityPolicy": "LENIENT" })).unwrap();
    assert_eq!(api.register("s", &grown), Ok((2, 2)));
}

#[test]
fn reserved_names_stay_reserved_and_unused() {
    let api = Api::new();
    let reserving =
        |fields, names| record(fields).with_properties(json!({ "confluent:reserved": names }));
    api.put("/config", &json!({ "validateFields": true })).unwrap();
    api.register("s", &reserving(&["a"], "x, y")).unwrap();
    assert!(api.register("s", &record(&["y"])).is_err());
    assert!(api.register("s", &reserving(&["b"], "x")).is_err());
    assert_eq!(api.register("s", &reserving(&["b"], "x,y,a")), Ok((2, 2)));
}
