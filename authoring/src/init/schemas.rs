//! A schema in each format for what was observed.

use std::collections::HashSet;

use kafka_contracts_serdes::{Error, ErrorKind, Format, Result};
use serde_json::{Map, Value as Json, json};

use super::inference::Observed;
use crate::wording::{TypeNames, is_identifier};

pub(super) fn write(format: Format, name: &str, observed: &Observed) -> Result<String> {
    let mut names = TypeNames::default();
    if observed.entries.is_some() && format != Format::Json {
        let message = format!(
            "the samples' keys look like data, and not like the fields of a record in {format}; a \
             JSON Schema can describe these samples"
        );
        return Err(Error::new(ErrorKind::InvalidValue, message));
    }
    Ok(match format {
        Format::Avro => format!("{:#}\n", avro_record(name, observed, &mut names)?),
        Format::Protobuf => {
            let mut file = Proto { names, messages: Vec::new() };
            file.message(name, observed)?;
            format!("syntax = \"proto3\";\n\n{}", file.messages.join("\n"))
        }
        _ => {
            let draft = "http://json-schema.org/draft-07/schema#";
            let mut schema = json!({"$schema": draft, "title": names.fresh(name)});
            schema.as_object_mut().into_iter().for_each(|it| it.extend(json_schema(observed)));
            format!("{schema:#}\n")
        }
    })
}

/// The scalar types that were seen, under the given names for boolean, integer, number and string.
fn scalars(observed: &Observed, names: [&'static str; 4]) -> Vec<&'static str> {
    let Observed { boolean, integer, number, strings, .. } = *observed;
    let seen = [boolean, integer && !number, number, strings > 0];
    names.into_iter().zip(seen).filter_map(|(name, seen)| seen.then_some(name)).collect()
}

fn json_schema(observed: &Observed) -> Map<String, Json> {
    let mut types = scalars(observed, ["boolean", "integer", "number", "string"]);
    types.extend(observed.items.is_some().then_some("array"));
    types.extend((observed.objects > 0).then_some("object"));
    // Nothing but nulls says nothing of the type.
    types.extend((observed.null && !types.is_empty()).then_some("null"));
    let mut schema = Map::new();
    match types[..] {
        [] => None,
        [only] => schema.insert("type".into(), json!(only)),
        _ => schema.insert("type".into(), json!(types)),
    };
    if let Some(items) = &observed.items {
        schema.insert("items".into(), json_schema(items).into());
    }
    if let Some(entries) = &observed.entries {
        schema.insert("additionalProperties".into(), json_schema(entries).into());
    }
    if !observed.members.is_empty() {
        let members = observed.members.iter();
        let always = members.clone().filter(|(_, member)| member.count == observed.objects);
        schema.insert("properties".into(), members.map(|(k, it)| (k, json_schema(it))).collect());
        schema.insert("required".into(), always.map(|(name, _)| name.as_str()).collect());
        // A registry lets a property be added to a closed object only.
        schema.insert("additionalProperties".into(), false.into());
    }
    schema
}

fn avro_record(name: &str, observed: &Observed, names: &mut TypeNames) -> Result<Json> {
    let record = names.fresh(name);
    let mut fields = Vec::new();
    for (name, member) in &observed.members {
        check_name(name, Format::Avro)?;
        let is_optional = member.null || member.count < observed.objects;
        let mut field = json!({"name": name, "type": avro_type(name, member, is_optional, names)?});
        if is_optional {
            field["default"] = Json::Null;
        }
        fields.push(field);
    }
    Ok(json!({"type": "record", "name": record, "fields": fields}))
}

fn avro_type(
    name: &str,
    observed: &Observed,
    nullable: bool,
    names: &mut TypeNames,
) -> Result<Json> {
    let mut branches: Vec<_> = scalars(observed, ["boolean", "long", "double", "string"])
        .into_iter()
        .map(Json::from)
        .collect();
    if let Some(items) = &observed.items {
        branches
            .push(json!({"type": "array", "items": avro_type(name, items, items.null, names)?}));
    }
    if let Some(entries) = &observed.entries {
        let values = avro_type(name, entries, entries.null, names)?;
        branches.push(json!({"type": "map", "values": values}));
    } else if observed.objects > 0 {
        branches.push(avro_record(name, observed, names)?);
    }
    if branches.is_empty() {
        branches.push("string".into());
    }
    if nullable {
        branches.insert(0, "null".into());
    }
    Ok(if branches.len() == 1 { branches.remove(0) } else { branches.into() })
}

struct Proto {
    names: TypeNames,
    messages: Vec<String>,
}

impl Proto {
    /// Adds a message before those that it uses, and returns its name.
    fn message(&mut self, name: &str, observed: &Observed) -> Result<String> {
        let (message, position) = (self.names.fresh(name), self.messages.len());
        self.messages.push(String::new());
        let mut text = format!("message {message} {{\n");
        let mut json_names = HashSet::new();
        for (at, (name, member)) in observed.members.iter().enumerate() {
            check_name(name, Format::Protobuf)?;
            let value = member.items.as_deref().unwrap_or(member);
            let mut types = self.types(name, value)?;
            let is_mixed = types.len() > 1
                || value.items.is_some()
                || member.items.is_some() && value.entries.is_some()
                || member.items.is_some() && (value.null || !self.types(name, member)?.is_empty());
            if is_mixed || !json_names.insert(name.replace('_', "").to_lowercase()) {
                return Err(unfit(name, Format::Protobuf, "has no single type and name"));
            }
            let label = match member.null || member.count < observed.objects {
                _ if member.items.is_some() => "repeated ",
                true if value.objects == 0 => "optional ",
                _ => "",
            };
            let type_name = types.pop().unwrap_or_else(|| "string".to_owned());
            text.push_str(&format!("  {label}{type_name} {name} = {};\n", at + 1));
        }
        self.messages[position] = text + "}\n";
        Ok(message)
    }

    fn types(&mut self, name: &str, observed: &Observed) -> Result<Vec<String>> {
        let scalars = scalars(observed, ["bool", "int64", "double", "string"]);
        let object = match &observed.entries {
            Some(entries) => Some(self.map(name, entries)?),
            None => (observed.objects > 0).then(|| self.message(name, observed)).transpose()?,
        };
        Ok(scalars.into_iter().map(str::to_owned).chain(object).collect())
    }

    fn map(&mut self, name: &str, entries: &Observed) -> Result<String> {
        let mut types = self.types(name, entries)?;
        if types.len() > 1 || entries.null || entries.items.is_some() || entries.entries.is_some() {
            return Err(unfit(name, Format::Protobuf, "is a map whose values have no single type"));
        }
        Ok(format!("map<string, {}>", types.pop().unwrap_or_else(|| "string".to_owned())))
    }
}

fn check_name(name: &str, format: Format) -> Result<()> {
    if is_identifier(name) { Ok(()) } else { Err(unfit(name, format, "is no valid field name")) }
}

fn unfit(name: &str, format: Format, why: &str) -> Error {
    let message = format!("`{name}` {why} in {format}; a JSON Schema can describe these samples");
    Error::new(ErrorKind::InvalidValue, message)
}
