//! Integers in English words, in Roman numerals and in letters.

use super::{Answer, Failure, misfit};

const UNITS: &str = "Zero One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen \
    Fourteen Fifteen Sixteen Seventeen Eighteen Nineteen";
const TENS: &str = "Twenty Thirty Forty Fifty Sixty Seventy Eighty Ninety";
const SCALES: [(&str, u64); 5] = [
    ("Hundred", 100),
    ("Thousand", 1_000),
    ("Million", 1_000_000),
    ("Billion", 1_000_000_000),
    ("Trillion", 1_000_000_000_000),
];
#[rustfmt::skip]
const NUMERALS: [(&str, u64); 13] = [
    ("M", 1000), ("CM", 900), ("D", 500), ("CD", 400), ("C", 100), ("XC", 90), ("L", 50),
    ("XL", 40), ("X", 10), ("IX", 9), ("V", 5), ("IV", 4), ("I", 1),
];
/// Roman numerals have an M for each thousand.
const LARGEST_ROMAN: u64 = 1_000_000;

/// Every word that stands for a number, in ascending order.
fn vocabulary() -> impl Iterator<Item = (&'static str, u64)> {
    UNITS.split(' ').zip(0..).chain(TENS.split(' ').zip((20..).step_by(10))).chain(SCALES)
}

/// A regular expression for the words of one number, in any case.
pub(super) fn pattern() -> String {
    let words = vocabulary().map(|(word, _)| format!("{}|{word}|", ordinal(word)));
    format!("(?:{}and|[-, ])+", words.collect::<String>())
}

/// The number in title case.
pub(super) fn spell(number: u64, is_ordinal: bool) -> String {
    let (word, value) = vocabulary().take_while(|it| it.1 <= number).last().unwrap_or_default();
    let count = if value < 100 { String::new() } else { spell(number / value, false) + " " };
    match number.checked_rem(value).unwrap_or(0) {
        0 if is_ordinal => count + &ordinal(word),
        0 => count + word,
        rest if value < 100 => format!("{word}-{}", spell(rest, is_ordinal)),
        rest @ ..100 => format!("{count}{word} and {}", spell(rest, is_ordinal)),
        rest => format!("{count}{word}, {}", spell(rest, is_ordinal)),
    }
}

fn ordinal(word: &str) -> String {
    match word {
        "One" => "First".into(),
        "Two" => "Second".into(),
        "Three" => "Third".into(),
        "Five" => "Fifth".into(),
        "Eight" => "Eighth".into(),
        "Nine" => "Ninth".into(),
        "Twelve" => "Twelfth".into(),
        _ => word.strip_suffix('y').map_or(format!("{word}th"), |stem| format!("{stem}ieth")),
    }
}

pub(super) fn read(text: &str) -> Answer<u64> {
    // A word of scale multiplies all the smaller parts before it.
    let mut parts = Vec::<u64>::new();
    let sum = |parts: &[u64]| parts.iter().fold(0, |sum: u64, part| sum.saturating_add(*part));
    let words = text.split([' ', ',', '-']);
    for word in words.filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("and")) {
        let is_it =
            |it: &str| word.eq_ignore_ascii_case(it) || word.eq_ignore_ascii_case(&ordinal(it));
        let (_, value) = vocabulary().find(|it| is_it(it.0)).ok_or_else(misfit)?;
        let larger = match value {
            ..100 => parts.len(),
            SCALE_WITHOUT_LARGER => 0,
            _ => parts.iter().rposition(|part| *part > value).map_or(0, |at| at + 1),
        };
        let count = sum(&parts.split_off(larger));
        parts.push(count.max(1).saturating_mul(value));
    }
    if parts.is_empty() { Err(misfit()) } else { Ok(sum(&parts)) }
}

/// What comes before the largest word of scale is all its count, as in "one thousand trillion".
const SCALE_WITHOUT_LARGER: u64 = SCALES[SCALES.len() - 1].1;

pub(super) fn to_roman(mut number: u64) -> Answer<String> {
    if number > LARGEST_ROMAN {
        return Err(Failure::OverBudget);
    }
    let repeated = NUMERALS.map(|(numeral, value)| {
        let count = number / value;
        number %= value;
        numeral.repeat(count as usize)
    });
    Ok(repeated.concat())
}

pub(super) fn from_roman(text: &str) -> Answer<u64> {
    let (text, mut number) = (text.to_ascii_uppercase(), 0);
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (numeral, value) =
            NUMERALS.iter().find(|it| rest.starts_with(it.0)).ok_or_else(misfit)?;
        (rest, number) = (&rest[numeral.len()..], number + value);
    }
    Ok(number)
}

/// `A` to `Z`, then `AA`, as the columns of a spreadsheet.
pub(super) fn to_letters(number: u64) -> String {
    let letter =
        |rest: u64| format!("{}{}", to_letters(rest / 26), char::from(b'A' + (rest % 26) as u8));
    number.checked_sub(1).map_or_else(String::new, letter)
}

pub(super) fn from_letters(text: &str) -> Answer<u64> {
    text.chars().try_fold(0, |number: u64, letter| {
        let value = letter.to_digit(36).filter(|it| *it >= 10).ok_or_else(misfit)? - 9;
        Ok(number.saturating_mul(26).saturating_add(value.into()))
    })
}
