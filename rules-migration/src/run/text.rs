//! `$string`, and the built-in functions on strings that do not search with a pattern.

use std::{borrow::Cow, fmt::Write};

use kafka_contracts_serdes::Data;

use super::{
    Answer, Failure, Item, Run, encodings,
    meter::ITEM,
    numbers::{Number, plain_digits},
};

impl<'a> Run<'a> {
    pub fn on_text(&self, name: &str, text: &'a str, rest: &[Item<'a>]) -> Answer<Item<'a>> {
        let lengths = rest.iter().filter_map(|arg| arg.as_str()).map(str::len);
        self.meter.read_text(2 * (text.len() + lengths.sum::<usize>()))?;
        match (name, rest) {
            ("length", _) => Ok(Item::count(text.chars().count())),
            ("uppercase", _) => self.string(&text.to_uppercase()),
            ("lowercase", _) => self.string(&text.to_lowercase()),
            ("substring", [start, length]) => substring(text, *start, *length).map(Item::text),
            ("substringBefore" | "substringAfter", [separator]) => {
                let halves = separator.as_str().and_then(|separator| text.split_once(separator));
                let (before, after) = halves.unwrap_or((text, text));
                Ok(Item::text(if name == "substringBefore" { before } else { after }))
            }
            ("pad", [Item::Number(width), fill]) => self.pad(text, width.to_f64()?, *fill),
            ("trim", _) => {
                let words = text.split([' ', '\t', '\n', '\r']).filter(|word| !word.is_empty());
                self.string(&words.collect::<Vec<_>>().join(" "))
            }
            (_, []) => self.string(&encodings::apply(name, text)?),
            _ => Failure::code("T0410"),
        }
    }

    fn pad(&self, text: &'a str, width: f64, fill: Item<'a>) -> Answer<Item<'a>> {
        let missing = (width.abs() as usize).saturating_sub(text.chars().count());
        self.meter.make(missing, 4)?;
        self.meter.spend(missing as u64 / 4, 0)?;
        let fill = fill.as_str().filter(|fill| !fill.is_empty()).unwrap_or(" ");
        let padding: String = fill.chars().cycle().take(missing).collect();
        self.string(&if width < 0.0 { padding + text } else { text.to_owned() + &padding })
    }

    /// Joins the strings among `parts`.
    pub fn join(&self, parts: &[Item<'a>], separator: &str) -> Answer<Item<'a>> {
        let parts = || parts.iter().filter_map(|part| part.as_str());
        let sizes = parts().map(|part| part.len() + separator.len());
        let length = sizes.fold(0, usize::saturating_add);
        self.meter.make(length, 1)?;
        let mut joined = bumpalo::collections::String::with_capacity_in(length, self.arena);
        for (at, part) in parts().enumerate() {
            joined.push_str(if at == 0 { "" } else { separator });
            joined.push_str(part);
        }
        Ok(Item::text(joined.into_bump_str()))
    }

    pub fn stringify(&self, value: Item<'a>, pretty: bool) -> Answer<Item<'a>> {
        match value {
            Item::String(..) if let Some(decimal) = self.stored_decimal(value)? => {
                self.string(&plain_digits(&decimal)?)
            }
            Item::String(..) | Item::Undefined => Ok(value),
            Item::Number(number) => self.string(&self.spell(number, "D3001")?),
            Item::Function(_) => Ok(Item::text("")),
            _ => {
                let mut text = String::new();
                self.print(value, pretty, 0, &mut text)?;
                self.string(&text)
            }
        }
    }

    /// JSONata prints 15 digits of a fraction. One that came with more keeps them.
    fn spell(&self, number: Number<'a>, if_not_finite: &'static str) -> Answer<Cow<'a, str>> {
        self.meter.spend(10, 0)?;
        let digits = || {
            let digits = number.digits().ok_or(Failure::Code(if_not_finite))?;
            self.meter.make_text(digits.len()).map(|()| digits)
        };
        let Some(double) = number.double().filter(|double| double.is_finite()) else {
            return digits();
        };
        let spelled = as_javascript(double);
        let loses_digits = |data| matches!(data, Data::Number(_)) && spelled.parse() != Ok(double);
        match number {
            Number::Exact(it) if it.provenance.is_some() || loses_digits(it.data) => digits(),
            _ => Ok(spelled.into()),
        }
    }

    fn print(&self, value: Item<'a>, pretty: bool, depth: usize, out: &mut String) -> Answer<()> {
        // Indentation grows with the depth.
        self.meter.spend(4, (ITEM + 8 * depth) as u64)?;
        let (open, close) = match value {
            Item::Array(..) => ('[', ']'),
            Item::Object(_) => ('{', '}'),
            Item::String(text, _) => return self.quote(text, out),
            Item::Function(_) => return self.quote("", out),
            Item::Number(number) => return self.spell(number, "D1001").map(|it| *out += &it),
            Item::Bool(flag) => return write!(out, "{flag}").or(Err(Failure::Crashed)),
            Item::Null | Item::Undefined => return write!(out, "null").or(Err(Failure::Crashed)),
        };
        let new_line = |depth| if pretty { format!("\n{}", "  ".repeat(depth)) } else { "".into() };
        let mut last_line = String::new();
        out.push(open);
        for (at, child) in value.children().enumerate() {
            out.extend([if at == 0 { "" } else { "," }, &new_line(depth + 1)]);
            if let Some((key, _)) = value.members().get(at) {
                self.quote(key, out)?;
                out.push_str(if pretty { ": " } else { ":" });
            }
            self.below(depth, |depth| self.print(child, pretty, depth, out))?;
            last_line = new_line(depth);
        }
        write!(out, "{last_line}{close}").or(Err(Failure::Crashed))
    }

    fn quote(&self, text: &str, out: &mut String) -> Answer<()> {
        self.meter.read_text(text.len())?;
        let escapes = text.bytes().filter(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).count();
        self.meter.make_text(2 * (text.len() + 5 * escapes))?;
        out.push_str(&serde_json::to_string(text).or(Err(Failure::Crashed))?);
        Ok(())
    }
}

/// As JSONata prints a finite number: JavaScript's notation, after rounding a fraction to 15 digits.
fn as_javascript(number: f64) -> String {
    let rounded = (number.fract() != 0.0).then(|| format!("{number:.14e}").parse().ok()).flatten();
    match rounded.unwrap_or(number) {
        0.0 => "0".to_owned(),
        number if number.abs() >= 1e21 => format!("{number:e}").replace('e', "e+"),
        number if number.abs() < 1e-6 => format!("{number:e}"),
        number => number.to_string(),
    }
}

/// It counts characters, and a negative start counts from the end.
fn substring<'a>(text: &'a str, start: Item<'a>, length: Item<'a>) -> Answer<&'a str> {
    let offset = |text: &str, count: f64| {
        text.char_indices().nth(count as usize).map_or(text.len(), |(offset, _)| offset)
    };
    let start = start.to_f64()?.unwrap_or(0.0).trunc();
    let start = if start < 0.0 { start + text.chars().count() as f64 } else { start };
    let rest = &text[offset(text, start)..];
    Ok(&rest[..offset(rest, length.to_f64()?.unwrap_or(f64::INFINITY))])
}
