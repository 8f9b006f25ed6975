//! Avro schema text to a [`Shape`].

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::{
    Detail, Schema, json_document,
    keywords::{inline_rules, inline_tags, stray_tags, text_member},
};
use crate::{
    Contract, Format, Limits, Logical, Result, TimeUnit, Value,
    error::invalid,
    shape::{Enum, Field, Kind, Name, NodeId, Record, Shape},
    support::{did_you_mean, without_comments},
};

pub(crate) fn parse(
    text: &str,
    references: &[(String, Contract)],
    limits: &Limits,
) -> Result<Schema> {
    let mut parser = Parser {
        shape: Shape::new(Format::Avro),
        named: HashMap::new(),
        defined_here: HashSet::new(),
        redefined: Vec::new(),
    };
    for (position, (name, reference)) in references.iter().enumerate() {
        let first = parser.shape.nodes.len();
        (parser.document(&reference.schema, limits))
            .map_err(|error| error.context(format_args!("in the reference `{name}`")))?;
        let named = parser.shape.nodes[first..].iter_mut().filter(|it| it.kind.name().is_some());
        named.for_each(|node| node.declared_in = Some(position));
    }
    let root = parser.document(text, limits)?;
    parser.share_tags();
    Ok(Schema::new(parser.shape, root, Detail::Avro))
}

struct Parser {
    shape: Shape,
    named: HashMap<String, NodeId>,
    defined_here: HashSet<String>,
    /// Each definition of a name that a later one replaces, with that one.
    redefined: Vec<[NodeId; 2]>,
}

impl Parser {
    fn document(&mut self, text: &str, limits: &Limits) -> Result<NodeId> {
        self.defined_here.clear();
        let text = &without_comments(text);
        match primitive(text.trim()) {
            Some(kind) => Ok(self.shape.add(kind)),
            None => self.schema(&json_document(text, limits)?, ""),
        }
    }

    fn schema(&mut self, schema: &Json, namespace: &str) -> Result<NodeId> {
        match schema {
            Json::String(name) => match primitive(name) {
                Some(kind) => Ok(self.shape.add(kind)),
                None => self.look_up(name, namespace),
            },
            Json::Array(branches) => self.union(branches, namespace),
            Json::Object(_) => self.object(schema, namespace),
            _ => Err(invalid("a type must be a name, an object or a list")),
        }
    }

    fn look_up(&self, name: &str, namespace: &str) -> Result<NodeId> {
        let found = self.named.get(&qualify(name, namespace)).or_else(|| self.named.get(name));
        found.copied().ok_or_else(|| {
            let hint = did_you_mean(name, self.named.keys().map(String::as_str));
            invalid(format!("the type `{name}` is neither defined nor referenced{hint}"))
        })
    }

    fn union(&mut self, members: &[Json], namespace: &str) -> Result<NodeId> {
        let mut branches = Vec::new();
        let mut labels = HashSet::new();
        for member in members {
            let branch = self.schema(member, namespace)?;
            let kind = &self.shape[branch].kind;
            if matches!(kind, Kind::Union(_)) {
                return Err(invalid("a union cannot directly hold a union"));
            }
            if !labels.insert((kind.name().is_some(), kind.label().to_owned())) {
                return Err(invalid(format!("a union holds `{}` twice", kind.label())));
            }
            branches.push(branch);
        }
        Ok(self.shape.add(Kind::Union(branches)))
    }

    fn object(&mut self, schema: &Json, namespace: &str) -> Result<NodeId> {
        let id = match member(schema, "type")? {
            Json::String(word) if matches!(&**word, "record" | "error" | "enum" | "fixed") => {
                self.definition(word, schema, namespace)?
            }
            Json::String(word) if word == "array" => {
                let items = self.schema(member(schema, "items")?, namespace)?;
                self.shape.add(Kind::Array(items))
            }
            Json::String(word) if word == "map" => {
                let value = self.schema(member(schema, "values")?, namespace)?;
                let key = self.shape.add(Kind::String);
                self.shape.add(Kind::Map { key, value })
            }
            inner => self.schema(inner, namespace)?,
        };
        let holder = self.shape[id].kind.label().to_owned();
        self.shape.stray_tags.extend(stray_tags(schema, &holder));
        let node = self.shape.node_mut(id);
        node.tags.extend(inline_tags(schema)?);
        node.checks.extend(inline_rules(schema)?);
        node.doc = node.doc.take().or_else(|| text_member(schema, "doc"));
        node.is_deprecated |= is_deprecated(schema);
        node.logical = node.logical.or_else(|| logical(schema, &node.kind));
        Ok(id)
    }

    fn definition(&mut self, word: &str, schema: &Json, namespace: &str) -> Result<NodeId> {
        let simple = member(schema, "name")?.as_str().unwrap_or_default();
        let full = qualify(simple, schema["namespace"].as_str().unwrap_or(namespace));
        let (namespace, simple) = full.rsplit_once('.').unwrap_or(("", &full));
        check_name(simple)?;
        if primitive(&full).is_some() || !self.defined_here.insert(full.clone()) {
            return Err(invalid(format!("the type `{full}` is defined twice")));
        }
        let aliases = strings(schema, "aliases").map(|alias| qualify(alias, namespace)).collect();
        let name = Name { full: full.clone(), aliases };

        // Named before its fields are read, so that they can refer to it. A name that an earlier
        // reference defined too means this definition from here on.
        let id = self.shape.add(Kind::Record(Record::new(name.clone(), Vec::new())));
        let earlier = self.named.insert(full.clone(), id);
        let kind = match word {
            "enum" => symbols(schema, name).map(Kind::Enum),
            "fixed" => size(schema).map(|size| Kind::Fixed { name, size }),
            _ => self.fields(schema, namespace).map(|all| Kind::Record(Record::new(name, all))),
        };
        self.shape.node_mut(id).kind = kind?;
        self.redefined.extend(earlier.map(|earlier| [earlier, id]));
        Ok(id)
    }

    /// A tag in any definition of a name counts in all, or one reference could undo another's.
    fn share_tags(&mut self) {
        let forwards = self.redefined.iter().copied();
        let backwards = self.redefined.iter().rev().map(|&[earlier, later]| [later, earlier]);
        for [from, to] in forwards.chain(backwards) {
            let from = self.shape[from].clone();
            let to = self.shape.node_mut(to);
            add_missing(&mut to.tags, &from.tags);
            to.declared_in = to.declared_in.or(from.declared_in);
            if let (Kind::Record(from), Kind::Record(to)) = (&from.kind, &mut to.kind) {
                for field in &mut to.fields {
                    let twin = from.field(&field.name);
                    add_missing(&mut field.tags, twin.map_or(&[], |twin| &twin.tags));
                }
            }
        }
    }

    fn fields(&mut self, schema: &Json, namespace: &str) -> Result<Vec<Field>> {
        let declared = (member(schema, "fields")?.as_array())
            .ok_or_else(|| invalid("`fields` must be a list"))?;
        let mut names = HashSet::new();
        let mut fields = Vec::new();
        for field in declared {
            let name = member(field, "name")?.as_str().unwrap_or_default();
            check_name(name)?;
            if !names.insert(name) {
                return Err(invalid(format!("the field `{name}` is declared twice")));
            }
            fields.push(self.field(name, field, namespace).map_err(|error| error.in_field(name))?);
        }
        Ok(fields)
    }

    fn field(&mut self, name: &str, schema: &Json, namespace: &str) -> Result<Field> {
        let default = schema.get("default").map(Value::from_json);
        self.shape.stray_tags.extend(stray_tags(schema, name));
        Ok(Field {
            aliases: strings(schema, "aliases").map(str::to_owned).collect(),
            required: default.is_none(),
            default,
            tags: inline_tags(schema)?,
            checks: inline_rules(schema)?,
            doc: text_member(schema, "doc"),
            is_deprecated: is_deprecated(schema),
            ..Field::new(name, self.schema(member(schema, "type")?, namespace)?)
        })
    }
}

/// Avro has no keyword for it, and these are the two customs.
fn is_deprecated(schema: &Json) -> bool {
    let (attribute, doc) = (&schema["deprecated"], schema["doc"].as_str().unwrap_or_default());
    *attribute == true
        || attribute.is_string() && *attribute != "false"
        || doc.contains("@deprecated")
}

fn add_missing(tags: &mut Vec<String>, more: &[String]) {
    let missing: Vec<_> = more.iter().filter(|tag| !tags.contains(tag)).cloned().collect();
    tags.extend(missing);
}

fn primitive(name: &str) -> Option<Kind> {
    Some(match name {
        "null" => Kind::Null,
        "boolean" => Kind::Bool,
        "int" => Kind::Int,
        "long" => Kind::Long,
        "float" => Kind::Float,
        "double" => Kind::Double,
        "bytes" => Kind::Bytes,
        "string" => Kind::String,
        _ => return None,
    })
}

fn symbols(schema: &Json, name: Name) -> Result<Enum> {
    let declared = (member(schema, "symbols")?.as_array())
        .ok_or_else(|| invalid("`symbols` must be a list"))?;
    let mut seen = HashSet::new();
    let mut symbols = Vec::new();
    for (symbol, position) in declared.iter().zip(0..) {
        let symbol = symbol.as_str().unwrap_or_default();
        check_name(symbol)?;
        if !seen.insert(symbol) {
            return Err(invalid(format!("the symbol `{symbol}` is declared twice")));
        }
        symbols.push((symbol.to_owned(), position));
    }
    let position = |default: &str| {
        (symbols.iter().position(|(symbol, _)| symbol == default))
            .ok_or_else(|| invalid(format!("the default `{default}` is not one of the symbols")))
    };
    let default = schema["default"].as_str().map(position).transpose()?;
    Ok(Enum { name, symbols, default })
}

fn size(schema: &Json) -> Result<usize> {
    (member(schema, "size")?.as_u64().and_then(|size| i32::try_from(size).ok()))
        .map(|size| size as usize)
        .ok_or_else(|| invalid("`size` must be a number of bytes"))
}

/// The specification has readers ignore a logical type that is unknown or does not suit its type.
fn logical(schema: &Json, kind: &Kind) -> Option<Logical> {
    use TimeUnit::{Micros, Millis, Nanos};
    Some(match (schema["logicalType"].as_str()?, kind) {
        ("decimal", Kind::Bytes | Kind::Fixed { .. }) => {
            let precision = u32::try_from(schema["precision"].as_u64()?).ok()?;
            let scale = u32::try_from(schema.get("scale").map_or(Some(0), Json::as_u64)?).ok()?;
            (precision > 0 && scale <= precision)
                .then_some(Logical::Decimal { precision, scale })?
        }
        ("uuid", Kind::String | Kind::Fixed { size: 16, .. }) => Logical::Uuid,
        ("date", Kind::Int) => Logical::Date,
        ("time-millis", Kind::Int) => Logical::Time(Millis),
        ("time-micros", Kind::Long) => Logical::Time(Micros),
        ("timestamp-millis", Kind::Long) => Logical::Timestamp(Millis),
        ("timestamp-micros", Kind::Long) => Logical::Timestamp(Micros),
        ("timestamp-nanos", Kind::Long) => Logical::Timestamp(Nanos),
        ("local-timestamp-millis", Kind::Long) => Logical::LocalTimestamp(Millis),
        ("local-timestamp-micros", Kind::Long) => Logical::LocalTimestamp(Micros),
        ("local-timestamp-nanos", Kind::Long) => Logical::LocalTimestamp(Nanos),
        _ => return None,
    })
}

fn qualify(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

/// A registry may hold any name, since old versions of Avro did not check them.
fn check_name(name: &str) -> Result<()> {
    if name.is_empty() { Err(not_a_name(name)) } else { Ok(()) }
}

/// Refuses the names that the specification does not allow.
pub(super) fn refuse_invalid_names(shape: &Shape) -> Result<()> {
    let is_valid = |name: &str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|next| next.is_alphanumeric() || next == '_')
    };
    for node in shape.nodes.iter().filter(|node| node.declared_in.is_none()) {
        let mut names: Vec<&str> = match &node.kind {
            Kind::Record(record) => record.fields.iter().map(|field| &*field.name).collect(),
            Kind::Enum(symbols) => symbols.symbols.iter().map(|(symbol, _)| &**symbol).collect(),
            _ => Vec::new(),
        };
        names.extend(node.kind.name().and_then(|name| name.full.rsplit('.').next()));
        if let Some(name) = names.into_iter().find(|name| !is_valid(name)) {
            return Err(not_a_name(name));
        }
    }
    Ok(())
}

fn not_a_name(name: &str) -> crate::Error {
    invalid(format!(
        "`{}` is not an Avro name: a letter or `_`, then letters, digits, `_`",
        name.escape_debug()
    ))
}

fn member<'a>(schema: &'a Json, name: &str) -> Result<&'a Json> {
    schema.get(name).ok_or_else(|| invalid(format!("a type or field lacks its `{name}`")))
}

fn strings<'a>(schema: &'a Json, name: &str) -> impl Iterator<Item = &'a str> {
    schema[name].as_array().into_iter().flatten().filter_map(Json::as_str)
}
