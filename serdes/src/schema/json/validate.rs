//! Runs the `jsonschema` crate directly on the tape, so that no `serde_json::Value` is built.

use std::{borrow::Cow, slice, sync::Arc};

use jsonschema::{
    JsonType, Keyword, PatternOptions, ValidationError, Validator,
    error::ValidationErrorKind as Violation,
    json::{Array, Json, JsonNumber, Node, NodeIdentity, Object},
    paths::LocationSegment,
};
use serde_json::{Number, Value};

use super::{
    bundle::Bundle,
    effort,
    patterns::{self, Patterns},
};
use crate::{
    Error, Result,
    error::{Segment, invalid, unfit},
    record::{Cell, Slot, Tape, logical::parse_decimal, number},
    support::pattern::Pattern,
};

/// A compiled schema or subschema.
pub(crate) struct Test {
    validator: Validator<OnTape>,
    /// The longest chain of subschemas that apply to one value.
    height: usize,
    patterns: Arc<Patterns>,
}

impl Test {
    pub(super) fn new(schema: &Value, bundle: &Bundle, height: usize) -> Result<Self> {
        let (patterns, compiled) = (bundle.patterns.clone(), bundle.patterns.clone());
        let options = jsonschema::options_for::<OnTape>()
            .with_registry(&bundle.registry)
            .offline()
            .with_base_uri("kafka-contracts:///test")
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(usize::MAX))
            .with_keyword("pattern", move |_, text, _| {
                let pattern = compiled.get(text).map_err(ValidationError::schema)?;
                Ok(Box::new(PatternKeyword { pattern, text: text.to_string() }))
            });
        // The bundle may put a reference before each subschema.
        let height = 2 * height + 1;
        options.build(schema).map(|validator| Self { validator, height, patterns }).map_err(
            |error| match error.kind() {
                Violation::Referencing(cause) => {
                    invalid(format!("a `$ref` cannot be resolved: {cause}"))
                }
                _ => invalid(format!("the JSON Schema is not valid: {}", error.masked())),
            },
        )
    }

    #[inline]
    pub fn passes(&self, tape: &Tape<'_>, cell: &Cell<'_>) -> Result<bool> {
        let test = || self.validator.is_valid(Place { tape, slot: &cell.slot });
        effort::with_room(tape, self.height, || self.patterns.within_budget(tape, &cell.slot, test))
    }

    /// Whether it would pass if its strings were other strings, as they were before encryption.
    pub fn passes_but_for_strings(&self, tape: &Tape<'_>, cell: &Cell<'_>) -> Result<bool> {
        let place = Place { tape, slot: &cell.slot };
        let search = || self.validator.iter_errors(place).all(|error| about_a_string(&error));
        Ok(self.search(place, search)? == (true, true))
    }

    #[inline]
    pub fn check(&self, tape: &Tape<'_>, cell: &Cell<'_>) -> Result<()> {
        if self.passes(tape, cell)? {
            return Ok(());
        }
        Err(self.violation(Place { tape, slot: &cell.slot }))
    }

    #[cold]
    fn violation(&self, place: Place<'_>) -> Error {
        let search = || {
            let error = self.validator.validate(place).err()?;
            Some((explain(&error), matches!(error.kind().keyword(), "oneOf" | "anyOf")))
        };
        match self.search(place, search) {
            // A choice fails before its branches' errors are sought, so a cut search does not change it.
            Ok((Some((error, is_choice)), is_whole)) if is_whole || is_choice => error,
            _ => unfit("the value does not fit the schema").inside(Segment::Root),
        }
    }

    /// Runs a `search` for errors, and tells whether it saw all of the value.
    fn search<T>(&self, place: Place<'_>, search: impl FnOnce() -> T) -> Result<(T, bool)> {
        let Place { tape, slot } = place;
        let search = || self.patterns.within_budget(tape, slot, search);
        let (found, is_whole) = effort::metered(tape, slot, self.height, search);
        Ok((found?, is_whole))
    }
}

struct PatternKeyword {
    pattern: Arc<Pattern>,
    /// The pattern in quotes.
    text: String,
}

impl<'i> Keyword<'i, OnTape> for PatternKeyword {
    fn validate(&self, value: Place<'i>) -> Result<(), ValidationError<'i>> {
        let mismatch =
            || ValidationError::custom(format!("the value does not match {}", self.text));
        self.is_valid(value).then_some(()).ok_or_else(mismatch)
    }

    fn is_valid(&self, value: Place<'i>) -> bool {
        value.tape.str(value.slot).is_none_or(|text| patterns::is_match(&self.pattern, text))
    }
}

fn about_a_string(error: &ValidationError<'_>) -> bool {
    match error.kind() {
        Violation::AnyOf { context } | Violation::OneOfNotValid { context } => {
            context.iter().any(|branch| branch.iter().all(about_a_string))
        }
        kind => matches!(
            kind.keyword(),
            "pattern"
                | "format"
                | "minLength"
                | "maxLength"
                | "contentEncoding"
                | "contentMediaType"
        ),
    }
}

/// Only what the schema says is quoted: the crate's own messages can hold the value.
#[cold]
fn explain(error: &ValidationError<'_>) -> Error {
    let mut path = vec![Segment::Root];
    path.extend(error.instance_path().into_iter().map(|segment| match segment {
        LocationSegment::Property(name) => Segment::Member(name.to_string()),
        LocationSegment::Index(index) => Segment::Item(index),
    }));
    let message = match error.kind() {
        Violation::Required { property } => {
            path.push(Segment::Field(property.as_str().unwrap_or_default().to_owned()));
            "the property is required".to_owned()
        }
        Violation::AdditionalProperties { unexpected } => {
            path.extend(unexpected.first().cloned().map(Segment::Member));
            "the schema allows no such property".to_owned()
        }
        Violation::Custom { message, .. } => message.clone(),
        Violation::Type { .. }
        | Violation::Enum { .. }
        | Violation::Format { .. }
        | Violation::Minimum { .. }
        | Violation::Maximum { .. }
        | Violation::MinLength { .. }
        | Violation::MaxLength { .. } => error.masked_with("the value").to_string(),
        kind => format!("the value breaks the schema's `{}`", kind.keyword()),
    };
    unfit(message).at(path)
}

struct OnTape;

#[derive(Clone, Copy)]
struct Place<'a> {
    tape: &'a Tape<'a>,
    slot: &'a Slot<'a>,
}

#[derive(Clone)]
struct Children<'a> {
    tape: &'a Tape<'a>,
    cells: slice::Iter<'a, Cell<'a>>,
}

struct Members<'a>(Children<'a>);

impl Json for OnTape {
    type Node<'a> = Place<'a>;
    type PreparedKey = Box<str>;
    type StringBuffer = Tape<'static>;

    // A look-up is a scan, so one pass over the members always beats several.
    const KEYS_PER_LOOKUP: usize = 1 << 16;
    const MEMBERS_PER_PROPERTY: usize = 1 << 16;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> Box<str> {
        key.into()
    }

    fn with_string_node<T>(
        tape: &mut Tape<'static>,
        text: &str,
        f: impl FnOnce(Place<'_>) -> T,
    ) -> T {
        f(Place { tape, slot: &Slot::Str(text) })
    }
}

impl<'a> Node<'a, OnTape> for Place<'a> {
    type Object = Children<'a>;
    type Array = Children<'a>;
    type Number = Self;

    #[inline]
    fn as_object(&self) -> Option<Children<'a>> {
        let Slot::Map(span) = self.slot else { return None };
        Some(Children {
            tape: self.tape,
            cells: self.tape.cells[effort::visit(*span).range()].iter(),
        })
    }

    #[inline]
    fn as_array(&self) -> Option<Children<'a>> {
        let Slot::List(span) = self.slot else { return None };
        Some(Children {
            tape: self.tape,
            cells: self.tape.cells[effort::visit(*span).range()].iter(),
        })
    }

    #[inline]
    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.tape.str(self.slot).map(Cow::Borrowed)
    }

    #[inline]
    fn as_number(&self) -> Option<Self> {
        (self.json_type() == JsonType::Number).then_some(*self)
    }

    #[inline]
    fn as_boolean(&self) -> Option<bool> {
        if let Slot::Bool(flag) = self.slot { Some(*flag) } else { None }
    }

    #[inline]
    fn is_null(&self) -> bool {
        self.json_type() == JsonType::Null
    }

    #[inline]
    fn json_type(&self) -> JsonType {
        match self.slot {
            Slot::Bool(_) => JsonType::Boolean,
            Slot::Int(_) | Slot::UInt(_) | Slot::Float(_) | Slot::Double(_) | Slot::Number(_) => {
                JsonType::Number
            }
            Slot::Str(_) | Slot::Text(_) => JsonType::String,
            Slot::List(_) => JsonType::Array,
            Slot::Map(_) => JsonType::Object,
            _ => JsonType::Null,
        }
    }

    #[inline]
    fn equals_value(&self, expected: &Value) -> bool {
        match (self.tape.str(self.slot), expected.as_str()) {
            (None, None) => jsonschema::json::cmp::equal(&self.to_value(), expected),
            (text, expected) => text == expected,
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        let owned = |place: Place<'a>| place.to_value().into_owned();
        Cow::Owned(match self.json_type() {
            JsonType::Boolean => self.as_boolean().into(),
            JsonType::String => self.as_string().into(),
            JsonType::Number => self.to_number().into_owned().into(),
            JsonType::Array => self.as_array().into_iter().flatten().map(owned).collect(),
            JsonType::Object => {
                let members = self.as_object().into_iter().flat_map(Members);
                members.map(|(name, value)| (name, owned(value))).collect()
            }
            _ => Value::Null,
        })
    }

    #[inline]
    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref(self.slot).addr()))
    }
}

impl JsonNumber for Place<'_> {
    #[inline]
    fn as_u64(&self) -> Option<u64> {
        match *self.slot {
            Slot::Int(number) => number.try_into().ok(),
            Slot::UInt(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    fn as_i64(&self) -> Option<i64> {
        match *self.slot {
            Slot::Int(number) => Some(number),
            Slot::UInt(number) => number.try_into().ok(),
            _ => None,
        }
    }

    fn as_f64(&self) -> Option<f64> {
        match *self.slot {
            Slot::Int(number) => Some(number as f64),
            Slot::UInt(number) => Some(number as f64),
            Slot::Double(number) => Some(number),
            // As it will be printed: 0.1f32 is 0.1, not 0.10000000149.
            Slot::Float(number) => zmij::Buffer::new().format(number).parse().ok(),
            _ => nearest_double(&self.as_str()),
        }
    }

    fn as_str(&self) -> Cow<'_, str> {
        match self.slot {
            Slot::Number(span) => Cow::Borrowed(&self.tape.text[span.range()]),
            _ => Cow::Owned(self.to_number().to_string()),
        }
    }

    fn to_number(&self) -> Cow<'_, Number> {
        let whole = self.as_i64().map(Number::from).or(self.as_u64().map(Number::from));
        Cow::Owned(whole.or_else(|| Number::from_f64(self.as_f64()?)).unwrap_or_else(|| 0.into()))
    }

    #[inline]
    fn is_integer(&self) -> bool {
        match self.slot {
            Slot::Int(_) | Slot::UInt(_) => true,
            Slot::Number(span) => number::is_whole(&self.tape.text[span.range()]),
            _ => self.as_f64().is_some_and(|number| number.fract() == 0.0),
        }
    }
}

/// A number with a fraction never becomes a whole one where a double has room for the difference,
/// so that it compares rightly with a whole bound or constant.
fn nearest_double(digits: &str) -> Option<f64> {
    const FIRST_WITHOUT_FRACTIONS: f64 = (1u64 << 52) as f64;
    let rounded = digits.parse::<f64>().ok()?.clamp(f64::MIN, f64::MAX);
    if rounded.fract() != 0.0
        || rounded.abs() >= FIRST_WITHOUT_FRACTIONS
        || number::is_whole(digits)
    {
        return Some(rounded);
    }
    let is_above = match parse_decimal(digits) {
        Some(exact) => exact > rounded as i64,
        None => !digits.starts_with('-'),
    };
    Some(if is_above { rounded.next_up() } else { rounded.next_down() })
}

impl<'a> Object<'a, OnTape> for Children<'a> {
    type Node = Place<'a>;
    type MemberName = &'a str;
    type MembersIter = Members<'a>;

    #[inline]
    fn len(&self) -> usize {
        self.cells.len() / 2
    }

    #[inline]
    fn get(&self, key: &Box<str>) -> Option<Place<'a>> {
        self.members().find(|(name, _)| *name == &**key).map(|(_, value)| value)
    }

    #[inline]
    fn members(&self) -> Members<'a> {
        Members(self.clone())
    }
}

impl<'a> Array<'a, OnTape> for Children<'a> {
    type Node = Place<'a>;
    type ElementsIter = Self;

    #[inline]
    fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    fn elements(&self) -> Self {
        self.clone()
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Place<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Place<'a>> {
        self.cells.next().map(|cell| Place { tape: self.tape, slot: &cell.slot })
    }
}

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Place<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = (self.0.next()?, self.0.next()?);
        Some((key.tape.str(key.slot).unwrap_or_default(), value))
    }
}
