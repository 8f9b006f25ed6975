//! The conversions that let one scalar stand for another.

mod moved;

use bigdecimal::ToPrimitive;

use super::{Binder, BytesAs, Dialect, Suits};
use crate::{
    Error, Logical, Provenance, Result,
    error::unfit,
    record::{Slot, Span, Tape, logical},
    shape::{Kind, Node, NodeId},
};
pub(crate) use moved::decimal_as_number;

impl<'a> Binder<'_, 'a> {
    /// `from` is what the untyped cell has in place of a type.
    pub(super) fn scalar(&mut self, slot: Slot<'a>, from: NodeId, node: &Node) -> Result<Slot<'a>> {
        let slot = match Provenance::from_id(from) {
            Some(provenance) => self.moved(slot, provenance, node)?,
            None => slot,
        };
        let text = self.tape.str(&slot);
        let bound = match (&node.kind, slot) {
            (Kind::Null, Slot::Null) | (Kind::Bool, Slot::Bool(_)) => Some(slot),
            (Kind::Null, Slot::List(Span { len: 0, .. })) if self.dialect.typed => Some(Slot::Null),
            (Kind::String, Slot::Str(_) | Slot::Text(_)) => Some(slot),
            (Kind::Int | Kind::Long | Kind::UInt | Kind::ULong, _) => {
                self.integer(slot, node).map(|number| in_range(number, &node.kind)).transpose()?
            }
            (Kind::Float | Kind::Double, _) => self.floating(slot, &node.kind)?,
            (Kind::Enum(symbols), _) => {
                let number = match (text, slot) {
                    (Some(symbol), _) => symbols.number(symbol),
                    // Only Protobuf's enums are numbers, and they are open.
                    (_, Slot::Int(number)) if self.shape.format == crate::Format::Protobuf => {
                        i32::try_from(number).ok()
                    }
                    _ => return Err(self.expected(node, slot)),
                };
                let unknown = || unfit(format!("not a symbol of the enum `{}`", symbols.name.full));
                Some(Slot::Enum(number.ok_or_else(unknown)?))
            }
            (Kind::Bytes | Kind::Fixed { .. }, _) => self.bytes(slot, node)?,
            _ => None,
        };
        bound.ok_or_else(|| self.expected(node, slot))
    }

    pub(super) fn suits(&self, slot: Slot<'a>, node: &Node) -> Suits {
        let is_text = matches!(slot, Slot::Str(_) | Slot::Text(_));
        let is_integer = matches!(slot, Slot::Int(_) | Slot::UInt(_));
        let is_number =
            is_integer || matches!(slot, Slot::Float(_) | Slot::Double(_) | Slot::Number(_));
        let is_decimal = matches!(node.logical, Some(Logical::Decimal { .. }));
        match (&node.kind, slot) {
            (Kind::Null, Slot::Null)
            | (Kind::Bool, Slot::Bool(_))
            | (Kind::Float, Slot::Float(_))
            | (Kind::Double, Slot::Double(_))
            | (Kind::Bytes | Kind::Fixed { .. }, Slot::Bytes(_) | Slot::Blob(_))
            | (Kind::Array(_), Slot::List(_))
            | (Kind::Record(_) | Kind::Map { .. }, Slot::Map(_)) => Suits::Naturally,
            (Kind::Int | Kind::Long, _) if is_integer => Suits::Naturally,
            (Kind::String | Kind::Enum(_), _) if is_text => Suits::Naturally,
            (Kind::Float | Kind::Double, _) if is_number => {
                if self.survives(slot, &node.kind) {
                    Suits::Converted
                } else {
                    Suits::Rounded
                }
            }
            (Kind::Float | Kind::Double, _) if is_text => Suits::Rounded,
            (Kind::Int | Kind::Long, _) if is_number => Suits::Rounded,
            (Kind::Int | Kind::Long, Slot::Map(_)) if node.logical.is_some() => Suits::Converted,
            (Kind::Int | Kind::Long, _) if is_text && node.logical.is_some() => Suits::Rounded,
            // Text that only a lenient decoder takes for base64 is more likely text.
            (Kind::Bytes | Kind::Fixed { .. }, _)
                if self.dialect.bytes_as == BytesAs::Base64
                    && node.logical.is_none()
                    && self.tape.str(&slot).is_some_and(|text| {
                        base64_simd::STANDARD.check(text.as_bytes()).is_err()
                    }) =>
            {
                Suits::Rounded
            }
            (Kind::Bytes | Kind::Fixed { .. }, _) if is_text || is_number && is_decimal => {
                Suits::Converted
            }
            (Kind::Bytes | Kind::Fixed { .. } | Kind::Record(_), Slot::List(_))
                if self.dialect.typed =>
            {
                Suits::Converted
            }
            _ => Suits::Not,
        }
    }

    fn expected(&self, node: &Node, slot: Slot<'a>) -> Error {
        unfit(format!("expected `{}`, found {}", node.kind.label(), self.describe(slot)))
    }

    /// The value as an integer, if it is exactly one.
    fn integer(&self, slot: Slot<'a>, node: &Node) -> Option<i128> {
        let whole = |number: f64| (number.fract() == 0.0).then_some(number as i128);
        match slot {
            Slot::Int(number) => Some(number.into()),
            Slot::UInt(number) => Some(number.into()),
            Slot::Float(number) => whole(number.into()),
            Slot::Double(number) => whole(number),
            Slot::Number(span) => logical::parse_decimal(&self.tape.text[span.range()])
                .filter(|number| number.is_integer())
                .map(|number| number.to_i128().unwrap_or(i128::MAX)),
            Slot::Map(entries) => self.system_time(entries, node.logical?).map(i128::from),
            _ => logical::time_number(self.tape.str(&slot)?, node.logical?).map(i128::from),
        }
    }

    fn system_time(&self, entries: Span, logical: Logical) -> Option<i64> {
        let (Logical::Timestamp(unit), [first, seconds, _, nanos]) =
            (logical, &self.tape.cells[entries.range()])
        else {
            return None;
        };
        match (self.tape.str(&first.slot)?, seconds.slot, nanos.slot) {
            ("secs_since_epoch", Slot::Int(seconds), Slot::Int(nanos)) => {
                logical::count(seconds, nanos.try_into().ok()?, unit)
            }
            _ => None,
        }
    }

    fn floating(&self, slot: Slot<'a>, kind: &Kind) -> Result<Option<Slot<'a>>> {
        let (wide, narrow) = match slot {
            Slot::Float(number) => (number.into(), number),
            Slot::Double(number) => (number, number as f32),
            Slot::Int(number) => (number as f64, number as f32),
            Slot::UInt(number) => (number as f64, number as f32),
            Slot::Number(span) => {
                let digits = &self.tape.text[span.range()];
                (digits.parse().unwrap_or(f64::MAX), digits.parse().unwrap_or(f32::INFINITY))
            }
            _ => match self.tape.str(&slot).filter(|_| !self.dialect.typed) {
                Some("NaN") => (f64::NAN, f32::NAN),
                Some("Infinity") => (f64::INFINITY, f32::INFINITY),
                Some("-Infinity") => (f64::NEG_INFINITY, f32::NEG_INFINITY),
                _ => return Ok(None),
            },
        };
        let is_float = matches!(kind, Kind::Float);
        let was_finite = wide.is_finite() || matches!(slot, Slot::Number(_));
        let overflows =
            was_finite && if is_float { !narrow.is_finite() } else { !wide.is_finite() };
        // Only a number that is floating-point already may be rounded.
        let rounds = match slot {
            Slot::Int(_) | Slot::UInt(_)
                if self.dialect.wrapped_unions || self.dialect.from_rule =>
            {
                !self.survives(slot, kind)
            }
            Slot::Number(span) if self.dialect.from_rule => {
                let mut shortest = zmij::Buffer::new();
                let shortest =
                    if is_float { shortest.format(narrow) } else { shortest.format(wide) };
                logical::parse_decimal(shortest)
                    != logical::parse_decimal(&self.tape.text[span.range()])
            }
            _ => false,
        };
        if overflows || rounds {
            return Err(unfit(format!("the number does not fit `{}`", kind.label())));
        }
        Ok(Some(if is_float { Slot::Float(narrow) } else { Slot::Double(wide) }))
    }

    /// Whether a number reads back as it was given after a trip through `float` or `double`.
    fn survives(&self, slot: Slot<'a>, kind: &Kind) -> bool {
        let is_float = matches!(kind, Kind::Float);
        let integer = |number: i128| match is_float {
            true => number as f32 as i128 == number,
            false => number as f64 as i128 == number,
        };
        let fraction = |number: f64| {
            !is_float || zmij::Buffer::new().format(number as f32).parse() == Ok(number)
        };
        match slot {
            Slot::Int(number) => integer(number.into()),
            Slot::UInt(number) => integer(number.into()),
            Slot::Double(number) => fraction(number),
            Slot::Number(span) => self.tape.text[span.range()].parse().is_ok_and(fraction),
            _ => true,
        }
    }

    fn bytes(&mut self, slot: Slot<'a>, node: &Node) -> Result<Option<Slot<'a>>> {
        let size = if let Kind::Fixed { size, .. } = node.kind { Some(size) } else { None };
        let bound = if let Slot::Bytes(_) | Slot::Blob(_) = slot {
            slot
        } else {
            let mut blob = std::mem::take(&mut self.tape.blob);
            let start = blob.len();
            let converted = convert(self.tape, slot, node.logical, size, self.dialect, &mut blob);
            self.tape.blob = blob;
            if !converted? {
                return Ok(None);
            }
            self.tape.add_blob(&[])?;
            Slot::Blob(Span::new(start..self.tape.blob.len()))
        };
        match size {
            Some(size) if self.tape.bytes(&bound).map(<[u8]>::len) != Some(size) => {
                Err(unfit(format!("`{}` takes exactly {size} bytes", node.kind.label())))
            }
            _ => Ok(Some(bound)),
        }
    }
}

/// Appends the bytes that a value stands for; false if it stands for none.
fn convert(
    tape: &Tape<'_>,
    slot: Slot<'_>,
    logical: Option<Logical>,
    size: Option<usize>,
    dialect: Dialect,
    out: &mut Vec<u8>,
) -> Result<bool> {
    let text = tape.str(&slot);
    let (mut integer, mut float) = (itoa::Buffer::new(), zmij::Buffer::new());
    // The bytes that a rule moves come with their provenance. Any other text is meant as a number,
    // unless it is a literal such as '\u0000', which no text from a person begins with.
    let is_number = |text: &str| {
        dialect.from_rule
            && matches!(logical, Some(Logical::Decimal { .. }))
            && !text.starts_with(|it: char| it.is_ascii_control() && !it.is_whitespace())
    };
    match (text, logical, slot) {
        (Some(text), ..) if dialect.bytes_as == BytesAs::Latin1 && !is_number(text) => {
            for character in text.chars() {
                let wide = |_| unfit("bytes as text take only the characters U+0000 to U+00FF");
                out.push(u8::try_from(character).map_err(wide)?);
            }
        }
        (.., Slot::List(items)) if dialect.typed => {
            for item in &tape.cells[items.range()] {
                let Slot::Int(byte @ 0..=255) = item.slot else { return Ok(false) };
                out.push(byte as u8);
            }
        }
        (_, Some(Logical::Decimal { precision, scale }), _) => {
            let Some(digits) = digits(tape, &slot, &mut integer, &mut float) else {
                return Ok(false);
            };
            logical::decimal_bytes(digits, (precision, scale), size, out)?;
        }
        (Some(text), Some(Logical::Uuid), _) => {
            let uuid = uuid::Uuid::try_parse(text).map_err(|_| unfit("expected a UUID"))?;
            out.extend_from_slice(uuid.as_bytes());
        }
        (Some(text), ..) if dialect.bytes_as == BytesAs::Base64 => {
            let bytes = base64_simd::forgiving_decode_to_vec(text.as_bytes());
            out.extend(bytes.map_err(|_| unfit("expected bytes in base64"))?);
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// A text, or the digits of a number.
pub(crate) fn digits<'t>(
    tape: &'t Tape<'_>,
    slot: &Slot<'t>,
    integer: &'t mut itoa::Buffer,
    float: &'t mut zmij::Buffer,
) -> Option<&'t str> {
    match *slot {
        Slot::Number(span) => Some(&tape.text[span.range()]),
        Slot::Int(number) => Some(integer.format(number)),
        Slot::UInt(number) => Some(integer.format(number)),
        Slot::Float(number) => Some(float.format(number)),
        Slot::Double(number) => Some(float.format(number)),
        _ => tape.str(slot),
    }
}

fn in_range<'a>(number: i128, kind: &Kind) -> Result<Slot<'a>> {
    let slot = match kind {
        Kind::Int => i32::try_from(number).map(|number| Slot::Int(number.into())),
        Kind::UInt => u32::try_from(number).map(|number| Slot::UInt(number.into())),
        Kind::ULong => u64::try_from(number).map(Slot::UInt),
        _ => i64::try_from(number).map(Slot::Int),
    };
    slot.map_err(|_| unfit(format!("the number does not fit `{}`", kind.label())))
}
