//! Shows text from a contract, a registry or a record so that it stays text.
//!
//! Such text must not move a terminal's cursor, reorder what a reviewer reads, begin a line of its
//! own, or become Markdown. Escapes are spelled as in JSON, so escaping a JSON document keeps its value.

use std::{
    borrow::Cow,
    fmt::{self, Write},
};

/// Displays a value on one line, with every character escaped that is not [printable](is_printable).
pub struct Printable<T>(pub T);

impl<T: fmt::Display> fmt::Display for Printable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&escaped(&self.0.to_string(), is_printable))
    }
}

/// False for control characters, line separators, and the invisible marks that steer or hide text.
pub fn is_printable(character: char) -> bool {
    !character.is_control()
        && !matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}'
        )
}

/// A whole document or report: as [`Printable`], but its line feeds and tabs are kept.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escaped(text, |it| is_printable(it) || matches!(it, '\n' | '\t'))
}

/// `text` as one Markdown code span, which may stand in a table.
pub fn markdown_code(text: &str) -> String {
    let text = escaped(text, |it| is_printable(it) && it != '`');
    // Renderers disagree on whether a backslash can be escaped in front of a bar.
    let text = text.replace("\\|", "\\u005c|").replace('|', "\\|");
    format!("`{}`", if text.is_empty() { "\"\"" } else { &text })
}

/// A message with names in backticks, as Markdown that has only plain words and code spans.
///
/// A name may hold backticks itself, so what seems to stand outside them is not trusted either.
pub fn markdown_text(message: &str) -> String {
    let (mut markdown, mut code) = (String::new(), None::<String>);
    let backticks = message.matches('`').count();
    for (at, part) in message.splitn(backticks - backticks % 2 + 1, '`').enumerate() {
        if at % 2 == 1 {
            code.get_or_insert_default().push_str(part);
            continue;
        }
        // Spans that touch are joined, since their backticks would otherwise run together.
        for word in part.split_inclusive(' ') {
            let bare = word.strip_suffix(' ').unwrap_or(word);
            let plain = if is_plain_word(bare) {
                word
            } else {
                code.get_or_insert_default().push_str(bare);
                &word[bare.len()..]
            };
            if !plain.is_empty() {
                markdown.extend(code.take().map(|code| markdown_code(&code)));
                markdown.push_str(plain);
            }
        }
    }
    markdown.extend(code.map(|code| markdown_code(&code)));
    markdown
}

/// Whether no renderer makes markup, a link or a mention of it.
fn is_plain_word(word: &str) -> bool {
    let word = word.trim_start_matches('(').trim_end_matches([')', ',', ';', ':', '.']);
    !word.starts_with('_')
        && !word.contains("-_")
        && !word.contains("'_")
        && word.chars().all(|it| it.is_alphanumeric() || matches!(it, '-' | '\'' | '_'))
}

fn escaped(text: &str, is_kept: impl Fn(char) -> bool) -> Cow<'_, str> {
    if text.chars().all(&is_kept) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        match character {
            kept if is_kept(kept) => shown.push(kept),
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            // Writing to a string cannot fail.
            other => _ = write!(shown, "\\u{:04x}", u32::from(other)),
        }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_steers_a_terminal_is_escaped() {
        let text = "é東\\ \u{1b}[2K\u{9b}\u{202e}\r\n\t";
        assert_eq!(Printable(text).to_string(), r"é東\ \u001b[2K\u009b\u202e\r\n\t");
        let json = format!("{:#}", serde_json::json!([text]));
        let shown = printable_lines(&json);
        assert!(!shown.contains('\u{202e}') && shown.contains('\n'));
        assert_eq!(serde_json::from_str::<[String; 1]>(&shown).unwrap(), [text]);
    }

    #[test]
    fn markdown_has_no_markup_outside_code_spans() {
        for (message, markdown) in [
            ("added (required `long`); it isn't FULL_TRANSITIVE", None),
            ("`a` ![ok](x.png) `b`", Some("`a` `![ok](x.png)` `b`")),
            ("`a`<img>`b` @team www.example.com", Some("`a<img>b` `@team` `www.example.com`")),
            ("`a|b\n` odd` _x_", Some("`a\\|b\\n` `odd\\u0060` `_x_`")),
            ("`a\\|b` and ``", Some("`a\\u005c\\|b` and `\"\"`")),
        ] {
            assert_eq!(markdown_text(message), markdown.unwrap_or(message));
        }
    }
}
