//! Regular expressions in PostgreSQL's syntax.
//!
//! PostgreSQL reads `\d`, `\w`, `\s`, `\b` and `.` otherwise than RE2 and JavaScript do, so classes
//! are written out, and whatever has no exact spelling is refused.

use regex_syntax::{
    ast::{
        AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSet, ClassSetItem, GroupKind, Literal,
        LiteralKind, RepetitionKind, RepetitionRange, SpecialLiteralKind, parse::Parser,
    },
    hir::{ClassUnicode, ClassUnicodeRange},
};

/// PostgreSQL refuses a larger count in `{…}`.
const MOST_REPEATS: u32 = 255;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// JSON Schema's `pattern`.
    Ecma,
    /// CEL's `matches`.
    Re2,
}

/// A pattern for the operator `~` that finds a match in the same texts, or why there is none.
pub(super) fn translate(pattern: &str, dialect: Dialect) -> Result<String, String> {
    // The parser reads `--` in a class otherwise than either dialect does.
    let tree = Parser::new().parse(pattern).ok().filter(|_| !pattern.contains("--"));
    let translated = tree.and_then(|tree| Translator { pattern, dialect }.node(&tree));
    translated.ok_or_else(|| "PostgreSQL has no exact form of the pattern".to_owned())
}

struct Translator<'a> {
    pattern: &'a str,
    dialect: Dialect,
}

impl Translator<'_> {
    fn node(&self, node: &Ast) -> Option<String> {
        let all = |nodes: &[Ast]| nodes.iter().map(|it| self.node(it)).collect::<Option<Vec<_>>>();
        Some(match node {
            Ast::Empty(_) => String::new(),
            Ast::Literal(literal) => escaped(character(literal)?),
            Ast::Dot(_) if self.dialect == Dialect::Re2 => r"[^\u000A]".to_owned(),
            Ast::Dot(_) => r"[^\u000A\u000D\u2028\u2029]".to_owned(),
            Ast::Assertion(it) if it.kind == AssertionKind::StartLine => "^".to_owned(),
            Ast::Assertion(it) if it.kind == AssertionKind::EndLine => "$".to_owned(),
            Ast::ClassPerl(class) => bracketed(&self.perl_class(class), false),
            Ast::ClassBracketed(class) => match &class.kind {
                ClassSet::Item(item) => bracketed(&self.class(item)?, class.negated),
                ClassSet::BinaryOp(_) => return None,
            },
            Ast::Group(group) => match &group.kind {
                GroupKind::NonCapturing(flags) if !flags.items.is_empty() => return None,
                _ => format!("(?:{})", self.node(&group.ast)?),
            },
            Ast::Concat(concat) => all(&concat.asts)?.concat(),
            Ast::Alternation(choice) => all(&choice.asts)?.join("|"),
            Ast::Repetition(repetition) => {
                let span = repetition.op.span;
                let operator = self.pattern.get(span.start.offset..span.end.offset)?;
                // Both dialects read `{ 2 }` as plain text.
                if matches!(*repetition.ast, Ast::Assertion(_) | Ast::Repetition(_))
                    || operator.contains(char::is_whitespace)
                {
                    return None;
                }
                self.node(&repetition.ast)? + &repeats(&repetition.op.kind)?
            }
            Ast::Flags(_) | Ast::Assertion(_) | Ast::ClassUnicode(_) => return None,
        })
    }

    fn class(&self, item: &ClassSetItem) -> Option<ClassUnicode> {
        let range = |start, end| ClassUnicode::new([ClassUnicodeRange::new(start, end)]);
        Some(match item {
            // In JavaScript a `]` at the start of a class ends it.
            ClassSetItem::Literal(it) if it.c == ']' && it.kind == LiteralKind::Verbatim => {
                return None;
            }
            ClassSetItem::Literal(it) => range(character(it)?, it.c),
            ClassSetItem::Range(it) => range(it.start.c, it.end.c),
            ClassSetItem::Perl(class) => self.perl_class(class),
            ClassSetItem::Union(union) => {
                let classes = union.items.iter().map(|item| self.class(item));
                let classes = classes.collect::<Option<Vec<_>>>()?;
                ClassUnicode::new(classes.iter().flat_map(|class| class.ranges()).copied())
            }
            _ => return None,
        })
    }

    fn perl_class(&self, class: &ClassPerl) -> ClassUnicode {
        let ranges: &[(char, char)] = match (&class.kind, self.dialect) {
            (ClassPerlKind::Digit, _) => &[('0', '9')],
            (ClassPerlKind::Word, _) => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
            (ClassPerlKind::Space, Dialect::Re2) => &[('\t', '\n'), ('\x0c', '\r'), (' ', ' ')],
            (ClassPerlKind::Space, Dialect::Ecma) => &[
                ('\t', '\r'),
                (' ', ' '),
                ('\u{a0}', '\u{a0}'),
                ('\u{1680}', '\u{1680}'),
                ('\u{2000}', '\u{200a}'),
                ('\u{2028}', '\u{2029}'),
                ('\u{202f}', '\u{202f}'),
                ('\u{205f}', '\u{205f}'),
                ('\u{3000}', '\u{3000}'),
                ('\u{feff}', '\u{feff}'),
            ],
        };
        let mut all = ClassUnicode::new(ranges.iter().map(|it| ClassUnicodeRange::new(it.0, it.1)));
        if class.negated {
            all.negate();
        }
        all
    }
}

/// JavaScript reads `\a` as a letter, and RE2 as the bell.
fn character(literal: &Literal) -> Option<char> {
    (literal.kind != LiteralKind::Special(SpecialLiteralKind::Bell)).then_some(literal.c)
}

/// Whether a repetition is greedy does not change whether there is a match.
fn repeats(kind: &RepetitionKind) -> Option<String> {
    let (text, most) = match *kind {
        RepetitionKind::ZeroOrOne => ("?".to_owned(), 0),
        RepetitionKind::ZeroOrMore => ("*".to_owned(), 0),
        RepetitionKind::OneOrMore => ("+".to_owned(), 0),
        RepetitionKind::Range(RepetitionRange::Exactly(count)) => (format!("{{{count}}}"), count),
        RepetitionKind::Range(RepetitionRange::AtLeast(count)) => (format!("{{{count},}}"), count),
        RepetitionKind::Range(RepetitionRange::Bounded(least, most)) => {
            (format!("{{{least},{most}}}"), most)
        }
    };
    (most <= MOST_REPEATS).then_some(text)
}

fn bracketed(class: &ClassUnicode, is_negated: bool) -> String {
    let member = |it: char| if it == '-' { r"\-".to_owned() } else { escaped(it) };
    let ranges = class.iter().map(|range| match range.start() == range.end() {
        true => member(range.start()),
        false => format!("{}-{}", member(range.start()), member(range.end())),
    });
    format!("[{}{}]", if is_negated { "^" } else { "" }, ranges.collect::<String>())
}

/// `{` is always escaped, so the result never has the `${` of a variable before a name.
fn escaped(character: char) -> String {
    match u32::from(character) {
        _ if r"\.+*?()|[]{}^$".contains(character) => format!(r"\{character}"),
        0x20..=0x7e => character.to_string(),
        code @ ..=0xffff => format!(r"\u{code:04X}"),
        code => format!(r"\U{code:08X}"),
    }
}
