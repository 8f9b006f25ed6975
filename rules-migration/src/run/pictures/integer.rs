//! The pictures of `$formatInteger` and `$parseInteger`, which the parts of a date use too.

use super::{Answer, Digits, Failure, misfit, words};

/// The digit zero of each script in Unicode's basic plane.
const ZEROS: &str = "0٠۰߀०০੦૦୦௦౦೦൦෦๐໐༠၀႐០᠐᥆᧐᪀᪐᭐᮰᱀᱐꘠꣐꤀꧐꧰꩐꯰０";
const ORDINAL_SUFFIXES: [&str; 4] = ["th", "st", "nd", "rd"];

pub(super) struct IntegerPicture {
    pub style: Style,
    pub digits: Digits,
    /// How many digits it always writes, and how many more its picture has room for.
    pub mandatory: usize,
    pub optional: usize,
    case: Case,
    is_ordinal: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Digits,
    Letters,
    Roman,
    Words,
}

#[derive(Clone, Copy)]
pub(super) enum Case {
    Lower,
    Title,
    Upper,
}

impl Case {
    /// Changes the case of a text that is in title case.
    pub fn apply(self, text: &str) -> String {
        match self {
            Self::Lower => text.to_lowercase(),
            Self::Title => text.to_owned(),
            Self::Upper => text.to_uppercase(),
        }
    }
}

impl IntegerPicture {
    pub fn new(picture: &str) -> Answer<Self> {
        let (token, modifier) = picture.rsplit_once(';').unwrap_or((picture, ""));
        let (style, case) = match token {
            "a" => (Style::Letters, Case::Lower),
            "A" => (Style::Letters, Case::Upper),
            "i" => (Style::Roman, Case::Lower),
            "I" => (Style::Roman, Case::Upper),
            "w" => (Style::Words, Case::Lower),
            "W" => (Style::Words, Case::Upper),
            "Ww" => (Style::Words, Case::Title),
            _ => (Style::Digits, Case::Title),
        };
        let (mut digits, mut mandatory, mut optional) = (Digits::default(), 0, 0);
        for letter in token.chars().rev().filter(|_| style == Style::Digits) {
            let code = u32::from(letter);
            match ZEROS.chars().map(u32::from).find(|zero| (*zero..zero + 10).contains(&code)) {
                Some(zero) if mandatory > 0 && zero != digits.zero => {
                    return Failure::code("D3131");
                }
                Some(zero) => (digits.zero, mandatory) = (zero, mandatory + 1),
                None if letter == '#' => optional += 1,
                None => digits.separators.push((mandatory + optional, letter)),
            }
        }
        if style == Style::Digits && mandatory == 0 {
            return Failure::code("D3130");
        }
        let (places, separators) = (1..mandatory + optional, &digits.separators);
        if separators.iter().any(|it| !places.contains(&it.0))
            || separators.windows(2).any(|pair| pair[0].0 == pair[1].0)
        {
            return Err(Failure::Other(
                "in the picture of a whole number, any other character must stand alone between two digits",
            ));
        }
        Ok(Self { style, digits, mandatory, optional, case, is_ordinal: modifier.starts_with('o') })
    }

    pub fn format(&self, number: i64) -> Answer<String> {
        let size = number.unsigned_abs();
        let text = match self.style {
            Style::Letters => words::to_letters(size),
            Style::Roman => words::to_roman(size)?,
            Style::Words => words::spell(size, self.is_ordinal),
            Style::Digits => {
                let suffix =
                    ORDINAL_SUFFIXES.get(size as usize % 10).filter(|_| size / 10 % 10 != 1);
                let suffix = if self.is_ordinal { suffix.unwrap_or(&"th") } else { "" };
                self.digits.group(&format!("{size:0width$}", width = self.mandatory)) + suffix
            }
        };
        Ok(format!("{}{}", if number < 0 { "-" } else { "" }, self.case.apply(&text)))
    }

    pub fn parse(&self, text: &str) -> Answer<i64> {
        let (sign, text) = (
            if text.starts_with('-') { -1 } else { 1 },
            text.strip_prefix(['+', '-']).unwrap_or(text),
        );
        let size = match self.style {
            Style::Letters => words::from_letters(text)?,
            Style::Roman => words::from_roman(text)?,
            Style::Words => words::read(text)?,
            Style::Digits => self.read_digits(text).ok_or_else(misfit)?,
        };
        i64::try_from(size).map(|size| sign * size).or(Err(Failure::Inexact))
    }

    fn read_digits(&self, text: &str) -> Option<u64> {
        let bare = ORDINAL_SUFFIXES.iter().find_map(|suffix| text.strip_suffix(suffix));
        let letters = bare.filter(|_| self.is_ordinal).unwrap_or(text).chars();
        let mut digits = letters.filter(|it| self.digits.separators.iter().all(|own| own.1 != *it));
        let first = self.digits.value_of(digits.next()?)?;
        digits.try_fold(u64::from(first), |number, digit| {
            Some(number.saturating_mul(10).saturating_add(self.digits.value_of(digit)?.into()))
        })
    }

    /// A regular expression for what it writes. With `is_fixed`, digits have their least width.
    pub fn pattern(&self, is_fixed: bool) -> String {
        match self.style {
            Style::Letters => "[a-z]+".into(),
            Style::Roman => "[mdclxvi]+".into(),
            Style::Words => words::pattern(),
            Style::Digits => {
                let count = if is_fixed { format!("{{{}}}", self.mandatory) } else { "+".into() };
                let suffix = if self.is_ordinal { "(?:th|st|nd|rd)" } else { "" };
                format!("[{}]{count}{suffix}", self.digits.translate("0-9"))
            }
        }
    }
}
