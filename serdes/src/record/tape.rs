//! The flat, reusable buffer that holds one record while rules run on it.
//!
//! A container is a span of neighbouring cells. Strings borrow from the input where they can and
//! otherwise lie in an arena, so a transform only repoints a cell.

use std::{
    ops::Range,
    sync::atomic::{AtomicU32, AtomicU64},
};

use super::key_bit;
use crate::{Limits, Result, Value, shape::NodeId};

/// One value and its type. The type is never a union: it is the branch that the value took.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub slot: Slot<'a>,
    pub node: NodeId,
    /// It is the schema's default for a field that the record lacked.
    pub defaulted: bool,
    /// Its union branch was chosen by its shape, since the value named none.
    pub is_guessed: bool,
    /// It is the name of a struct's field, and JSON escapes nothing in it.
    pub is_plain_name: bool,
}

#[derive(Clone, Copy)]
// With a whole word for the tag, every variant moves as three words.
#[repr(u64)]
pub(crate) enum Slot<'a> {
    /// A Protobuf field that is not set, or a field that has not been filled yet.
    Absent,
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Float(f32),
    Double(f64),
    /// A number in JSON's syntax, in the text arena.
    Number(Span),
    Str(&'a str),
    /// A string in the text arena.
    Text(Span),
    Bytes(&'a [u8]),
    /// Bytes in the byte arena.
    Blob(Span),
    Enum(i32),
    /// One cell for each field of its type. Protobuf adds one with the unknown fields' bytes.
    Record(Span),
    List(Span),
    /// Keys and values in turn.
    Map(Span),
    /// A value that says which union branch it wants. Three cells: a name, the position of a
    /// Rust variant or null, and the value.
    Named(Span),
    /// A value that is still ciphertext, and must not be given to the user's type. The number
    /// goes to [`Tape::withheld_taken`] if the type asks for the value.
    Withheld(u32),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub start: u32,
    pub len: u32,
}

#[derive(Default)]
pub(crate) struct Tape<'a> {
    pub cells: Vec<Cell<'a>>,
    /// The children of containers that are still open; they move to `cells` side by side.
    pub open: Vec<Cell<'a>>,
    pub text: String,
    pub blob: Vec<u8>,
    pub limits: Limits,
    /// A Protobuf message on it has a field that its schema lacks.
    pub has_unknown_fields: bool,
    /// The number of the last [`Slot::Withheld`] that was asked for, or zero. An error would not do,
    /// since a type may swallow it and take a default.
    pub withheld_taken: AtomicU32,
    /// What a JSON Schema's patterns have spent on this record.
    pub pattern_steps: AtomicU64,
}

impl<'a> Cell<'a> {
    pub const ABSENT: Self = Self::untyped(Slot::Absent);
    pub const NULL: Self = Self::untyped(Slot::Null);

    #[inline(always)]
    pub const fn untyped(slot: Slot<'a>) -> Self {
        Self::new(slot, NodeId::UNTYPED)
    }

    #[inline(always)]
    pub const fn new(slot: Slot<'a>, node: NodeId) -> Self {
        Self { slot, node, defaulted: false, is_guessed: false, is_plain_name: false }
    }
}

impl Span {
    #[inline(always)]
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, len: (range.end - range.start) as u32 }
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

impl<'a> Tape<'a> {
    /// A tape for cells that lie elsewhere, and point into no arena.
    #[expect(clippy::declare_interior_mutable_const, reason = "it only initialises a static")]
    pub const EMPTY: Self = Self {
        cells: Vec::new(),
        open: Vec::new(),
        text: String::new(),
        blob: Vec::new(),
        limits: Limits::DEFAULT,
        has_unknown_fields: false,
        withheld_taken: AtomicU32::new(0),
        pattern_steps: AtomicU64::new(0),
    };
    /// Adds a cell that belongs to no container, such as the root.
    #[inline]
    pub fn push(&mut self, cell: Cell<'a>) -> usize {
        self.cells.push(cell);
        self.cells.len() - 1
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, slot: Slot<'a>, node: NodeId) {
        self.cells[at] = Cell::new(slot, node);
    }

    /// Adds `count` absent cells, for a container whose size is known.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Result<Span> {
        let start = self.cells.len();
        self.admit(count)?;
        self.cells.extend(std::iter::repeat_n(Cell::ABSENT, count));
        Ok(Span::new(start..start + count))
    }

    /// Adds a child to the innermost open container.
    #[inline(always)]
    pub fn add_child(&mut self, cell: Cell<'a>) -> Result<()> {
        self.admit(1)?;
        self.open.push(cell);
        Ok(())
    }

    /// Ends the container that began when `open` had the length `mark`.
    #[inline]
    pub fn close(&mut self, mark: usize) -> Span {
        let start = self.cells.len();
        self.cells.extend_from_slice(&self.open[mark..]);
        self.open.truncate(mark);
        Span::new(start..self.cells.len())
    }

    #[inline(always)]
    pub fn admit(&self, count: usize) -> Result<()> {
        if (self.cells.len() + self.open.len()).saturating_add(count) > self.limits.record_values {
            return Err(self.limits.too_many_values());
        }
        Ok(())
    }

    /// Runs `work` on a record that has no type yet, with [that depth](Limits::depth_in_rules).
    pub fn while_untyped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let limits = self.limits;
        self.limits.depth = limits.depth_in_rules();
        let result = work(self);
        self.limits = limits;
        result
    }

    /// The depth of a container's children, if the limit allows them.
    #[inline(always)]
    pub fn descend(&self, depth: usize) -> Result<usize> {
        if depth >= self.limits.depth {
            return Err(self.limits.too_deep());
        }
        Ok(depth + 1)
    }

    #[inline(always)]
    pub fn add_text(&mut self, text: &str) -> Result<Span> {
        let start = self.text.len();
        self.admit_bytes(start, text.len())?;
        self.text.push_str(text);
        Ok(Span::new(start..start + text.len()))
    }

    #[inline]
    pub fn add_blob(&mut self, bytes: &[u8]) -> Result<Span> {
        let start = self.blob.len();
        self.admit_bytes(start, bytes.len())?;
        self.blob.extend_from_slice(bytes);
        Ok(Span::new(start..start + bytes.len()))
    }

    /// An arena keeps what each transform replaced, so it may outgrow a record several times.
    #[inline(always)]
    fn admit_bytes(&self, held: usize, more: usize) -> Result<()> {
        let total = held + more;
        if total > self.limits.record_bytes
            && total > self.limits.record_bytes.saturating_mul(8).min(u32::MAX as usize)
        {
            return Err(self.limits.record_too_large());
        }
        Ok(())
    }

    #[inline(always)]
    pub fn str<'s>(&'s self, slot: &Slot<'s>) -> Option<&'s str> {
        match *slot {
            Slot::Str(text) => Some(text),
            Slot::Text(span) => Some(&self.text[span.range()]),
            _ => None,
        }
    }

    /// The bytes of an object's key.
    #[inline(always)]
    pub fn key<'s>(&'s self, cell: &Cell<'s>) -> &'s [u8] {
        match cell.slot {
            Slot::Str(text) => text.as_bytes(),
            Slot::Text(span) => &self.text.as_bytes()[span.range()],
            _ => &[],
        }
    }

    #[inline(always)]
    pub fn bytes<'s>(&'s self, slot: &Slot<'s>) -> Option<&'s [u8]> {
        match *slot {
            Slot::Bytes(bytes) => Some(bytes),
            Slot::Blob(span) => Some(&self.blob[span.range()]),
            _ => None,
        }
    }

    pub fn add_named(
        &mut self,
        name: Slot<'a>,
        variant: Option<u32>,
        value: Cell<'a>,
    ) -> Result<Cell<'a>> {
        let variant = variant.map_or(Slot::Null, |position| Slot::Int(position.into()));
        let span = self.reserve(3)?;
        self.cells[span.range()].copy_from_slice(&[
            Cell::untyped(name),
            Cell::untyped(variant),
            value,
        ]);
        Ok(Cell::untyped(Slot::Named(span)))
    }

    /// The value inside any number of [`Slot::Named`].
    #[inline]
    pub fn unnamed(&self, mut cell: Cell<'a>) -> Cell<'a> {
        while let Slot::Named(span) = cell.slot {
            cell = self.cells[span.start as usize + 2];
        }
        cell
    }

    /// Copies a dynamic value in, without a type.
    pub fn add_value(&mut self, value: &Value, depth: usize) -> Result<Cell<'a>> {
        let mark = self.open.len();
        Ok(Cell::untyped(match value {
            Value::Null => Slot::Null,
            Value::Bool(flag) => Slot::Bool(*flag),
            Value::Int(number) => Slot::Int(*number),
            Value::UInt(number) => Slot::UInt(*number),
            Value::Double(number) => Slot::Double(*number),
            Value::Number(digits) => super::number::parse(self, digits)?,
            Value::String(text) => Slot::Text(self.add_text(text)?),
            Value::Bytes(bytes) => Slot::Blob(self.add_blob(bytes)?),
            Value::List(items) => {
                let depth = self.descend(depth)?;
                for item in items {
                    let item = self.add_value(item, depth)?;
                    self.add_child(item)?;
                }
                Slot::List(self.close(mark))
            }
            Value::Map(entries) => {
                let depth = self.descend(depth)?;
                for (key, value) in entries {
                    let key = Slot::Text(self.add_text(key)?);
                    let value = self.add_value(value, depth)?;
                    self.add_child(Cell::untyped(key))?;
                    self.add_child(value)?;
                }
                Slot::Map(self.close_object(mark))
            }
            Value::Moved(provenance, value) => {
                // A note on a value is no level of the record, but a chain of them must end.
                let is_chain = matches!(**value, Value::Moved(..) | Value::Branch(..));
                let depth = if is_chain { self.descend(depth)? } else { depth };
                let slot = self.add_value(value, depth)?.slot;
                return Ok(Cell::new(slot, provenance.id()));
            }
            Value::Branch(name, value) => {
                let name = Slot::Text(self.add_text(name)?);
                let is_chain = matches!(**value, Value::Branch(..));
                let value =
                    self.add_value(value, if is_chain { self.descend(depth)? } else { depth })?;
                return self.add_named(name, None, value);
            }
        }))
    }

    /// Ends a container of string keys and values. Of two equal keys the last value stays, so
    /// that no rule can judge one value while a reader takes another.
    pub fn close_object(&mut self, mark: usize) -> Span {
        const COMPARED_PAIRWISE: usize = 16;
        let entries = &self.open[mark..];
        let key = |entry: usize| self.key(&entries[2 * entry]);
        let count = entries.len() / 2;
        if count <= COMPARED_PAIRWISE {
            let (mut seen, mut repeated) = (0u64, false);
            for entry in 0..count {
                let bit = key_bit(key(entry));
                repeated |= seen & bit != 0 && (0..entry).any(|earlier| key(earlier) == key(entry));
                seen |= bit;
            }
            if !repeated {
                return self.close(mark);
            }
        }
        self.close_without_repeats(mark)
    }

    fn close_without_repeats(&mut self, mark: usize) -> Span {
        // The end of `cells` serves as the index to sort, so that nothing is allocated.
        let start = self.cells.len();
        let positions = (mark..self.open.len()).step_by(2);
        self.cells.extend(positions.map(|at| Cell::untyped(Slot::UInt(at as u64))));
        let Self { cells, open, text, .. } = self;
        let position =
            |cell: &Cell<'_>| if let Slot::UInt(at) = cell.slot { at as usize } else { 0 };
        let key = |open: &[Cell<'a>], cell: &Cell<'_>| match open[position(cell)].slot {
            Slot::Str(key) => key,
            Slot::Text(span) => &text[span.range()],
            _ => "",
        };
        cells[start..].sort_unstable_by_key(|cell| {
            let key = key(open, cell);
            (key.len(), key, position(cell))
        });
        for pair in cells[start..].windows(2) {
            if key(open, &pair[0]) == key(open, &pair[1]) {
                open[position(&pair[0]) + 1] = Cell::ABSENT;
            }
        }
        cells.truncate(start);
        let kept =
            open[mark..].chunks_exact(2).filter(|pair| !matches!(pair[1].slot, Slot::Absent));
        cells.extend(kept.flatten());
        open.truncate(mark);
        Span::new(start..cells.len())
    }

    /// The bytes in use.
    #[inline]
    pub fn footprint(&self) -> usize {
        (self.cells.len() + self.open.len()) * size_of::<Cell<'_>>()
            + self.text.len()
            + self.blob.len()
    }

    /// Empties the tape, keeping its memory.
    #[inline(always)]
    pub fn clear(&mut self) {
        self.cells.clear();
        self.open.clear();
        self.text.clear();
        self.blob.clear();
        (self.has_unknown_fields, self.withheld_taken) = (false, AtomicU32::new(0));
        self.pattern_steps = AtomicU64::new(0);
    }

    /// As [`clear`](Self::clear), and frees the tape from its input's lifetime.
    #[inline(always)]
    pub fn recycle<'b>(mut self) -> Tape<'b> {
        self.clear();
        // Collecting into cells of the same layout reuses the allocation.
        let emptied = |cells: Vec<Cell<'_>>| cells.into_iter().map(|_| Cell::ABSENT).collect();
        let Self {
            cells,
            open,
            text,
            blob,
            limits,
            has_unknown_fields,
            withheld_taken,
            pattern_steps,
        } = self;
        Tape {
            cells: emptied(cells),
            open: emptied(open),
            text,
            blob,
            limits,
            has_unknown_fields,
            withheld_taken,
            pattern_steps,
        }
    }

    /// Copies what the cells borrow into the arenas, so that the tape outlives its input.
    pub fn detach<'b>(mut self) -> Result<Tape<'b>> {
        let cells = std::mem::take(&mut self.cells);
        let detached =
            cells.into_iter().map(|Cell { slot, node, defaulted, is_guessed, .. }| {
                let slot = match slot {
                    Slot::Str(text) => Slot::Text(self.add_text(text)?),
                    Slot::Bytes(bytes) => Slot::Blob(self.add_blob(bytes)?),
                    Slot::Absent => Slot::Absent,
                    Slot::Null => Slot::Null,
                    Slot::Bool(flag) => Slot::Bool(flag),
                    Slot::Int(number) => Slot::Int(number),
                    Slot::UInt(number) => Slot::UInt(number),
                    Slot::Float(number) => Slot::Float(number),
                    Slot::Double(number) => Slot::Double(number),
                    Slot::Number(span) => Slot::Number(span),
                    Slot::Text(span) => Slot::Text(span),
                    Slot::Blob(span) => Slot::Blob(span),
                    Slot::Enum(number) => Slot::Enum(number),
                    Slot::Record(span) => Slot::Record(span),
                    Slot::List(span) => Slot::List(span),
                    Slot::Map(span) => Slot::Map(span),
                    Slot::Named(span) => Slot::Named(span),
                    Slot::Withheld(number) => Slot::Withheld(number),
                };
                Ok(Cell { defaulted, is_guessed, ..Cell::new(slot, node) })
            });
        let cells = detached.collect::<Result<_>>()?;
        let (text, blob) = (std::mem::take(&mut self.text), std::mem::take(&mut self.blob));
        Ok(Tape {
            cells,
            text,
            blob,
            has_unknown_fields: self.has_unknown_fields,
            ..self.recycle()
        })
    }
}
