//! Rules out the records of a union by their fields, so that few of them have to be tried.

use super::{Binder, position_among_aliases};
use crate::{
    record::{Cell, Slot, Span},
    shape::{Kind, NodeId, Record},
};

impl<'a> Binder<'_, 'a> {
    /// False only if `cell` cannot have the type `id`. It does not look inside a further union,
    /// where trying again for each branch around it would take exponential time.
    pub(super) fn may_fit(&mut self, cell: Cell<'a>, id: NodeId, depth: usize) -> bool {
        let Ok(below) = self.tape.descend(depth) else { return true };
        let shape = self.shape;
        match (self.tape.unnamed(cell).slot, &shape[id].kind) {
            (Slot::Map(entries), Kind::Record(record)) => {
                self.may_be_record(entries, record, below)
            }
            (Slot::Map(entries), Kind::Map { value, .. }) => (entries.range().step_by(2))
                .all(|key| self.may_fit(self.tape.cells[key + 1], *value, below)),
            (Slot::List(items), Kind::Array(item)) => {
                items.range().all(|at| self.may_fit(self.tape.cells[at], *item, below))
            }
            (Slot::Map(_) | Slot::List(_), Kind::Union(_) | Kind::Record(_)) => true,
            _ => {
                let cells = self.tape.cells.len();
                let fits = self.value(cell, id, depth).is_ok();
                self.tape.cells.truncate(cells);
                fits
            }
        }
    }

    fn may_be_record(&mut self, entries: Span, record: &Record, depth: usize) -> bool {
        let field_of = |binder: &Self, key: usize| {
            let name = binder.tape.str(&binder.tape.cells[key].slot).unwrap_or_default();
            position_among_aliases(record, name).map(|position| &record.fields[position])
        };
        let is_needed = |field: &&crate::shape::Field| {
            field.default.is_none()
                && !(self.dialect.typed && self.shape.null_branch(field.node).is_some())
        };
        let mut given = 0;
        for key in entries.range().step_by(2) {
            match field_of(self, key) {
                Some(field) => given += usize::from(is_needed(&field)),
                None if self.dialect.ignore_unknown_fields => {}
                None => return false,
            }
        }
        given >= record.fields.iter().filter(is_needed).count()
            && entries.range().step_by(2).all(|key| {
                let field = field_of(self, key);
                field.is_none_or(|it| self.may_fit(self.tape.cells[key + 1], it.node, depth))
            })
    }
}
