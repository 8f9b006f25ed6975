//! JSON Schemas of drafts 7 to 2020-12.

use kafka_contracts::Format;
use serde_json::{Map, Value as Json, json};

use super::{Case, DEEPEST, Dice, Tag, with_tags};

struct Node {
    kind: Kind,
    is_tagged: bool,
}

enum Kind {
    /// A schema that admits strings.
    Text(Json),
    Nullable,
    Other(&'static str),
    Object(Object),
    /// Also `additionalProperties` or `unevaluatedProperties`, and `patternProperties`.
    Open(Object, &'static str, Box<[Node; 2]>),
    Array(Box<Node>),
    /// The first item, and the rest.
    Tuple(Box<[Node; 2]>),
    Reference(usize),
    /// `oneOf` or `anyOf`: a string, then objects.
    Choice(&'static str, Vec<Node>),
    AllOf(Box<[Node; 2]>),
    /// `then` if the first property of it is there, else `else`.
    Conditional(Box<[Node; 2]>),
}

/// Its first property is required, which tells it from every other object.
struct Object {
    properties: Vec<(String, Tag, Node)>,
    states_type: bool,
}

struct Schema {
    draft: usize,
    definitions: Vec<Option<Node>>,
}

const DRAFTS: [&str; 3] = [
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

pub fn generate(mut dice: Dice) -> Case {
    let mut schema = Schema { draft: dice.below(3), definitions: Vec::new() };
    let root = Node { kind: Kind::Object(schema.object(&mut dice, 0)), is_tagged: false };
    let mut text = schema.text(&root);
    let definitions = schema.definitions.iter().flatten().enumerate();
    text["definitions"] = definitions.map(|(at, it)| (format!("d{at}"), schema.text(it))).collect();
    text["$schema"] = json!(DRAFTS[schema.draft]);
    dice.case(Format::Json, text.to_string(), |dice| schema.value(dice, &root, false, 0))
}

impl Schema {
    fn object(&mut self, dice: &mut Dice, depth: usize) -> Object {
        let count = 1 + dice.below(2) + if depth == 0 { 4 } else { 0 };
        let properties = (0..count).map(|index| {
            let name = dice.name("p");
            let tag = dice.tag_field(&name);
            (name, tag, if index == 0 { scalar(dice) } else { self.node(dice, depth + 1) })
        });
        Object { properties: properties.collect(), states_type: true }
    }

    fn branch(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let object = Object { states_type: dice.one_in(2), ..self.object(dice, depth + 1) };
        Node { kind: Kind::Object(object), is_tagged: dice.tags_type() }
    }

    fn node(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let kind = match if depth > 3 { 0 } else { dice.below(14) } {
            0..4 => return scalar(dice),
            4 => Kind::Object(self.object(dice, depth)),
            5 => {
                let keywords = ["additionalProperties", "unevaluatedProperties"];
                let keyword = dice.pick(&keywords[..2.min(1 + self.draft)]);
                let others = [(); 2].map(|()| self.node(dice, depth + 2));
                Kind::Open(self.object(dice, depth + 1), keyword, Box::new(others))
            }
            6 => Kind::Array(Box::new(self.node(dice, depth + 1))),
            7 => Kind::Tuple(Box::new([(); 2].map(|()| self.node(dice, depth + 2)))),
            8 if !self.definitions.is_empty() => {
                Kind::Reference(dice.below(self.definitions.len()))
            }
            8 | 9 => {
                let index = self.definitions.len();
                self.definitions.push(None);
                let target =
                    if dice.one_in(3) { scalar(dice) } else { self.branch(dice, depth - 1) };
                self.definitions[index] = Some(target);
                Kind::Reference(index)
            }
            10 | 11 => {
                let text = Node {
                    kind: Kind::Text(json!({"type": "string"})),
                    is_tagged: dice.tags_type(),
                };
                let mut branches = vec![text, self.branch(dice, depth), self.branch(dice, depth)];
                for branch in &mut branches {
                    if let Kind::Object(object) = &mut branch.kind {
                        object.states_type = true;
                    }
                }
                Kind::Choice(dice.pick(&["oneOf", "anyOf"]), branches)
            }
            12 => Kind::AllOf(Box::new([(); 2].map(|()| self.branch(dice, depth)))),
            _ => Kind::Conditional(Box::new([(); 2].map(|()| self.branch(dice, depth)))),
        };
        Node { kind, is_tagged: dice.tags_type() }
    }

    fn text(&self, node: &Node) -> Json {
        let all = |nodes: &[Node]| nodes.iter().map(|node| self.text(node)).collect::<Vec<_>>();
        let schema = match &node.kind {
            Kind::Text(schema) => schema.clone(),
            Kind::Nullable => json!({"type": ["null", "string"]}),
            Kind::Other(name) => json!({"type": name}),
            Kind::Object(object) => self.object_text(object),
            Kind::Open(object, keyword, others) => {
                let mut schema = self.object_text(object);
                schema[keyword] = self.text(&others[0]);
                schema["patternProperties"] = json!({"^x-": self.text(&others[1])});
                schema
            }
            Kind::Array(item) => json!({"type": "array", "items": self.text(item)}),
            Kind::Tuple(items) => {
                let [first, rest] = if self.draft == 2 {
                    ["prefixItems", "items"]
                } else {
                    ["items", "additionalItems"]
                };
                json!({"type": "array", first: all(&items[..1]), rest: self.text(&items[1])})
            }
            Kind::Reference(index) => json!({"$ref": format!("#/definitions/d{index}")}),
            Kind::Choice(keyword, branches) => json!({*keyword: all(branches)}),
            Kind::AllOf(parts) => json!({"allOf": all(&parts[..])}),
            Kind::Conditional(ways) => {
                let [then, otherwise] = ways.each_ref().map(|way| self.text(way));
                json!({"if": {"required": then["required"]}, "then": then, "else": otherwise})
            }
        };
        with_tags(schema, node.is_tagged)
    }

    fn object_text(&self, object: &Object) -> Json {
        let properties = (object.properties.iter()).map(|(name, tag, node)| {
            (name.clone(), with_tags(self.text(node), *tag == Tag::Inline))
        });
        let properties: Map<_, _> = properties.collect();
        let mut schema = json!({"properties": properties, "required": [object.properties[0].0]});
        if object.states_type {
            schema["type"] = json!("object");
        }
        schema
    }

    fn value(&self, dice: &mut Dice, node: &Node, covered: bool, depth: usize) -> Json {
        let covered = covered || node.is_tagged;
        let inner = |dice: &mut Dice, node| self.value(dice, node, covered, depth + 1);
        match &node.kind {
            Kind::Nullable if dice.one_in(3) => Json::Null,
            Kind::Text(_) | Kind::Nullable => json!(dice.text(covered)),
            Kind::Other(name) => {
                dice.other(covered);
                match *name {
                    "integer" if dice.one_in(4) => json!(dice.long() as u64),
                    "integer" => json!(dice.long()),
                    "number" => json!(dice.fraction()),
                    _ => json!(dice.one_in(2)),
                }
            }
            Kind::Object(object) => {
                let mut value = self.object_value(dice, object, covered, depth);
                if dice.one_in(4) {
                    value[dice.name("undeclared")] = json!([{"text": dice.text(covered)}]);
                }
                value
            }
            Kind::Open(object, _, others) => {
                let mut value = self.object_value(dice, object, covered, depth);
                for (name, node) in ["more", "x-more"].into_iter().zip(&others[..dice.count(depth)])
                {
                    value[name] = inner(dice, node);
                }
                value
            }
            Kind::Array(item) => (0..dice.count(depth)).map(|_| inner(dice, item)).collect(),
            Kind::Tuple(items) => {
                (0..dice.count(depth)).map(|at| inner(dice, &items[at])).collect()
            }
            Kind::Reference(index) => inner(dice, self.definitions[*index].as_ref().unwrap()),
            Kind::Choice(_, branches) => {
                let branch = &branches[dice.below(branches.len())];
                inner(dice, branch)
            }
            Kind::Conditional(ways) => {
                let way = &ways[dice.below(2)];
                inner(dice, way)
            }
            Kind::AllOf(parts) => {
                // Each part describes the whole object, so a tag on one covers both.
                let covered = covered || parts.iter().any(|part| part.is_tagged);
                let parts = parts.iter().map(|part| self.value(dice, part, covered, depth + 1));
                parts.flat_map(|part| part.as_object().unwrap().clone()).collect()
            }
        }
    }

    fn object_value(&self, dice: &mut Dice, object: &Object, covered: bool, depth: usize) -> Json {
        let mut value = json!({});
        for (index, (name, tag, node)) in object.properties.iter().enumerate() {
            if index == 0 || depth <= DEEPEST && !dice.one_in(5) {
                value[name] = self.value(dice, node, covered || *tag != Tag::None, depth + 1);
            }
        }
        value
    }
}

fn scalar(dice: &mut Dice) -> Node {
    let kind = match (dice.wants_text(), dice.below(5)) {
        (true, 0) => Kind::Nullable,
        (true, 1) => Kind::Text(json!({})),
        (true, 2) => Kind::Text(json!({"type": "string", "pattern": "^$|;"})),
        (true, _) => Kind::Text(json!({"type": "string"})),
        _ => Kind::Other(dice.pick(&["integer", "number", "boolean"])),
    };
    Node { kind, is_tagged: dice.tags_type() }
}
