//! Columns as ODCS properties, with the checks that the schema asks for.
//!
//! None has a `physicalType`, which `datacontract` would hold to one spelling of a PostgreSQL type.

use kafka_contracts_serdes::internal::shape::Kind;
use serde_json::{Value as Json, json};

use super::{
    columns::{Column, Null, Table, Type},
    pattern::{self, Dialect},
    sql,
    variables::has_variable,
};
use crate::{
    odcs::{Notes, properties::add_check},
    wording::listed,
};

const INEXACT: &str = "it has no exact check for a column of this type";

/// One property for each column, in their order.
pub(super) fn of(table: &Table<'_>, notes: &mut Notes) -> Vec<Json> {
    let json = &table.subschemas;
    let is_lost = |(key, value): &&(&str, &Json)| match (*key, value) {
        ("type" | "properties" | "confluent:rules", _) => false,
        ("additionalProperties", _) => **value != true,
        ("required", Json::Array(names)) => {
            !names.iter().all(|name| name.as_str().and_then(|it| table.position(it)).is_some())
        }
        _ => true,
    };
    let lost = json.keywords.iter().filter(is_lost).map(|(key, _)| key).chain(&json.unfollowed);
    note_keywords("schema", lost, notes);
    table.columns.iter().map(|column| property(table, column, notes)).collect()
}

fn property(table: &Table<'_>, column: &Column<'_>, notes: &mut Notes) -> Json {
    let (name, mut out) = (column.name(), json!({"name": column.name()}));
    let logical_type = match column.value_type {
        Type::Bool => Some("boolean"),
        Type::Integer => Some("integer"),
        Type::Number | Type::Float | Type::Double | Type::Decimal => Some("number"),
        Type::Text | Type::Code => Some("string"),
        Type::Date => Some("date"),
        Type::Time => Some("time"),
        Type::Timestamp => Some("timestamp"),
        Type::Other => None,
    };
    logical_type.into_iter().for_each(|it| out["logicalType"] = it.into());
    out["required"] = (column.null == Null::Never).into();
    column.field.doc.iter().for_each(|doc| out["description"] = doc.as_str().into());
    if !column.listed.tags.is_empty() {
        out["tags"] = json!(column.listed.tags);
    }
    if column.is_protected {
        notes.add(name, "it is protected, so its content is not checked");
        return out;
    }
    if logical_type.is_none() {
        notes.add(
            name,
            "loaders store it in different ways, so its type and content are not checked",
        );
        return out;
    }

    let mut keywords = column.subschemas.keywords.clone();
    let (symbols, zero);
    match &table.shape[column.node].kind {
        Kind::Enum(found) => {
            symbols = found.symbols.iter().map(|it| &*it.0).collect::<Json>();
            keywords.push(("enum", &symbols));
        }
        Kind::UInt | Kind::ULong => {
            zero = Json::from(0);
            keywords.push(("minimum", &zero));
        }
        _ => {}
    }
    // A transform's result must fit an Avro or Protobuf type, but is not validated on a read.
    let is_kept = match column.subschemas.keywords.is_empty() {
        true => Ok(()),
        false => column.readable_at(table.validation_step()),
    };
    for (key, value) in keywords {
        let is_type = key == "format" && matches!(column.value_type, Type::Date | Type::Timestamp);
        if !is_type
            && !["type", "confluent:rules"].contains(&key)
            && let Err(why) = is_kept.clone().and_then(|()| constrain(column, key, value, &mut out))
        {
            notes.add(format!("{name}, `{key}`"), why);
        }
    }
    note_keywords(name, &column.subschemas.unfollowed, notes);
    out
}

/// Writes one keyword of JSON Schema as the ODCS member that says the same, or else as a query.
fn constrain(column: &Column<'_>, key: &str, value: &Json, out: &mut Json) -> Result<(), String> {
    let name = column.sql();
    let as_text = format!("CAST({name} AS text)");
    let (condition, option) = match (key, column.value_type) {
        ("minimum", Type::Integer | Type::Number) => {
            (format!("{name} >= {}", number(value)?), Some(value.clone()))
        }
        ("maximum", Type::Integer | Type::Number) => {
            (format!("{name} <= {}", number(value)?), Some(value.clone()))
        }
        // `datacontract` gives exclusive bounds the keys of other checks, and mixes up the results.
        ("exclusiveMinimum", Type::Integer | Type::Number) => {
            (format!("{name} > {}", number(value)?), None)
        }
        ("exclusiveMaximum", Type::Integer | Type::Number) => {
            (format!("{name} < {}", number(value)?), None)
        }
        ("multipleOf", Type::Integer) if value.as_u64().is_some_and(|it| it > 0) => {
            (format!("mod(CAST({name} AS numeric), {value}) = 0"), None)
        }
        ("minLength", Type::Text) if value.is_u64() => {
            (format!("char_length({as_text}) >= {value}"), Some(value.clone()))
        }
        ("maxLength", Type::Text) if value.is_u64() => {
            (format!("char_length({as_text}) <= {value}"), Some(value.clone()))
        }
        ("pattern", Type::Text) => {
            let pattern = pattern::translate(value.as_str().ok_or(INEXACT)?, Dialect::Ecma)?;
            (format!("{as_text} ~ {}", sql::text(&pattern)?), Some(pattern.into()))
        }
        ("enum", _) => return one_of(column, value.as_array().ok_or(INEXACT)?, key, out),
        ("const", _) => return one_of(column, std::slice::from_ref(value), key, out),
        _ => return Err(INEXACT.to_owned()),
    };
    match option.filter(|_| out.pointer(&format!("/logicalTypeOptions/{key}")).is_none()) {
        Some(option) => out["logicalTypeOptions"][key] = option,
        None => add_query(column, key, &condition, out),
    }
    Ok(())
}

fn one_of(column: &Column<'_>, values: &[Json], key: &str, out: &mut Json) -> Result<(), String> {
    let values: Vec<_> = values.iter().filter(|value| !value.is_null()).collect();
    let literal = |value: &&Json| match (value, column.value_type) {
        (Json::String(text), Type::Text | Type::Code) => sql::text(text),
        (Json::Number(_), Type::Integer | Type::Number) => number(value),
        (Json::Bool(flag), Type::Bool) => Ok(flag.to_string()),
        _ => Err(INEXACT.to_owned()),
    };
    let literals = values.iter().map(literal).collect::<Result<Vec<_>, _>>()?;
    // `datacontract` tells a column's checks apart by their metric, so only one may have this one.
    let is_first =
        !out["quality"].as_array().into_iter().flatten().any(|it| it["metric"].is_string());
    if values.is_empty() {
        add_query(column, key, "FALSE", out);
    } else if is_first && !values.iter().any(|value| value.as_str().is_some_and(has_variable)) {
        let arguments = json!({"validValues": values});
        add_check(out, json!({"metric": "invalidValues", "arguments": arguments, "mustBe": 0}));
    } else {
        let name = match column.value_type {
            Type::Text | Type::Code => format!("CAST({} AS text)", column.sql()),
            _ => column.sql(),
        };
        add_query(column, key, &format!("{name} IN ({})", literals.join(", ")), out);
    }
    Ok(())
}

fn add_query(column: &Column<'_>, key: &str, condition: &str, out: &mut Json) {
    let label = format!("{}, `{key}`", column.name());
    add_check(out, sql::every_row(&label, &format!("{} IS NULL OR {condition}", column.sql())));
}

/// A number that lost no digit when the schema was read.
fn number(value: &Json) -> Result<String, String> {
    match value.as_f64() {
        Some(_) if !value.is_f64() => Ok(value.to_string()),
        Some(number) if number.abs() <= sql::LARGEST_EXACT => Ok(number.to_string()),
        _ => Err("its number is too large to compare exactly".to_owned()),
    }
}

fn note_keywords<'a>(path: &str, lost: impl IntoIterator<Item = &'a &'a str>, notes: &mut Notes) {
    let lost = listed(lost);
    if !lost.is_empty() {
        notes.add(path, format!("no check stands for {lost}"));
    }
}
