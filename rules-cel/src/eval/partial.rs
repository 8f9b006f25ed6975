//! Evaluating what is known before any record.

use kafka_contracts_serdes::rules::FieldSite;

use super::{Arena, FieldFacts, Options, Run, Scope, general};
use crate::{
    syntax::{Expr, FieldVariable, Inputs, Op},
    value::{Constant, Val},
};

/// What folding one expression may cost; what is left over is evaluated for each record.
pub(super) const FOLDING_STEPS: u64 = 200_000;
/// What judging a guard on one field may cost; past it the field is selected.
const SELECTION_STEPS: u64 = 10_000;

/// Replaces the parts of `expr` that need no input by their values.
pub(super) fn fold(
    expr: &mut Expr,
    options: &Options,
    constants: &mut Vec<Constant>,
    steps_left: &mut u64,
) {
    for operand in &mut expr.operands {
        fold(operand, options, constants, steps_left);
    }
    if !expr.needs_only(Inputs::NONE) || matches!(expr.op, Op::Constant(_)) {
        return;
    }
    let arena = Arena::default();
    let run = Run::new(options, constants, &arena).with_budget(*steps_left);
    let value = general::evaluate(expr, &run, &Scope::root(Val::Null));
    let kept = value.ok().and_then(|value| Constant::keep(&run, value, 0).ok());
    *steps_left = run.steps_left();
    if let Some(constant) = kept {
        *expr = Expr::new(Op::Constant(constants.len()), Vec::new(), expr.site);
        constants.push(constant);
    }
}

/// Whether `guard` could be true for some value of the field at `site`.
pub(super) fn could_hold(
    guard: &Expr,
    site: &FieldSite<'_>,
    options: &Options,
    constants: &[Constant],
) -> bool {
    let known = [
        (FieldVariable::Name, site.name.is_some()),
        (FieldVariable::FullName, site.full_name.is_some()),
        (FieldVariable::TypeName, site.field_type.is_some()),
        (FieldVariable::Tags, site.tags.is_some()),
    ];
    let known = (known.into_iter().filter(|(_, is_known)| *is_known))
        .fold(Inputs::NONE, |known, (variable, _)| known.and(Inputs::field(variable)));
    let facts = FieldFacts {
        name: site.name.unwrap_or_default(),
        full_name: site.full_name.unwrap_or_default(),
        type_name: site.field_type.map_or("", |field_type| field_type.as_str()),
        tags: site.tags.unwrap_or_default(),
    };
    let arena = Arena::default();
    let mut run = Run::new(options, constants, &arena).with_budget(SELECTION_STEPS);
    run.field = &facts;
    could_be(true, guard, known, &run)
}

fn could_be(wanted: bool, expr: &Expr, known: Inputs, run: &Run<'_>) -> bool {
    if expr.needs_only(known) {
        let truth = general::truth(expr, run, &Scope::root(Val::Null));
        return truth.map_or_else(|fault| fault.is_fatal(), |truth| truth == wanted);
    }
    let operand = |wanted, index: usize| could_be(wanted, &expr.operands[index], known, run);
    let mut terms = 0..expr.operands.len();
    // Each operand is asked about once at most, which keeps this linear.
    match expr.op {
        Op::Not => operand(!wanted, 0),
        Op::Logic { decisive } if decisive == wanted => terms.any(|term| operand(wanted, term)),
        Op::Logic { .. } => terms.all(|term| operand(wanted, term)),
        Op::Choose => match (operand(wanted, 1), operand(wanted, 2)) {
            (true, false) => operand(true, 0),
            (false, true) => operand(false, 0),
            (either, _) => either,
        },
        _ => true,
    }
}
