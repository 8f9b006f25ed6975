//! Service levels as checks on a table.

use kafka_contracts_serdes::{internal::shape::Kind, service_levels::ServiceLevels};
use serde_json::{Value as Json, json};

use super::{
    columns::{Column, Null, Table, Type},
    sql::{self, TABLE},
};
use crate::odcs::{ENGINE, Notes, properties::percent};

/// The checks of freshness and volume.
///
/// They are queries, since `datacontract` skips ODCS's `latency` and has no windows. The window
/// ends at the newest row, so that a loader's delay counts against freshness alone.
pub(super) fn of_time(levels: &ServiceLevels, table: &Table<'_>, notes: &mut Notes) -> Vec<Json> {
    let mut checks = Vec::new();
    let mut clock = Err(format!("it needs `{}`", ServiceLevels::FRESHNESS_FIELD));
    if let Some((field, oldest)) = &levels.freshness {
        clock = table.column(&field.to_string()).and_then(seconds_since_1970);
        match &clock {
            Ok(time) => {
                let age = format!("extract(epoch FROM now()) - COALESCE(max({time}), 0)");
                let query = format!("SELECT CAST({age} AS double precision) FROM {TABLE}");
                let (label, limit) = (ServiceLevels::FRESHNESS_MAX, oldest.as_secs_f64());
                checks.push(sql::check(label, &query, "mustBeLessOrEqualTo", limit));
            }
            Err(why) => notes.add(ServiceLevels::FRESHNESS_MAX, why),
        }
    }
    let volumes = [
        (ServiceLevels::VOLUME_MIN, "mustBeGreaterOrEqualTo", levels.min_volume),
        (ServiceLevels::VOLUME_MAX, "mustBeLessOrEqualTo", levels.max_volume),
    ];
    for (label, operator, limit) in volumes {
        let Some(limit) = limit else { continue };
        match &clock {
            Ok(time) => {
                let window = levels.window.as_secs_f64();
                let start = format!("(SELECT max({time}) FROM {TABLE}) - {window}");
                let query = format!("SELECT count(*) FROM {TABLE} WHERE {time} > {start}");
                checks.push(sql::check(label, &query, operator, limit));
            }
            Err(why) if label == ServiceLevels::VOLUME_MIN => {
                checks.push(json!({"metric": "rowCount", operator: limit, "tags": [ENGINE]}));
                notes.add(label, format!("the whole table is counted and no window: {why}"));
            }
            Err(why) => notes.add(label, why),
        }
    }
    checks
}

/// The check of each null rate, with the position of its column.
pub(super) fn of_nulls(
    levels: &ServiceLevels,
    table: &Table<'_>,
    notes: &mut Notes,
) -> Vec<(usize, Json)> {
    let mut checks = Vec::new();
    for (path, rate) in &levels.null_rates {
        let name = path.to_string();
        match table.column(&name).and_then(|column| null_rate(table, column, *rate)) {
            Ok(check) => checks.extend(table.position(&name).map(|at| (at, check))),
            Err(why) => notes.add(format!("{}{name}", ServiceLevels::NULL_RATE), why),
        }
    }
    checks
}

fn null_rate(table: &Table<'_>, column: &Column<'_>, rate: f64) -> Result<Json, String> {
    column.readable()?;
    let unknown = || format!("loaders store an empty `{}` in different ways", column.name());
    let mut check =
        json!({"metric": "nullValues", "mustBeLessOrEqualTo": percent(rate), "unit": "percent"});
    let zero = match (&table.shape[column.node].kind, column.value_type) {
        (Kind::Array(_) | Kind::Map { .. }, _) => return Err(unknown()),
        _ if column.null != Null::Zero => return Ok(check),
        (Kind::Enum(found), _) => json!(found.symbols.iter().find(|it| it.1 == 0).map(|it| &it.0)),
        (_, Type::Bool) => json!(false),
        (_, Type::Integer | Type::Float | Type::Double) => json!(0),
        (_, Type::Text) => json!(""),
        _ => return Err(unknown()),
    };
    check["metric"] = "missingValues".into();
    check["arguments"] = json!({"missingValues": [null, zero]});
    Ok(check)
}

/// As in the monitor, the size of a plain number tells its unit.
fn seconds_since_1970(column: &Column<'_>) -> Result<String, String> {
    column.readable()?;
    let name = column.sql();
    match column.value_type {
        Type::Timestamp | Type::Date => Ok(format!("extract(epoch FROM {name})")),
        Type::Text => Ok(format!("extract(epoch FROM CAST({name} AS timestamptz))")),
        Type::Integer | Type::Number | Type::Float | Type::Double => Ok(format!(
            "({name} / CASE WHEN abs({name}) < 1e11 THEN 1.0 WHEN abs({name}) < 1e14 THEN 1e3 \
             WHEN abs({name}) < 1e17 THEN 1e6 ELSE 1e9 END)"
        )),
        _ => Err(format!("`{}` holds no time", column.name())),
    }
}
