//! A contract's schema as one text, since Glue has no references.

use kafka_contracts_authoring::ContractFile;
use kafka_contracts_registry::resolved_schema;
use kafka_contracts_serdes::{Contract, Error, ErrorKind, Format, Result};

use crate::{Export, export::schema::DRAFT_7};

const MOST_CHARACTERS: usize = 170_000;

pub fn definition(file: &ContractFile) -> Result<Contract> {
    let (contract, schema) = (file.contract(), file.schema()?);
    let stands_alone = contract.references.is_empty();
    // Glue knows drafts 4, 6 and 7.
    let has_known_draft = (schema.json_documents().first())
        .and_then(|(_, document)| document["$schema"].as_str())
        .is_some_and(|uri| uri.contains("/draft-0"));
    let text = match contract.format {
        Format::Json if !(stands_alone && has_known_draft) => in_draft_7(file)?,
        _ if stands_alone => contract.schema.trim_start_matches('\u{feff}').to_owned(),
        Format::Avro => resolved_schema(contract, &file.dependencies()?)?,
        _ => {
            let message = "Glue has no references, so a Protobuf schema must be a single file";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
    };
    if text.chars().count() > MOST_CHARACTERS {
        let message = format!("the schema is longer than Glue's {MOST_CHARACTERS} characters");
        return Err(Error::new(ErrorKind::InvalidContract, message));
    }
    Ok(Contract::new(contract.format, text))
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
