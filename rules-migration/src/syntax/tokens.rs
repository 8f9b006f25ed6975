//! Finds the parser's tokens in the source.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use jsonata_core::{
    ast::{AstNode, BinaryOp},
    parser::{self, Lexer, Token},
};

/// A token in its place.
pub(crate) struct Lexeme {
    pub token: Token,
    pub bytes: Range<usize>,
    /// In characters, from 1.
    pub position: usize,
}

/// The positions of calls and operators, handed out to a walk of the tree in source order.
pub(crate) struct Positions(HashMap<String, VecDeque<usize>>);

impl Positions {
    pub fn new(source: &str, lexemes: &[Lexeme]) -> Self {
        let mut positions = HashMap::<_, VecDeque<_>>::new();
        let mut after_operand = false;
        for (at, lexeme) in lexemes.iter().enumerate() {
            let is_called = lexemes.get(at + 1).is_some_and(|next| next.token == Token::LeftParen);
            let operator = after_operand.then(|| operator(&source[lexeme.bytes.clone()])).flatten();
            let key = match (&lexeme.token, operator) {
                (_, Some(operator)) => Some(format!("{operator:?}")),
                (Token::Variable(name), _) if is_called => Some(format!("${name}")),
                (Token::Minus, _) => Some("-".to_owned()),
                (Token::Regex { .. }, _) => Some("/".to_owned()),
                _ => None,
            };
            if let Some(key) = key {
                positions.entry(key).or_default().push_back(lexeme.position);
            }
            after_operand = operator.is_none() && ends_operand(&lexeme.token);
        }
        Self(positions)
    }

    /// The next position of a call (`$name`), an operator (its name in [`BinaryOp`]), a negation
    /// (`-`) or a regular expression (`/`).
    pub fn take(&mut self, key: &str) -> Option<usize> {
        self.0.get_mut(key)?.pop_front()
    }
}

/// The tokens up to the end or to the first bad one, and the position of that.
pub(super) fn scan(source: &str) -> (Vec<Lexeme>, usize) {
    let mut lexer = Lexer::new(source.to_owned());
    let (mut lexemes, mut end, mut position) = (Vec::new(), 0, 1);
    loop {
        let rest = skip_blanks(&source[end..]);
        let start = source.len() - rest.len();
        position += source[end..start].chars().count();
        let token = lexer.next_token().unwrap_or(Token::Eof);
        let Some(text) = length(&token, rest).and_then(|length| rest.get(..length)) else {
            return (lexemes, position);
        };
        end = start + text.len();
        lexemes.push(Lexeme { token, bytes: start..end, position });
        position += text.chars().count();
    }
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}

/// The bytes that `token` takes at the start of `text`.
fn length(token: &Token, text: &str) -> Option<usize> {
    use Token::*;
    Some(match token {
        Eof => return None,
        String(_) => {
            let (bytes, mut end) = (text.as_bytes(), 1);
            while bytes.get(end)? != bytes.first()? {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            end + 1
        }
        Number(_) => number_length(text.as_bytes()),
        Regex { pattern, flags } => pattern.len() + flags.len() + 2,
        Identifier(name) if text.starts_with('`') => name.len() + 2,
        Identifier(name) | Function(name) => name.len(),
        Variable(name) => name.len() + 1,
        ParentVariable(name) => name.len() + 2,
        Undefined => "undefined".len(),
        False => "false".len(),
        True | Null => "true".len(),
        StarStar | NotEqual | LessThanOrEqual | GreaterThanOrEqual | DotDot | QuestionQuestion
        | QuestionColon | ColonEqual | TildeArrow => 2,
        _ => 1,
    })
}

fn number_length(text: &[u8]) -> usize {
    let digits = |from: usize| {
        let count = text.iter().skip(from).take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let mut end = if text.first() == Some(&b'0') { 1 } else { digits(0).unwrap_or(1) };
    if text.get(end) == Some(&b'.') {
        end = digits(end + 1).unwrap_or(end);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let sign = usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
        end = digits(end + 1 + sign).unwrap_or(end);
    }
    end
}

/// What the parser takes `text` for between two operands.
fn operator(text: &str) -> Option<BinaryOp> {
    let Ok(AstNode::Binary { op, .. }) = parser::parse(&format!("a {text} b")) else { return None };
    Some(op)
}

fn ends_operand(token: &Token) -> bool {
    use Token::*;
    matches!(token, String(_) | Number(_) | True | False | Null | Undefined | Regex { .. })
        || matches!(token, Identifier(_) | Variable(_) | ParentVariable(_) | Function(_))
        || matches!(token, Star | StarStar | Percent | RightParen | RightBracket | RightBrace)
}
