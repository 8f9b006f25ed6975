//! Protobuf as `.proto` text and as a descriptor.

use base64_simd::STANDARD;
use prost::Message;
use prost_types::{DescriptorProto, FileDescriptorProto};
use serde_json::{Value, json};

use crate::api::{Api, With, proto3, reference};

const ORDERS: &str = r#"
    package shop;
    import "confluent/meta.proto";
    import "google/type/money.proto";
    message Second { enum Kind { A = 0; B = 1; } reserved 4 to 6; reserved "old"; Kind kind = 1; }
    message First {
      map<string, Line> lines = 1;
      message Line { optional sint64 count = 1; google.type.Money price = 2; }
      oneof contact { string mail = 2 [(confluent.field_meta) = { tags: ["PII", "a \"b\""] }]; bytes pager = 3; }
    }"#;

const LEGACY: &str = r#"syntax = "proto2";
    message M {
      required string a = 1 [default = "x\n", json_name = "A"];
      repeated int32 b = 2 [packed = true];
      optional group Part = 3 { optional bytes c = 4 [default = "\001"]; }
      extensions 100 to max;
    }
    extend M { optional double d = 100 [default = 1.5]; }
    service S { rpc Call(stream M) returns (M); }"#;

fn serialized(api: &Api, subject: &str) -> Value {
    let version = api.get(&format!("/subjects/{subject}/versions/1?format=serialized")).unwrap();
    json!({ "schemaType": "PROTOBUF", "schema": version["schema"] })
}

fn descriptor(request: &Value) -> FileDescriptorProto {
    let bytes = STANDARD.decode_to_vec(request["schema"].as_str().unwrap()).unwrap();
    FileDescriptorProto::decode(bytes.as_slice()).unwrap()
}

fn names(messages: &[DescriptorProto]) -> Vec<&str> {
    messages.iter().map(DescriptorProto::name).collect()
}

#[test]
fn a_descriptor_and_its_text_are_one_contract() {
    for text in [proto3(ORDERS), proto3("").with("schema", LEGACY)] {
        let api = Api::new();
        api.register("text", &text).unwrap();
        let sent = serialized(&api, "text");
        assert_eq!(api.register("descriptor", &sent), Ok((1, 1)));
        assert_eq!(api.post("/subjects/text", &sent).unwrap()["id"], 1);
        assert!(api.latest("descriptor")["schema"].as_str().unwrap().starts_with("syntax = "));
        assert_eq!(api.get("/schemas/ids/1?format=serialized").unwrap()["schema"], sent["schema"]);
    }
}

#[test]
fn tags_survive_both_conversions() {
    let (first, second) = (Api::new(), Api::new());
    first.register("s", &proto3(ORDERS)).unwrap();
    second.register("s", &serialized(&first, "s")).unwrap();
    let text = second.latest("s")["schema"].as_str().unwrap().to_owned();
    assert!(
        text.contains(r#"mail = 2 [(confluent.field_meta) = { tags: ["PII", "a \"b\""] }]"#),
        "{text}"
    );
}

#[test]
fn messages_keep_the_positions_that_records_name_them_by() {
    let api = Api::new();
    api.post("/subjects/text/versions?normalize=true", &proto3(ORDERS)).unwrap();
    let mut file = descriptor(&serialized(&api, "text"));
    assert_eq!(names(&file.message_type), ["Second", "First"]);
    assert_eq!(names(&file.message_type[1].nested_type), ["Line", "LinesEntry"]);

    // A compiler puts the entry type where its field stands, and its clients count it there.
    file.message_type[1].nested_type.reverse();
    let compiled = proto3("").with("schema", STANDARD.encode_to_string(file.encode_to_vec()));
    api.register("compiled", &compiled).unwrap();
    let file = descriptor(&serialized(&api, "compiled"));
    assert_eq!(names(&file.message_type[1].nested_type), ["LinesEntry", "Line"]);
}

#[test]
fn a_descriptor_may_import_a_reference() {
    let api = Api::new();
    let references = [reference("acme/part.proto", "part", 1)];
    api.register("part", &proto3("package acme; message Part {}")).unwrap();
    let whole = proto3("import 'acme/part.proto'; message Whole { acme.Part part = 1; }");
    api.register("text", &whole.with("references", references.clone())).unwrap();
    let sent = serialized(&api, "text");
    assert_eq!(descriptor(&sent).dependency, ["acme/part.proto"]);
    assert_eq!(api.register("descriptor", &sent), Err(42201));
    assert_eq!(api.register("descriptor", &sent.with("references", references)), Ok((2, 1)));
}
