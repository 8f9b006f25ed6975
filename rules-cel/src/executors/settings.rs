//! The settings of CEL rules.

use kafka_contracts_serdes::{
    Direction, ErrorKind, Properties, Result, RuleKind,
    internal::{ErrorExt, Logical, PropertiesExt, shape::Shape},
    rules::RuleContext,
};

use crate::{
    runtime::{Options, pattern::Dialect},
    syntax::RuleType,
};

const REGEX_ENGINE: &str = "cel.regex.engine";
const IGNORE_SEPARATOR: &str = "cel.ignore.guard.separator";
const CHECK_NAMES: &str = "cel.check.names";
const LIBRARY: &str = "cel.library";
const UNSIGNED_TYPE: &str = "cel.unsigned.field.type";
const LOGICAL_TYPES: &str = "avro.use.logical.type.converters";

pub(super) fn options(context: &RuleContext<'_>, rule_type: RuleType) -> Result<Options> {
    let is_java = rule_type != RuleType::Inline && choose(context, REGEX_ENGINE, ["re2", "pcre"])?;
    let logical_types = context.settings.flag(LOGICAL_TYPES)?.unwrap_or(false);
    let migrates = matches!(context.direction, Direction::Upgrade | Direction::Downgrade);
    let may_change_units = context.rule.kind == RuleKind::Transform
        && (migrates
            || context.message_type.is_some_and(|message| has_several_units(message.shape)));
    Ok(Options {
        limits: context.limits,
        dialect: if is_java { Dialect::Java } else { Dialect::Re2 },
        logical_types,
        may_change_units,
        reads_provenance: logical_types || may_change_units || migrates,
    })
}

fn has_several_units(shape: &Shape) -> bool {
    let logical = shape.nodes.iter().filter_map(|node| node.logical);
    let mut times = logical.filter(|it| !matches!(it, Logical::Decimal { .. } | Logical::Uuid));
    times.next().is_some_and(|first| times.any(|other| other != first))
}

pub(super) fn ignores_separator(context: &RuleContext<'_>) -> Result<bool> {
    choose(context, IGNORE_SEPARATOR, ["false", "true"])
}

/// Whether an unknown name refuses the rule, rather than being an error where it is evaluated.
pub(super) fn checks_names(context: &RuleContext<'_>) -> Result<bool> {
    choose(context, CHECK_NAMES, ["true", "false"]).map(|is_off| !is_off)
}

/// Whether the rule has protovalidate's functions.
pub(super) fn has_protovalidate(context: &RuleContext<'_>) -> Result<bool> {
    choose(context, LIBRARY, ["confluent", "protovalidate"])
}

/// Whether `value` of an unsigned Protobuf field is a `uint` even where an `int` could hold it.
pub(super) fn keeps_unsigned(context: &RuleContext<'_>) -> Result<bool> {
    choose(context, UNSIGNED_TYPE, ["int", "uint"])
}

/// Whether the contract, or else the client, sets `key` to the choice that is not the default.
fn choose(context: &RuleContext<'_>, key: &str, [usual, other]: [&str; 2]) -> Result<bool> {
    let in_contract = context.param(key);
    match in_contract.or(context.settings.get(key)).map(str::trim) {
        None | Some("") => Ok(false),
        Some(value) if value.eq_ignore_ascii_case(usual) => Ok(false),
        Some(value) if value.eq_ignore_ascii_case(other) => Ok(true),
        Some(_) => {
            let error = Properties::bad_value(key, &format!("{usual} or {other}"));
            Err(if in_contract.is_some() { error.with_kind(ErrorKind::InvalidRule) } else { error })
        }
    }
}
