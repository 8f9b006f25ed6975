//! A contract's schema as one text, since Glue has no references.

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_registry::resolved_schema;
use kafka_contracts_serdes::{Contract, Error, ErrorKind, Format, Result};
use serde_json::Value as Json;

use kafka_contracts_serdes::internal::support::without_comments;

use crate::{
    Export,
    contracts::marker::{KEYWORD, encrypts, needs_rules},
    export::schema::DRAFT_7,
};

const MOST_CHARACTERS: usize = 170_000;

pub fn definition(export: &Export) -> Result<Contract> {
    let file = &export.file;
    let (contract, schema) = (file.contract(), file.schema()?);
    let stands_alone = contract.references.is_empty();
    // Glue knows drafts 4, 6 and 7.
    let has_known_draft = (schema.json_documents().first())
        .and_then(|(_, document)| document["$schema"].as_str())
        .is_some_and(|uri| uri.contains("/draft-0"));
    let is_translated = !stands_alone || contract.format == Format::Json && !has_known_draft;
    let text = match contract.format {
        Format::Json if is_translated => in_draft_7(file)?,
        Format::Avro if stands_alone => {
            without_comments(contract.schema.trim_start_matches('\u{feff}'))
        }
        _ if stands_alone => contract.schema.trim_start_matches('\u{feff}').to_owned(),
        Format::Avro => resolved_schema(contract, &file.dependencies()?)?,
        _ => {
            let message = "Glue has no references, so a Protobuf schema must be a single file";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    };
    let text = if encrypts(file)? { marked(contract.format, text) } else { text };
    let mut definition = Contract::new(contract.format, text);
    if let Some(rules) = export.embedded_rules(is_translated)? {
        definition.schema = rules.embed_in(&definition)?;
    }
    if definition.schema.chars().count() > MOST_CHARACTERS {
        let message = format!("the schema is longer than Glue's {MOST_CHARACTERS} characters");
        return Err(Error::new(ErrorKind::InvalidContract, message));
    }
    Ok(definition)
}

fn in_draft_7(file: &ContractFile) -> Result<String> {
    Export::new(file.clone()).translate(|bundle| {
        let mut flat = bundle.flatten("definitions");
        let mut document = flat.schema.take();
        if document.is_object() {
            document["$schema"] = DRAFT_7.into();
            flat.attach_definitions(&mut document, "definitions");
        }
        Ok(document.to_string())
    })
}

/// The same text with the mark, unless it [needs rules](needs_rules) already.
fn marked(format: Format, schema: String) -> String {
    match schema.split_once('{') {
        _ if needs_rules(&schema) => schema,
        _ if format == Format::Protobuf => format!("{schema}\n// {KEYWORD}\n"),
        Some((before, after)) => {
            let comma = if after.trim_start().starts_with('}') { "" } else { "," };
            format!("{before}{{\"{KEYWORD}\":true{comma}{after}")
        }
        // An Avro primitive, or a union of them, takes the mark on its first type.
        None => match schema.splitn(3, '"').collect::<Vec<_>>()[..] {
            [before, name, after] => {
                format!(r#"{before}{{"{KEYWORD}":true,"type":"{name}"}}{after}"#)
            }
            _ => schema,
        },
    }
}

/// The definition as it was before [`marked`], however the store has laid it out since.
pub fn unmarked(definition: &Contract) -> Contract {
    fn strip(json: &mut Json) {
        match json {
            Json::Object(members) => drop(members.shift_remove(KEYWORD)),
            Json::Array(branches) => branches.iter_mut().for_each(strip),
            _ => {}
        }
    }

    let mut bare = definition.clone();
    if definition.schema.contains(KEYWORD)
        && let Ok(mut json) = serde_json::from_str(&definition.schema)
    {
        strip(&mut json);
        bare.schema = json.to_string();
    }
    bare
}

#[cfg(test)]
mod tests {
    use kafka_contracts_registry::normalized_schema;

    use super::*;

    #[test]
    fn the_mark_leaves_a_schema_valid_and_its_fingerprint_as_it_was() {
        let record = r#"{"type": "record", "name": "R", "fields": []}"#;
        for (format, schema) in [
            (Format::Avro, record),
            (Format::Avro, &format!(r#"["null", {record}]"#)),
            (Format::Avro, r#""string""#),
            (Format::Json, "{ }"),
            (Format::Protobuf, r#"syntax = "proto3"; message R {}"#),
        ] {
            let fingerprint = |it: &Contract| normalized_schema(it, &Vec::new()).unwrap();
            let stored = Contract::new(format, marked(format, schema.to_owned()));
            assert!(needs_rules(&stored.schema) && !needs_rules(schema));
            fingerprint(&stored);
            assert_eq!(
                fingerprint(&unmarked(&stored)),
                fingerprint(&Contract::new(format, schema))
            );
        }
    }
}
