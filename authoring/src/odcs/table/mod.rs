//! A contract as an ODCS document whose checks `datacontract test` runs on a PostgreSQL table.
//!
//! | File | Job |
//! | --- | --- |
//! | `address` | the server and the table |
//! | `columns` | what each top-level field is in a table, and whether its content may be checked |
//! | `subschemas` | which parts of a JSON Schema apply to every record |
//! | `properties` | the checks that come from the schema |
//! | `conditions`, `cel` | the checks that come from rules |
//! | `levels` | the checks that come from service levels |
//! | `pattern`, `sql` | regular expressions, names and text as PostgreSQL reads them |
//! | `variables` | keeps text from being taken for a variable of the environment |

mod address;
mod cel;
mod columns;
mod conditions;
mod levels;
mod pattern;
mod properties;
mod sql;
mod subschemas;
mod variables;

use kafka_contracts_serdes::{
    Error, ErrorKind, Result,
    internal::{ErrorExt, support::did_you_mean},
    service_levels::ServiceLevels,
};
use serde_json::{Value as Json, json};

use self::{
    address::Address,
    columns::{Null, Table},
};
use super::{Converted, Notes, OdcsDocument, export, properties::add_check};
use crate::{
    ContractFile,
    listing::{Rules, list_fields},
};

/// The `physicalType` of the schema object.
pub(super) const TABLE: &str = "table";

/// A PostgreSQL table that holds a contract's records, with a column for each top-level field.
#[derive(Debug, Clone)]
pub struct OdcsTable {
    address: Address,
    unique: Vec<Vec<String>>,
}

impl OdcsTable {
    /// The table `NAME` or `SCHEMA.NAME` on the server `postgres://HOST[:PORT]/DATABASE`.
    ///
    /// The URL's user, password and parameters are not kept, and no error shows them.
    pub fn new(server: &str, table: &str) -> Result<Self> {
        Ok(Self { address: Address::parse(server, table)?, unique: Vec::new() })
    }

    /// Checks that no two rows agree in all these columns. Rows with a null in one are skipped.
    #[must_use]
    pub fn unique(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let key: Vec<String> = columns.into_iter().map(Into::into).collect();
        self.unique.extend(Some(key).filter(|key| !key.is_empty()));
        self
    }

    /// The contract as an ODCS 3.1 document about this table, with all that it does not check.
    ///
    /// A check is written only where it means exactly what the contract does. Encrypted, sealed
    /// and masked columns get no check on their content.
    pub fn export(&self, file: &ContractFile) -> Result<Converted<OdcsDocument>> {
        let mut notes = Notes::default();
        let shown = export::without_sensitive(file, &mut notes);
        notes.0.retain(|it| it.path.starts_with("metadata.properties.slo."));
        let document =
            self.document(&shown, &mut notes).map_err(|error| error.context(file.label()))?;
        Ok(Converted { output: OdcsDocument(document), unmapped: notes.0 })
    }

    fn document(&self, file: &ContractFile, notes: &mut Notes) -> Result<Json> {
        let (fields, rules) = (list_fields(file)?, Rules::of(file)?);
        let table = Table::new(file, &fields, &rules, notes)?;
        let mut properties = properties::of(&table, notes);
        let mut checks = conditions::checks(file, &table, &rules, notes);
        for key in &self.unique {
            checks.extend(unique(key, &table, &mut properties, notes)?);
        }
        if let Some(levels) = ServiceLevels::of(&file.contract)? {
            checks.extend(levels::of_time(&levels, &table, notes));
            for (at, check) in levels::of_nulls(&levels, &table, notes) {
                add_check(&mut properties[at], check);
            }
        }

        let mut object = export::object(file, properties, checks, &mut Notes::default())?;
        object["physicalName"] = self.address.table.as_str().into();
        object["physicalType"] = TABLE.into();
        let mut document = export::document(file, object, true)?;
        document["servers"] = json!([self.address.server()]);
        variables::disarm(&mut document, notes);
        Ok(document)
    }
}

/// Whether `listed` are the properties that an export of `file` to a table has, apart from the
/// checks that its schema and rules do not decide.
pub(super) fn has_properties(file: &ContractFile, listed: &Json) -> Result<bool> {
    let (fields, rules, mut notes) = (list_fields(file)?, Rules::of(file)?, Notes::default());
    let table = Table::new(file, &fields, &rules, &mut notes)?;
    let mut listed = listed.as_array().cloned().unwrap_or_default();
    for property in listed.iter_mut().filter_map(Json::as_object_mut) {
        property.remove("unique");
        if let Some(Json::Array(checks)) = property.get_mut("quality") {
            checks.retain(|check| check["unit"] != "percent");
            if checks.is_empty() {
                property.remove("quality");
            }
        }
    }
    Ok(listed == properties::of(&table, &mut notes))
}

/// Marks the key's property as unique, or else gives the query that counts repeated keys.
fn unique(
    key: &[String],
    table: &Table<'_>,
    properties: &mut [Json],
    notes: &mut Notes,
) -> Result<Option<Json>> {
    let position = |name: &String| {
        table.position(name).ok_or_else(|| {
            let advice = did_you_mean(name, table.columns.iter().map(|it| it.name()));
            Error::new(ErrorKind::Config, format!("there is no column `{name}`{advice}"))
        })
    };
    let positions = key.iter().map(position).collect::<Result<Vec<_>>>()?;
    let columns: Vec<_> = positions.iter().map(|at| &table.columns[*at]).collect();
    let label = format!("unique `{}`", key.join("`, `"));
    if let Some(reason) = columns.iter().find_map(|column| column.readable().err()) {
        notes.add(label, reason);
        return Ok(None);
    }
    if let [at] = positions[..]
        && table.columns[at].null == Null::Never
    {
        properties[at]["unique"] = true.into();
        return Ok(None);
    }
    let names: Vec<_> = columns.iter().map(|column| column.sql()).collect();
    let query = format!(
        "SELECT count(*) FROM (SELECT 1 AS one FROM {} WHERE {} IS NOT NULL GROUP BY {} \
         HAVING count(*) > 1) AS repeated",
        sql::TABLE,
        names.join(" IS NOT NULL AND "),
        names.join(", "),
    );
    Ok(Some(sql::check(&label, &query, "mustBe", 0)))
}
