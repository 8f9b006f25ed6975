//! JSONata's regular expressions are JavaScript's. The `regex` crate gives other meanings to `\w`,
//! `\<`, `.` and `[a&&b]`, so each pattern is written again in a form that has only one.

use std::{cell::Cell, str::Chars};

use super::Finder;

/// It bounds a pattern to about 4 MB.
const STEPS_TO_COMPILE: u64 = 2 << 20;
const DIGIT: &str = "0-9";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF";
const ANY: &str = r"\x00-\x{10FFFF}";

enum Atom {
    Char(char),
    Class(String),
}

pub(crate) fn compile_pattern(pattern: &str, flags: &str) -> Result<Finder, String> {
    let budget = Cell::new(STEPS_TO_COMPILE);
    Finder::new(&budget, &translate(pattern, flags)?).map_err(|why| why.to_string())
}

fn translate(pattern: &str, flags: &str) -> Result<String, String> {
    let flag = |letter, text| if flags.contains(letter) { text } else { "" };
    let (mut out, mut rest) = ([flag('i', "(?i)"), flag('m', "(?mR)")].concat(), pattern.chars());
    while let Some(letter) = rest.next() {
        match letter {
            '\\' if skip(&mut rest, "b") => out += r"(?-u:\b)",
            '\\' if skip(&mut rest, "B") => out += r"(?-u:\B)",
            '\\' => out += &escape(&mut rest)?.text(),
            '.' if flags.contains('s') => out += "(?s:.)",
            '.' => out += r"[^\n\r\u2028\u2029]",
            '[' => out += &class(&mut rest)?,
            '{' if !starts_with_count(rest.as_str()) => out += r"\{",
            _ => out.push(letter),
        }
    }
    Ok(out)
}

fn skip(rest: &mut Chars<'_>, prefix: &str) -> bool {
    rest.as_str().strip_prefix(prefix).map(|after| *rest = after.chars()).is_some()
}

/// Whether the text goes on as `2}`, `2,}` or `2,5}` does.
fn starts_with_count(text: &str) -> bool {
    let is_digit = |it: char| it.is_ascii_digit();
    let after = text.trim_start_matches(is_digit);
    text.starts_with(is_digit)
        && after.strip_prefix(',').unwrap_or(after).trim_start_matches(is_digit).starts_with('}')
}

/// Reads a character class from after its `[`.
fn class(rest: &mut Chars<'_>) -> Result<String, String> {
    let atom = |rest: &mut Chars<'_>| match rest.next() {
        Some('\\') => escape(rest),
        letter => letter.map(Atom::Char).ok_or_else(|| "unclosed character class".to_owned()),
    };
    let (is_negated, mut members) = (skip(rest, "^"), String::new());
    while !skip(rest, "]") {
        let first = atom(rest)?;
        members += &first.text();
        if !rest.as_str().starts_with("-]") && skip(rest, "-") {
            // Beside a class such as `\w`, a hyphen stands for itself.
            let last = atom(rest)?;
            let is_range = matches!((&first, &last), (Atom::Char(_), Atom::Char(_)));
            members.extend([if is_range { "-" } else { r"\-" }, &last.text()]);
        }
    }
    Ok(match members.as_str() {
        "" => bracket(ANY, !is_negated),
        members => bracket(members, is_negated),
    })
}

fn bracket(members: &str, is_negated: bool) -> String {
    format!("[{}{members}]", if is_negated { "^" } else { "" })
}

/// Reads an escape from after its backslash.
fn escape(rest: &mut Chars<'_>) -> Result<Atom, String> {
    let letter = rest.next().ok_or("it ends in a backslash")?;
    let unknown = || format!("`\\{letter}` is not a complete escape of JavaScript");
    let class = |members| Ok(Atom::Class(bracket(members, letter.is_ascii_uppercase())));
    Ok(Atom::Char(match letter {
        'd' | 'D' => return class(DIGIT),
        'w' | 'W' => return class(WORD),
        's' | 'S' => return class(SPACE),
        'p' | 'P' if skip(rest, "{") => {
            let name: String = rest.take_while(|it| *it != '}').collect();
            return class(&format!(r"\p{{{name}}}"));
        }
        '1'..='9' | 'k' => return Err("backreferences are not supported".to_owned()),
        '0' if !rest.as_str().starts_with(|it: char| it.is_ascii_digit()) => '\0',
        'b' => '\x08',
        't' => '\t',
        'n' => '\n',
        'v' => '\x0B',
        'f' => '\x0C',
        'r' => '\r',
        'c' => {
            let name = rest.next().filter(char::is_ascii_alphabetic).ok_or_else(unknown)?;
            char::from(name as u8 % 32)
        }
        'x' => char::from(hexadecimal(rest, 2).ok_or_else(unknown)? as u8),
        'u' => {
            let mut units = vec![hexadecimal(rest, 4).ok_or_else(unknown)?];
            if (0xD800..0xDC00).contains(&units[0]) && skip(rest, r"\u") {
                units.extend(hexadecimal(rest, 4));
            }
            let whole = char::decode_utf16(units).next().and_then(Result::ok);
            whole.ok_or("it names half of a surrogate pair")?
        }
        _ if letter.is_ascii_alphanumeric() => return Err(unknown()),
        _ => letter,
    }))
}

fn hexadecimal(rest: &mut Chars<'_>, digits: usize) -> Option<u16> {
    (0..digits).try_fold(0, |number, _| Some(16 * number + rest.next()?.to_digit(16)? as u16))
}

impl Atom {
    fn text(&self) -> String {
        match self {
            Self::Char(letter) => format!(r"\x{{{:X}}}", u32::from(*letter)),
            Self::Class(class) => class.clone(),
        }
    }
}
