//! Avro bytes to a tape of the reader's types.

use super::{
    Dialect, Resolution,
    bind::{bind, default_of},
    conversion::Conversion,
    resolve::{Action, FieldStep, RecordAction, Step},
};
use crate::{
    Error, ErrorKind, Result,
    error::{malformed, unfit},
    formats::varint::{Input, cut, utf8},
    record::{Cell, Slot, Span, Tape},
    shape::{NodeId, Shape},
};

/// Nulls and empty records take no bytes, so nothing else stops five bytes from asking for billions.
const MOST_EMPTY_VALUES: u64 = 1 << 16;

/// Gives the datum and the number of bytes that follow it.
pub(crate) fn decode<'a>(
    tape: &mut Tape<'a>,
    resolution: &Resolution,
    reader: &Shape,
    payload: &'a [u8],
) -> Result<(Cell<'a>, usize)> {
    let steps = &resolution.steps;
    let empty_values_left = MOST_EMPTY_VALUES + payload.len() as u64;
    let (input, spare) = (Input(payload), tape.push(Cell::ABSENT));
    let mut decoder = Decoder { tape, steps, reader, input, spare, empty_values_left };
    decoder.value(0, spare, 0)?;
    Ok((decoder.tape.cells[spare], decoder.input.0.len()))
}

/// Reads a top-level `bytes`, which Confluent's clients write without its length.
pub(crate) fn decode_raw_bytes<'a>(
    tape: &mut Tape<'a>,
    resolution: &Resolution,
    payload: &'a [u8],
) -> Result<Cell<'a>> {
    let step = &resolution.steps[0];
    let slot = match &step.action {
        Action::String => Slot::Str(utf8(payload)?),
        Action::Convert(conversion) => conversion.of_bytes(tape, payload)?,
        Action::Mismatch(reason) => return Err(unfit(reason)),
        _ => Slot::Bytes(payload),
    };
    Ok(Cell::new(slot, step.node))
}

/// Gives `rounded` if `back`, the same number as an integer again, is the `number` that was written.
fn exactly<T>(number: i64, rounded: T, back: i128) -> Result<T> {
    match back == i128::from(number) {
        true => Ok(rounded),
        false => Err(unfit("the reader's floating-point type would round the integer")),
    }
}

struct Decoder<'s, 'a> {
    tape: &'s mut Tape<'a>,
    steps: &'s [Step],
    reader: &'s Shape,
    input: Input<'a>,
    /// A cell for values that go elsewhere next, or nowhere.
    spare: usize,
    empty_values_left: u64,
}

impl<'a> Decoder<'_, 'a> {
    /// Reads into the cell `at`, which is much quicker than handing a cell up.
    #[inline(always)]
    fn value(&mut self, step: usize, at: usize, depth: usize) -> Result<()> {
        let mut step = &self.steps[step];
        if let Action::Union(branches) = &step.action {
            step = &self.steps[*self.input.avro_choice(branches, "a union has no such branch")?];
        }
        match &step.action {
            Action::String => {
                let text = self.input.avro_string()?;
                self.tape.set(at, Slot::Str(text), step.node);
            }
            Action::Long => self.tape.set(at, Slot::Int(self.input.signed()?), step.node),
            Action::Int => self.tape.set(at, Slot::Int(self.input.avro_int()?.into()), step.node),
            Action::Record(record) => self.record(record, step.node, at, depth)?,
            _ => self.other(step, at, depth)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn other(&mut self, step: &Step, at: usize, depth: usize) -> Result<()> {
        let input = &mut self.input;
        let slot = match &step.action {
            Action::Convert(Conversion::DateToTimestamp(unit)) => {
                Conversion::of_days(input.avro_int()?, *unit)?
            }
            Action::Convert(conversion) => conversion.of_bytes(self.tape, input.avro_bytes()?)?,
            Action::Array(items) => self.array(*items, depth)?,
            Action::Map(values) => self.map(*values, depth)?,
            action => input.avro_scalar(action)?,
        };
        self.tape.set(at, slot, step.node);
        Ok(())
    }

    #[inline(never)]
    fn record(
        &mut self,
        record: &RecordAction,
        node: NodeId,
        at: usize,
        depth: usize,
    ) -> Result<()> {
        let depth = self.tape.descend(depth)?;
        let span = self.tape.reserve(record.width)?;
        let before = self.input.0.len();
        for FieldStep { name, step, position, .. } in &record.fields {
            let at = position.map_or(self.spare, |position| span.start as usize + position);
            self.value(*step, at, depth).map_err(|error| error.in_field(name))?;
        }
        if self.input.0.len() == before {
            self.spend_empty(record.fields.len() as u64)?;
        }
        if !record.filled.is_empty() {
            self.fill(record, node, span, depth)?;
        }
        self.tape.set(at, Slot::Record(span), node);
        Ok(())
    }

    /// Gives the fields that the writer lacks their constants and defaults.
    #[inline(never)]
    fn fill(
        &mut self,
        record: &RecordAction,
        node: NodeId,
        span: Span,
        depth: usize,
    ) -> Result<()> {
        let fields = self.reader.record(node).map_or(&[][..], |record| &record.fields);
        for (position, constant) in &record.filled {
            let field = &fields[*position];
            let cell = match constant {
                Some(value) => (self.tape.add_value(value, depth)).and_then(|cell| {
                    bind(self.tape, self.reader, cell, field.node, Dialect::RULE_JSON_FORM, depth)
                }),
                None => default_of(self.tape, self.reader, field, depth),
            };
            self.tape.cells[span.start as usize + position] =
                cell.map_err(|error| error.in_field(&field.name))?;
        }
        Ok(())
    }

    fn array(&mut self, items: usize, depth: usize) -> Result<Slot<'a>> {
        let depth = self.tape.descend(depth)?;
        let mark = self.tape.open.len();
        while let count @ 1.. = self.input.avro_block()? {
            let mut left = count;
            while left > 0 {
                let (index, before) = (self.tape.open.len() - mark, self.input.0.len());
                self.value(items, self.spare, depth).map_err(|error| error.in_item(index))?;
                if left == count && self.input.0.len() == before {
                    self.spend_empty(count)?;
                } else if left == count && count > before as u64 {
                    return Err(cut());
                }
                self.tape.add_child(self.tape.cells[self.spare])?;
                left -= 1;
            }
        }
        Ok(Slot::List(self.tape.close(mark)))
    }

    fn map(&mut self, values: usize, depth: usize) -> Result<Slot<'a>> {
        let depth = self.tape.descend(depth)?;
        let mark = self.tape.open.len();
        while let count @ 1.. = self.input.avro_block()? {
            if count > self.input.0.len() as u64 {
                return Err(cut());
            }
            for index in 0..count {
                let key = self.input.avro_string()?;
                // By position: in a damaged record, the "key" may be any bytes of the payload.
                self.value(values, self.spare, depth).map_err(|e| e.in_item(index as usize))?;
                self.tape.add_child(Cell::untyped(Slot::Str(key)))?;
                self.tape.add_child(self.tape.cells[self.spare])?;
            }
        }
        Ok(Slot::Map(self.tape.close_object(mark)))
    }

    fn spend_empty(&mut self, count: u64) -> Result<()> {
        self.empty_values_left = self.empty_values_left.checked_sub(count).ok_or_else(|| {
            let message = format!("more than {MOST_EMPTY_VALUES} values that take no bytes");
            Error::new(ErrorKind::Limit, message)
        })?;
        Ok(())
    }
}

impl<'a> Input<'a> {
    /// Reads a value that needs no room on a tape.
    #[inline]
    pub(super) fn avro_scalar(&mut self, action: &Action) -> Result<Slot<'a>> {
        Ok(match action {
            Action::Null => Slot::Null,
            Action::Bool => Slot::Bool(self.avro_bool()?),
            Action::Int => Slot::Int(self.avro_int()?.into()),
            Action::Long => Slot::Int(self.signed()?),
            Action::LongAsFloat => {
                let number = self.signed()?;
                Slot::Float(exactly(number, number as f32, number as f32 as i128)?)
            }
            Action::LongAsDouble => {
                let number = self.signed()?;
                Slot::Double(exactly(number, number as f64, number as f64 as i128)?)
            }
            Action::Float => Slot::Float(f32::from_le_bytes(self.array()?)),
            Action::FloatAsDouble => Slot::Double(f32::from_le_bytes(self.array()?).into()),
            Action::Double => Slot::Double(f64::from_le_bytes(self.array()?)),
            Action::String => Slot::Str(self.avro_string()?),
            Action::Bytes => Slot::Bytes(self.avro_bytes()?),
            Action::Fixed(size) => Slot::Bytes(self.take(*size as u64)?),
            Action::Enum(positions) => Slot::Enum(
                (self.avro_choice(positions, "an enum has no such symbol")?).ok_or_else(|| {
                    unfit("the reader's enum lacks the symbol and has no default")
                })?,
            ),
            Action::Mismatch(reason) => return Err(unfit(reason)),
            _ => return Err(malformed("the value is not a scalar")),
        })
    }

    #[inline(always)]
    pub(super) fn avro_string(&mut self) -> Result<&'a str> {
        utf8(self.avro_bytes()?)
    }
    #[inline(always)]
    pub(super) fn avro_bytes(&mut self) -> Result<&'a [u8]> {
        // A negative length becomes a huge one, which no input has.
        let length = self.signed()? as u64;
        self.take(length)
    }

    #[inline(always)]
    pub(super) fn avro_int(&mut self) -> Result<i32> {
        i32::try_from(self.signed()?).map_err(|_| malformed("an int has more than 32 bits"))
    }

    #[inline]
    pub(super) fn avro_bool(&mut self) -> Result<bool> {
        match self.array()? {
            [byte @ (0 | 1)] => Ok(byte == 1),
            _ => Err(malformed("a boolean is neither 0 nor 1")),
        }
    }

    #[inline(always)]
    pub(super) fn avro_choice<'c, T>(&mut self, choices: &'c [T], miss: &str) -> Result<&'c T> {
        let index = usize::try_from(self.signed()?).unwrap_or(usize::MAX);
        choices.get(index).ok_or_else(|| malformed(miss))
    }

    /// The number of items in the next block of an array or map; 0 ends it.
    #[inline(always)]
    pub(super) fn avro_block(&mut self) -> Result<u64> {
        let count = self.signed()?;
        if count < 0 {
            self.signed()?;
        }
        Ok(count.unsigned_abs())
    }
}
