//! The functions that format and parse numbers and dates, which are `jsonata-core`'s.
//!
//! Their arguments are checked first. On what is refused here, they would overflow an integer or
//! cut a character in two.

use jsonata_core::{
    ast::AstNode,
    evaluator::{Evaluator, EvaluatorError},
    functions::numeric,
    value::JValue,
};

use super::{Answer, Failure, Item, Run};
use crate::digits::TWO_TO_53;

const LONGEST_PICTURE: usize = 512;
/// The longest number in letters (`a`, `b`, …, `aa`) that is surely below 2^53.
const MOST_LETTERS: usize = 11;
const WIDEST_YEAR: usize = 18;

impl<'a> Run<'a> {
    pub fn formatted(&self, name: &str, args: &[Item<'a>]) -> Answer<Item<'a>> {
        let given = args.iter().rposition(|arg| arg.is_defined()).map_or(0, |last| last + 1);
        let args = args[..given].iter().map(|arg| self.argument(*arg));
        let args = args.collect::<Answer<Vec<_>>>()?;
        self.admit_picture(name, &args)?;
        match call(name, &args)? {
            JValue::String(text) => self.string(&text),
            JValue::Number(number) if number.abs() >= TWO_TO_53 => Err(Failure::Inexact),
            JValue::Number(number) => Ok(Item::float(number)),
            _ => Ok(Item::Undefined),
        }
    }

    /// The only object among the arguments holds the symbols of `$formatNumber`.
    fn argument(&self, value: Item<'a>) -> Answer<JValue> {
        self.meter.spend(16 + value.members().len() as u64, 0)?;
        let copy = |text: &str| self.meter.make_text(2 * text.len()).map(|()| text.to_owned());
        Ok(match value {
            Item::Number(number) => JValue::Number(number.to_f64()?),
            Item::String(text, _) => JValue::string(copy(text)?),
            Item::Object(object) => {
                let symbols = object.members.iter().filter_map(|(k, v)| Some((k, v.as_str()?)));
                let symbols = symbols.map(|(k, v)| Ok((copy(k)?, JValue::string(copy(v)?))));
                JValue::object(symbols.collect::<Answer<_>>()?)
            }
            _ => JValue::Undefined,
        })
    }

    /// Pays for a call of `name`, if it takes a picture.
    fn admit_picture(&self, name: &str, args: &[JValue]) -> Answer<()> {
        let picture = match (name, args) {
            ("formatBase" | "formatInteger" | "fromMillis", [JValue::Number(number), ..])
                if number.abs() >= TWO_TO_53 =>
            {
                return Err(Failure::Inexact);
            }
            (
                "formatInteger" | "formatNumber" | "fromMillis" | "parseInteger" | "toMillis",
                [_, JValue::String(picture), ..],
            ) => picture,
            _ => return Ok(()),
        };
        if picture.len() > LONGEST_PICTURE {
            return Err(Failure::OverBudget);
        }
        self.meter.spend(20 + 4 * picture.len() as u64, 0)?;
        match (name, &args[0]) {
            // Roman numerals have an M for each thousand.
            ("formatInteger", JValue::Number(number)) if picture.starts_with(['i', 'I']) => {
                self.meter.make(number.abs() as usize / 1000, 16)
            }
            ("parseInteger", JValue::String(text)) => check_integer(text, picture),
            ("fromMillis", _) => check_date("", picture),
            ("toMillis", JValue::String(text)) => {
                // The crate compiles a regular expression for it.
                self.meter.spend(500, 0)?;
                check_date(text, picture)
            }
            _ => Ok(()),
        }
    }
}

fn call(name: &str, args: &[JValue]) -> Answer<JValue> {
    match (name, args) {
        ("formatNumber", [JValue::Number(number), JValue::String(picture), symbols @ ..]) => {
            Ok(numeric::format_number(*number, picture, symbols.first())?)
        }
        ("formatBase", [JValue::Number(number), radix @ ..]) => {
            let radix =
                radix.first().and_then(JValue::as_f64).map(|it| it.round_ties_even() as i64);
            Ok(numeric::format_base(number.round_ties_even(), radix)?)
        }
        // The crate offers the others only through its own evaluator.
        _ => {
            let literal = |arg: &JValue| match arg {
                JValue::Number(number) => AstNode::Number(*number),
                JValue::String(text) => AstNode::String(text.to_string()),
                _ => AstNode::Undefined,
            };
            let (name, args) = (name.to_owned(), args.iter().map(literal).collect());
            let call = AstNode::Function { name, args, is_builtin: true };
            let failure = |error: EvaluatorError| Failure::of_library(error.code());
            Evaluator::new().evaluate(&call, &JValue::Undefined).map_err(failure)
        }
    }
}

fn check_integer(text: &str, picture: &str) -> Answer<()> {
    let (token, modifier) = picture.rsplit_once(';').unwrap_or((picture, ""));
    if matches!(token, "a" | "A") {
        let is_in_letters = text.bytes().all(|byte| byte.is_ascii_alphabetic());
        return if is_in_letters { check_letters(text) } else { Err(misfit()) };
    }
    let suffix = if modifier.starts_with('o') { 2 } else { 0 };
    let digits = text.get(..text.len().saturating_sub(suffix)).ok_or_else(misfit)?;
    match token.chars().find(|c| c.is_numeric() && !c.is_ascii()) {
        Some(digit) => {
            let fits = |c: char| token.contains(c) || u32::from(c).abs_diff(digit.into()) <= 9;
            digits.chars().all(fits).then_some(()).ok_or_else(misfit)
        }
        None => Ok(()),
    }
}

fn check_date(text: &str, picture: &str) -> Answer<()> {
    let picture: String = picture.replace("[[", "").split_whitespace().collect();
    for marker in picture.split('[').skip(1).filter_map(|rest| rest.split(']').next()) {
        let Some(format) = marker.get(1..) else { return Failure::code("D3132") };
        let (presentation, widths) = format.rsplit_once(',').unwrap_or((format, ""));
        let widest = if marker.starts_with('Y') { WIDEST_YEAR } else { 99 };
        let width = |text: &str| {
            let digits = text.chars().filter_map(|c| c.to_digit(10));
            digits.fold(0, |width, digit| (width * 10 + digit as usize).min(1000))
        };
        if widths.split('-').map(width).chain([presentation.chars().count()]).any(|it| it > widest)
        {
            return Err(Failure::OverBudget);
        }
        if presentation.starts_with(['a', 'A']) {
            check_letters(text)?;
        }
        if marker.starts_with(['d', 'Z', 'z']) {
            // Only a fraction, or fields of fixed width side by side, make a long run of digits.
            let longest = picture.bytes().filter(u8::is_ascii_digit).count().max(7);
            let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
            if runs.filter_map(|run| run.split('.').next()).any(|whole| whole.len() > longest) {
                return Err(misfit());
            }
        }
    }
    Ok(())
}

fn misfit() -> Failure {
    Failure::Other("the text does not match the picture")
}

fn check_letters(text: &str) -> Answer<()> {
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    if words.any(|word| word.len() > MOST_LETTERS) { Err(Failure::Inexact) } else { Ok(()) }
}
