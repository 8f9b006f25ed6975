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
    let migrates = matches!(step.direction, Direction::Upgrade | Direction::Downgrade);
    let mut at = draft.root;
    if migrates || rule.reads_json_form() {
        let Some(input) = prepare(rule, (!migrates).then_some(record), draft)? else {
            return Ok(());
        };
        at = input;
    }
    match rule.apply(Document { tape: &draft.tape, shape: record.shape() }.at(at))? {
        Outcome::Pass => Ok(()),
        Outcome::Fail => Err(step.violation().into()),
        Outcome::Replace(value) => {
            step.may_replace()?;
            Ok(replace(&value, rule, (!migrates).then_some(record), record.format(), draft)?)
        }
    }
}

/// The cell of the record's JSON form, which a migration has already. It is `None` if the rule only
/// moves fields, and that has now been done.
#[inline(never)]
fn prepare(
    rule: &dyn MessageRule,
    typed: Option<&RecordType>,
    draft: &mut Draft<'_>,
) -> Result<Option<usize>> {
    if let Some(record) = typed {
        let untyped = record.untyped(&mut draft.tape, draft.root, Form::Json)?;
        return Ok(Some(draft.tape.push(untyped)));
    }
    let reshaped = rule
        .as_reshape()
        .map(|it| reshape::apply(it, &mut draft.tape, draft.root))
        .transpose()?
        .flatten();
    draft.root = reshaped.unwrap_or(draft.root);
    Ok(reshaped.is_none().then_some(draft.root))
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
    let cell = match format {
        Format::Json => tape.add_value(value, 0)?,
        _ => tape.while_untyped(|tape| tape.add_value(value, 0))?,
    };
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
