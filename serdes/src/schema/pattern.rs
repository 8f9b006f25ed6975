//! The wildcard paths of `metadata.tags`.

use regex::Regex;

use super::invalid;
use crate::Result;

/// A pattern over a field's full name: `*` is any run without a dot, `**` any run, and `?` one
/// character that is not a dot. Everything else stands for itself.
#[derive(Debug, Clone)]
pub struct TagPattern {
    /// The text after the last wildcard. It turns nearly every name away with one comparison.
    suffix: String,
    wildcards: Option<Regex>,
}

impl TagPattern {
    /// Compiles `pattern`.
    pub fn new(pattern: &str) -> Result<Self> {
        let text = pattern.replace("**.*", "**");
        let suffix = text.rsplit(['*', '?']).next().unwrap_or_default().to_owned();
        if suffix.len() == text.len() {
            return Ok(Self { suffix, wildcards: None });
        }
        let mut expression = String::from("(?s)^");
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '*' if characters.next_if_eq(&'*').is_some() => expression.push_str(".*"),
                '*' => expression.push_str("[^.]*"),
                '?' => expression.push_str("[^.]"),
                literal => expression.push_str(&regex::escape(literal.encode_utf8(&mut [0; 4]))),
            }
        }
        expression.push('$');
        let wildcards = Regex::new(&expression)
            .map_err(|_| invalid("a pattern in `metadata.tags` is too long to compile"))?;
        Ok(Self { suffix, wildcards: Some(wildcards) })
    }

    /// Whether it matches the whole of `name`.
    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        match &self.wildcards {
            None => name == self.suffix,
            Some(wildcards) => name.ends_with(&self.suffix) && wildcards.is_match(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::TagPattern;

    #[test]
    fn wildcards_respect_dots_and_everything_else_is_literal() {
        for (pattern, name, expected) in [
            ("**.ssn", "com.acme.User.ssn", true),
            ("**.ssn", "ssn", false),
            ("**.ssn", "User.xssn", false),
            ("*.ssn", "acme.User.ssn", false),
            ("User.s?n", "User.ssn", true),
            ("User?ssn", "User.ssn", false),
            ("**.*", "ssn", true),
            ("$.items*.sku", "$.items[0].sku", true),
            ("$.items[0].sku", "$.items[0].sku", true),
            ("$.a+(b).*", "$.a+(b).c", true),
            ("$.*", "$.line\nbreak", true),
            ("user.ssn", "User.ssn", false),
        ] {
            let matched = TagPattern::new(pattern).unwrap().matches(name);
            assert_eq!(matched, expected, "{pattern} on {name}");
        }
    }
}
