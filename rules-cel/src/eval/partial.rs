//! Evaluating what is known before any record.

use kafka_contracts_serdes::rules::FieldSite;

use super::general;
use crate::{
    runtime::{Arena, Constant, FieldFacts, FieldVariable, Options, Run, Scope, Val},
    syntax::{Expr, Inputs, Op, Tree},
};

/// What folding one expression may cost; what is left over is evaluated for each record.
const FOLDING_STEPS: u64 = 200_000;
/// What judging a guard on one field may cost; past it the field is selected.
const SELECTION_STEPS: u64 = 10_000;

/// Replaces the parts of the guard and the body that need no input by their values.
pub(crate) fn fold_tree(tree: &mut Tree, options: &Options) {
    let mut steps_left = FOLDING_STEPS.min(options.limits.expression_cost);
    for expr in tree.guard.iter_mut().chain([&mut tree.body]) {
        fold(expr, options, &mut tree.constants, &mut steps_left);
    }
}

fn fold(expr: &mut Expr, options: &Options, constants: &mut Vec<Constant>, steps_left: &mut u64) {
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

/// What `test` gives for every value of the field at `site`. It is `None` if that depends on the
/// record, or if the test may fail.
pub(crate) fn verdict_at(
    test: &Expr,
    site: &FieldSite<'_>,
    options: &Options,
    constants: &[Constant],
) -> Option<bool> {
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
    verdict(test, known, &run)
}

fn verdict(expr: &Expr, known: Inputs, run: &Run<'_>) -> Option<bool> {
    if expr.needs_only(known) {
        return general::truth(expr, run, &Scope::root(Val::Null)).ok();
    }
    let operand = |index: usize| verdict(&expr.operands[index], known, run);
    match expr.op {
        Op::Not => operand(0).map(|truth| !truth),
        Op::Logic { decisive } => {
            let mut is_known = true;
            for term in (0..expr.operands.len()).map(operand) {
                if term == Some(decisive) {
                    return term;
                }
                is_known &= term.is_some();
            }
            is_known.then_some(!decisive)
        }
        Op::Choose => operand(if operand(0)? { 1 } else { 2 }),
        _ => None,
    }
}
