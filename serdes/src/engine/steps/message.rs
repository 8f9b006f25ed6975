//! Runs a rule on the whole message.

use super::{Step, rule_failed};
use crate::{
    Direction, Error, Format, Result, Value,
    engine::{
        migration::{Decimals, reshape},
        scratch::Draft,
    },
    formats::{
        avro::{Dialect, Form},
        codec::as_json,
    },
    record::{Document, Tape},
    rules::{Halt, MessageRule, Outcome},
    schema::{Kind, RecordType},
};

#[inline]
pub(super) fn apply(
    step: &Step,
    rule: &dyn MessageRule,
    record: &RecordType,
    draft: &mut Draft<'_>,
) -> Result<(), Halt> {
    let mut at = draft.root;
    let migrates = matches!(step.direction, Direction::Upgrade | Direction::Downgrade);
    if migrates {
        if let Some(reshaping) = rule.as_reshape()
            && let Some(root) = reshape::apply(reshaping, &mut draft.tape, at)?
        {
            draft.root = root;
            return Ok(());
        }
    } else if rule.reads_json_form() {
        let untyped = record.untyped(&mut draft.tape, at, Form::Json)?;
        at = draft.tape.push(untyped);
    }
    match rule.apply(Document { tape: &draft.tape, shape: record.shape() }.at(at))? {
        Outcome::Pass => Ok(()),
        Outcome::Fail => Err(step.violation().into()),
        Outcome::Replace(value) => {
            step.may_replace()?;
            let typed = (!migrates).then_some(record);
            Ok(replace(&value, (step, rule), typed, record.format(), draft)
                .map_err(|error| without_computed_names(error, step, record))?)
        }
    }
}

/// Builds the result on a tape of its own, so that a failure leaves the record as it was.
#[inline(never)]
fn replace(
    value: &Value,
    (step, rule): (&Step, &dyn MessageRule),
    record: Option<&RecordType>,
    format: Format,
    draft: &mut Draft<'_>,
) -> Result<()> {
    if matches!(value, Value::Null) {
        return Err(rule_failed("the result of a transform must not be null"));
    }
    let mut tape = Tape { limits: draft.tape.limits, ..Tape::default() };
    let cell = tape.add_value(value, 0)?;
    let root = match (record, format) {
        (Some(record), _) => {
            let dialect = match format {
                Format::Avro if !rule.reads_json_form() => Dialect::RULE_RESULT,
                _ => Dialect::JSON_FORM,
            };
            let scales = &step.scales_at_risk;
            let typed = record.typed(&mut tape, cell, dialect).and_then(|root| {
                if !scales.is_empty() {
                    let before = Decimals::of(&draft.tape, record.shape(), draft.root)?;
                    before.check(scales, &tape, record.shape(), root)?;
                }
                Ok(root)
            });
            typed.map_err(|error| error.context("the result does not fit the schema"))?
        }
        (None, _) => tape.push(cell),
    };
    if record.is_none() && format == Format::Json {
        as_json(&mut tape, root)?;
    }
    *draft = Draft { tape, root };
    Ok(())
}

/// An expression can make a key of a tagged value, so only the contract's own words are shown.
#[cold]
fn without_computed_names(error: Error, step: &Step, record: &RecordType) -> Error {
    let records = record.shape().nodes.iter().filter_map(|node| match &node.kind {
        Kind::Record(record) => Some(record),
        _ => None,
    });
    let is_known = |name: &str| {
        records.clone().any(|record| record.position(name).is_some())
            || step.rule.expr.as_ref().is_some_and(|expr| expr.contains(&format!("'{name}'")))
    };
    let quoted = error.message().split('\'').skip(1).step_by(2);
    let error =
        match error.message().contains("unrecognized field") && !quoted.clone().all(is_known) {
            true => Error::new(error.kind(), "the result has a field that the schema lacks"),
            false => error,
        };
    let steps = error.path().unwrap_or_default().split_inclusive('.');
    let mut shown = String::new();
    for part in steps {
        let name = part.split(['.', '[']).next().unwrap_or_default();
        if !is_known(name) {
            break;
        }
        let (before_key, key) = part.split_once("[\"").map_or((part, None), |(a, b)| (a, Some(b)));
        shown += before_key;
        if key.is_some() {
            break;
        }
    }
    error.with_path(shown.trim_end_matches('.'))
}
