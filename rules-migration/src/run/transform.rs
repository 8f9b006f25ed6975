//! The `|location|update, delete|` operator, which finds its targets by identity.

use std::{collections::HashMap, rc::Rc};

use jsonata_core::value::{JMap, JValue};

use super::{Answer, Failure, Run, items, meter::MEMBER};

type Edits<'a> = HashMap<*const JMap, Vec<&'a [JValue]>>;

impl Run {
    pub(super) fn unshare(&self, input: &JValue) -> Answer {
        let mut copy = match input {
            JValue::Undefined => return Ok(JValue::Undefined),
            JValue::Array(_) | JValue::Object(_) => self.rebuild(input, &mut Edits::new(), 0)?,
            _ => return Failure::code("T0410"),
        };
        if let JValue::Array(items) = &mut copy {
            items.cons = true;
        }
        Ok(JValue::array(vec![copy]))
    }

    pub(super) fn targets(&self, located: &JValue) -> Answer {
        self.meter.make(items(located).len(), MEMBER)?;
        Ok(JValue::sequence(items(located).iter().filter(|v| v.is_object()).cloned().collect()))
    }

    pub(super) fn edit(&self, target: &JValue, update: &JValue, deletions: &JValue) -> Answer {
        self.meter.spend(items(deletions).len() as u64, 2 * MEMBER)?;
        if !update.is_object() && !update.is_undefined() {
            return Failure::code("T2011");
        }
        if !items(deletions).iter().all(JValue::is_string) {
            return Failure::code("T2012");
        }
        Ok(JValue::cons(vec![target.clone(), update.clone(), deletions.clone()]))
    }

    pub(super) fn patch(&self, copy: &JValue, edits: &JValue) -> Answer {
        let edits = match edits {
            JValue::Array(single) if single.first().is_some_and(JValue::is_object) => {
                std::slice::from_ref(edits)
            }
            several => items(several),
        };
        let mut by_target = Edits::new();
        for edit in edits {
            if let [JValue::Object(target), changes @ ..] = items(edit) {
                by_target.entry(Rc::as_ptr(target)).or_default().push(changes);
            }
        }
        let root = items(copy).first();
        root.map_or(Ok(JValue::Undefined), |root| self.rebuild(root, &mut by_target, 0))
    }

    /// A deep copy with `edits` made.
    fn rebuild(&self, value: &JValue, edits: &mut Edits<'_>, depth: usize) -> Answer {
        self.pay_copy(value)?;
        match value {
            JValue::Array(items) => self.below(depth, |depth| {
                let items = items.iter().map(|item| self.rebuild(item, edits, depth));
                Ok(JValue::array(items.collect::<Answer<_>>()?))
            }),
            JValue::Object(original) => self.below(depth, |depth| {
                // Taken out for the time being, as an update may hold its own target.
                let own = edits.remove(&Rc::as_ptr(original));
                let mut members = (**original).clone();
                for changes in own.iter().flatten() {
                    self.change(&mut members, changes)?;
                }
                for member in members.values_mut() {
                    *member = self.rebuild(member, edits, depth)?;
                }
                edits.extend(own.map(|own| (Rc::as_ptr(original), own)));
                Ok(JValue::Object(Rc::new(members)))
            }),
            scalar => Ok(scalar.clone()),
        }
    }

    fn change(&self, members: &mut JMap, changes: &[JValue]) -> Answer<()> {
        let [update, deletions] = changes else { return Err(Failure::Crashed) };
        if let JValue::Object(additions) = update {
            self.pay_copy(update)?;
            members.extend(additions.iter().map(|(key, value)| (key.clone(), value.clone())));
        }
        for name in items(deletions).iter().filter_map(JValue::as_str) {
            self.meter.read_text(name.len() + 4 * members.len())?;
            members.shift_remove(name);
        }
        Ok(())
    }
}
