//! A first contract, from a schema or from sample records.

mod inference;
mod schemas;

use std::{io::BufRead, path::Path, sync::Arc};

use kafka_contracts_serdes::{
    Contract, Error, ErrorKind, Format, Result, Subject, internal::ErrorExt, rules::FieldType,
};

use self::inference::Observed;
use crate::{
    ContractFile,
    file::{Loader, MAJOR_VERSION},
    listing::{ListedField, list_fields},
    personal::is_personal_name,
    records::JsonRecords,
};

const TAG: &str = "PII";
const TIME_MESSAGES: [&str; 3] =
    ["google.protobuf.Timestamp", "google.type.Date", "google.type.DateTime"];

impl ContractFile {
    /// A first contract for an Avro, Protobuf or JSON Schema file, which stays its `schemaFile`.
    /// Fields whose names sound personal are tagged `PII`; review that guess.
    pub fn from_schema(subject: impl Into<Subject>, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let folder = path.parent().unwrap_or(Path::new(""));
        let file = Loader::default().schema(path, &subject.into(), folder)?;
        // As Protobuf, an empty file would be valid.
        if file.contract.schema.trim().is_empty() {
            return Err(
                Error::new(ErrorKind::InvalidContract, "the file is empty").context(path.display())
            );
        }
        file.schema().map_err(|error| error.context(path.display()))?;
        Arc::unwrap_or_clone(file).started(&[])
    }

    /// A first contract whose schema fits `samples`: JSON objects one after another, or an array
    /// of them. Fields whose names or values look personal are tagged `PII`; review that
    /// guess. No sample value goes into the contract, and an object whose keys look like data
    /// becomes a map.
    pub fn from_samples(
        subject: impl Into<Subject>,
        format: Format,
        samples: impl BufRead,
    ) -> Result<Self> {
        let subject = subject.into();
        let mut observed = Observed::default();
        for record in JsonRecords::new(samples)? {
            let (line, text) = record?;
            let invalid = |why| Error::new(ErrorKind::InvalidValue, format!("line {line}: {why}"));
            match serde_json::from_str(&text) {
                Ok(serde_json::Value::Null) => {}
                Ok(record @ serde_json::Value::Object(_)) => observed.add(&record),
                Ok(_) => return Err(invalid("a sample must be a JSON object")),
                Err(_) => return Err(invalid("it is not JSON")),
            }
        }
        if observed.objects == 0 {
            return Err(Error::new(ErrorKind::InvalidValue, "there are no samples"));
        }
        observed.find_maps();
        let name = subject.unqualified().trim_end_matches("-value").trim_end_matches("-key");
        let schema = schemas::write(format, name, &observed)?;
        Self::new(subject, Contract::new(format, schema)).started(&observed.personal_paths(format))
    }

    /// Sets a metadata property, such as `owner`.
    #[must_use]
    pub fn with_property(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.contract = self.contract.with_property(name, value);
        self
    }

    /// The tagged fields that are not text, by their full names. Only `SEAL` can protect them.
    #[doc(hidden)]
    pub fn tagged_fields_that_are_not_text(&self) -> Result<Vec<String>> {
        let is_text = |place: &ListedField<'_>| {
            let is_text =
                |leaf: &(_, _)| matches!(leaf, (FieldType::String | FieldType::Bytes, None));
            !place.leaves.is_empty() && place.leaves.iter().all(is_text)
        };
        let places =
            list_fields(self)?.into_iter().filter(|it| !it.tags.is_empty() && !is_text(it));
        Ok(places.map(|it| it.full_name).collect())
    }

    fn started(mut self, personal_paths: &[String]) -> Result<Self> {
        let (places, shape) = (list_fields(&self)?, &self.schema()?.shape);
        let is_personal = |place: &&ListedField<'_>| {
            let holder = place.parent.map(|parent| places[parent].name());
            let record = place.full_name.rsplit('.').nth(1);
            let mut holders = holder
                .into_iter()
                .chain(record)
                .chain([self.subject.as_str().trim_end_matches("-value")]);
            holders.any(|holder| is_personal_name(place.name(), holder))
                || personal_paths.contains(&place.field_path(&places).to_string())
        };
        // A flag such as `has_email` says nothing of the person, and a record's fields are judged alone.
        let holds_data = |place: &&ListedField<'_>| {
            let is_time = TIME_MESSAGES.contains(&shape[place.node].kind.label());
            is_time || place.leaves.iter().any(|(leaf, _)| *leaf != FieldType::Boolean)
        };
        let untagged = places.iter().filter(|place| place.tags.is_empty() && place.field.is_some());
        let patterns = untagged.filter(holds_data).filter(is_personal);
        let patterns: Vec<_> = patterns.map(|it| it.full_name.clone()).collect();
        for pattern in patterns {
            self.contract = self.contract.with_tag(pattern, TAG);
        }
        self.config.compatibility_group = Some(MAJOR_VERSION.to_owned());
        Ok(self.with_property(MAJOR_VERSION, "1"))
    }
}
