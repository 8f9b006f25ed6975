//! The functions that format and parse numbers and dates by XPath's picture strings.

mod date;
mod decimal;
mod integer;
mod words;

use integer::IntegerPicture;

use super::{Answer, Failure, Item, Run};
use crate::digits::TWO_TO_53;

const LONGEST_PICTURE: usize = 512;

impl<'a> Run<'a> {
    pub fn formatted(&self, name: &str, args: &[Item<'a>]) -> Answer<Item<'a>> {
        let [value, second, third] = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&Item::Undefined));
        let (text, picture) = (value.as_str().unwrap_or_default(), second.as_str());
        let size = picture.map_or(0, str::len);
        if size > LONGEST_PICTURE {
            return Err(Failure::OverBudget);
        }
        self.meter.spend((60 + 4 * size + text.len()) as u64, 0)?;
        let whole = |round: fn(f64) -> f64| {
            let number = value.as_number().and_then(|number| number.small());
            number.map(|number| round(number) as i64).ok_or(Failure::Inexact)
        };
        let number = |number: Option<i64>| match number {
            Some(number) if (number as f64).abs() >= TWO_TO_53 => Err(Failure::Inexact),
            number => Ok(number.map_or(Item::Undefined, |number| Item::float(number as f64))),
        };
        let formatted = match (name, picture, value) {
            ("formatBase", ..) => in_base(whole(f64::round_ties_even)?, second.to_f64()?)?,
            ("fromMillis", ..) => date::format(whole(f64::trunc)?, picture, third.as_str())?,
            ("toMillis", None, _) => return number(Some(date::parse_iso(text)?)),
            ("toMillis", Some(picture), _) => {
                // The picture is compiled to a regular expression.
                self.meter.spend((500 + size * 200) as u64, 0)?;
                let now = self.millis().to_f64()?.unwrap_or_default();
                return number(date::parse(&self.meter, text, picture, now as i64)?);
            }
            ("parseInteger", Some(picture), _) => {
                return number(Some(IntegerPicture::new(picture)?.parse(text)?));
            }
            ("formatInteger", Some(picture), _) => {
                IntegerPicture::new(picture)?.format(whole(f64::floor)?)?
            }
            ("formatNumber", Some(picture), Item::Number(number)) => {
                self.meter.spend(third.members().len() as u64, 0)?;
                decimal::format(&self.decimal(number)?, picture, third.members())?
            }
            _ => return Failure::code("T0410"),
        };
        self.string(&formatted)
    }
}

fn in_base(number: i64, radix: Option<f64>) -> Answer<String> {
    let radix = radix.map_or(10.0, f64::round_ties_even);
    if !(2.0..=36.0).contains(&radix) {
        return Failure::code("D3100");
    }
    Ok(bigdecimal::num_bigint::BigInt::from(number).to_str_radix(radix as u32))
}

/// How a picture writes digits: in which script, and with which separators between them.
#[derive(Default)]
struct Digits {
    /// The code point of the digit zero.
    zero: u32,
    /// Each separator, with the number of digits to its right, from the right.
    separators: Vec<(usize, char)>,
}

impl Digits {
    fn value_of(&self, letter: char) -> Option<u32> {
        u32::from(letter).checked_sub(self.zero).filter(|value| *value < 10)
    }

    /// Writes ASCII digits in this script, without separators.
    fn translate(&self, digits: &str) -> String {
        let letter = |digit: char| char::from_u32(self.zero + digit.to_digit(10)?);
        digits.chars().map(|digit| letter(digit).unwrap_or(digit)).collect()
    }

    /// Writes ASCII digits in groups. Evenly spaced separators of one kind go on to the left.
    fn group(&self, digits: &str) -> String {
        let regular = self.separators.first().filter(|&&(size, first)| {
            size > 0 && (1..).zip(&self.separators).all(|(nth, it)| *it == (nth * size, first))
        });
        let separator = |place: usize| match regular {
            Some(&(size, separator)) => place.is_multiple_of(size).then_some(separator),
            None => self.separators.iter().find(|it| it.0 == place).map(|it| it.1),
        };
        let mut text = String::new();
        for (at, digit) in self.translate(digits).chars().enumerate() {
            text.extend(separator(digits.len() - at).filter(|_| at > 0));
            text.push(digit);
        }
        text
    }
}

fn misfit() -> Failure {
    Failure::Other("the text does not match the picture")
}
