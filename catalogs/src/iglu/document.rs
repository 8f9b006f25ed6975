//! The self-describing schema of a contract, and its version.

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_registry::{CompatibilityPolicy, compatibility};
use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Format, Limits, Result,
    internal::{EMBEDDED_RULES, EmbeddedRules, ErrorExt, schema::Schema},
};
use serde_json::{Value as Json, json};

use super::key::{Family, Key, SchemaVer, check_vendor};
use crate::{
    Document, Export,
    contracts::marker::{KEYWORD, encrypts},
    export::{schema::to_draft4, topic_of},
};

const META_SCHEMA: &str =
    "http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#";

pub fn family(export: &Export, vendor: &str) -> Result<Family> {
    check_vendor(vendor)?;
    match &export.name {
        Some(name) => Family::new(vendor, name),
        None => Family::of_subject(topic_of(export.file.subject()), vendor),
    }
}

pub fn document(export: &Export, vendor: &str, previous: Option<&str>) -> Result<(Key, Document)> {
    let mut key = Key { family: family(export, vendor)?, version: SchemaVer::FIRST };
    let mut document = body(export)?;
    if let Some(previous) = previous {
        key.version = version_after(previous, &key.family, &document.json)
            .map_err(|error| error.context("the previous Iglu schema"))?;
    }
    if let Json::Object(members) = &mut document.json {
        members.shift_insert(1, "self".into(), key.to_self());
    }
    Ok((key, document))
}

/// The document without its `self`.
pub fn body(export: &Export) -> Result<Document> {
    let is_encrypted = encrypts(&export.file)? || export.file.contract().schema.contains(KEYWORD);
    export.translate(|mut bundle| {
        to_draft4(&mut bundle);
        let mut flat = bundle.flatten("definitions");
        let mut json = json!({"$schema": META_SCHEMA});
        if let (Json::Object(members), Json::Object(schema)) = (&mut json, flat.schema.take()) {
            members.extend(schema);
        }
        flat.attach_definitions(&mut json, "definitions");
        if is_encrypted {
            json[KEYWORD] = true.into();
        }
        // A schema that is exported again keeps the rules that it has embedded.
        let earlier = EmbeddedRules::find_in(export.file.contract())?.map(|(rules, _)| rules);
        if let Some(rules) = export.embedded_rules(true)?.or(earlier) {
            json[EMBEDDED_RULES] = rules.form()?;
        }
        Ok(Document { json, unenforced: flat.unenforced })
    })
}

/// A text that is equal for two Iglu schemas that differ only in name, layout and unknown
/// keywords. Embedded rules count.
pub fn fingerprint(text: &str) -> Result<String> {
    let mut json = exported_again(text)?;
    json.as_object_mut().and_then(|members| members.shift_remove(KEYWORD));
    json.sort_all_objects();
    Ok(json.to_string())
}

fn exported_again(text: &str) -> Result<Json> {
    let file = ContractFile::new("", Contract::new(Format::Json, text));
    Ok(body(&Export::new(file))?.json)
}

/// The same version if nothing changed; else an addition if all old data fits, a revision if only
/// optional properties came or went, and a new model for whatever else `diff` calls breaking.
fn version_after(previous: &str, family: &Family, new: &Json) -> Result<SchemaVer> {
    let invalid = |message: String| Error::new(ErrorKind::InvalidContract, message);
    let parse =
        |text: String| Schema::parse(&Contract::new(Format::Json, text), &[], &Limits::default());
    let stored = parse(previous.to_owned())?;
    let key = (stored.json_documents().first().and_then(|(_, json)| Key::of_document(json)))
        .ok_or_else(|| invalid("it has no valid `self`".into()))?;
    if key.family != *family {
        return Err(invalid(format!("it is of {}, not of {family}", key.family)));
    }
    let (before, after) = (exported_again(previous)?, exported_again(&new.to_string())?);
    if before == after {
        return Ok(key.version);
    }
    let (before, after) = (parse(before.to_string())?, parse(after.to_string())?);
    let fits = |policy| compatibility::problems(&after, &before, policy).is_empty();
    let SchemaVer(model, revision, addition) = key.version;
    let next = if fits(CompatibilityPolicy::Strict) {
        addition.checked_add(1).map(|addition| SchemaVer(model, revision, addition))
    } else if fits(CompatibilityPolicy::Lenient) {
        revision.checked_add(1).map(|revision| SchemaVer(model, revision, 0))
    } else {
        model.checked_add(1).map(|model| SchemaVer(model, 0, 0))
    };
    next.ok_or_else(|| invalid(format!("no version can follow {}", key.version)))
}

impl Export {
    /// The self-describing schema of `vendor`. Its version is `1-0-0`, or follows from how it
    /// differs from `previous`, the text of the self-describing schema before it.
    pub fn to_iglu(&self, vendor: &str, previous: Option<&str>) -> Result<Document> {
        Ok(document(self, vendor, previous)?.1)
    }
}
