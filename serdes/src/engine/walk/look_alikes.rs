//! Refuses a value that names no branch of an Avro union, and fits two that protect it differently.

use std::{collections::HashSet, sync::Arc};

use super::Visitor;
use crate::{
    Result,
    coverage::{Coverage, Place},
    formats::avro::{Dialect, bind},
    record::{Cell, Slot, Tape},
    rules::Halt,
    schema::Loaded,
    shape::{Kind, NodeId, Shape},
};

pub(super) struct LookAlikes {
    loaded: Arc<Loaded>,
    /// A branch, and one that protects something which the first leaves in clear.
    pairs: Vec<(NodeId, NodeId)>,
}

impl LookAlikes {
    /// `covered` are those of the union's `branches` in which the rule has values.
    pub fn among(
        coverage: &Coverage,
        branches: &[Place],
        covered: &HashSet<NodeId>,
    ) -> Result<Option<Self>> {
        let (loaded, mut pairs) = (Arc::clone(coverage.loaded()), Vec::new());
        let typed = || branches.iter().filter_map(|place| Some((place.node()?, place)));
        for (rival, protected) in typed().filter(|(node, _)| covered.contains(node)) {
            for (taken, exposed) in typed().filter(|(node, _)| *node != rival) {
                let shape = &loaded.schema.shape;
                if could_hold(shape, rival, taken)
                    && could_hold(shape, taken, rival)
                    && !coverage.losses_between(protected, exposed)?.is_empty()
                {
                    pairs.push((taken, rival));
                }
            }
        }
        Ok((!pairs.is_empty()).then_some(Self { loaded, pairs }))
    }

    #[cold]
    pub fn check(
        &self,
        tape: &mut Tape<'_>,
        at: usize,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        let (cell, shape) = (tape.cells[at], &self.loaded.schema.shape);
        for &(taken, rival) in
            self.pairs.iter().filter(|(taken, _)| cell.is_guessed && *taken == cell.node)
        {
            let length = tape.cells.len();
            let given = as_given(tape, shape, cell)?;
            let fits = bind(tape, shape, given, rival, Dialect::SERDE, 0).is_ok();
            tape.cells.truncate(length);
            if fits {
                let [taken, rival] = [taken, rival].map(|it| shape[it].kind.label());
                let why = format!(
                    "it fits both `{taken}` and `{rival}`, and only `{rival}` protects it; \
                     name the branch with a Rust type or `Value::Branch`"
                );
                return visitor.unreachable(at, &why);
            }
        }
        Ok(())
    }
}

/// Whether a value of the type `given` may have only members that `holder` has too.
fn could_hold(shape: &Shape, holder: NodeId, given: NodeId) -> bool {
    match (&shape[holder].kind, &shape[given].kind) {
        (Kind::Record(holder), Kind::Record(given)) => {
            let mut needed = given
                .fields
                .iter()
                .filter(|it| it.required && shape.null_branch(it.node).is_none());
            needed.all(|it| holder.position(&it.name).is_some())
        }
        (Kind::Record(_) | Kind::Map { .. }, Kind::Record(_) | Kind::Map { .. }) => true,
        _ => false,
    }
}

/// The value without its types, and without the fields that the schema filled in.
fn as_given<'a>(tape: &mut Tape<'a>, shape: &Shape, cell: Cell<'a>) -> Result<Cell<'a>> {
    let mark = tape.open.len();
    Ok(Cell::untyped(match (cell.slot, &shape[cell.node].kind) {
        (Slot::Record(span), Kind::Record(record)) => {
            for (at, name) in span.range().zip(record.names()) {
                let field = tape.cells[at];
                if !field.defaulted && !matches!(field.slot, Slot::Null) {
                    let (name, value) =
                        (Slot::Text(tape.add_text(name)?), as_given(tape, shape, field)?);
                    tape.add_child(Cell::untyped(name))?;
                    tape.add_child(value)?;
                }
            }
            Slot::Map(tape.close(mark))
        }
        (Slot::List(span) | Slot::Map(span), _) => {
            for at in span.range() {
                let child = as_given(tape, shape, tape.cells[at])?;
                tape.add_child(child)?;
            }
            let children = tape.close(mark);
            if matches!(cell.slot, Slot::List(_)) {
                Slot::List(children)
            } else {
                Slot::Map(children)
            }
        }
        (Slot::Enum(position), Kind::Enum(symbols)) => {
            Slot::Text(tape.add_text(symbols.symbol(position).unwrap_or_default())?)
        }
        (slot, _) => slot,
    }))
}
