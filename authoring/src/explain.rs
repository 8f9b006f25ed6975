//! For each field, the rules that touch it, in the order that they run.

use std::fmt;

use kafka_contracts_serdes::{
    Direction, Phase, Result,
    internal::{ErrorExt, support::Printable},
};
use serde::Serialize;

use crate::{
    ContractFile,
    listing::{Rules, list_fields, type_name},
};

/// What a contract does to a record. `Display` gives it as a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The rules that run on a write, in order.
    pub write: Vec<String>,
    /// The rules that run on a read, in order.
    pub read: Vec<String>,
    /// The migrations from the version before, in order.
    pub upgrade: Vec<String>,
    /// The migrations to the version before, in order.
    pub downgrade: Vec<String>,
    /// Every field, each before the fields inside it.
    pub fields: Vec<ExplainedField>,
}

/// What a contract does to one field.
///
/// A field rule is listed if its tags and guard can select the field, a rule on the whole message
/// if its expression names the field, and a rule on the payload always.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExplainedField {
    /// `customer.email`, or `items[].sku`.
    pub path: String,
    /// Its type, in a few words.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its own tags, and those of all that holds it.
    pub tags: Vec<String>,
    /// The rules that touch it on a write, in order.
    pub write: Vec<String>,
    /// The rules that touch it on a read, in order.
    pub read: Vec<String>,
    /// Whether it is ciphertext on the topic, in every record that has it.
    pub encrypted: bool,
    /// Whether it is ciphertext in some branches of the schema, and in clear in others.
    pub partly_encrypted: bool,
}

/// Says which rules touch each field. It fails if the schema does not parse.
pub fn explain(file: &ContractFile) -> Result<Explanation> {
    let schema = file.schema().map_err(|error| error.context(file.label()))?;
    let (fields, rules) = (list_fields(file)?, Rules::of(file)?);
    let coverage = &rules.coverage;
    let orders = [Direction::Write, Direction::Read].map(|direction| rules.order(direction));
    let name = |number: &usize| coverage.rules()[*number].rule.name.clone();
    let fields = fields.iter().map(|field| {
        let touches = |number: &&usize| {
            let on_payload = coverage.rules()[**number].phase == Phase::Encoding && field.is_leaf();
            on_payload
                || rules.selects(**number, field)
                || rules.numbered(**number).is_some_and(|it| it.names(field))
        };
        let [write, read] =
            orders.each_ref().map(|order| order.iter().filter(touches).map(name).collect());
        let is_encrypted =
            |(place, _): &(_, _)| coverage.shield(place).is_some_and(|it| it.is_encrypted);
        let encrypted =
            coverage.encrypts_payload() || field.is_leaf() && field.values.iter().all(is_encrypted);
        ExplainedField {
            path: field.path.clone(),
            type_name: type_name(&schema.shape, field.node),
            tags: field.tags.clone(),
            write,
            read,
            encrypted,
            partly_encrypted: !encrypted && field.values.iter().any(is_encrypted),
        }
    });
    let names = |direction| rules.order(direction).iter().map(name).collect();
    Ok(Explanation {
        write: names(Direction::Write),
        read: names(Direction::Read),
        upgrade: names(Direction::Upgrade),
        downgrade: names(Direction::Downgrade),
        fields: fields.collect(),
    })
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![["FIELD", "TYPE", "TAGS", "ON WRITE", "ON READ"].map(str::to_owned)];
        rows.extend(self.fields.iter().map(|it| {
            let (path, type_name, tags) =
                (it.path.clone(), it.type_name.clone(), it.tags.join(", "));
            [path, type_name, tags, it.write.join(" > "), it.read.join(" > ")]
                .map(|cell| Printable(cell).to_string())
        }));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths = [0, 1, 2, 3, 4].map(|column| width(column).unwrap_or(0).min(80));
        let line = |row: &[String; 5]| {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
            cells.collect::<String>().trim_end().to_owned()
        };
        f.write_str(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))?;
        let orders = [
            ("write", &self.write),
            ("read", &self.read),
            ("upgrade", &self.upgrade),
            ("downgrade", &self.downgrade),
        ];
        for (at, (direction, rules)) in orders.iter().filter(|(_, it)| !it.is_empty()).enumerate() {
            let gap = if at == 0 { "\n" } else { "" };
            write!(f, "{gap}\n{direction}: {}", Printable(rules.join(" > ")))?;
        }
        Ok(())
    }
}
