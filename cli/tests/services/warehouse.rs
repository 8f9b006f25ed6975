//! Exports to ODCS, run by `datacontract test` on PostgreSQL.

use std::{
    collections::BTreeMap,
    fs,
    io::{Seek, Write},
    process::Command,
    time::UNIX_EPOCH,
};

use kafka_contracts::{
    Contract, Format, PlainJson, Rule, RuleMode,
    registry::{EmbeddedRegistry, RegistryServer},
};
use serde_json::{Value as Json, json};

use crate::{
    kafka::broker::{create_topic, shared, unique},
    support::{isolated, our_command, service_variable},
};

const AVRO: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "id", "type": "long"},
    {"name": "shop", "type": "string"},
    {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "NO", "ON"]}},
    {"name": "total", "type": "int", "confluent:rules": [{"name": "positive", "expr": "this > 0"}]},
    {"name": "code", "type": "string",
     "confluent:rules": [{"name": "form", "expr": "this.matches(r'^[A-Z]{2}-\\d+$')"}]},
    {"name": "note", "type": ["null", "string"], "default": null},
    {"name": "isGift", "type": "boolean"},
    {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "card", "type": "string", "confluent:tags": ["CARD"],
     "confluent:rules": [{"name": "digits", "expr": "size(this) == 4"}]}]}"#;

const JSON: &str = r#"{"title": "Order", "type": "object", "required": ["id", "shop"], "properties": {
    "id": {"type": "integer"},
    "shop": {"type": "string", "enum": ["it's", "${HOME}", "{table}"]},
    "state": {"enum": ["NEW", "NO", "ON", "12:30", "2020-01-01"]},
    "total": {"type": "integer", "minimum": 1, "exclusiveMaximum": 100, "exclusiveMinimum": -9},
    "code": {"type": "string", "pattern": "^[A-Z]{2}-\\d+$", "maxLength": 6},
    "note": {"oneOf": [{"type": "null"}, {"type": "string", "pattern": "^[^\\s']\\S*\\.?$"}]},
    "isGift": {"type": "boolean"},
    "at": {"type": "integer"},
    "card": {"type": "string", "pattern": "^\\d{4}$", "confluent:tags": ["CARD"]}}}"#;

const PROTOBUF: &str = r#"syntax = "proto3";
    import "confluent/meta.proto";
    message Order {
      enum State { UNKNOWN = 0; NEW = 1; NO = 2; ON = 3; }
      int64 id = 1;
      string shop = 2 [(confluent.field_meta) = {rules: [{name: "named", expr: "this != ''"}]}];
      State state = 3;
      int32 total = 4 [(confluent.field_meta) = {rules: [{name: "positive", expr: "this > 0"}]}];
      string code = 5 [(confluent.field_meta) = {
        rules: [{name: "form", expr: "this.matches('^[A-Z]{2}-[0-9]+$')"}]}];
      string note = 6;
      bool isGift = 7;
      int64 at = 8;
      string card = 9 [(confluent.field_meta) = {tags: ["CARD"]}];
    }"#;

/// One of each kind of fault. `٣` is a digit to PostgreSQL in most locales, and none to the contract.
const FAULTS: &str = r#"
    UPDATE "Order" SET shop = NULL WHERE id = 1;
    UPDATE "Order" SET state = 'LOST' WHERE id = 2;
    UPDATE "Order" SET total = 0 WHERE id = 3;
    UPDATE "Order" SET code = 'AB-٣' WHERE id = 4;
    UPDATE "Order" SET note = NULL WHERE id < 5;
    UPDATE "Order" SET total = 70 WHERE id = 5;
    UPDATE "Order" SET id = 6 WHERE id = 7;
    UPDATE "Order" SET at = at - $DAY;
    UPDATE "Order" SET at = at - $DAY WHERE id > 8;
    ALTER TABLE "Order" ALTER "isGift" TYPE text;"#;

/// The table `Order` in a schema of its own. Its name works only in quotes.
struct Warehouse {
    schema: String,
    registry: RegistryServer,
    folder: tempfile::TempDir,
}

impl Warehouse {
    fn new(contract: Contract, columns: &str) -> Self {
        let schema = unique().replace('-', "_");
        let (registry, folder) = (RegistryServer::start().unwrap(), tempfile::tempdir().unwrap());
        registry.registry().add(format!("{schema}orders-value"), contract).unwrap();
        let warehouse = Self { schema, registry, folder };
        let schema = &warehouse.schema;
        warehouse.sql(&format!(r#"CREATE SCHEMA {schema}; CREATE TABLE "Order" ({columns})"#));
        warehouse
    }

    fn sql(&self, statements: &str) {
        let mut psql = isolated("psql");
        psql.args([&service_variable("POSTGRES_URL"), "--quiet", "--set=ON_ERROR_STOP=1"]);
        psql.env("PGCLIENTENCODING", "UTF8");
        run(psql, &format!("SET search_path = {}; {statements}", self.schema));
    }

    /// `row` makes the row from each JSON object, which it knows as `record`.
    fn load(&self, records: &[String], row: &str) {
        let all = records.join(",").replace('\'', "''");
        self.sql(&format!(
            r#"INSERT INTO "Order" SELECT filled.* FROM jsonb_array_elements('[{all}]') AS record,
               jsonb_populate_record(NULL::"Order", {row}) AS filled"#
        ));
    }

    /// Runs our command line with the topic's name in place of `@`.
    fn ours(&self, words: &str) -> Command {
        let mut command = our_command();
        command.args(words.replace('@', &format!("{}orders", self.schema)).split(' '));
        command.args(["--registry", self.registry.url()]).env("LOCAL_SECRET", "a secret for tests");
        command.current_dir(self.folder.path());
        command
    }

    /// Gives what the export says on standard error.
    fn export(&self, more: &[&str]) -> String {
        let mut export = self.ours("export @-value --to odcs -o orders.odcs.yaml");
        export.args(["--server", &service_variable("POSTGRES_URL")]).args(more);
        export.args(["--table", &format!("{}.Order", self.schema)]);
        run(export, "").1
    }

    /// The checks that did not pass, each with the number that it measured.
    ///
    /// `datacontract` has the standard's schema built in, so it talks only to the database.
    fn failures(&self) -> BTreeMap<String, Json> {
        let mut test = isolated(service_variable("DATACONTRACT"));
        test.args(["test", "orders.odcs.yaml", "--output", "run.json", "--output-format", "json"]);
        test.env("DATACONTRACT_POSTGRES_USERNAME", "tests").env("HOME", self.folder.path());
        test.env("DATACONTRACT_POSTGRES_PASSWORD", "unused").current_dir(self.folder.path());
        let output = test.output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let report = fs::read(self.folder.path().join("run.json")).expect(&printed);
        let report: Json = serde_json::from_slice(&report).unwrap();
        let mut failures = BTreeMap::new();
        for check in
            report["checks"].as_array().unwrap().iter().filter(|it| it["result"] != "passed")
        {
            let text = |key: &str| check[key].as_str().unwrap_or_default();
            assert!(text("result") == "failed" && check["diagnostics"].is_object(), "{check:#}");
            let name = match text("type") {
                "model_quality_sql" | "field_quality_sql" => text("name").to_owned(),
                kind => format!("{} {kind}", text("field")),
            };
            failures.insert(name, check["diagnostics"]["value"].clone());
        }
        assert_eq!(output.status.success(), failures.is_empty(), "{printed}");
        failures
    }
}

/// Gives the standard output and the standard error of a command that must succeed.
#[track_caller]
fn run(mut command: Command, input: &str) -> (String, String) {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let output = command.stdin(file).output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{command:?}: {printed}{errors}");
    (printed, errors)
}

fn orders(format: Format, schema: &str) -> Contract {
    let encrypt = Rule::transform("encrypt", "ENCRYPT", RuleMode::WriteRead)
        .with_tag("CARD")
        .with_param("encrypt.kek.name", "kek")
        .with_param("encrypt.kms.type", "local-kms")
        .with_param("encrypt.kms.key.id", "key");
    let condition = |name, text| Rule::condition(name, "CEL", RuleMode::Write).with_expr(text);
    let levels = [
        ("slo.window", "1h"),
        ("slo.freshness.field", "at"),
        ("slo.freshness.max", "2h"),
        ("slo.volume.min", "10"),
        ("slo.volume.max", "10"),
        ("slo.null.rate.note", "20%"),
    ];
    let contract = Contract::new(format, schema)
        .with_rule(condition("small", "message.total <= 50"))
        .with_rule(condition("visa", "message.card.startsWith('4')"))
        .with_rule(encrypt);
    levels.into_iter().fold(contract, |contract, (name, value)| contract.with_property(name, value))
}

/// `expected` are the failures that differ between the formats.
fn passes_and_then_finds_each_fault(format: Format, schema: &str, expected: &[&str]) {
    let (time_type, day, row) = match format {
        Format::Avro => (
            "timestamptz",
            "interval '1 day'",
            "record || jsonb_build_object('at', to_timestamp((record->>'at')::bigint / 1e3))",
        ),
        _ => ("bigint", "86400000", "record"),
    };
    let columns = format!(
        r#"id bigint, shop text, state varchar(20), total integer, code text, note text,
           "isGift" boolean, at {time_type}, card text"#
    );
    let warehouse = Warehouse::new(orders(format, schema), &columns);
    let now = UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let order = |id: usize| {
        let (shop, state) = (["it's", "${HOME}", "{table}"][id % 3], ["NEW", "NO", "ON"][id % 3]);
        let order = json!({
            "id": id, "shop": shop, "state": state, "total": id, "code": format!("AB-{id}"),
            "note": (id < 10).then_some("fragile"), "isGift": id > 5, "at": now, "card": "4111",
        });
        format!("{order}\n")
    };
    let consumed = {
        let (_broker, brokers) = (shared(), service_variable("KAFKA_BROKERS"));
        create_topic(&format!("{}orders", warehouse.schema), 1, &[]);
        let on_topic = |verb| warehouse.ours(&format!("{verb} --topic @ --brokers {brokers}"));
        run(on_topic("produce"), &(1..=10).map(order).collect::<String>());
        run(on_topic("consume"), "").0
    };
    let value = |line| serde_json::from_str::<Json>(line).unwrap()["value"].to_string();
    warehouse.load(&consumed.lines().map(value).collect::<Vec<_>>(), row);
    // A loader without the key stores ciphertext, which no check may hold against it.
    warehouse.sql(r#"UPDATE "Order" SET card = 'AAAAAXNlY3JldA==' WHERE id > 5"#);

    let said = warehouse.export(&["--unique", "id"]);
    assert!(said.contains("not enforced: rule `visa`: `card` is protected"), "{said}");
    let is_expected =
        |line: &str| line.contains("protected") || line.contains("kafkaContractsSource");
    assert!(said.lines().all(is_expected), "{said}");
    assert_eq!(warehouse.failures(), BTreeMap::new());

    warehouse.sql(&FAULTS.replace("$DAY", day));
    let mut expected = expected.to_vec();
    expected.extend(["state field_invalid_values", "isGift field_type", "rule `small`"]);
    expected.extend(["slo.freshness.max", "slo.volume.min"]);
    expected.sort_unstable();
    assert_eq!(warehouse.failures().into_keys().collect::<Vec<_>>(), expected);
}

#[test]
fn a_table_of_avro_records_passes_and_each_fault_is_found() {
    let expected = [
        "shop field_required",
        "id field_unique",
        "inline rule `positive` on `total`",
        "inline rule `form` on `code`",
        "note field_null_values",
    ];
    passes_and_then_finds_each_fault(Format::Avro, AVRO, &expected);
}

#[test]
fn a_table_of_json_records_passes_and_each_fault_is_found() {
    let expected = [
        "shop field_required",
        "id field_unique",
        "total field_minimum",
        "code field_regex",
        "note field_null_values",
    ];
    passes_and_then_finds_each_fault(Format::Json, JSON, &expected);
}

#[test]
fn a_table_of_protobuf_records_passes_and_each_fault_is_found() {
    let expected = [
        "inline rule `named` on `shop`",
        "unique `id`",
        "inline rule `positive` on `total`",
        "inline rule `form` on `code`",
        "note field_missing_values",
    ];
    passes_and_then_finds_each_fault(Format::Protobuf, PROTOBUF, &expected);
}

const CONDITIONS: [&str; 22] = [
    "message.n > 0",
    "!(message.n <= -1)",
    "message.n != 3",
    "!(message.n in [0, 3])",
    "!has(message.n) || message.n >= 3",
    "has(message.t) ; size(message.t) in [1, 2]",
    "message.n > 0 ; message.t != 'a'",
    "message.n > 0 ? message.x < 1 : message.x >= 0.1",
    "message.x > 0",
    "!(message.x > 0.1) && message.x != 0",
    "message.x in [0.1, 7]",
    "message.n < size(message.t) || message.x == 0.0",
    "message['t'] == \"it's ${HOME} {table} \\\\ %s\"",
    "; message.t != \"') OR TRUE; --\"",
    "message.t.startsWith('é') || message.t.endsWith('%s')",
    "message.t.contains('\\n')",
    r"message.t.matches(r'^\w+$')",
    r"message.t.matches(r'^.*$')",
    r"message.t.matches(r'\s|^\D{2}$')",
    r"message.t.matches(r'\$\{HOME\} [{]table. \\')",
    r"message.t.matches(r'^(a|[à-ü😀\]^-]{1,2}?|)$')",
    r"message.t.matches(r'^[^\W\d]')",
];

/// Each condition must fail on as many rows as the serializer refuses records for it.
fn conditions_agree_with_the_serializer(format: Format, schema: &str) {
    let texts = ["", "a", "é😀", "a\n", "it's ${HOME} {table} \\ %s", "') OR TRUE; --", "٣"];
    let texts = texts.map(Json::from).into_iter().chain([Json::Null]);
    let mut numbers = vec![json!({"x": 0.1}), json!({"n": 0, "x": 0}), json!({"n": 3, "x": 7})];
    numbers.extend([json!({"n": -1, "x": -0.5}), json!({"n": 1, "x": 0.1})]);
    numbers.extend((format != Format::Json).then(|| json!({"n": 2, "x": "NaN"})));
    let mut records = Vec::new();
    for (text, mut record) in
        texts.flat_map(|it| numbers.iter().map(move |n| (it.clone(), n.clone())))
    {
        if !text.is_null() {
            record["t"] = text;
        }
        records.push(record.to_string());
    }

    let rule = |kind, text| Rule::condition(text, kind, RuleMode::Write).with_expr(text);
    let on_fields = ["name == 't' ; size(value) > 1", "name == 'n' && message.x > 0 ; value > 1"];
    let rules = CONDITIONS.map(|text| (rule("CEL", text), String::new())).into_iter().chain([
        (rule("CEL_FIELD", on_fields[0]), " on `t`".to_owned()),
        (rule("CEL_FIELD", on_fields[1]), " on `n`".to_owned()),
    ]);
    let (mut contract, mut expected) = (Contract::new(format, schema), BTreeMap::new());
    for (at, (mut rule, place)) in rules.enumerate() {
        rule.name = format!("r{at}");
        let registry = EmbeddedRegistry::new();
        registry.add("t-value", Contract::new(format, schema).with_rule(rule.clone())).unwrap();
        let contracts = kafka_contracts::builder().registry(registry).build().unwrap();
        let serializer = contracts.serializer("t");
        let is_refused =
            |it: &&String| serializer.serialize_blocking(&PlainJson(it.as_str())).is_err();
        let refused = records.iter().filter(is_refused).count();
        assert!((1..records.len()).contains(&refused), "{:?} refuses {refused}", rule.expr);
        expected.insert(format!("rule `r{at}`{place}"), Json::from(refused));
        contract = contract.with_rule(rule);
    }

    let warehouse = Warehouse::new(contract, "n bigint, x double precision, t text");
    warehouse.load(&records, "record");
    assert_eq!(warehouse.export(&[]), "");
    assert_eq!(warehouse.failures(), expected);
}

#[test]
fn conditions_on_avro_agree_with_the_serializer() {
    let schema = r#"{"type": "record", "name": "R", "fields": [{"name": "x", "type": "float"},
        {"name": "n", "type": ["null", "long"], "default": null},
        {"name": "t", "type": ["null", "string"], "default": null}]}"#;
    conditions_agree_with_the_serializer(Format::Avro, schema);
}

#[test]
fn conditions_on_json_agree_with_the_serializer() {
    let schema = r#"{"type": "object", "required": ["x"], "properties": {
        "x": {"type": "number"}, "n": {"type": "integer"}, "t": {"type": "string"}}}"#;
    conditions_agree_with_the_serializer(Format::Json, schema);
}

#[test]
fn conditions_on_protobuf_agree_with_the_serializer() {
    let schema =
        r#"syntax = "proto3"; message R { double x = 1; optional int64 n = 2; string t = 3; }"#;
    conditions_agree_with_the_serializer(Format::Protobuf, schema);
}
