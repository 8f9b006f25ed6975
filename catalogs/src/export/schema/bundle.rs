//! A schema whose shared parts are still apart, and the step that makes one document of it.

use std::collections::HashSet;

use serde_json::{Map, Value as Json, json};

use super::{children, unions::merge_choices, visit_all};
use crate::Unenforced;

/// How many values may be added by writing a shared type out at each of its uses.
const MOST_COPIED: usize = 20_000;
/// The most levels of subschemas in a type that is written out. Parsers refuse deep documents.
const DEEPEST: usize = 40;

/// A reference is `{"$ref": position}`, with nothing but annotations beside it.
#[derive(Default)]
pub struct Bundle {
    pub root: Json,
    pub definitions: Vec<Definition>,
    pub unenforced: Vec<Unenforced>,
    names: HashSet<String>,
}

pub struct Definition {
    name: String,
    /// The field that first uses it.
    pub path: String,
    pub schema: Json,
}

/// A schema with its types written out where they are used.
pub struct Flat {
    pub schema: Json,
    /// The types that stay references: recursive ones, and those too large to copy.
    pub definitions: Map<String, Json>,
    pub unenforced: Vec<Unenforced>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Open,
    Shared,
    Inline { size: usize, depth: usize },
}

struct Flattener<'a> {
    definitions: Vec<Definition>,
    states: Vec<State>,
    uses: Vec<usize>,
    copies_left: usize,
    container: &'a str,
    /// The shared definitions that are still to be flattened.
    waiting: Vec<usize>,
}

impl Bundle {
    pub fn reference(index: usize) -> Json {
        json!({"$ref": index})
    }

    /// Makes room for a definition, under a unique name like `name` that needs no escaping.
    pub fn declare(&mut self, name: &str, path: &str) -> usize {
        let index = self.definitions.len();
        let plain = |it: char| it.is_ascii_alphanumeric() || "._".contains(it);
        let mut name =
            if name.is_empty() { "root".into() } else { name.replace(|c| !plain(c), "_") };
        if !self.names.insert(name.clone()) {
            name = format!("{name}-{index}");
        }
        self.definitions.push(Definition { name, path: path.to_owned(), schema: json!({}) });
        index
    }

    /// The references that remain point into the member `container` of the final document.
    pub fn flatten(mut self, container: &str) -> Flat {
        let mut uses = vec![0; self.definitions.len()];
        for schema in self.definitions.iter_mut().map(|it| &mut it.schema).chain([&mut self.root]) {
            visit_all(schema, "", &mut |it, _| target(it).into_iter().for_each(|at| uses[at] += 1));
        }
        let mut flattener = Flattener {
            states: vec![State::Unseen; uses.len()],
            definitions: self.definitions,
            uses,
            copies_left: MOST_COPIED,
            container,
            waiting: Vec::new(),
        };
        let mut schema = self.root;
        let root = target(&schema);
        flattener.expand(&mut schema, 0);
        while let Some(index) = flattener.waiting.pop() {
            flattener.expand_definition(index, 0);
        }
        // A service looks for the properties at the top, even of a recursive type.
        if let Some(root) = root.filter(|&root| flattener.states[root] == State::Shared) {
            schema = flattener.definitions[root].schema.clone();
        }
        let is_used = |index: usize| Some(index) != root || flattener.uses[index] > 1;
        let definitions = (flattener.definitions.into_iter().zip(flattener.states).enumerate())
            .filter(|(index, (_, state))| *state == State::Shared && is_used(*index))
            .map(|(_, (definition, _))| (definition.name, definition.schema))
            .collect();
        Flat { schema, definitions, unenforced: self.unenforced }
    }
}

impl Flat {
    /// Puts the definitions, if any remain, into the member `container` of `document`.
    pub fn attach_definitions(&mut self, document: &mut Json, container: &str) {
        if !self.definitions.is_empty() {
            document[container] = std::mem::take(&mut self.definitions).into();
        }
    }
}

impl Flattener<'_> {
    /// Replaces the references in `schema`, and gives its size and depth.
    fn expand(&mut self, schema: &mut Json, level: usize) -> (usize, usize) {
        let Some(index) = target(schema) else {
            let (mut size, mut depth) = (own_size(schema), 0);
            for (_, child) in children(schema) {
                let (more, below) = self.expand(child, level + 1);
                (size, depth) = (size + more, depth.max(below));
            }
            merge_choices(schema);
            return (size, depth + 1);
        };
        match self.states[index] {
            State::Unseen if level > DEEPEST => {
                self.states[index] = State::Shared;
                self.waiting.push(index);
            }
            State::Unseen => {
                self.states[index] = State::Open;
                self.expand_definition(index, level + 1);
            }
            State::Open => self.states[index] = State::Shared,
            State::Shared | State::Inline { .. } => {}
        }
        let State::Inline { size, depth } = self.states[index] else {
            schema["$ref"] =
                format!("#/{}/{}", self.container, self.definitions[index].name).into();
            return (1, 1);
        };
        let beside = std::mem::replace(schema, self.definitions[index].schema.clone());
        if let (Json::Object(members), Json::Object(beside)) = (schema, beside) {
            members.extend(beside.into_iter().filter(|(keyword, _)| keyword != "$ref"));
        }
        (size, depth)
    }

    fn expand_definition(&mut self, index: usize, level: usize) {
        let mut schema = self.definitions[index].schema.take();
        let (size, depth) = self.expand(&mut schema, level);
        self.definitions[index].schema = schema;
        let copied = size.saturating_mul(self.uses[index].saturating_sub(1));
        let fits = self.states[index] == State::Open && depth <= DEEPEST;
        self.states[index] = match self.copies_left.checked_sub(copied).filter(|_| fits) {
            Some(left) => {
                self.copies_left = left;
                State::Inline { size, depth }
            }
            None => State::Shared,
        };
    }
}

fn target(schema: &Json) -> Option<usize> {
    schema["$ref"].as_u64()?.try_into().ok()
}

/// Roughly how many values a subschema holds beside its children; long text counts as several.
fn own_size(schema: &Json) -> usize {
    let bulky = ["enum", "const", "default", "required", "description", "title", "pattern"];
    let values = bulky.iter().filter_map(|keyword| schema.get(keyword));
    1 + values.map(|value| value.to_string().len() / 32).sum::<usize>()
}
