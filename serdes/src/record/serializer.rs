//! Any serde value to untyped cells.

use serde::{Serialize, Serializer, ser};

use super::{Cell, SerdeError, Slot, Tape, json, key_bit, number, time_unit};
use crate::{Result, error::unfit};

/// The name that marks an integer which a serde adapter made. No Avro type can have it.
pub(crate) const ADAPTED: &str = "#[serde(with)]";

/// What becomes of the names of structs and variants.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Names {
    /// They stay, as [`Slot::Named`], to choose a union's branch.
    Keep,
    /// As in `serde_json`: a variant is an object with one member.
    AsJson,
}

#[inline]
pub(crate) fn to_tape<'a, T: Serialize + ?Sized>(
    tape: &mut Tape<'a>,
    value: &T,
    names: Names,
    depth: usize,
) -> Result<Cell<'a>> {
    value
        .serialize(&mut TapeSerializer { tape, names, depth, variant: None })
        .map_err(|error| error.0)?;
    Ok(tape.open.pop().unwrap_or(Cell::NULL))
}

/// A whole record as JSON. A variant that is named after the record's type is that record, as on a
/// read; wrapped in the name, its fields would not be where the schema tags them.
#[inline]
pub(crate) fn record_to_tape<'a, 'n, T: Serialize + ?Sized>(
    tape: &mut Tape<'a>,
    value: &T,
    record_name: impl FnOnce(&str) -> Option<&'n str>,
) -> Result<Cell<'a>> {
    let mut serializer = TapeSerializer { tape, names: Names::AsJson, depth: 0, variant: None };
    value.serialize(&mut serializer).map_err(|error| error.0)?;
    let (variant, root) = (serializer.variant, tape.open.pop().unwrap_or(Cell::NULL));
    if let (Some((name, at)), Slot::Map(span)) = (variant, root.slot)
        && at == span.start
        && span.len == 2
        && record_name(name).is_some_and(|full| {
            name == full
                || full.rsplit('.').next().is_some_and(|simple| name.eq_ignore_ascii_case(simple))
        })
    {
        return Ok(tape.cells[at as usize + 1]);
    }
    Ok(root)
}

/// Each value ends as one more cell in [`Tape::open`].
struct TapeSerializer<'s, 'a> {
    tape: &'s mut Tape<'a>,
    names: Names,
    depth: usize,
    /// The last variant that became an object, and where its cells begin.
    variant: Option<(&'static str, u32)>,
}

type Done = Result<(), SerdeError>;

impl<'s, 'a> TapeSerializer<'s, 'a> {
    #[inline(always)]
    fn put(&mut self, slot: Slot<'a>) -> Done {
        Ok(self.tape.add_child(Cell::untyped(slot))?)
    }

    #[inline(always)]
    fn open<'c>(&'c mut self, label: Label) -> Result<Container<'c, 's, 'a>, SerdeError> {
        self.depth = self.tape.descend(self.depth)?;
        Ok(Container {
            mark: self.tape.open.len(),
            label,
            serializer: self,
            key_bits: 0,
            may_repeat: false,
        })
    }

    /// Wraps the last value in its variant's name.
    fn name_last(&mut self, name: &'static str, variant: Option<u32>) -> Done {
        let value = self.tape.open.pop().unwrap_or(Cell::NULL);
        if self.names == Names::Keep {
            let named = self.tape.add_named(Slot::Str(name), variant, value)?;
            return self.put(named.slot);
        }
        let span = self.tape.reserve(2)?;
        self.variant = Some((name, span.start));
        self.tape.cells[span.range()].copy_from_slice(&[Cell::untyped(Slot::Str(name)), value]);
        self.put(Slot::Map(span))
    }

    fn put_digits(&mut self, digits: &str) -> Done {
        let slot = number::parse(self.tape, digits)?;
        self.put(slot)
    }
}

macro_rules! integers {
    ($($method:ident $integer:ty),*) => {$(
        #[inline]
        fn $method(self, number: $integer) -> Done {
            self.put(Slot::Int(number.into()))
        }
    )*};
}

impl<'c, 's, 'a> Serializer for &'c mut TapeSerializer<'s, 'a> {
    type Ok = ();
    type Error = SerdeError;
    type SerializeSeq = Container<'c, 's, 'a>;
    type SerializeTuple = Container<'c, 's, 'a>;
    type SerializeTupleStruct = Container<'c, 's, 'a>;
    type SerializeTupleVariant = Container<'c, 's, 'a>;
    type SerializeMap = Container<'c, 's, 'a>;
    type SerializeStruct = Container<'c, 's, 'a>;
    type SerializeStructVariant = Container<'c, 's, 'a>;

    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32);

    #[inline]
    fn serialize_bool(self, flag: bool) -> Done {
        self.put(Slot::Bool(flag))
    }

    #[inline]
    fn serialize_u64(self, number: u64) -> Done {
        self.put(i64::try_from(number).map_or(Slot::UInt(number), Slot::Int))
    }

    fn serialize_i128(self, number: i128) -> Done {
        self.put_digits(itoa::Buffer::new().format(number))
    }

    fn serialize_u128(self, number: u128) -> Done {
        self.put_digits(itoa::Buffer::new().format(number))
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Done {
        self.put(Slot::Float(number))
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Done {
        self.put(Slot::Double(number))
    }

    fn serialize_char(self, character: char) -> Done {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, text: &str) -> Done {
        let span = self.tape.add_text(text)?;
        self.put(Slot::Text(span))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Done {
        if self.names == Names::AsJson {
            return self.serialize_str(&base64_simd::STANDARD.encode_to_string(bytes));
        }
        let span = self.tape.add_blob(bytes)?;
        self.put(Slot::Blob(span))
    }

    #[inline]
    fn serialize_none(self) -> Done {
        self.put(Slot::Null)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Done {
        value.serialize(self)
    }

    #[inline]
    fn serialize_unit(self) -> Done {
        self.put(Slot::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Done {
        self.put(Slot::Null)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Done {
        self.put(Slot::Str(variant))?;
        if self.names == Names::Keep && variant.eq_ignore_ascii_case("null") {
            return self.name_last(variant, None);
        }
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Done {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        position: u32,
        variant: &'static str,
        value: &T,
    ) -> Done {
        let depth = self.depth;
        if self.names == Names::AsJson {
            self.depth = self.tape.descend(depth)?;
        }
        value.serialize(&mut *self).map_err(|error| error.0.in_field(variant))?;
        self.depth = depth;
        self.name_last(variant, Some(position))
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::None)
    }

    fn serialize_tuple_struct(
        self,
        _: &'static str,
        _: usize,
    ) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        position: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::Variant(variant, position))
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::None)
    }

    #[inline(always)]
    fn serialize_struct(
        self,
        name: &'static str,
        _: usize,
    ) -> Result<Self::SerializeSeq, SerdeError> {
        // `serde_json` sends exact numbers and raw values as a struct with one string of JSON.
        if name.starts_with("$serde_json::private::") {
            self.depth = self.depth.saturating_sub(1);
            return self.open(Label::JsonText);
        }
        self.open(Label::Struct(name))
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        position: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Self::SerializeSeq, SerdeError> {
        self.open(Label::Variant(variant, position))
    }
}

#[derive(Clone, Copy)]
enum Label {
    None,
    Struct(&'static str),
    Variant(&'static str, u32),
    JsonText,
}

struct Container<'c, 's, 'a> {
    serializer: &'c mut TapeSerializer<'s, 'a>,
    mark: usize,
    label: Label,
    /// The bits of a struct's names so far, and whether two were the same. The compiler works both out.
    key_bits: u64,
    may_repeat: bool,
}

impl<'a> Container<'_, '_, 'a> {
    #[inline(always)]
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let index = self.serializer.tape.open.len() - self.mark;
        value.serialize(&mut *self.serializer).map_err(|error| error.0.in_item(index).into())
    }

    #[inline(always)]
    fn member<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
        self.may_repeat |= self.key_bits & key_bit(name.as_bytes()) != 0;
        self.key_bits |= key_bit(name.as_bytes());
        let is_plain_name = json::is_plain(name.as_bytes());
        self.serializer.tape.add_child(Cell { is_plain_name, ..Cell::untyped(Slot::Str(name)) })?;
        value.serialize(&mut *self.serializer).map_err(|error| error.0.in_field(name))?;
        if time_unit::may_be_adapted(value)
            && self.serializer.names == Names::Keep
            && matches!(self.serializer.tape.open.last(), Some(Cell { slot: Slot::Int(_), .. }))
            && super::is_bare_integer(value)
        {
            return self.serializer.name_last(ADAPTED, None);
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(self, slot: Slot<'a>) -> Done {
        let serializer = self.serializer;
        serializer.depth -= 1;
        match self.label {
            Label::JsonText => return serializer.reparse(slot),
            _ => serializer.put(slot)?,
        }
        match self.label {
            Label::Variant(name, position) => serializer.name_last(name, Some(position)),
            Label::Struct(name) if serializer.names == Names::Keep => {
                serializer.name_last(name, None)
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn finish_list(self) -> Done {
        let span = self.serializer.tape.close(self.mark);
        self.finish(Slot::List(span))
    }

    #[inline(always)]
    fn finish_object(self) -> Done {
        let tape = &mut *self.serializer.tape;
        let span =
            if self.may_repeat { tape.close_object(self.mark) } else { tape.close(self.mark) };
        self.finish(Slot::Map(span))
    }
}

impl<'a> TapeSerializer<'_, 'a> {
    #[cold]
    fn reparse(&mut self, wrapper: Slot<'a>) -> Done {
        self.depth += 1;
        let text = match wrapper {
            Slot::Map(span) if span.len == 2 => self.tape.cells[span.start as usize + 1].slot,
            _ => Slot::Null,
        };
        let text = self.tape.str(&text).unwrap_or_default().to_owned();
        let value = json::parse_copied(self.tape, &text, self.depth)?;
        self.put(value.slot)
    }
}

macro_rules! lists {
    ($($family:ident $method:ident),*) => {$(
        impl ser::$family for Container<'_, '_, '_> {
            type Ok = ();
            type Error = SerdeError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
                self.item(value)
            }

            #[inline]
            fn end(self) -> Done {
                self.finish_list()
            }
        }
    )*};
}
lists!(SerializeSeq serialize_element, SerializeTuple serialize_element);
lists!(SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field);

macro_rules! structs {
    ($($family:ident),*) => {$(
        impl ser::$family for Container<'_, '_, '_> {
            type Ok = ();
            type Error = SerdeError;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Done {
                self.member(name, value)
            }

            #[inline(always)]
fn end(self) -> Done { self.finish_object()
            }
        }
    )*};
}
structs!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Container<'_, '_, '_> {
    type Ok = ();
    type Error = SerdeError;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Done {
        self.may_repeat = true;
        key.serialize(&mut *self.serializer)?;
        let tape = &mut *self.serializer.tape;
        let key = tape.open.pop().map_or(Slot::Null, |key| tape.unnamed(key).slot);
        let key = match key {
            Slot::Str(_) | Slot::Text(_) => key,
            Slot::Number(digits) => Slot::Text(digits),
            Slot::Int(number) => Slot::Text(tape.add_text(itoa::Buffer::new().format(number))?),
            Slot::UInt(number) => Slot::Text(tape.add_text(itoa::Buffer::new().format(number))?),
            Slot::Bool(flag) => Slot::Str(if flag { "true" } else { "false" }),
            _ => return Err(unfit("a map's keys must be strings, integers or booleans").into()),
        };
        self.serializer.put(key)
    }

    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Done {
        let key = self.serializer.tape.open.last().map_or(Slot::Null, |key| key.slot);
        value.serialize(&mut *self.serializer).map_err(|error| {
            error.0.in_member(self.serializer.tape.str(&key).unwrap_or_default()).into()
        })
    }

    #[inline]
    fn end(self) -> Done {
        if !(self.serializer.tape.open.len() - self.mark).is_multiple_of(2) {
            return Err(unfit("a map gave a key without a value").into());
        }
        self.finish_object()
    }
}
