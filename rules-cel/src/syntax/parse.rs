//! Splits off the guard and runs the `cel` crate's parser, within bounds.

use std::{ops::Range, thread};

use kafka_contracts_serdes::{Error, ErrorKind, Result, internal::shape::Shape, rules::FieldType};

use super::{Expr, Tree, resolve::Resolver, source::Source};
use crate::runtime::{Constant, Options, Type};

/// As in CEL's Java and Go parsers.
const LONGEST_EXPRESSION: usize = 100_000;
/// The deepest tree. The evaluators recurse this far on the caller's stack.
pub(super) const DEEPEST_TREE: u16 = 128;
/// The parser recurses a dozen times for each bracket, with large frames.
const DEEPEST_BRACKETS: usize = 64;
/// The parser looks ahead to the end of a run of `-` for each one in it.
const LONGEST_SIGNS: usize = 64;
/// Address space, of which only the part that is used takes memory.
const PARSER_STACK_BYTES: usize = 64 << 20;

pub(super) const TOO_DEEP: &str = "the expression is nested too deeply";
const UNCLOSED_STRING: &str = "syntax error: this string is not closed";

/// Which variables an expression has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RuleType {
    Message,
    Field,
    Inline,
}

pub(crate) struct Request<'a> {
    pub text: &'a str,
    pub rule_type: RuleType,
    pub may_have_guard: bool,
    pub checks_names: bool,
    pub has_protovalidate: bool,
    pub options: Options,
    pub fast_paths: bool,
    /// The Protobuf schema whose types and enum values may be named.
    pub protobuf: Option<&'a Shape>,
}

/// Parses on a thread of its own, since the caller's stack may be small.
pub(crate) fn parse(request: &Request<'_>) -> Result<Tree> {
    if request.text.len() > LONGEST_EXPRESSION {
        let problem = format!("the expression is longer than {LONGEST_EXPRESSION} bytes");
        return Err(Error::new(ErrorKind::InvalidRule, problem));
    }
    thread::scope(|scope| {
        let parser = thread::Builder::new().name("cel-parser".into());
        let parser = parser.stack_size(PARSER_STACK_BYTES).spawn_scoped(scope, || build(request));
        let parser =
            parser.map_err(|error| Error::io("start the CEL parser", error).retriable())?;
        let unreadable = |_| Error::new(ErrorKind::InvalidRule, "the expression cannot be parsed");
        parser.join().map_err(unreadable)?
    })
}

fn build(request: &Request<'_>) -> Result<Tree> {
    let (text, source) = (request.text, Source(request.text.into()));
    let mut resolver = Resolver::new(request, &source);
    let separator = text.find(';').filter(|_| request.may_have_guard);
    let guard = (separator.filter(|&end| !text[..end].trim().is_empty()))
        .map(|end| parse_part(&source, 0..end, &mut resolver).map_err(|e| hint(e, &text[..end])))
        .transpose()?;
    let body = parse_part(&source, separator.map_or(0, |at| at + 1)..text.len(), &mut resolver)?;
    let (constants, sites) = resolver.finish();
    let mentions_null = constants.iter().any(|constant| match constant {
        Constant::Null => true,
        Constant::Str(text) => **text == *FieldType::Null.as_str(),
        Constant::Type(name) => **name == *Type::Null.name(),
        _ => false,
    });
    Ok(Tree { source, guard, body, constants, sites, mentions_null })
}

fn parse_part(source: &Source, part: Range<usize>, resolver: &mut Resolver<'_>) -> Result<Expr> {
    let text = &source.0[part.clone()];
    if text.trim().is_empty() {
        return Err(source.invalid(part.start, "the expression is empty"));
    }
    if let Err((offset, problem)) = scan(text) {
        return Err(source.invalid(part.start + offset, problem));
    }
    // An empty environment expands no macros, which leaves them for the resolver to recognise.
    let parser = (cel::Env::default().parser())
        .enable_optional_syntax(false)
        .enable_ident_escape_syntax(true)
        .max_recursion_depth(DEEPEST_TREE)
        .error_recovery_limit(1);
    let (tree, positions) = parser.parse_with_source_info(text).map_err(|failure| {
        let placed = failure.errors.iter().find(|error| error.pos.0 > 0);
        let Some(error) = placed.or(failure.errors.first()) else {
            return source.invalid(part.start, "syntax error");
        };
        let problem = error.msg.trim_start_matches("Syntax error: ");
        // What follows is a list of the grammar's token names.
        let problem = problem.split(" expecting {").next().unwrap_or(problem);
        let problem = problem.replace("'<EOF>'", "at the end");
        source.invalid(part.start + offset_of(text, error.pos), format!("syntax error: {problem}"))
    })?;
    resolver.resolve_part(&tree, positions, part.start)
}

/// Explains the usual cause of a guard that does not parse.
fn hint(error: Error, guard: &str) -> Error {
    if !matches!(scan(guard), Err((_, UNCLOSED_STRING))) {
        return error;
    }
    let advice = "the first `;` ends the guard even inside a string, so start with `;`";
    Error::new(error.kind(), format!("{}; {advice}", error.message()))
}

fn offset_of(text: &str, (line, column): (isize, isize)) -> usize {
    let [line, column] = [line, column].map(|place| (place.max(1) - 1) as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    start + text[start..].chars().take(column).map(char::len_utf8).sum::<usize>()
}

/// Looks at brackets and signs outside strings and comments.
fn scan(text: &str) -> Result<(), (usize, &'static str)> {
    let bytes = text.as_bytes();
    let (mut at, mut brackets, mut signs) = (0, 0_usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            b'\'' | b'"' => at = end_of_string(bytes, at).ok_or((at, UNCLOSED_STRING))? - 1,
            b'/' if bytes.get(at + 1) == Some(&b'/') => {
                at += bytes[at..].iter().take_while(|&&byte| byte != b'\n').count();
                continue;
            }
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            signs = if matches!(byte, b'-' | b'!') { signs + 1 } else { 0 };
        }
        if brackets > DEEPEST_BRACKETS || signs > LONGEST_SIGNS {
            return Err((at, TOO_DEEP));
        }
        at += 1;
    }
    Ok(())
}

fn end_of_string(bytes: &[u8], start: usize) -> Option<usize> {
    let prefix = bytes[..start].iter().rev().take_while(|byte| byte.is_ascii_alphabetic());
    let is_raw = prefix.take(2).any(|byte| byte.eq_ignore_ascii_case(&b'r'));
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while !bytes.get(at..)?.starts_with(quote) {
        at += match *bytes.get(at)? {
            b'\n' | b'\r' if quote.len() == 1 => return None,
            b'\\' if !is_raw => 2,
            _ => 1,
        };
    }
    Some(at + quote.len())
}
