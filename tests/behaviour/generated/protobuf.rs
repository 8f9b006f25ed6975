//! Protobuf files in both syntaxes, with each value also as `prost-reflect` holds it.

use std::fmt::Write;

use kafka_contracts::Format;
use prost_reflect::{DynamicMessage, SerializeOptions};
use serde_json::{Map, Value as Json, json};

use super::{Case, DEEPEST, Dice, Tag, base64};
use crate::support::protobuf::compile;

pub struct Generated {
    pub case: Case,
    pub messages: Vec<DynamicMessage>,
}

struct Message {
    fields: Vec<Field>,
    is_tagged: bool,
}

struct Field {
    name: String,
    number: usize,
    tag: Tag,
    label: Label,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// Without presence in proto3; `required` in proto2.
    Plain,
    Optional,
    Repeated {
        is_packed: bool,
    },
    Map(&'static str),
    Oneof,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar(&'static str),
    Message(usize),
}

struct File {
    messages: Vec<Message>,
    is_proto2: bool,
}

const OTHERS: [&str; 14] = [
    "int32", "sint32", "sfixed32", "uint32", "fixed32", "int64", "sint64", "sfixed64", "uint64",
    "fixed64", "float", "double", "bool", "Color",
];

pub fn generate(mut dice: Dice) -> Generated {
    let count = 1 + dice.below(4);
    let messages = (0..count).map(|index| message(&mut dice, count, index == 0)).collect();
    let file = File { messages, is_proto2: dice.one_in(3) };
    let descriptor = compile(&file.text(false)).get_message_by_name("made.M0").unwrap();
    let mut messages = Vec::new();
    let case = dice.case(Format::Protobuf, file.text(true), |dice| {
        let value = file.message_value(dice, 0, false, 0);
        let message = DynamicMessage::deserialize(descriptor.clone(), value).unwrap();
        messages.push(message.clone());
        plain(&message)
    });
    Generated { case, messages }
}

pub fn plain(message: &DynamicMessage) -> Json {
    let options = SerializeOptions::new().use_proto_field_name(true);
    message.serialize_with_options(serde_json::value::Serializer, &options).unwrap()
}

fn message(dice: &mut Dice, messages: usize, is_first: bool) -> Message {
    let mut number = 0;
    let fields = (0..1 + dice.below(4) + if is_first { 3 } else { 0 }).map(|_| {
        number += dice.pick(&[1, 1, 2, 14, 2_000]);
        let name = dice.name("some_field");
        let kind = match (dice.one_in(4), dice.wants_text()) {
            (true, _) => Kind::Message(dice.below(messages)),
            (_, true) => Kind::Scalar(dice.pick(&["string", "string", "bytes"])),
            _ => Kind::Scalar(dice.pick(&OTHERS)),
        };
        let label = match dice.below(8) {
            0 | 1 if matches!(kind, Kind::Scalar(_)) => Label::Plain,
            0..3 => Label::Optional,
            3 | 4 => Label::Repeated { is_packed: dice.one_in(2) },
            5 => Label::Map(dice.pick(&["string", "int32", "uint64", "sint64"])),
            _ => Label::Oneof,
        };
        Field { tag: dice.tag_field(&name), name, number, label, kind }
    });
    Message { fields: fields.collect(), is_tagged: dice.tags_type() }
}

impl File {
    fn text(&self, with_tags: bool) -> String {
        let syntax = if self.is_proto2 { 2 } else { 3 };
        let mut text = format!("syntax = 'proto{syntax}'; package made;\n");
        if with_tags {
            text += "import 'confluent/meta.proto';\n";
        }
        text += "enum Color { RED = 0; GREEN = 1; BLUE = -7; }\n";
        for (index, message) in self.messages.iter().enumerate() {
            let lines = |in_oneof: bool| -> String {
                // Last first, since the order of declaration must not matter.
                let fields = message.fields.iter().rev();
                (fields.filter(|field| (field.label == Label::Oneof) == in_oneof))
                    .map(|field| self.declaration(field, with_tags))
                    .collect()
            };
            let mut body = lines(false);
            if let members = lines(true)
                && !members.is_empty()
            {
                write!(body, "oneof choice {{\n{members}}}\n").unwrap();
            }
            if message.is_tagged && with_tags {
                body += "option (confluent.message_meta).tags = 'PII';\n";
            }
            write!(text, "message M{index} {{\n{body}}}\n").unwrap();
        }
        text
    }

    fn declaration(&self, field: &Field, with_tags: bool) -> String {
        let kind = match field.kind {
            Kind::Scalar(name) => name.to_owned(),
            Kind::Message(index) => format!("M{index}"),
        };
        let mut options = Vec::new();
        if with_tags && field.tag == Tag::Inline {
            options.push("(confluent.field_meta) = {tags: ['OTHER', 'PII']}".to_owned());
        }
        if let (Label::Repeated { is_packed }, true) = (field.label, OTHERS.contains(&&*kind)) {
            options.push(format!("packed = {is_packed}"));
        }
        let kind = match field.label {
            Label::Plain if self.is_proto2 => format!("required {kind}"),
            Label::Plain | Label::Oneof => kind,
            Label::Optional => format!("optional {kind}"),
            Label::Repeated { .. } => format!("repeated {kind}"),
            Label::Map(key) => format!("map<{key}, {kind}>"),
        };
        let options =
            if options.is_empty() { String::new() } else { format!(" [{}]", options.join(", ")) };
        format!("  {kind} {} = {}{options};\n", field.name, field.number)
    }

    fn message_value(&self, dice: &mut Dice, index: usize, covered: bool, depth: usize) -> Json {
        let (message, mut object, mut has_chosen) = (&self.messages[index], Map::new(), false);
        for field in &message.fields {
            let covered = covered || message.is_tagged || field.tag != Tag::None;
            let one = |dice: &mut Dice| match field.kind {
                Kind::Message(index) => self.message_value(dice, index, covered, depth + 2),
                Kind::Scalar(name) => scalar(dice, name, covered),
            };
            let value = match field.label {
                Label::Plain => one(dice),
                _ if depth > DEEPEST || dice.one_in(4) => continue,
                Label::Oneof if std::mem::replace(&mut has_chosen, true) => continue,
                Label::Optional | Label::Oneof => one(dice),
                Label::Repeated { .. } => (0..dice.count(depth)).map(|_| one(dice)).collect(),
                Label::Map(_) => {
                    (0..dice.count(depth)).map(|key| (key.to_string(), one(dice))).collect()
                }
            };
            object.insert(field.name.clone(), value);
        }
        Json::Object(object)
    }
}

fn scalar(dice: &mut Dice, name: &str, covered: bool) -> Json {
    dice.other(covered && OTHERS.contains(&name));
    match name {
        "string" => json!(dice.text(covered)),
        "bytes" => json!(base64(dice.text(covered))),
        "int32" | "sint32" | "sfixed32" => json!(dice.int()),
        "uint32" | "fixed32" => json!(dice.int() as u32),
        "int64" | "sint64" | "sfixed64" => json!(dice.long()),
        "uint64" | "fixed64" => json!(dice.long() as u64),
        "float" | "double" => json!(dice.fraction()),
        "bool" => json!(dice.one_in(2)),
        _ => json!(dice.pick(&["RED", "GREEN", "BLUE"])),
    }
}
