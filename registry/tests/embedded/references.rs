//! Schemas that use other schemas.

use serde_json::{Value, json};

use crate::api::{Api, With, avro, json_schema, proto3, reference};

fn holder(name: &str, used: &[&str]) -> Value {
    let fields = Vec::from_iter(used.iter().map(|it| json!({ "name": it, "type": it })));
    let references = Vec::from_iter(used.iter().map(|it| reference(it, it, 1)));
    avro(json!({ "type": "record", "name": name, "fields": fields })).with("references", references)
}

/// The name of a part, two versions of it that do not read one another, and a schema that uses it.
fn parts() -> [(&'static str, [Value; 2], Value); 3] {
    let fixed = |size| avro(json!({ "type": "fixed", "name": "Part", "size": size }));
    let message = |kind| proto3(&format!("message Part {{ {kind} a = 1; }}"));
    [
        ("Part", [1, 2].map(fixed), avro(json!({ "type": "array", "items": "Part" }))),
        (
            "part.json",
            ["string", "integer"].map(|kind| json_schema(json!({ "type": kind }))),
            json_schema(json!({ "type": "array", "items": { "$ref": "part.json" } })),
        ),
        (
            "part.proto",
            ["string", "int32"].map(message),
            proto3("import 'part.proto'; message Whole { Part part = 1; }"),
        ),
    ]
}

#[test]
fn a_reference_is_resolved_pinned_and_compared_in_every_format() {
    for (name, [first, second], whole) in parts() {
        let api = Api::new();
        let using = |version| whole.clone().with("references", [reference(name, "part", version)]);
        assert_eq!(api.register("whole", &whole), Err(42201), "{name}");
        assert_eq!(api.register("whole", &using(1)), Err(42201), "{name}");

        api.register("part", &first).unwrap();
        assert_eq!(api.register("whole", &using(-1)), Ok((2, 1)), "{name}");
        assert_eq!(api.latest("whole")["references"], json!([reference(name, "part", 1)]));
        assert_eq!(api.get("/subjects/part/versions/1/referencedby"), Ok(json!([2])));

        api.post("/subjects/part/versions?force=true", &second).unwrap();
        assert_eq!(api.register("whole", &using(2)), Err(40901), "{name}");
    }
}

#[test]
fn a_type_reached_by_two_paths_is_defined_once() {
    let api = Api::new();
    for (name, used) in [("D", &[][..]), ("B", &["D"]), ("C", &["D"]), ("A", &["B", "C"])] {
        api.register(name, &holder(name, used)).unwrap();
    }
    let resolved = api.get("/subjects/A/versions/1?format=resolved").unwrap();
    apache_avro::Schema::parse_str(resolved["schema"].as_str().unwrap()).unwrap();
    assert_eq!(resolved["guid"], api.latest("A")["guid"]);
}

#[test]
fn a_version_stays_while_another_needs_it() {
    let api = Api::new();
    api.register("B", &holder("B", &[])).unwrap();
    api.register("A", &holder("A", &["B"])).unwrap();
    assert_eq!(api.delete("/subjects/B"), Err(42206));
    assert_eq!(api.delete("/subjects/B/versions/1"), Err(42206));

    api.delete("/subjects/A").unwrap();
    api.delete("/subjects/B").unwrap();
    assert_eq!(api.register("C", &holder("C", &["B"])), Err(42201));
    // Records of A can still be read, so B must still be there.
    assert_eq!(api.delete("/subjects/B?permanent=true"), Err(42206));
    api.delete("/subjects/A?permanent=true").unwrap();
    assert_eq!(api.delete("/subjects/B?permanent=true"), Ok(json!([1])));
}

#[test]
fn a_chain_of_references_is_bounded() {
    let api = Api::new();
    let link = |n: u32| {
        let references = Vec::from_iter(
            n.checked_sub(1).map(|m| reference(&format!("{m}.json"), &format!("s{m}"), 1)),
        );
        api.register(&format!("s{n}"), &json_schema(json!({})).with("references", references))
    };
    assert!((0..=64).all(|n| link(n).is_ok()));
    assert_eq!(link(65), Err(42201));
}
