//! The walk of JSON Schema, which follows the value and the schema together.

use std::{collections::BTreeSet, fmt::Write, ops::Range};

use super::{Leaf, LeafName, Navigator, Patterns, Selector, Trail, Visitor, navigator::Types};
use crate::{
    Result, TagReach,
    formats::json::Subschema,
    record::{Slot, Span, Tape},
    rules::{FieldSite, FieldType, Halt},
    schema::{NodeId, RecordType, TagPattern},
};

pub(crate) struct JsonWalk {
    navigator: Navigator,
    /// The tags of each subschema, then those of each pattern, and whether the rule wants them.
    tag_lists: Vec<(Vec<String>, bool)>,
    patterns: Vec<TagPattern>,
    /// For each subschema the members worth entering, if they are few and known.
    members: Vec<Option<Vec<Box<str>>>>,
    takes_all_fields: bool,
    /// A pattern can tag any member, declared or not.
    enters_everything: bool,
    needs_paths: bool,
    as_java: bool,
}

#[derive(Clone, Copy)]
struct Place {
    at: usize,
    parent: usize,
    /// The name of the nearest member.
    key: Option<usize>,
    cover: Cover,
}

#[derive(Clone, Copy, PartialEq)]
enum Cover {
    None,
    /// Java hands an object's tags to its plain members, and no further.
    IfPlain,
    Whole,
}

impl JsonWalk {
    pub fn new(record: &RecordType, selector: &Selector<'_>, patterns: Patterns) -> Result<Self> {
        const FEW: usize = 16;
        let takes_all_fields = selector.tags.is_empty();
        let takes = |name: Option<&str>| {
            takes_all_fields && (selector.could_act)(&FieldSite { name, ..FieldSite::default() })
        };
        let takes_undeclared =
            |schema: &Subschema| schema.undeclared().next().is_some() && takes(None);
        let navigator = Navigator::new(record, selector.reach, selector.all_branches, |schema| {
            selector.wants(&schema.tags)
                || schema.properties.iter().any(|(name, _)| takes(Some(name)))
                || takes_undeclared(schema)
        })?;
        let members = navigator.subschemas().iter().map(|schema| {
            let worth =
                |(name, child): &&(String, usize)| navigator.matters[*child] || takes(Some(name));
            let names: Vec<_> =
                schema.properties.iter().filter(worth).map(|it| it.0.as_str().into()).collect();
            let is_open =
                schema.undeclared().any(|it| navigator.matters[it]) || takes_undeclared(schema);
            (!is_open && names.len() <= FEW).then_some(names)
        });
        let enters_everything = patterns.iter().any(|(_, tags)| selector.wants(tags));
        let (patterns, pattern_tags): (Vec<_>, Vec<_>) = patterns.into_iter().unzip();
        let inline_tags = navigator.subschemas().iter().map(|schema| schema.tags.clone());
        let tag_lists = inline_tags.chain(pattern_tags).map(|tags| {
            let is_wanted = selector.wants(&tags);
            (tags, is_wanted)
        });
        Ok(Self {
            tag_lists: tag_lists.collect(),
            members: members.collect(),
            needs_paths: selector.needs_full_names || !patterns.is_empty(),
            as_java: selector.reach == TagReach::Java,
            navigator,
            patterns,
            takes_all_fields,
            enters_everything,
        })
    }

    pub fn depends_on_values(&self) -> bool {
        self.navigator.depends_on_values()
    }

    pub fn run(
        &self,
        tape: &mut Tape<'_>,
        root: usize,
        trail: &mut Trail,
        visitor: &mut impl Visitor,
    ) -> Result<(), Halt> {
        self.navigator.begin(trail);
        for path in [&mut trail.path, &mut trail.bare_path] {
            path.clear();
            path.push('$');
        }
        let place = Place { at: root, parent: root, key: None, cover: Cover::None };
        Walker { walk: self, tape, trail, visitor }.value(place, 0, 0)
    }
}

struct Walker<'s, 'a, V> {
    walk: &'s JsonWalk,
    tape: &'s mut Tape<'a>,
    trail: &'s mut Trail,
    visitor: &'s mut V,
}

impl<V: Visitor> Walker<'_, '_, V> {
    /// The value's own subschemas are on the stack from `from` on, and its own tag lists from
    /// `tags_from`; both are taken off.
    fn value(&mut self, mut place: Place, from: usize, tags_from: usize) -> Result<(), Halt> {
        let own_end = self.walk.navigator.expand(self.tape, place.at, from, self.trail)?;
        let active = from..self.trail.stack.len();
        let tagging = match self.walk.as_java {
            true if place.key.is_some_and(|key| key + 1 == place.at) => from..own_end,
            true => from..from,
            false => active.clone(),
        };
        for index in tagging {
            self.take_tags(self.trail.stack[index], &mut place);
        }
        match self.tape.cells[place.at].slot {
            Slot::Map(span) => self.members(span, place, active)?,
            Slot::List(span) => self.items(span, place, active)?,
            Slot::Null | Slot::Absent => {}
            _ => self.leaf(place, active)?,
        }
        self.trail.stack.truncate(from);
        self.trail.tag_lists.truncate(tags_from);
        Ok(())
    }

    #[inline]
    fn take_tags(&mut self, list: usize, place: &mut Place) {
        let (tags, is_wanted) = &self.walk.tag_lists[list];
        if !tags.is_empty() {
            self.trail.tag_lists.push(list);
        }
        if *is_wanted {
            place.cover = Cover::Whole;
        }
    }

    fn members(&mut self, span: Span, object: Place, active: Range<usize>) -> Result<(), Halt> {
        let walk = self.walk;
        let cover = match object.cover {
            Cover::Whole if walk.as_java => Cover::IfPlain,
            Cover::Whole => Cover::Whole,
            _ => Cover::None,
        };
        let enters_all = cover != Cover::None || walk.enters_everything;
        for key in span.range().step_by(2) {
            let name = self.tape.str(&self.tape.cells[key].slot).unwrap_or_default();
            let lists = |at: &usize| {
                walk.members[*at].as_ref().is_none_or(|names| names.iter().any(|it| **it == *name))
            };
            if !enters_all && !self.trail.stack[active.clone()].iter().any(lists) {
                continue;
            }
            let (from, tags_from) = (self.trail.stack.len(), self.trail.tag_lists.len());
            let lengths = (self.trail.path.len(), self.trail.bare_path.len());
            if walk.needs_paths {
                for path in [&mut self.trail.path, &mut self.trail.bare_path] {
                    path.extend([".", name]);
                }
            }
            walk.navigator.member(self.tape, key, active.clone(), self.trail);
            let mut place = Place { at: key + 1, parent: object.at, key: Some(key), cover };
            if !walk.as_java || self.trail.stack.len() > from {
                self.take_pattern_tags(&mut place);
                self.value(place, from, tags_from)?;
            }
            self.trail.path.truncate(lengths.0);
            self.trail.bare_path.truncate(lengths.1);
        }
        Ok(())
    }

    #[inline]
    fn take_pattern_tags(&mut self, place: &mut Place) {
        let first_list = self.walk.tag_lists.len() - self.walk.patterns.len();
        for (index, pattern) in self.walk.patterns.iter().enumerate() {
            if pattern.matches(&self.trail.path) || pattern.matches(&self.trail.bare_path) {
                self.take_tags(first_list + index, place);
            }
        }
    }

    fn items(&mut self, span: Span, list: Place, active: Range<usize>) -> Result<(), Halt> {
        let cover = if list.cover == Cover::Whole { Cover::Whole } else { Cover::None };
        let length = self.trail.path.len();
        for (index, at) in span.range().enumerate() {
            let (from, tags_from) = (self.trail.stack.len(), self.trail.tag_lists.len());
            self.walk.navigator.item(self.tape, (at, index), active.clone(), self.trail)?;
            let mut place = Place { at, cover, ..list };
            if self.walk.needs_paths {
                let _ = write!(self.trail.path, "[{index}]");
                if !self.walk.as_java {
                    self.take_pattern_tags(&mut place);
                }
            }
            self.value(place, from, tags_from)?;
            self.trail.path.truncate(length);
        }
        Ok(())
    }

    fn leaf(&mut self, place: Place, active: Range<usize>) -> Result<(), Halt> {
        let Self { walk, trail, .. } = self;
        let declared = trail.stack[active].iter().map(|&at| walk.navigator.types[at].0);
        let types = Types(declared.fold(0, |all, types| all | types));
        let is_selected = match place.cover {
            Cover::Whole => !walk.as_java || types.0 != 0,
            Cover::IfPlain => types.0.count_ones() == 1,
            Cover::None => walk.takes_all_fields && place.key.is_some() && types.0 != 0,
        };
        if !is_selected {
            return Ok(());
        }
        let field_type = match self.tape.cells[place.at].slot {
            Slot::Str(_) | Slot::Text(_) => FieldType::String,
            Slot::Bool(_) => FieldType::Boolean,
            Slot::Int(_) | Slot::UInt(_) if types.numeric() != Types::NUMBER_ONLY => FieldType::Int,
            _ => FieldType::Double,
        };
        let merged: Vec<_>;
        let tags = match trail.tag_lists[..] {
            [] => &[][..],
            [only] => &walk.tag_lists[only].0,
            _ => {
                let all = trail.tag_lists.iter().flat_map(|&list| &walk.tag_lists[list].0);
                merged = all.collect::<BTreeSet<_>>().into_iter().cloned().collect();
                &merged
            }
        };
        let leaf = Leaf {
            at: place.at,
            parent: place.parent,
            declared: NodeId::UNTYPED,
            name: place.key.map_or(LeafName::Declared(""), LeafName::Key),
            full_name: &trail.path,
            tags,
            field_type,
        };
        self.visitor.leaf(self.tape, &leaf)
    }
}
