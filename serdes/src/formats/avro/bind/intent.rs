//! Cases in which a value fits a type, but was meant as something else.

use super::Binder;
use crate::{
    Result,
    error::unfit,
    record::{ADAPTED, Cell, Slot, time_unit},
    shape::{Kind, NodeId},
};

impl<'a> Binder<'_, 'a> {
    /// `value` became `bound` only with fields filled in or ignored. A later record of the union that
    /// takes it as it is comes first. `unpaired` is the count of such fields before `bound`.
    pub(super) fn or_exact(
        &mut self,
        (value, bound): (Cell<'a>, Cell<'a>),
        branches: &[NodeId],
        unpaired: usize,
        depth: usize,
    ) -> Result<Cell<'a>> {
        let Slot::Map(entries) = value.slot else { return Ok(bound) };
        for &branch in branches.iter().skip_while(|&&it| it != bound.node).skip(1) {
            let Some(record) = self.shape.record(branch) else { continue };
            let mut keys = self.tape.cells[entries.range()].iter().step_by(2);
            let is_field = |key: &Cell<'a>| {
                self.tape.str(&key.slot).and_then(|it| record.position(it)).is_some()
            };
            if record.fields.len() * 2 != entries.len as usize
                || !keys.all(is_field)
                || !self.may_fit(value, branch, depth)
            {
                continue;
            }
            let (cells, before) = (self.tape.cells.len(), self.unpaired_fields);
            if let Ok(other) = self.attempt(value, branch, depth)? {
                // Its own fields are exact. Further in, it must only do better than the first.
                let left = self.unpaired_fields - before;
                if left < before - unpaired {
                    self.unpaired_fields = unpaired + left;
                    return Ok(other);
                }
                self.undo(cells, before)?;
            }
        }
        Ok(bound)
    }

    /// A serializer that was told to write one branch of a top-level union must not write a variant
    /// that is named after another as that one.
    pub(super) fn refuse_other_branch(&self, cell: Cell<'a>, id: NodeId) -> Result<()> {
        let is_union = matches!(self.shape[id].kind, Kind::Union(_));
        // A top-level type is the last that the parser adds.
        let Some(Kind::Union(branches)) = self.shape.nodes.last().map(|it| &it.kind) else {
            return Ok(());
        };
        match self.named_branch(cell, branches).filter(|_| !is_union && branches.contains(&id)) {
            Some((named, _)) if named != id => {
                let [named, own] = [named, id].map(|it| self.shape[it].kind.label());
                Err(unfit(format!("the value is a `{named}`, and the serializer writes `{own}`")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_time_unit(&self, given: Cell<'a>, bound: Cell<'a>) -> Result<Cell<'a>> {
        if let Slot::Named(span) = given.slot
            && let Slot::Str(ADAPTED) = self.tape.cells[span.start as usize].slot
        {
            time_unit::check_written(bound.slot, &self.shape[bound.node])?;
        }
        Ok(bound)
    }
}
