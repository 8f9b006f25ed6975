//! Runs a rule on the whole message.

use super::{Step, rule_failed};
use crate::{
    Direction, Format, Result, Value,
    engine::{
        migration::{reshape, type_result},
        scratch::Draft,
    },
    formats::{
        avro::{Dialect, Form},
        codec::as_json,
    },
    record::{Document, Tape},
    rules::{Halt, MessageRule, Outcome},
    schema::RecordType,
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
            Ok(replace(&value, rule, typed, record.format(), draft)?)
        }
    }
}

/// Builds the result on a tape of its own, so that a failure leaves the record as it was.
#[inline(never)]
fn replace(
    value: &Value,
    rule: &dyn MessageRule,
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
                _ => Dialect::RULE_JSON_FORM,
            };
            let typed = type_result(record, &mut tape, cell, dialect);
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
