//! The properties of an ODCS object, read so that what is left unread can be reported.

use std::collections::{BTreeMap, BTreeSet};

use kafka_contracts_serdes::service_levels::ServiceLevels;
use serde_json::{Map, Value as Json};

use super::Notes;
use crate::document::{Content, Misread, Node};

const LOGICAL_TYPES: [&str; 9] =
    ["string", "date", "timestamp", "time", "number", "integer", "object", "array", "boolean"];

/// A mapping that knows which of its members were asked for.
pub(super) struct Reader<'a> {
    pub node: &'a Node,
    pub path: String,
    read: Vec<&'a str>,
}

impl<'a> Reader<'a> {
    pub fn new(node: &'a Node, path: impl Into<String>) -> Result<Self, Misread> {
        let path = path.into();
        node.entries(&if path.is_empty() { "the document".into() } else { format!("`{path}`") })?;
        Ok(Self { node, path, read: Vec::new() })
    }

    pub fn take(&mut self, key: &'a str) -> Option<&'a Node> {
        self.read.push(key);
        self.node.get(key)
    }

    pub fn text(&mut self, key: &'a str) -> Result<Option<&'a str>, Misread> {
        self.take(key).map(|node| node.text(key)).transpose()
    }

    pub fn items(&mut self, key: &'a str) -> &'a [Node] {
        self.take(key).map_or(&[], Node::items)
    }

    pub fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    /// Reports each member that was not asked for, unless it says what its absence would.
    pub fn finish(self, notes: &mut Notes) {
        for (key, value) in self.node.entries("").unwrap_or_default() {
            let says_nothing = match &value.content {
                Content::Null => true,
                Content::Scalar { text, plain } => *plain && (text == "false" || text == "-1"),
                Content::List(items) => items.is_empty(),
                Content::Map(members) => members.is_empty(),
            };
            if !says_nothing && !self.read.contains(&key.as_str()) {
                notes.add(self.path_of(key), "a contract has no place for it");
            }
        }
    }
}

/// One property, or the items of one.
#[derive(Default)]
pub(super) struct Column {
    pub name: String,
    /// Where it stands in the document.
    pub path: String,
    /// Empty if it states none.
    pub logical_type: &'static str,
    pub options: Map<String, Json>,
    pub required: bool,
    pub description: Option<String>,
    pub tags: BTreeSet<String>,
    pub valid_values: Option<Vec<Json>>,
    pub properties: Vec<Column>,
    pub items: Option<Box<Column>>,
}

pub(super) struct Columns<'a> {
    pub notes: &'a mut Notes,
    /// The service levels that quality checks amount to.
    pub levels: &'a mut BTreeMap<String, String>,
}

impl Columns<'_> {
    /// The `properties` of `holder`, whose fields' paths begin with `prefix`.
    pub fn of(&mut self, holder: &mut Reader<'_>, prefix: &str) -> Result<Vec<Column>, Misread> {
        let (mut columns, mut names) = (Vec::new(), BTreeSet::new());
        for node in holder.items("properties") {
            let name = node.get("name").ok_or_else(|| node.fault("a property has no `name`"))?;
            let name = name.text("name")?;
            if !names.insert(name) {
                return Err(node.fault(format!("the property `{name}` appears twice")));
            }
            let reader = Reader::new(node, holder.path_of(name))?;
            columns.push(self.column(reader, &format!("{prefix}{name}"))?);
        }
        Ok(columns)
    }

    fn column(&mut self, mut reader: Reader<'_>, field: &str) -> Result<Column, Misread> {
        let is_true = |node: &Node| {
            node.as_str().is_some_and(|it| ["true", "yes"].contains(&&*it.to_lowercase()))
        };
        let mut column = Column {
            name: reader.text("name")?.unwrap_or_default().to_owned(),
            path: reader.path.clone(),
            required: reader.take("required").is_some_and(is_true),
            description: reader.text("description")?.map(str::to_owned),
            tags: reader
                .take("tags")
                .map(|tags| tags.names("tags"))
                .transpose()?
                .unwrap_or_default(),
            properties: self.of(&mut reader, &format!("{field}."))?,
            ..Column::default()
        };
        if let Some(Json::Object(options)) = reader.take("logicalTypeOptions").map(Node::to_json) {
            column.options = options;
        }
        if let Some(items) = reader.take("items") {
            let items = Reader::new(items, reader.path_of("items"))?;
            column.items = Some(Box::new(self.column(items, field)?));
        }
        let classification = reader.text("classification")?.map(str::to_uppercase);
        column.tags.extend(classification.filter(|class| class != "PUBLIC"));
        column.logical_type = match reader.text("logicalType")? {
            Some(stated) => (LOGICAL_TYPES.into_iter().find(|it| it.eq_ignore_ascii_case(stated)))
                .ok_or_else(|| reader.node.fault(format!("`{stated}` is no ODCS `logicalType`")))?,
            None if !column.properties.is_empty() => "object",
            None if column.items.is_some() => "array",
            None => "",
        };
        let physical = reader.node.get("physicalType").and_then(Node::as_str).unwrap_or_default();
        let width = [
            ("int", "i32"),
            ("long", "i64"),
            ("bigint", "i64"),
            ("float", "f32"),
            ("double", "f64"),
        ];
        let width = width.into_iter().find(|(name, _)| *name == physical).map(|(_, it)| it);
        let width = width.filter(|it| {
            column.logical_type == if it.starts_with('i') { "integer" } else { "number" }
        });
        if width.is_some() || physical == column.logical_type {
            reader.take("physicalType");
        }
        if let Some(width) = width {
            column.options.entry("format").or_insert(width.into());
        }
        if let Some(Json::Array(names)) = column.options.get("required").cloned() {
            let listed =
                column.properties.iter_mut().filter(|it| names.contains(&it.name.as_str().into()));
            listed.for_each(|property| property.required = true);
        }
        for (at, check) in reader.items("quality").iter().enumerate() {
            let check = Reader::new(check, reader.path_of(&format!("quality[{at}]")))?;
            self.check(check, field, &mut column)?;
        }
        reader.finish(self.notes);
        Ok(column)
    }

    fn check(
        &mut self,
        mut check: Reader<'_>,
        field: &str,
        column: &mut Column,
    ) -> Result<(), Misread> {
        let metric = check.text("metric")?.or(check.text("rule")?).unwrap_or_default();
        let in_percent = check.text("unit")?.is_some_and(|unit| unit == "percent");
        let limit =
            ["mustBe", "mustBeLessOrEqualTo", "mustBeLessThan"].into_iter().find_map(|key| {
                let limit = check.take(key)?.as_str()?.parse::<f64>().ok()?;
                (key != "mustBe" || limit == 0.0).then_some(limit)
            });
        let values = check.take("arguments").and_then(|arguments| arguments.get("validValues"));
        match (metric, limit, values) {
            ("nullValues" | "nullCheck", Some(0.0), _) if !in_percent => column.required = true,
            ("nullValues", Some(percent @ 0.0..=100.0), _) if in_percent => {
                self.levels
                    .insert(format!("{}{field}", ServiceLevels::NULL_RATE), format!("{percent}%"));
            }
            ("invalidValues", Some(0.0), Some(values)) => {
                column.valid_values = Some(values.items().iter().map(Node::to_json).collect());
            }
            _ => {
                let reason = "of a property's checks, only no nulls, a percentage of nulls, \
                    and no values but the valid ones can be enforced";
                self.notes.add(check.path, reason);
                return Ok(());
            }
        }
        check.take("type");
        check.finish(self.notes);
        Ok(())
    }
}
