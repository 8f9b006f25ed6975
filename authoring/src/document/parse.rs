//! From the YAML parser's events to a tree. JSON is read as the YAML that it is.

use std::collections::{HashMap, HashSet};

use kafka_contracts_serdes::internal::support::without_comments;
use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use super::{Content, Misread, Node, text::normalized};

const DEEPEST: usize = 250;
/// Aliases can make a short file stand for a huge tree.
const MOST_ALIASED_BYTES: usize = 16 << 20;

/// Reads one YAML or JSON document.
pub fn parse(text: &str) -> Result<Node, Misread> {
    let mut text = normalized(text);
    if text.trim_start().starts_with(['{', '[', '/']) {
        let json = without_comments(&text);
        if serde_json::from_str::<IgnoredAny>(&json).is_ok() {
            // In valid JSON a tab can only be spacing, where YAML does not always allow one.
            text = json.replace('\t', " ");
        }
    }
    let mut builder = Builder::default();
    for event in Parser::new_from_str(&text) {
        let (event, span) = event.map_err(|fault| {
            Misread::new(fault.marker().line(), format!("not YAML or JSON: {}", fault.kind()))
        })?;
        builder.take(event, span.start.line())?;
    }
    Ok(builder.root.unwrap_or(Node { line: 1, content: Content::Null }))
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    aliased_bytes: usize,
    root: Option<Node>,
}

/// A list or mapping whose end has not come yet. A mapping's keys and values alternate.
struct Open {
    line: usize,
    anchor: usize,
    children: Vec<Node>,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), Misread> {
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let plain = matches!(style, ScalarStyle::Plain { .. }) && !is_text;
                let content = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Content::Null,
                    _ => Content::Scalar { text: value.into_owned(), plain },
                };
                self.add(Node { line, content }, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(Open { line, anchor: anchor_id, children: Vec::new() });
                self.check_depth(0, line)
            }
            Event::SequenceEnd { .. } => self.close(|items| Ok(Content::List(items))),
            Event::MappingEnd { .. } => self.close(mapping),
            Event::Alias { anchor_id, .. } => {
                let circular = || Misread::new(line, "an alias stands inside its own anchor");
                let node = self.anchors.get(&anchor_id).ok_or_else(circular)?.clone();
                self.charge(&node, line)?;
                self.add(node, 0)
            }
            _ => Ok(()),
        }
    }

    fn close(&mut self, make: fn(Vec<Node>) -> Result<Content, Misread>) -> Result<(), Misread> {
        let Some(Open { line, anchor, children }) = self.open.pop() else { return Ok(()) };
        self.add(Node { line, content: make(children)? }, anchor)
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), Misread> {
        if anchor != 0 {
            self.charge(&node, node.line)?;
            self.anchors.insert(anchor, node.clone());
        }
        match (self.open.last_mut(), &self.root) {
            (Some(parent), _) => parent.children.push(node),
            (None, _) if node.is_null() => {}
            (None, None) => self.root = Some(node),
            (None, Some(_)) => {
                return Err(Misread::new(node.line, "a second document; a file holds one"));
            }
        }
        Ok(())
    }

    fn charge(&mut self, copy: &Node, line: usize) -> Result<(), Misread> {
        let (bytes, depth) = measure(copy);
        self.aliased_bytes += bytes;
        if self.aliased_bytes > MOST_ALIASED_BYTES {
            return Err(Misread::new(line, "the aliases expand to more than 16 MiB"));
        }
        self.check_depth(depth, line)
    }

    fn check_depth(&self, more: usize, line: usize) -> Result<(), Misread> {
        if self.open.len() + more > DEEPEST {
            return Err(Misread::new(line, format!("nested deeper than {DEEPEST} levels")));
        }
        Ok(())
    }
}

/// The memory that a copy takes, and its depth.
fn measure(node: &Node) -> (usize, usize) {
    let add = |sum: (usize, usize), key: usize, child| {
        let (bytes, depth) = measure(child);
        (sum.0 + key + bytes, sum.1.max(depth + 1))
    };
    let own = (size_of::<Node>(), 0);
    match &node.content {
        Content::Null => own,
        Content::Scalar { text, .. } => (own.0 + text.len(), 0),
        Content::List(items) => items.iter().fold(own, |sum, item| add(sum, 0, item)),
        Content::Map(members) => members.iter().fold(own, |sum, (k, v)| add(sum, k.len(), v)),
    }
}

fn mapping(children: Vec<Node>) -> Result<Content, Misread> {
    let (mut members, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        let name = match key.content {
            Content::Scalar { text, plain: true } if text == "<<" => {
                for source in value.items() {
                    merged.extend_from_slice(source.entries("`<<`")?);
                }
                continue;
            }
            Content::Scalar { text, .. } => text,
            Content::Null => "null".to_owned(),
            _ => return Err(Misread::new(key.line, "a key must be text")),
        };
        if !seen.insert(name.clone()) {
            return Err(Misread::new(key.line, format!("the key `{name}` appears twice")));
        }
        value.line = key.line;
        members.push((name, value));
    }
    members.extend(merged.into_iter().filter(|(name, _)| seen.insert(name.clone())));
    Ok(Content::Map(members))
}
