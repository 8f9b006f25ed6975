//! Protobuf bytes to a tape. Fields pair by number, and unknown ones are kept as bytes.

use super::wire::{is_zero, plain_fields};
use crate::{
    Result,
    error::malformed,
    formats::varint::Input,
    record::{Cell, Slot, Span, Tape},
    schema::protobuf::{Encoding, Layout, WireField},
    shape::{NodeId, Shape},
};

#[inline]
pub(crate) fn decode<'a>(
    tape: &mut Tape<'a>,
    layouts: &[Option<Layout>],
    shape: &Shape,
    message: NodeId,
    payload: &'a [u8],
) -> Result<Cell<'a>> {
    let part = tape.open.len();
    tape.add_child(Cell::untyped(Slot::Bytes(payload)))?;
    let root =
        Decoder { tape, layouts, shape, is_eager: false }.message(message, part..part + 1, 0);
    tape.open.truncate(part);
    Ok(Cell::new(Slot::Record(root?), message))
}

/// As [`decode`], but it reads a nested message where it stands. That is right unless more of the
/// message or of its list comes later, which no encoder does by itself. It leaves such a record, and
/// any that has an error, to [`decode`].
#[inline]
pub(crate) fn decode_eagerly<'a>(
    tape: &mut Tape<'a>,
    layouts: &[Option<Layout>],
    shape: &Shape,
    message: NodeId,
    payload: &'a [u8],
) -> Result<Cell<'a>> {
    let (cells, open) = (tape.cells.len(), tape.open.len());
    if let Ok(root) =
        (Decoder { tape, layouts, shape, is_eager: true }).whole_message(message, payload, 0)
    {
        return Ok(Cell::new(Slot::Record(root), message));
    }
    tape.cells.truncate(cells);
    tape.open.truncate(open);
    decode(tape, layouts, shape, message, payload)
}

struct Decoder<'s, 'a> {
    tape: &'s mut Tape<'a>,
    layouts: &'s [Option<Layout>],
    shape: &'s Shape,
    is_eager: bool,
}

/// A first pass sets the scalars and puts the rest aside in [`Tape::open`], where each cell's
/// `node` holds its field's position for the moment. A second pass gathers those by field. So
/// lists and messages that arrive in pieces merge as the format demands, in linear time.
impl<'a> Decoder<'_, 'a> {
    /// Decodes the message whose pieces are the cells `parts` of [`Tape::open`].
    fn message(&mut self, id: NodeId, parts: std::ops::Range<usize>, depth: usize) -> Result<Span> {
        self.record(id, depth, |decoder, layout, start, depth| {
            parts.into_iter().try_for_each(|part| match decoder.tape.open[part].slot {
                Slot::Bytes(bytes) => decoder.scan(Input(bytes), id, layout, start, depth),
                _ => Ok(()),
            })
        })
    }

    #[inline(never)]
    fn whole_message(&mut self, id: NodeId, bytes: &'a [u8], depth: usize) -> Result<Span> {
        self.record(id, depth, |decoder, layout, start, depth| {
            decoder.scan(Input(bytes), id, layout, start, depth)
        })
    }

    /// Reads a message, or the run of them that is a list, whose first key has just been read.
    #[inline(always)]
    fn nested(
        &mut self,
        mut input: Input<'a>,
        field: &WireField,
        at: usize,
        depth: usize,
    ) -> Result<Input<'a>> {
        if !matches!(self.tape.cells[at].slot, Slot::Absent) {
            return Err(malformed("the message comes in pieces"));
        }
        if !field.repeated {
            self.tape.cells[at].slot =
                Slot::Record(self.whole_message(field.item, input.delimited()?, depth)?);
            return Ok(input);
        }
        let (mark, key) =
            (self.tape.open.len(), u64::from(field.number) << 3 | u64::from(Encoding::DELIMITED));
        loop {
            let item = self.whole_message(field.item, input.delimited()?, depth)?;
            self.tape.add_child(Cell::new(Slot::Record(item), field.item))?;
            let mut rest = input;
            if rest.0.is_empty() || rest.varint()? != key {
                self.tape.cells[at].slot = Slot::List(self.tape.close(mark));
                return Ok(input);
            }
            input = rest;
        }
    }

    /// Makes the cells of a message, and lets `scan` fill them.
    #[inline(always)]
    fn record(
        &mut self,
        id: NodeId,
        depth: usize,
        scan: impl FnOnce(&mut Self, &Layout, usize, usize) -> Result<()>,
    ) -> Result<Span> {
        let layout = Layout::of(self.layouts, id)?;
        let depth = self.tape.descend(depth)?;
        let start = self.tape.cells.len();
        self.tape.admit(layout.fields.len() + 1)?;
        self.tape
            .cells
            .extend(layout.fields.iter().map(|field| Cell::new(Slot::Absent, field.node)));
        self.tape.cells.push(Cell::ABSENT);

        let mark = self.tape.open.len();
        scan(self, layout, start, depth)?;
        if self.tape.open.len() > mark {
            self.gather(id, layout, start, mark, depth)?;
        }
        Ok(Span::new(start..start + layout.fields.len() + 1))
    }

    #[inline(always)]
    fn scan(
        &mut self,
        mut input: Input<'a>,
        id: NodeId,
        layout: &Layout,
        start: usize,
        depth: usize,
    ) -> Result<()> {
        loop {
            input.0 = plain_fields(input.0, layout, &mut self.tape.cells[start..]);
            if input.0.is_empty() {
                return Ok(());
            }
            input = self.other_field(input.0, id, layout, start, depth)?;
        }
    }

    /// Reads the field that leads `bytes`, and gives the rest.
    #[inline(never)]
    fn other_field(
        &mut self,
        bytes: &'a [u8],
        id: NodeId,
        layout: &Layout,
        start: usize,
        depth: usize,
    ) -> Result<Input<'a>> {
        let mut input = Input(bytes);
        let (number, wire_type) = input.field_key()?;
        let Some(position) = layout.position(number) else {
            return self.keep_unknown(bytes, layout, depth);
        };
        let field = &layout.fields[position];
        let is_message = (field.encoding, wire_type) == (Encoding::Message, Encoding::DELIMITED);
        if self.is_eager && is_message && !field.is_map && field.rivals.is_empty() {
            return self.nested(input, field, start + position, depth);
        }
        (self.field(&mut input, field, wire_type, start, position, depth))
            .map_err(|error| error.in_field(self.name(id, position)))?;
        field.rivals.iter().for_each(|rival| self.tape.cells[start + rival].slot = Slot::Absent);
        Ok(input)
    }

    /// Puts aside the unknown fields that lead `bytes`, and gives the rest.
    #[inline(never)]
    fn keep_unknown(
        &mut self,
        bytes: &'a [u8],
        layout: &Layout,
        depth: usize,
    ) -> Result<Input<'a>> {
        self.tape.has_unknown_fields = true;
        let (mut rest, levels) = (Input(bytes), self.tape.limits.depth.saturating_sub(depth));
        while let mut next @ Input([_, ..]) = rest {
            let (number, wire_type) = next.field_key()?;
            if layout.position(number).is_some() {
                break;
            }
            next.skip_field(number, wire_type, levels)?;
            rest = next;
        }
        self.put_aside(layout.fields.len(), Slot::Bytes(&bytes[..bytes.len() - rest.0.len()]))?;
        Ok(rest)
    }

    #[inline(never)]
    fn field(
        &mut self,
        input: &mut Input<'a>,
        field: &WireField,
        wire_type: u8,
        start: usize,
        position: usize,
        depth: usize,
    ) -> Result<()> {
        let encoding = field.encoding;
        if wire_type != encoding.wire_type() {
            // Kept as unknown, a tagged value under the wrong wire type would slip past its rule.
            if !field.repeated || wire_type != Encoding::DELIMITED || encoding == Encoding::Group {
                return Err(malformed("the field's wire type is not the schema's"));
            }
            let mut packed = Input(input.delimited()?);
            while !packed.0.is_empty() {
                self.put_aside(position, packed.scalar(encoding)?)?;
            }
            return Ok(());
        }
        let slot = match encoding {
            Encoding::Group => input
                .group(field.number, self.tape.limits.depth.saturating_sub(depth))
                .map(Slot::Bytes)?,
            _ => input.scalar(encoding)?,
        };
        let cell = &mut self.tape.cells[start + position];
        if field.repeated {
            self.put_aside(position, slot)
        } else if let Encoding::Message | Encoding::Group = encoding {
            if let Slot::Absent = cell.slot {
                // Where its pieces begin, in case a rival in its oneof displaces it.
                cell.slot = Slot::UInt(self.tape.open.len() as u64);
            }
            self.put_aside(position, slot)
        } else {
            cell.slot = if field.has_presence || !is_zero(slot) { slot } else { Slot::Absent };
            Ok(())
        }
    }

    #[inline(always)]
    fn put_aside(&mut self, position: usize, slot: Slot<'a>) -> Result<()> {
        self.tape.add_child(Cell::new(slot, NodeId(position as u32)))
    }

    #[inline(never)]
    fn gather(
        &mut self,
        id: NodeId,
        layout: &Layout,
        start: usize,
        mark: usize,
        depth: usize,
    ) -> Result<()> {
        let end = self.tape.open.len();
        let mut sorted = true;
        for at in mark..end {
            let position = self.tape.open[at].node.0 as usize;
            sorted &= at == mark || self.tape.open[at - 1].node.0 as usize <= position;
            if layout.fields.get(position).is_some_and(|field| !field.rivals.is_empty()) {
                let current = self.tape.cells[start + position].slot;
                if !matches!(current, Slot::UInt(first) if first <= at as u64) {
                    self.tape.open[at].slot = Slot::Absent;
                }
            }
        }
        if !sorted {
            self.tape.open[mark..].sort_by_key(|cell| cell.node);
        }

        let mut next = mark;
        while next < end {
            let position = self.tape.open[next].node;
            let count =
                self.tape.open[next..end].iter().take_while(|it| it.node == position).count();
            let (pieces, position) = (next..next + count, position.0 as usize);
            next += count;
            self.tape.cells[start + position].slot = match layout.fields.get(position) {
                None => self.unknown(pieces)?,
                Some(field) if field.repeated => (self.repeated(field, pieces, depth))
                    .map_err(|error| error.in_field(self.name(id, position)))?,
                Some(_) if matches!(self.tape.cells[start + position].slot, Slot::Absent) => {
                    continue;
                }
                Some(field) => {
                    let message = self.message(field.item, pieces, depth);
                    Slot::Record(message.map_err(|error| error.in_field(self.name(id, position)))?)
                }
            };
        }
        self.tape.open.truncate(mark);
        Ok(())
    }

    fn repeated(
        &mut self,
        field: &WireField,
        pieces: std::ops::Range<usize>,
        depth: usize,
    ) -> Result<Slot<'a>> {
        if field.is_map {
            return self.map(field, pieces, depth);
        }
        let span = self.tape.reserve(pieces.len())?;
        for (index, (piece, to)) in pieces.zip(span.range()).enumerate() {
            if let Encoding::Message | Encoding::Group = field.encoding {
                let item = self.message(field.item, piece..piece + 1, depth);
                self.tape.set(to, Slot::Record(item.map_err(|e| e.in_item(index))?), field.item);
            } else {
                self.tape.set(to, self.tape.open[piece].slot, field.item);
            }
        }
        Ok(Slot::List(span))
    }

    #[inline(never)]
    fn map(
        &mut self,
        field: &WireField,
        pieces: std::ops::Range<usize>,
        depth: usize,
    ) -> Result<Slot<'a>> {
        let span = self.tape.reserve(2 * pieces.len())?;
        for (index, (piece, to)) in pieces.zip(span.range().step_by(2)).enumerate() {
            let entry =
                self.message(field.item, piece..piece + 1, depth).map_err(|e| e.in_item(index))?;
            self.tape.cells.copy_within(entry.start as usize..entry.start as usize + 2, to);
        }
        Ok(Slot::Map(if span.len > 2 { self.without_repeats(span) } else { span }))
    }

    /// Of two entries with one key the last stays, so that no rule can judge one value while a
    /// reader takes another.
    fn without_repeats(&mut self, entries: Span) -> Span {
        // The end of `open` serves as the index to sort, so that nothing is allocated.
        let Tape { cells, open, .. } = &mut *self.tape;
        let mark = open.len();
        open.extend(
            entries.range().step_by(2).map(|at| Cell::new(cells[at].slot, NodeId(at as u32))),
        );
        let key = |cell: &Cell<'a>| match cell.slot {
            Slot::Str(text) => (text.len() as u64, text),
            Slot::Int(number) => (number as u64, ""),
            Slot::UInt(number) => (number, ""),
            Slot::Bool(flag) => (u64::from(flag), ""),
            _ => (0, ""),
        };
        open[mark..].sort_unstable_by_key(|cell| (key(cell), cell.node));
        for pair in open[mark..].windows(2).filter(|pair| key(&pair[0]) == key(&pair[1])) {
            cells[pair[0].node.0 as usize].slot = Slot::Null;
        }
        open.truncate(mark);
        let mut end = entries.start as usize;
        for at in entries.range().step_by(2) {
            if !matches!(cells[at].slot, Slot::Null) {
                cells.copy_within(at..at + 2, end);
                end += 2;
            }
        }
        Span::new(entries.start as usize..end)
    }

    #[inline(never)]
    fn unknown(&mut self, pieces: std::ops::Range<usize>) -> Result<Slot<'a>> {
        let start = self.tape.blob.len();
        for piece in pieces {
            if let Slot::Bytes(bytes) = self.tape.open[piece].slot {
                self.tape.add_blob(bytes)?;
            }
        }
        Ok(Slot::Blob(Span::new(start..self.tape.blob.len())))
    }

    #[cold]
    fn name(&self, message: NodeId, position: usize) -> &str {
        self.shape.record(message).map_or("", |record| &record.fields[position].name)
    }
}
