//! `$formatNumber`, which follows XPath's `fn:format-number` and computes in decimal.

use bigdecimal::{BigDecimal, RoundingMode, Signed, Zero};

use super::{Answer, Digits, Failure};
use crate::run::item::Member;

struct Symbols<'a> {
    point: char,
    group: char,
    exponent: char,
    optional_digit: char,
    digits: Digits,
    percent: &'a str,
    per_mille: &'a str,
}

/// The picture for one sign, in its parts.
struct Parts<'a> {
    prefix: &'a str,
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: Option<&'a str>,
    suffix: &'a str,
}

pub(super) fn format(number: &BigDecimal, picture: &str, options: &[Member<'_>]) -> Answer<String> {
    let text = |name, default| {
        let given = options.iter().find(|it| it.0 == name).and_then(|it| it.1.as_str());
        given.filter(|it| (1..=16).contains(&it.len())).unwrap_or(default)
    };
    let letter = |name, default| text(name, default).chars().next().unwrap_or_default();
    let symbols = Symbols {
        point: letter("decimal-separator", "."),
        group: letter("grouping-separator", ","),
        exponent: letter("exponent-separator", "e"),
        optional_digit: letter("digit", "#"),
        digits: Digits { zero: letter("zero-digit", "0").into(), separators: Vec::new() },
        percent: text("percent", "%"),
        per_mille: text("per-mille", "‰"),
    };
    let pictures: Vec<_> = picture.split(letter("pattern-separator", ";")).collect();
    if pictures.len() > 2 {
        return Failure::code("D3080");
    }
    let all = pictures.iter().map(|it| symbols.split(it)).collect::<Answer<Vec<_>>>()?;
    let minus = text("minus-sign", "-");
    let (sign, parts) = match &all[..] {
        [_, negative] if number.is_negative() => ("", negative),
        _ => (if number.is_negative() { minus } else { "" }, &all[0]),
    };
    let has = |mark| parts.prefix.contains(mark) || parts.suffix.contains(mark);
    let factor = if has(symbols.percent) {
        100
    } else if has(symbols.per_mille) {
        1000
    } else {
        1
    };
    let body = symbols.write(number.abs() * BigDecimal::from(factor), parts, minus);
    Ok([sign, parts.prefix, &body, parts.suffix].concat())
}

impl Symbols<'_> {
    fn is_digit(&self, letter: char) -> bool {
        self.digits.value_of(letter).is_some()
    }

    fn is_place(&self, letter: char) -> bool {
        self.is_digit(letter) || letter == self.optional_digit
    }

    fn split<'a>(&self, picture: &'a str) -> Answer<Parts<'a>> {
        let is_passive = |it| !self.is_place(it) && it != self.point && it != self.group;
        let start = picture.len() - picture.trim_start_matches(is_passive).len();
        let mut active = picture.trim_matches(is_passive);
        // Where a space groups digits, the one in `0,00 €` still belongs to the suffix.
        if active.contains(self.point) && !active.trim_end_matches(self.group).ends_with(self.point)
        {
            active = active.trim_end_matches(self.group);
        }
        let (prefix, suffix) = (&picture[..start], &picture[start + active.len()..]);
        let halves =
            |text: &'a str, at| text.split_once(at).map_or((text, None), |(a, b)| (a, Some(b)));
        let (mantissa, exponent) = halves(active, self.exponent);
        let (whole, fraction) = halves(mantissa, self.point);

        let [percents, per_milles] =
            [self.percent, self.per_mille].map(|it| picture.matches(it).count());
        let pair = |first, second| mantissa.contains(&format!("{first}{second}"));
        let (point, group, optional) = (self.point, self.group, self.optional_digit);
        let after_digits = whole.trim_start_matches(|it| !self.is_digit(it));
        let after_optional = fraction.unwrap_or_default().trim_start_matches(|it| it != optional);
        let has_stray = active.contains(|it| is_passive(it) && it != self.exponent);
        let faults = [
            ("D3093", exponent.is_some_and(|it| !it.chars().all(|it| self.is_digit(it)))),
            ("D3092", exponent.is_some() && percents + per_milles > 0),
            ("D3091", after_optional.contains(|it| self.is_digit(it))),
            ("D3090", after_digits.contains(optional)),
            ("D3089", pair(group, group)),
            ("D3088", fraction.is_none() && whole.ends_with(group)),
            ("D3087", pair(group, point) || pair(point, group)),
            ("D3086", has_stray || active.is_empty() && !picture.is_empty()),
            ("D3085", !mantissa.contains(|it| self.is_place(it))),
            ("D3084", percents > 0 && per_milles > 0),
            ("D3083", per_milles > 1),
            ("D3082", percents > 1),
            ("D3081", picture.matches(point).count() > 1),
        ];
        match faults.iter().find(|it| it.1) {
            Some((code, _)) => Failure::code(code),
            None => Ok(Parts { prefix, whole, fraction, exponent, suffix }),
        }
    }

    /// The separators among `letters`, each with the number of digits before it.
    fn grouping(&self, letters: impl Iterator<Item = char>) -> Vec<(usize, char)> {
        let separators = letters.enumerate().filter(|it| it.1 == self.group);
        separators.enumerate().map(|(earlier, (at, letter))| (at - earlier, letter)).collect()
    }

    fn write(&self, mut size: BigDecimal, parts: &Parts<'_>, minus: &str) -> String {
        let fraction = parts.fraction.unwrap_or_default();
        let digits_in = |text: &str| text.matches(|it| self.is_digit(it)).count();
        let (mut least_whole, mut least_fraction) = (digits_in(parts.whole), digits_in(fraction));
        let mut most_fraction = fraction.matches(|it| self.is_place(it)).count();
        let mut exponent = 0;
        if parts.exponent.is_some() {
            if !size.is_zero() {
                exponent = size.order_of_magnitude() + 1 - least_whole as i64;
                let (unscaled, scale) = size.into_bigint_and_scale();
                size = BigDecimal::new(unscaled, scale + exponent);
            }
            if least_whole + most_fraction == 0 {
                (least_fraction, most_fraction) = (1, 1);
            }
            least_whole = least_whole.max(parts.whole.contains(self.optional_digit).into());
        }
        least_whole = least_whole.max((most_fraction == 0).into());
        least_fraction = least_fraction.max((least_whole == 0).into());

        let rounded =
            size.with_scale_round(most_fraction as i64, RoundingMode::HalfEven).to_plain_string();
        let (whole, decimals) = rounded.split_once('.').unwrap_or((&rounded, ""));
        let whole = format!("{:0>least_whole$}", whole.trim_start_matches('0'));
        let decimals = format!("{:0<least_fraction$}", decimals.trim_end_matches('0'));
        let separators = self.grouping(parts.whole.chars().rev());
        let mut text = Digits { separators, ..self.digits }.group(&whole);
        let separators = self.grouping(fraction.chars());
        for (at, digit) in self.digits.translate(&decimals).chars().enumerate() {
            text.extend((at == 0).then_some(self.point));
            text.extend(separators.iter().find(|it| it.0 == at).map(|it| it.1));
            text.push(digit);
        }
        if let Some(width) = parts.exponent.map(digits_in) {
            let digits = self.digits.translate(&format!("{:0width$}", exponent.abs()));
            text += &format!("{}{}{digits}", self.exponent, if exponent < 0 { minus } else { "" });
        }
        text
    }
}
