//! The text of a file.

/// Decodes UTF-8, or what a byte order mark names. The error is the line of the first bad byte.
pub fn decode_text(bytes: &[u8]) -> Result<String, usize> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let sound = text.chars().take_while(|it| *it != char::REPLACEMENT_CHARACTER);
            Err(1 + sound.filter(|it| *it == '\n').count())
        }
    }
}
