//! An ODCS document as a contract.

use std::{collections::BTreeMap, path::Path};

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Format, Result, Rule,
    internal::support::did_you_mean,
    service_levels::{ServiceLevels, parse_duration},
};
use serde_json::Value as Json;

use super::{
    Converted, DESCRIPTIONS, ENGINE, Notes, PER_WINDOW, PLAIN_MEMBERS, SOURCE,
    columns::{Column, Columns, Reader},
    properties::properties,
    schemas::{avro_schema, json_schema},
    table::{self, TABLE},
};
use crate::{
    ContractFile,
    document::{self, Misread, Node, read_text},
    file::read_rule,
};

/// Makes a contract from one schema object of an ODCS 3 document.
#[derive(Debug, Clone, Default)]
pub struct OdcsImport {
    object: Option<String>,
    format: Option<Format>,
}

impl OdcsImport {
    /// Takes the first object that has properties, in the format of the document's Kafka server
    /// if that is Avro, and else as a JSON Schema.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the schema object with this `name`.
    #[must_use]
    pub fn object(self, name: impl Into<String>) -> Self {
        Self { object: Some(name.into()), ..self }
    }

    /// Writes the schema in this format: Avro or JSON Schema.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format: Some(format), ..self }
    }

    /// Imports a YAML or JSON file. The error says why it holds no contract.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Converted<ContractFile>> {
        let path = path.as_ref();
        let tree = document::parse(&read_text(path)?).map_err(|misread| misread.in_file(path))?;
        let mut import =
            Import { notes: Notes::default(), properties: BTreeMap::new(), rules: Vec::new() };
        let file = import.document(self, &tree).map_err(|misread| misread.in_file(path))?;
        file.schema().map_err(|error| {
            let message =
                format!("{}: its properties make no valid schema: {error}", path.display());
            Error::new(ErrorKind::InvalidContract, message)
        })?;
        Ok(Converted { output: file, unmapped: import.notes.0 })
    }
}

struct Import {
    notes: Notes,
    properties: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

impl Import {
    fn document(&mut self, options: &OdcsImport, tree: &Node) -> Result<ContractFile, Misread> {
        let mut top = Reader::new(tree, "")?;
        if !top.text("kind")?.is_some_and(|kind| kind.eq_ignore_ascii_case("DataContract")) {
            return Err(tree.fault("this is no ODCS document: its `kind` is not DataContract"));
        }
        if !top.text("apiVersion")?.is_some_and(|it| it.trim_start_matches('v').starts_with("3.")) {
            return Err(tree.fault("only an `apiVersion` of v3 can be imported"));
        }
        let object = self.choose(options, &mut top)?;
        let served = self.served_format(&mut top);
        let mut file = self.object(object, options.format, served)?;
        self.about(&mut top)?;
        for (at, level) in top.items("slaProperties").iter().enumerate() {
            self.freshness(Reader::new(level, format!("slaProperties[{at}]"))?, object)?;
        }
        top.finish(&mut self.notes);
        if self.properties.get("odcs.id").is_some_and(|id| id == file.subject.as_str()) {
            self.properties.remove("odcs.id");
        }
        let mut contract = self.rules.drain(..).fold(file.contract.clone(), Contract::with_rule);
        contract.metadata.get_or_insert_default().properties.append(&mut self.properties);
        file.contract = contract;
        Ok(file)
    }

    fn choose<'a>(
        &mut self,
        options: &OdcsImport,
        top: &mut Reader<'a>,
    ) -> Result<&'a Node, Misread> {
        let objects = top.items("schema");
        let name = |object: &'a Node| object.get("name").and_then(Node::as_str).unwrap_or_default();
        let is_described = |object: &&Node| {
            object.get("properties").is_some_and(|it| !it.items().is_empty())
                || source_of(object).is_some()
        };
        let chosen = match &options.object {
            Some(wanted) => {
                objects.iter().find(|object| name(object) == wanted).ok_or_else(|| {
                    let advice = did_you_mean(wanted, objects.iter().map(name));
                    top.node.fault(format!("there is no schema object `{wanted}`{advice}"))
                })?
            }
            None => objects.iter().find(is_described).or(objects.first()).ok_or_else(|| {
                let at = top.node.get("schema").unwrap_or(top.node);
                at.fault("`schema` lists no object, so there is nothing to make a schema from")
            })?,
        };
        if !is_described(&chosen) {
            let elsewhere = chosen.get("authoritativeDefinitions").map(
                |_| "; it points to a definition elsewhere, and `pull` reads one from a registry",
            );
            let (name, advice) = (name(chosen), elsewhere.unwrap_or_default());
            return Err(chosen.fault(format!("the object `{name}` lists no properties{advice}")));
        }
        for other in objects.iter().filter(|object| !std::ptr::eq(*object, chosen)) {
            let reason = "a contract holds one object; import this one by its name";
            self.notes.add(format!("schema.{}", name(other)), reason);
        }
        Ok(chosen)
    }

    fn served_format(&mut self, top: &mut Reader<'_>) -> Option<Format> {
        let servers = top.items("servers");
        if !servers.is_empty() {
            self.notes.add("servers", "a contract names no servers; only a Kafka `format` is used");
        }
        let has = |server: &Node, key, value: &str| {
            server.get(key).and_then(Node::as_str).is_some_and(|it| it.eq_ignore_ascii_case(value))
        };
        let serves =
            |format| servers.iter().any(|it| has(it, "type", "kafka") && has(it, "format", format));
        if serves("protobuf") {
            self.notes
                .add("servers.format", "ODCS has no field numbers, so Protobuf is not written");
        }
        serves("avro").then_some(Format::Avro)
    }

    fn object(
        &mut self,
        node: &Node,
        wanted: Option<Format>,
        served: Option<Format>,
    ) -> Result<ContractFile, Misread> {
        let name = node.get("name").and_then(Node::as_str);
        let name = name.ok_or_else(|| node.fault("a schema object has no `name`"))?;
        let mut object = Reader::new(node, format!("schema.{name}"))?;
        let topic = object.text("physicalName")?.unwrap_or(name);
        let mut lost = Notes::default();
        let column = Column {
            name: name.to_owned(),
            path: object.path.clone(),
            logical_type: "object",
            description: object.text("description")?.map(str::to_owned),
            properties: Columns { notes: &mut lost, levels: &mut self.properties }
                .of(&mut object, "")?,
            ..Column::default()
        };
        for (at, check) in object.items("quality").iter().enumerate() {
            self.check(Reader::new(check, object.path_of(&format!("quality[{at}]")))?)?;
        }

        let source = source_of(node).map(read_source).transpose()?;
        let exact = source.as_ref().filter(|source| {
            wanted.is_none_or(|format| format == source.contract.format)
                && self.describes(source, node)
        });
        let file = if let Some(exact) = exact {
            self.notes.0.extend(lost.0.into_iter().filter(|it| it.path.ends_with(".unique")));
            exact.clone()
        } else {
            let known = source
                .as_ref()
                .filter(|it| it.contract.format == Format::Avro && it.schema().is_ok());
            let format = wanted.or(served).or(known.map(|_| Format::Avro)).unwrap_or(Format::Json);
            let schema = match format {
                Format::Json => json_schema(&column, &mut lost),
                Format::Avro => avro_schema(&column, &mut lost)
                    .map_err(|why| node.fault(format!("{why}; import it as a JSON Schema")))?,
                _ => {
                    return Err(
                        node.fault("ODCS has no field numbers; import it as Avro or JSON Schema")
                    );
                }
            };
            self.notes.0.append(&mut lost.0);
            let mut file = ContractFile::new(
                format!("{topic}-value"),
                Contract::new(format, format!("{schema:#}\n")),
            );
            if let Some(source) = source {
                if source.schema().is_ok() {
                    let reason =
                        "the schema is made from the properties, not from this earlier one";
                    self.notes.add(object.path_of(SOURCE), reason);
                }
                (file.subject, file.config) = (source.subject, source.config);
                file.contract.rule_set = source.contract.rule_set;
            }
            file
        };
        if object.node.get("customProperties").is_some_and(|it| it.items().len() == 1)
            && source_of(node).is_some()
        {
            object.take("customProperties");
        }
        if object.node.get("physicalType").and_then(Node::as_str) == Some("topic") {
            object.take("physicalType");
        }
        object.take("name");
        object.take("logicalType");
        object.finish(&mut self.notes);
        Ok(file)
    }

    /// Whether the object's properties are still those that `source` was exported as.
    fn describes(&self, source: &ContractFile, object: &Node) -> bool {
        let listed = object.get("properties").map_or(Json::Array(Vec::new()), Node::to_json);
        if object.get("physicalType").and_then(Node::as_str) == Some(TABLE) {
            // The rules decide which columns of a table get checks on their content.
            let contract =
                self.rules.iter().cloned().fold(source.contract.clone(), Contract::with_rule);
            let file = ContractFile::new(&source.subject, contract);
            if table::has_properties(&file, &listed).is_ok_and(|has| has) {
                return true;
            }
        }
        let levels =
            self.properties.iter().filter(|(name, _)| name.starts_with(ServiceLevels::NULL_RATE));
        let source =
            levels.fold(source.clone(), |file, (name, rate)| file.with_property(name, rate));
        properties(&source, &mut Notes::default())
            .is_ok_and(|exported| listed == Json::Array(exported))
    }

    fn check(&mut self, mut check: Reader<'_>) -> Result<(), Misread> {
        let (engine, metric) = (check.text("engine")?, check.text("metric")?);
        if let (Some(ENGINE), Some(rule)) = (engine, check.take("implementation")) {
            self.rules.push(read_rule(rule)?);
            check.take("name");
        } else if metric == Some("rowCount")
            && check.node.get("description").and_then(Node::as_str) == Some(PER_WINDOW)
        {
            let bounds = [
                ("mustBeGreaterOrEqualTo", ServiceLevels::VOLUME_MIN),
                ("mustBeLessOrEqualTo", ServiceLevels::VOLUME_MAX),
            ];
            for (operator, property) in bounds {
                self.set(property, check.text(operator)?);
            }
            check.take("description");
        } else {
            let tags = check.node.get("tags").map_or(&[][..], Node::items);
            let reason = match metric {
                _ if tags.iter().any(|tag| tag.as_str() == Some(ENGINE)) => {
                    "an export made it for a table; the rules and service levels are imported instead"
                }
                Some("rowCount") => {
                    "it counts a table's rows; `slo.volume.min` counts records in a window"
                }
                _ => "a check on a whole object cannot be run on one record at a time",
            };
            self.notes.add(check.path, reason);
            return Ok(());
        }
        check.take("type");
        check.finish(&mut self.notes);
        Ok(())
    }

    fn about(&mut self, top: &mut Reader<'_>) -> Result<(), Misread> {
        for (at, node) in top.items("customProperties").iter().enumerate() {
            let mut custom = Reader::new(node, format!("customProperties[{at}]"))?;
            let value = custom
                .take("value")
                .map(|it| it.as_str().map_or_else(|| it.to_json().to_string(), str::to_owned));
            match custom.text("property")? {
                // A property's own check may have been edited since the export.
                Some(name)
                    if name.starts_with(ServiceLevels::NULL_RATE)
                        && self.properties.contains_key(name) => {}
                Some(name) => self.set(name, Some(&value.unwrap_or_default())),
                None => return Err(node.fault("a custom property has no `property`")),
            }
            custom.finish(&mut self.notes);
        }
        for (member, property) in PLAIN_MEMBERS {
            self.set(property, top.text(member)?);
        }
        if let Some(node) = top.take("description") {
            let mut description = Reader::new(node, "description")?;
            for (member, property) in DESCRIPTIONS {
                self.set(property, description.text(member)?);
            }
            description.finish(&mut self.notes);
        }
        match top.text("status")?.map(|status| status.trim().to_lowercase()).as_deref() {
            Some("draft" | "proposed" | "development" | "in development") => {
                self.set("lifecycle", Some("draft"))
            }
            Some("active" | "production") => self.set("lifecycle", Some("active")),
            state @ (Some("deprecated" | "retired") | None) => self.set("lifecycle", state),
            Some(_) => self.notes.add("status", "it is not draft, active, deprecated or retired"),
        }
        top.take("team").map_or(Ok(()), |team| self.owner(team))
    }

    /// The team's name, or else its member whose role is owner. Before 3.1 a team was a list.
    fn owner(&mut self, team: &Node) -> Result<(), Misread> {
        let (name, members) = match Reader::new(team, "team") {
            Ok(mut team) => {
                let found = (team.text("name")?, team.items("members"));
                team.finish(&mut self.notes);
                found
            }
            Err(_) => (None, team.items()),
        };
        let is_owner = |member: &&Node| {
            member
                .get("role")
                .and_then(Node::as_str)
                .is_some_and(|it| it.eq_ignore_ascii_case("owner"))
        };
        let member = members.iter().find(is_owner).and_then(|it| it.get("username")?.as_str());
        self.set("owner", name.or(member));
        if !members.is_empty() {
            self.notes.add("team.members", "a contract has one `owner`, and no list of members");
        }
        Ok(())
    }

    fn freshness(&mut self, mut level: Reader<'_>, object: &Node) -> Result<(), Misread> {
        let property = level.text("property")?.unwrap_or_default();
        let time =
            [level.text("value")?, level.text("unit")?].map(Option::unwrap_or_default).concat();
        let element = level.text("element")?.unwrap_or_default();
        let field = [element.split_once('.').map_or("", |(_, field)| field), element];
        let reason = match field.into_iter().find_map(|field| field_named(object, field)) {
            _ if !["latency", "freshness", "ly"].contains(&property) => {
                format!("of the service levels only `latency` is measured, not `{property}`")
            }
            _ if parse_duration(&time).is_none() => "its value and unit are not a time".to_owned(),
            None => "its `element` is no property of the object".to_owned(),
            Some(field) => {
                self.set(ServiceLevels::FRESHNESS_FIELD, Some(&field));
                self.set(ServiceLevels::FRESHNESS_MAX, Some(&time));
                level.finish(&mut self.notes);
                return Ok(());
            }
        };
        self.notes.add(level.path, reason);
        Ok(())
    }

    fn set(&mut self, property: &str, value: Option<&str>) {
        self.properties.extend(value.map(|value| (property.to_owned(), value.to_owned())));
    }
}

fn source_of(object: &Node) -> Option<&Node> {
    let mut custom = object.get("customProperties")?.items().iter();
    custom.find(|it| it.get("property").and_then(Node::as_str) == Some(SOURCE))?.get("value")
}

/// Reads only the members that an export writes, so that a document cannot name files to open.
fn read_source(source: &Node) -> Result<ContractFile, Misread> {
    let keys = [
        "subject",
        "schemaType",
        "schema",
        "metadata",
        "ruleSet",
        "compatibility",
        "compatibilityGroup",
    ];
    source.members(&format!("`{SOURCE}`"), &keys)?;
    ContractFile::without_files(source)
}

/// The path of the property that `path` names, by names or by physical names.
fn field_named(object: &Node, path: &str) -> Option<String> {
    let (mut holder, mut names) = (object, Vec::new());
    for step in path.split('.') {
        let is_step = |it: &&Node| {
            ["name", "physicalName"]
                .iter()
                .any(|key| it.get(key).and_then(Node::as_str) == Some(step))
        };
        holder = holder
            .get("items")
            .unwrap_or(holder)
            .get("properties")?
            .items()
            .iter()
            .find(is_step)?;
        names.push(holder.get("name")?.as_str()?);
    }
    Some(names.join("."))
}
