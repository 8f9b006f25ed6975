//! Avro schemas, with each value also as `apache-avro` holds it.

use std::collections::{HashMap, HashSet};

use apache_avro::types::Value as Avro;
use kafka_contracts::{Contract, Format};
use serde_json::{Map, Value as Json, json};

use super::{Case, DEEPEST, Dice, Tag, base64, with_tags};

pub struct Generated {
    pub case: Case,
    pub values: Vec<Avro>,
    /// A later schema: numbers are wider, fields are reordered, dropped and added.
    pub evolved: Contract,
}

struct Node {
    kind: Kind,
    is_tagged: bool,
}

enum Kind {
    Primitive(&'static str),
    Enum(String),
    Fixed(String),
    Array(Box<Node>),
    Map(Box<Node>),
    Union(Vec<Node>),
    Record(usize),
}

#[derive(Default)]
struct Record {
    fields: Vec<(String, Tag, Node)>,
    is_tagged: bool,
}

#[derive(Default)]
struct Schema {
    records: Vec<Record>,
}

const SYMBOLS: [&str; 3] = ["RED", "GREEN", "BLUE"];

pub fn generate(mut dice: Dice) -> Generated {
    let mut schema = Schema::default();
    let root = schema.new_record(&mut dice, 0);
    let text = |evolves| schema.text(&root, evolves, &mut HashSet::new()).to_string();
    let mut values = Vec::new();
    let case = dice.case(Format::Avro, text(false), |dice| {
        let (plain, value) = schema.value(dice, &root, false, 0);
        values.push(value);
        plain
    });
    Generated { case, values, evolved: Contract::new(Format::Avro, text(true)) }
}

fn untagged(kind: Kind) -> Node {
    Node { kind, is_tagged: false }
}

impl Schema {
    fn new_record(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let index = self.records.len();
        self.records.push(Record::default());
        let fields = (0..1 + dice.below(3) + if depth == 0 { 3 } else { 0 }).map(|_| {
            let name = dice.name("f");
            let tag = dice.tag_field(&name);
            (name, tag, self.node(dice, depth + 1))
        });
        self.records[index] = Record { fields: fields.collect(), is_tagged: dice.tags_type() };
        untagged(Kind::Record(index))
    }

    fn node(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let kind = match if depth > 3 { 0 } else { dice.below(10) } {
            0..4 => return scalar(dice),
            4 => Kind::Array(Box::new(self.node(dice, depth + 1))),
            5 => Kind::Map(Box::new(self.node(dice, depth + 1))),
            6 => return self.new_record(dice, depth),
            7 => return self.reused_record(dice),
            _ => return self.union(dice, depth),
        };
        Node { kind, is_tagged: dice.tags_type() }
    }

    fn reused_record(&self, dice: &mut Dice) -> Node {
        let index = dice.below(self.records.len());
        let record = untagged(Kind::Record(index));
        match self.records[index].fields.is_empty() || dice.one_in(2) {
            true => untagged(Kind::Union(vec![untagged(Kind::Primitive("null")), record])),
            false => record,
        }
    }

    /// No two branches take the same plain JSON, so a value has only one.
    fn union(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let mut branches = vec![scalar(dice)];
        let is_map = dice.one_in(4);
        for choice in 0..4 {
            let branch = match choice {
                _ if dice.one_in(2) => continue,
                0 => untagged(Kind::Primitive("null")),
                1 => untagged(Kind::Array(Box::new(self.node(dice, depth + 2)))),
                2 if is_map => untagged(Kind::Map(Box::new(self.node(dice, depth + 2)))),
                _ if is_map => continue,
                _ => self.new_record(dice, depth + 1),
            };
            branches.push(branch);
        }
        untagged(Kind::Union(branches))
    }

    fn text(&self, node: &Node, evolves: bool, defined: &mut HashSet<String>) -> Json {
        let name = match &node.kind {
            Kind::Record(index) => format!("R{index}"),
            _ => String::new(),
        };
        let mut inner = |node| self.text(node, evolves, defined);
        let schema = match &node.kind {
            Kind::Primitive("int") if evolves => json!({"type": "long"}),
            Kind::Primitive("float") if evolves => json!({"type": "double"}),
            Kind::Primitive(name) if node.is_tagged => json!({"type": name}),
            Kind::Primitive(name) => json!(name),
            Kind::Enum(name) if evolves => {
                json!({"type": "enum", "name": name, "symbols": ["NEW", "BLUE", "RED", "GREEN"]})
            }
            Kind::Enum(name) => json!({"type": "enum", "name": name, "symbols": SYMBOLS}),
            Kind::Fixed(name) => json!({"type": "fixed", "name": name, "size": 4}),
            Kind::Array(items) => json!({"type": "array", "items": inner(items)}),
            Kind::Map(values) => json!({"type": "map", "values": inner(values)}),
            Kind::Union(branches) => branches.iter().map(inner).collect(),
            Kind::Record(index) => match defined.insert(name.clone()) {
                true => self.definition(&self.records[*index], &name, evolves, defined),
                false => json!(name),
            },
        };
        with_tags(schema, node.is_tagged)
    }

    fn definition(
        &self,
        record: &Record,
        name: &str,
        evolves: bool,
        defined: &mut HashSet<String>,
    ) -> Json {
        let mut declared: Vec<_> = record.fields.iter().collect();
        let mut fields = Vec::new();
        if evolves {
            declared.reverse();
            if declared.len() > 2 {
                declared.remove(1);
            }
            fields.push(json!({"name": "added", "type": "string", "default": "usual"}));
        }
        for (name, tag, node) in declared {
            let field = json!({"name": name, "type": self.text(node, evolves, defined)});
            fields.push(with_tags(field, *tag == Tag::Inline));
        }
        let schema = json!({"type": "record", "name": name, "namespace": "made", "fields": fields});
        with_tags(schema, record.is_tagged)
    }

    fn value(&self, dice: &mut Dice, node: &Node, covered: bool, depth: usize) -> (Json, Avro) {
        let covered = covered || node.is_tagged;
        match &node.kind {
            Kind::Array(item) => {
                let items =
                    (0..dice.count(depth)).map(|_| self.value(dice, item, covered, depth + 1));
                let (plain, items) = items.unzip();
                (Json::Array(plain), Avro::Array(items))
            }
            Kind::Map(values) => {
                let (mut plain, mut entries) = (Map::new(), HashMap::new());
                for key in (0..dice.count(depth)).map(|index| format!("key {index}")) {
                    let (json, value) = self.value(dice, values, covered, depth + 1);
                    plain.insert(key.clone(), json);
                    entries.insert(key, value);
                }
                (Json::Object(plain), Avro::Map(entries))
            }
            Kind::Union(branches) => {
                let index = if depth > DEEPEST { 0 } else { dice.below(branches.len()) };
                let (plain, value) = self.value(dice, &branches[index], covered, depth + 1);
                (plain, Avro::Union(index as u32, Box::new(value)))
            }
            Kind::Record(index) => {
                let record = &self.records[*index];
                let fields = record.fields.iter().map(|(name, tag, node)| {
                    let covered = covered || record.is_tagged || *tag != Tag::None;
                    let (plain, value) = self.value(dice, node, covered, depth + 1);
                    ((name.clone(), plain), (name.clone(), value))
                });
                let (plain, fields) = fields.unzip();
                (Json::Object(plain), Avro::Record(fields))
            }
            kind => scalar_value(dice, kind, covered),
        }
    }
}

fn scalar(dice: &mut Dice) -> Node {
    let kind = match (dice.wants_text(), dice.below(7)) {
        (true, _) => Kind::Primitive(dice.pick(&["string", "string", "bytes"])),
        (_, 0) => Kind::Enum(dice.name("E")),
        (_, 1) => Kind::Fixed(dice.name("X")),
        _ => Kind::Primitive(dice.pick(&["boolean", "int", "long", "float", "double"])),
    };
    Node { kind, is_tagged: dice.tags_type() }
}

fn scalar_value(dice: &mut Dice, kind: &Kind, covered: bool) -> (Json, Avro) {
    dice.other(covered && !matches!(kind, Kind::Primitive("null" | "string" | "bytes")));
    let (int, long, fraction, symbol) = (dice.int(), dice.long(), dice.fraction(), dice.below(3));
    match kind {
        Kind::Primitive("string") => {
            let text = dice.text(covered);
            (json!(text), Avro::String(text))
        }
        Kind::Primitive("bytes") => {
            let bytes = [dice.text(covered).as_bytes(), &[0xff, 0]].concat();
            (json!(base64(&bytes)), Avro::Bytes(bytes))
        }
        Kind::Primitive("boolean") => (json!(int < 0), Avro::Boolean(int < 0)),
        Kind::Primitive("int") => (json!(int), Avro::Int(int)),
        Kind::Primitive("long") => (json!(long), Avro::Long(long)),
        Kind::Primitive("float") => (json!(fraction), Avro::Float(fraction)),
        Kind::Primitive("double") => (json!(fraction), Avro::Double(fraction.into())),
        Kind::Enum(_) => {
            (json!(SYMBOLS[symbol]), Avro::Enum(symbol as u32, SYMBOLS[symbol].into()))
        }
        Kind::Fixed(_) => {
            (json!(base64(int.to_be_bytes())), Avro::Fixed(4, int.to_be_bytes().into()))
        }
        _ => (Json::Null, Avro::Null),
    }
}
