//! What can be told of a Protobuf schema without parsing it.

use std::ops::Range;

/// The bytes of a schema that is a base64 descriptor. No `.proto` text is valid base64.
pub(crate) fn descriptor_bytes(text: &str) -> Option<Vec<u8>> {
    base64_simd::forgiving_decode_to_vec(text.as_bytes()).ok().filter(|bytes| !bytes.is_empty())
}

/// The words, strings and marks of a text, without its comments.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = text[end..].trim_start();
            let (start, first) = (text.len() - rest.len(), rest.chars().next()?);
            let is_comment = rest.starts_with("//") || rest.starts_with("/*") || first == '#';
            let length = match first {
                '/' if rest.starts_with("/*") => rest[2..].find("*/").map(|at| at + 4),
                _ if is_comment => rest.find('\n'),
                '"' | '\'' => {
                    let mut escaped = false;
                    let closes = |next: char| {
                        let closes = next == '\n' || !escaped && next == first;
                        escaped = !escaped && next == '\\';
                        closes
                    };
                    rest[1..].find(closes).map(|at| at + 2)
                }
                _ if is_in_word(first) => rest.find(|next| !is_in_word(next)),
                _ => Some(first.len_utf8()),
            };
            end = start + length.unwrap_or(rest.len());
            if !is_comment {
                return Some(start..end);
            }
        }
    })
}
