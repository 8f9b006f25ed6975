//! The fast path of validation, for a schema whose objects and arrays say only what they hold.
//!
//! It checks types, required properties and items itself, and gives the `jsonschema` crate each scalar
//! that has other keywords. It only ever vouches for a value: the crate decides on any other.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::{JsonSchema, Subschema};
use crate::{
    record::{Cell, Slot, Tape, is_same_key},
    support::with_deep_stack,
};

/// A check for each subschema.
pub(crate) struct Structure(Vec<Check>);

#[derive(Default)]
struct Check {
    /// The bits of the types that it admits.
    types: u8,
    /// The subschema that the crate has to be asked about, which has no others inside it.
    delegated: Option<usize>,
    /// Sorted by name.
    properties: Vec<Property>,
    /// For each position in an object, the property that first stood there.
    usual: Vec<AtomicU32>,
    required: usize,
    others: Option<usize>,
    items: Option<usize>,
}

struct Property {
    name: Box<str>,
    check: usize,
    is_required: bool,
}

const INTEGER: u8 = 1;
const FRACTION: u8 = 2;
const STRING: u8 = 4;
const BOOLEAN: u8 = 8;
const NULL: u8 = 16;
const ARRAY: u8 = 32;
const OBJECT: u8 = 64;

impl Structure {
    pub fn new(all: &[Subschema]) -> Option<Self> {
        // A subschema that only refers to another is that one. No chain of them is endless.
        let target = |at| {
            let next = |at: &usize| all[*at].references.first().copied();
            std::iter::successors(Some(at), next).take(all.len()).last().unwrap_or(at)
        };
        let check = |(at, schema): (usize, &Subschema)| {
            let is_leaf = schema.children().chain(schema.not).next().is_none();
            if !schema.has_only_structure || !schema.prefix_items.is_empty() {
                return is_leaf.then(|| Check { delegated: Some(at), ..Check::default() });
            }
            let says_more = schema.children().count() > 1
                || !schema.types.is_empty()
                || !schema.required.is_empty();
            let required: std::collections::HashSet<_> = schema.required.iter().collect();
            let property = |(name, child): &(String, usize)| Property {
                name: name.as_str().into(),
                check: target(*child),
                is_required: required.contains(name),
            };
            let mut properties: Vec<_> = schema.properties.iter().map(property).collect();
            properties.sort_by(|one, other| one.name.cmp(&other.name));
            let declares_required =
                properties.iter().filter(|it| it.is_required).count() == required.len();
            (declares_required && (schema.references.is_empty() || !says_more)).then(|| Check {
                types: schema
                    .types
                    .iter()
                    .map(|it| type_bits(it))
                    .reduce(|a, b| a | b)
                    .unwrap_or(u8::MAX),
                delegated: None,
                usual: properties.iter().map(|_| AtomicU32::new(u32::MAX)).collect(),
                properties,
                required: required.len(),
                others: schema.additional_properties.map(target),
                items: schema.items.map(target),
            })
        };
        let mut checks: Vec<_> = all.iter().enumerate().map(check).collect::<Option<_>>()?;
        checks[0] = check((target(0), &all[target(0)]))?;
        Some(Self(checks))
    }
}

impl JsonSchema {
    /// Whether the record is sure to be valid.
    #[inline]
    pub fn vouches_for(&self, tape: &Tape<'_>, root: &Cell<'_>) -> bool {
        self.structure
            .as_ref()
            .is_some_and(|it| Checker { schema: self, checks: &it.0, tape }.passes(0, root))
    }
}

struct Checker<'s> {
    schema: &'s JsonSchema,
    checks: &'s [Check],
    tape: &'s Tape<'s>,
}

impl Checker<'_> {
    #[inline(always)]
    fn passes(&self, check: usize, cell: &Cell<'_>) -> bool {
        let check = &self.checks[check];
        let bit = match cell.slot {
            Slot::Str(_) | Slot::Text(_) => STRING,
            Slot::Int(_) | Slot::UInt(_) => INTEGER,
            Slot::Float(_) | Slot::Double(_) | Slot::Number(_) => FRACTION,
            Slot::Bool(_) => BOOLEAN,
            Slot::Null => NULL,
            _ => 0,
        };
        check.types & bit != 0 || self.passes_inside(check, cell)
    }

    #[inline(never)]
    fn passes_inside(&self, check: &Check, cell: &Cell<'_>) -> bool {
        match cell.slot {
            Slot::List(span) if check.types & ARRAY != 0 => check.items.is_none_or(|items| {
                self.tape.cells[span.range()].iter().all(|it| self.passes(items, it))
            }),
            Slot::Map(span) if check.types & OBJECT != 0 => {
                let mut required = 0;
                for (position, pair) in
                    self.tape.cells[span.range()].as_chunks::<2>().0.iter().enumerate()
                {
                    let property = check.property(position, self.tape.key(&pair[0]));
                    required += usize::from(property.is_some_and(|it| it.is_required));
                    if !property
                        .map(|it| it.check)
                        .or(check.others)
                        .is_none_or(|it| self.passes(it, &pair[1]))
                    {
                        return false;
                    }
                }
                required == check.required
            }
            _ => check.delegated.is_some_and(|at| match self.schema.branch_tests[at].get() {
                Some(test) => {
                    test.as_ref().is_ok_and(|it| matches!(it.passes(self.tape, cell), Ok(true)))
                }
                None => with_deep_stack(0, || self.schema.branch_test(at))
                    .is_ok_and(|it| matches!(it.passes(self.tape, cell), Ok(true))),
            }),
        }
    }
}

impl Check {
    #[inline(always)]
    fn property(&self, position: usize, name: &[u8]) -> Option<&Property> {
        let usual =
            self.usual.get(position).and_then(|it| self.properties.get(it.load(Relaxed) as usize));
        usual
            .filter(|it| is_same_key(it.name.as_bytes(), name))
            .or_else(|| self.search(position, name))
    }

    #[inline(never)]
    fn search(&self, position: usize, name: &[u8]) -> Option<&Property> {
        let found = self.properties.binary_search_by(|it| it.name.as_bytes().cmp(name)).ok()?;
        // Written once: threads that kept correcting it would fight over its cache line.
        if let Some(usual) = self.usual.get(position).filter(|it| it.load(Relaxed) == u32::MAX) {
            usual.store(found as u32, Relaxed);
        }
        Some(&self.properties[found])
    }
}

fn type_bits(name: &str) -> u8 {
    match name {
        "integer" => INTEGER,
        "number" => INTEGER | FRACTION,
        "string" => STRING,
        "boolean" => BOOLEAN,
        "null" => NULL,
        "array" => ARRAY,
        "object" => OBJECT,
        _ => 0,
    }
}
