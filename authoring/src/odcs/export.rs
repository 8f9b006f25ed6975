//! A contract as an ODCS document.

use kafka_contracts_serdes::{
    Result,
    internal::ErrorExt,
    service_levels::{ServiceLevels, duration_text},
};
use serde_json::{Value as Json, json};

use super::{
    Converted, DESCRIPTIONS, ENGINE, Notes, PER_WINDOW, PLAIN_MEMBERS, SOURCE,
    properties::properties,
};
use crate::{
    ContractFile,
    document::to_yaml,
    file::{major_version, major_version_property, rule_json},
};

/// An ODCS 3.1 document.
#[derive(Debug, Clone)]
pub struct OdcsDocument(pub(super) Json);

impl OdcsDocument {
    /// The document as YAML, the standard's usual form.
    pub fn to_yaml(&self) -> Result<String> {
        to_yaml(&self.0)
    }

    /// The document as JSON.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.0)
    }
}

/// The contract as an ODCS 3.1 document. Sensitive properties are left out.
///
/// Rules become custom quality checks, and the exact schema a custom property, so that
/// [`OdcsImport`](super::OdcsImport) gives the contract back.
pub fn export_odcs(file: &ContractFile) -> Result<Converted<OdcsDocument>> {
    let mut notes = Notes::default();
    let shown = without_sensitive(file, &mut notes);
    let document = topic(&shown, &mut notes).and_then(|object| document(&shown, object, false));
    let document = document.map_err(|error| error.context(file.label()))?;
    Ok(Converted { output: OdcsDocument(document), unmapped: notes.0 })
}

pub(super) fn without_sensitive(file: &ContractFile, notes: &mut Notes) -> ContractFile {
    let mut shown = file.clone();
    if let Some(metadata) = &mut shown.contract.metadata {
        for name in metadata.sensitive.iter().filter(|it| metadata.properties.remove(*it).is_some())
        {
            notes.add(format!("metadata.properties.{name}"), "it is sensitive");
        }
    }
    shown
}

/// The document around `object`. The checks of a table cannot be read back as service levels, so
/// with `keeps_levels` those are custom properties too.
pub(super) fn document(file: &ContractFile, object: Json, keeps_levels: bool) -> Result<Json> {
    let contract = &file.contract;
    let levels = ServiceLevels::of(contract)?;
    let major = major_version_property(file).map_or("1", |name| major_version(file, name));
    let mut document = json!({
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": file.subject,
        "version": format!("{major}.0.0"),
        "status": contract.lifecycle()?.as_str(),
    });
    let mut rest = contract.metadata.clone().unwrap_or_default().properties;
    rest.remove("lifecycle");
    for (member, property) in PLAIN_MEMBERS {
        rest.remove(property).into_iter().for_each(|value| document[member] = value.into());
    }
    for (member, property) in DESCRIPTIONS {
        rest.remove(property)
            .into_iter()
            .for_each(|it| document["description"][member] = it.into());
    }
    rest.remove("owner").into_iter().for_each(|owner| document["team"]["name"] = owner.into());

    let name = object["name"].as_str().unwrap_or_default().to_owned();
    document["schema"] = json!([object]);
    if let Some((field, oldest)) = levels.and_then(|levels| levels.freshness) {
        let (value, unit) = duration_text(oldest);
        let (value, element) = (value as u64, format!("{name}.{field}"));
        document["slaProperties"] =
            json!([{"property": "latency", "value": value, "unit": unit, "element": element}]);
    }
    rest.retain(|name, _| match name.as_str() {
        ServiceLevels::FRESHNESS_FIELD | ServiceLevels::FRESHNESS_MAX => false,
        name => keeps_levels || !name.starts_with("slo.") || name == ServiceLevels::WINDOW,
    });
    if !rest.is_empty() {
        let custom = rest.iter().map(|(name, value)| json!({"property": name, "value": value}));
        document["customProperties"] = custom.collect();
    }
    Ok(document)
}

fn topic(file: &ContractFile, notes: &mut Notes) -> Result<Json> {
    let (levels, properties) = (ServiceLevels::of(&file.contract)?, properties(file, notes)?);
    let levels = levels.as_ref();
    let volume = |operator: &str, count: u64| json!({"type": "library", "metric": "rowCount", operator: count, "description": PER_WINDOW});
    let mut quality = Vec::new();
    quality
        .extend(levels.and_then(|it| it.min_volume).map(|n| volume("mustBeGreaterOrEqualTo", n)));
    quality.extend(levels.and_then(|it| it.max_volume).map(|n| volume("mustBeLessOrEqualTo", n)));
    for rule in file.contract.rule_set.iter().flat_map(|rule_set| rule_set.iter()) {
        let reason = "kept as a custom check, which other tools do not run";
        notes.add(format!("rule `{}`", rule.name), reason);
    }
    object(file, properties, quality, notes)
}

/// The schema object of the contract's topic. Its rules follow the checks in `quality`.
pub(super) fn object(
    file: &ContractFile,
    properties: Vec<Json>,
    mut quality: Vec<Json>,
    notes: &mut Notes,
) -> Result<Json> {
    let (contract, schema) = (&file.contract, file.schema()?);
    let topic = file.subject.unqualified().trim_end_matches("-value");
    let root = crate::listing::roots(schema).first().copied().unwrap_or(schema.root);
    let name = schema.record_name(root).and_then(|name| name.rsplit('.').next());
    let mut object = json!({
        "name": name.filter(|name| !name.is_empty()).unwrap_or(topic),
        "physicalName": topic,
        "logicalType": "object",
        "physicalType": "topic",
    });
    schema.shape[root].doc.iter().for_each(|doc| object["description"] = doc.as_str().into());
    object["properties"] = properties.into();

    for rule in contract.rule_set.iter().flat_map(|rule_set| rule_set.iter()) {
        let (name, implementation) = (&rule.name, rule_json(rule));
        quality.push(
            json!({"name": name, "type": "custom", "engine": ENGINE, "implementation": implementation}),
        );
    }
    if !quality.is_empty() {
        object["quality"] = quality.into();
    }

    let mut source = json!({"subject": file.subject});
    if contract.references.is_empty() {
        source["schemaType"] = json!(contract.format);
        source["schema"] = json!(contract.schema);
        let tags = contract.metadata.iter().map(|it| &it.tags).find(|tags| !tags.is_empty());
        tags.into_iter().for_each(|tags| source["metadata"] = json!({"tags": tags}));
    } else {
        notes.add("references", "the types that they hold are written in place");
    }
    let settings = [
        ("compatibility", json!(file.config.compatibility)),
        ("compatibilityGroup", json!(file.config.compatibility_group)),
        ("enableAt", json!(contract.rule_set.as_ref().and_then(|rule_set| rule_set.enable_at))),
    ];
    for (key, value) in settings.into_iter().filter(|(_, value)| !value.is_null()) {
        match key {
            "enableAt" => source["ruleSet"][key] = value,
            _ => source[key] = value,
        }
    }
    object["customProperties"] = json!([{"property": SOURCE, "value": source}]);
    Ok(object)
}
