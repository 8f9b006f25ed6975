//! Phrases and names that several parts share.

use std::{collections::HashSet, fmt::Display};

/// `1 error`, `2 errors`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `names` in backticks, and how many more there are.
pub fn listed<T: Display>(names: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 6;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Whether `word` stands in `text` with no letter, digit or `_` touching it.
pub fn has_word(text: &str, word: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part)
    })
}

/// Whether Avro and Protobuf take `name` for a field or a symbol.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// Names for the types of a schema that is being made up.
#[derive(Default)]
pub struct TypeNames(HashSet<String>);

impl TypeNames {
    /// `LineItems` for `line_items`, and `LineItems2` the next time.
    pub fn fresh(&mut self, hint: &str) -> String {
        let words = hint.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut stem: String = words.map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        if !is_identifier(&stem) {
            stem.insert_str(0, "Record");
        }
        let mut name = stem.clone();
        for number in 2.. {
            if self.0.insert(name.clone()) {
                break;
            }
            name = format!("{stem}{number}");
        }
        name
    }
}
