//! Valid records and contracts are not refused below the limits, and not slow.

use kafka_contracts::{
    Contract, ErrorKind, Format, Reference, Rule, RuleMode, Value, registry::EmbeddedRegistry,
};
use serde_json::{Value as Json, json};

use super::assert_refused_by;
use crate::support::{
    SSN, SUBJECT, TOPIC, Topic, builder, condition, encrypt,
    protobuf::proto3,
    read_json,
    schemas::{avro, framed, json_schema, object, record, secret},
    shows,
};

#[test]
fn a_recursive_union_takes_its_branch_by_its_fields() {
    let kind = |name: &str| json!({"type": "enum", "name": name, "symbols": [name]});
    let by_name = [("add", json!("int")), ("mul", json!("int"))];
    let by_symbol = [("op", kind("A")), ("op", kind("B"))];
    for (fields, last) in [(by_name, json!(1)), (by_symbol, json!("B"))] {
        let branch = |name, (field, its_type): &(&str, Json)| {
            let fields = json!([{"name": "l", "type": "N"}, {"name": field, "type": its_type}]);
            json!({"type": "record", "name": name, "fields": fields})
        };
        let union = json!(["null", branch("Add", &fields[0]), branch("Mul", &fields[1])]);
        let schema =
            json!({"type": "record", "name": "N", "fields": [{"name": "e", "type": union}]});
        let tree =
            (0..60).fold(json!({"e": null}), |l, _| json!({"e": {"l": l, fields[1].0: last}}));
        assert_eq!(Topic::new(avro(schema)).round_trip(&tree).unwrap(), tree);
    }
}

#[test]
fn the_last_branch_of_a_wide_union_is_found_for_every_item() {
    let branches: Vec<_> = (0..3_000)
        .map(|n| json!({"type": "record", "name": format!("R{n}"), "fields": [{"name": format!("f{n}"), "type": "int"}]}))
        .collect();
    let items = json!(vec![json!({"f2999": 1}); 20]);
    let topic = Topic::new(avro(json!({"type": "array", "items": branches})));
    assert_eq!(topic.round_trip(&items).unwrap(), items);
}

#[test]
fn a_rule_takes_the_deepest_record_that_the_codec_does() {
    const LEVELS: usize = 20;
    let mut protobuf = vec![0x10, 1];
    for _ in 1..LEVELS {
        protobuf = [&[0x0a, protobuf.len() as u8], &protobuf[..]].concat();
    }
    let leaves = r#"{"name": "t", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "e", "type": {"type": "enum", "name": "E", "symbols": ["A"]}}"#;
    let nested = format!(
        r#"{{"type": "record", "name": "N", "fields": [{leaves}, {{"name": "n", "type": ["null", "N"]}}]}}"#
    );
    let json = [r#"{"n":"#.repeat(LEVELS), "1".to_owned(), "}".repeat(LEVELS)].concat();
    for (contract, payload) in [
        (proto3("message N { repeated N n = 1; int32 i = 2; }"), [&[0], &protobuf[..]].concat()),
        (
            Contract::new(Format::Avro, nested),
            [[2, 0, 2].repeat(LEVELS - 1), vec![2, 0, 0]].concat(),
        ),
        (Contract::new(Format::Json, "{}"), json.into_bytes()),
    ] {
        let read = |contract: Contract, depth: usize| {
            let topic = Topic::with(contract, |it| it.property("limits.depth", depth.to_string()));
            topic.deserializer.deserialize_blocking::<Value>(&framed(&payload))
        };
        let plain = read(contract.clone(), LEVELS).unwrap();
        for (language, expr) in [("CEL", "message"), ("JSONATA", "$"), ("JSONATA", "$merge([$])")] {
            let rule = Rule::transform("same", language, RuleMode::Read).with_expr(expr);
            let contract = contract.clone().with_rule(rule);
            assert_eq!(read(contract.clone(), LEVELS).unwrap(), plain, "{language}");
            assert_refused_by("limits.depth", read(contract, LEVELS - 1));
        }
    }
}

#[test]
fn json_schemas_that_each_refer_to_the_two_before_are_compiled_once() {
    let registry = EmbeddedRegistry::new();
    for n in 0..50_usize {
        let earlier = n.saturating_sub(2)..n;
        let properties =
            earlier.clone().map(|it| (format!("p{it}"), json!({"$ref": format!("{it}.json")})));
        let mut contract = json_schema(object(properties.collect()));
        contract.references =
            earlier.map(|it| Reference::new(format!("{it}.json"), format!("s{it}"), 1)).collect();
        registry.add(if n == 49 { SUBJECT.to_owned() } else { format!("s{n}") }, contract).unwrap();
    }
    let serializer = builder(&registry).build().unwrap().serializer(TOPIC);
    serializer.serialize_blocking(&json!({"p47": {"p46": {}}})).unwrap();
    let error = serializer.serialize_blocking(&json!({"p47": {"p46": 1}})).unwrap_err();
    assert_eq!(error.path(), Some("$.p47.p46"));
}

#[test]
fn a_subschema_of_another_draft_keeps_its_meaning() {
    let old = json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:old", "format": "ipv4"});
    let topic =
        Topic::new(json_schema(json!({"$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {"old": old, "new": {"format": "ipv4"}}})));
    topic.write(&json!({"old": "127.0.0.1", "new": "x"})).unwrap();
    assert!(topic.write(&json!({"old": "x"})).is_err());
}

#[test]
fn a_json_pattern_that_runs_out_is_a_limit_and_never_a_mismatch() {
    let with = |schema: Json| Topic::new(json_schema(object(json!({"s": schema}))));
    let (password, long) = ("(?=.*[A-Z])(?=.*[0-9])", "a".repeat(1 << 20));
    with(json!({"pattern": password})).write(&json!({"s": format!("{long}A1")})).unwrap();
    with(json!({"pattern": r"^(?!x)(a)?\1.{1,2000000}$"})).write(&json!({"s": long})).unwrap();
    let error = with(json!({"pattern": password})).write(&json!({"s": "a1"})).unwrap_err();
    assert!(error.message().contains("does not match"), "{error}");
    for (schema, value) in [
        (json!({"pattern": password}), json!(long)),
        (json!({"not": {"pattern": password}}), json!(long)),
        (json!({"propertyNames": {"pattern": password}}), json!({&long: 1})),
        (json!({"patternProperties": {password: false}}), json!({&long: 1})),
        // The budget is the record's, and not each string's.
        (json!({"items": {"not": {"pattern": password}}}), json!(vec![&long[..1_000]; 100])),
    ] {
        assert_refused_by("limits.expression.cost", with(schema).write(&json!({"s": value})));
    }
}

#[test]
fn a_bad_json_pattern_is_refused_only_where_it_applies() {
    let (bad, registry) = (json!({"pattern": "("}), EmbeddedRegistry::new());
    let error = registry.add("used", json_schema(json!({"$ref": "#/x", "x": bad}))).unwrap_err();
    assert!(error.message().contains("cannot be used"), "{error}");
    registry.add("unused", json_schema(json!({"prefixItems": [bad]}))).unwrap();
}

#[test]
fn a_member_whose_tag_depends_on_a_pattern_that_runs_out_is_not_written() {
    let schema = json!({"patternProperties": {"(?=.*x)b|z$": secret()}});
    let topic = Topic::with(json_schema(schema).with_rule(encrypt()), |it| {
        it.property("json.fail.invalid.schema", "false")
    });
    let key = "a".repeat(100_000) + "z";
    assert_refused_by("limits.expression.cost", topic.write(&json!({key: "SECRET"})));
}

#[test]
fn jsonata_pays_for_each_scan_of_a_pattern() {
    let with = |expr: &str| {
        let rule = Rule::condition("r", "JSONATA", RuleMode::Write).with_expr(expr);
        Topic::new(avro(record("R", json!({"s": "string"}))).with_rule(rule))
    };
    let value = json!({"s": "a".repeat(100_000)});
    with("$count($match(s, /a/)) = 100000").write(&value).unwrap();
    // Each match is one letter, and is known only at the end of the text.
    assert_refused_by(
        "limits.expression.cost",
        with("$count($match(s, /a*b|a/)) > 0").write(&value),
    );
}

#[test]
fn protobuf_is_written_from_json_just_as_deep_as_it_is_read() {
    let contract = proto3("message N { repeated N n = 1; map<string, N> m = 2; int32 i = 3; }");
    let in_lists = |levels| (1..levels).fold(json!({"i": 1}), |inner, _| json!({"n": [inner]}));
    // An entry of a map is a message too.
    let in_maps = |maps| (0..maps).fold(json!({"i": 1}), |inner, _| json!({"m": {"k": inner}}));
    let topic = Topic::with(contract, |it| it.property("limits.depth", "21"));
    for (deepest, deeper) in [(in_lists(21), in_lists(22)), (in_maps(10), in_maps(11))] {
        assert!(topic.round_trip(&deepest).unwrap().to_string().contains(r#""i":1"#));
        assert_refused_by("limits.depth", topic.write(&deeper));
    }
}

#[test]
fn avro_types_that_each_refer_to_the_two_before_are_walked_once() {
    for repeats_the_rule in [false, true] {
        let registry = EmbeddedRegistry::new();
        for n in 0..=40_usize {
            let earlier = n.saturating_sub(2)..n;
            let link = |it| json!({"name": format!("f{it}"), "type": ["null", format!("T{it}")], "default": null});
            let own = json!({"name": "e", "type": "string", "confluent:tags": ["PII"]});
            let fields: Vec<_> = earlier.clone().map(link).chain([own]).collect();
            let schema = avro(json!({"type": "record", "name": format!("T{n}"), "fields": fields}));
            let reference = |it| Reference::new(format!("T{it}"), format!("t{it}"), 1);
            let contract = earlier.map(reference).fold(schema, Contract::with_reference);
            let contract =
                if repeats_the_rule || n == 40 { contract.with_rule(encrypt()) } else { contract };
            registry.add(if n == 40 { SUBJECT.into() } else { format!("t{n}") }, contract).unwrap();
        }
        let contracts = builder(&registry).build().unwrap();
        let value = json!({"e": SSN, "f38": {"e": SSN}});
        let written = contracts.serializer(TOPIC).serialize_blocking(&value).unwrap();
        assert!(!shows(&written, SSN));
        assert_eq!(read_json(&contracts.deserializer(TOPIC), &written).unwrap()["f38"]["e"], SSN);
    }
}

#[test]
fn cel_takes_a_long_run_of_letters_of_any_script() {
    let rule = condition("name", r"message.matches(r'^[\p{L}\p{N} ]{1,1000}$')");
    let topic = Topic::new(avro(json!("string")).with_rule(rule));
    topic.write(&json!("é".repeat(1000))).unwrap();
    for refused in ["é".repeat(1001), "é\n".into(), "!é".into()] {
        assert_eq!(topic.write(&json!(refused)).unwrap_err().kind(), ErrorKind::Violation);
    }
}

#[test]
fn each_of_many_field_rules_finds_its_own_values_and_no_others() {
    const COUNT: usize = 40;
    // Each type lies in a list, behind a record without tags. Odd ones are tagged by a path.
    let inline = |n: usize| json!(Vec::from_iter(n.is_multiple_of(2).then(|| format!("T{n}"))));
    let fields = |field: &dyn Fn(usize) -> Json| -> Json {
        (0..COUNT).map(|n| (format!("f{n}"), field(n))).collect::<serde_json::Map<_, _>>().into()
    };
    let in_avro = fields(&|n| {
        let own = json!([{"name": "plain", "type": "string"},
            {"name": "tagged", "type": ["null", "string"], "confluent:tags": inline(n)}]);
        let inner = json!({"type": "record", "name": format!("I{n}"), "fields": own});
        record(&format!("O{n}"), json!({"list": {"type": "array", "items": inner}}))
    });
    let in_json = fields(&|n| {
        let own = json!({"plain": {"type": "string"},
            "tagged": {"type": "string", "confluent:tags": inline(n)}});
        object(json!({"list": {"type": "array", "items": object(own)}}))
    });
    let field = |n| format!("O{n} f{n} = {};", n + 1);
    let types = |n| {
        let option = format!("[(confluent.field_meta) = {{tags: {}}}]", inline(n));
        format!(
            "message O{n} {{ repeated I{n} list = 1; }}
             message I{n} {{ string plain = 1; string tagged = 2 {option}; }}"
        )
    };
    let [own, others] =
        [String::from_iter((0..COUNT).map(field)), String::from_iter((0..COUNT).map(types))];
    let value = |mark: &dyn Fn(usize) -> String| {
        fields(&|n| json!({"list": [{"plain": "x", "tagged": format!("x{}", mark(n))}]}))
    };
    for mut contract in [
        avro(record("R", in_avro)),
        json_schema(object(in_json)),
        proto3(&format!("message R {{ {own} }} {others}")),
    ] {
        for n in 0..COUNT {
            let rule = Rule::transform(format!("r{n}"), "CEL_FIELD", RuleMode::Write);
            let rule = rule.with_expr(format!("value + '{n}'")).with_tag(format!("T{n}"));
            contract = contract.with_rule(rule);
            let path = match contract.format {
                Format::Json => format!("$.f{n}.**.tagged"),
                _ => format!("**I{n}.tagged"),
            };
            if !n.is_multiple_of(2) {
                contract = contract.with_tag(path, format!("T{n}"));
            }
        }
        let back = Topic::new(contract).round_trip(&value(&|_| String::new())).unwrap();
        assert_eq!(back, value(&|n| n.to_string()));
    }
}
