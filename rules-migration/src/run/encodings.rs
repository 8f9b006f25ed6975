//! The built-in functions for base64 and for URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Answer, Failure};

/// The characters that give a URL its structure. Only the functions on components touch them.
const RESERVED: &[u8] = b";/?:@&=+$,#";
const ESCAPED_IN_COMPONENT: AsciiSet = without(NON_ALPHANUMERIC, b"-_.!~*'()");
const ESCAPED_IN_URL: AsciiSet = without(&ESCAPED_IN_COMPONENT, RESERVED);

pub(super) fn apply(function: &str, text: &str) -> Answer<String> {
    match function {
        "base64encode" => Ok(base64_simd::STANDARD.encode_to_string(text)),
        "base64decode" => {
            let standard = text.replace('-', "+").replace('_', "/");
            let bytes = base64_simd::forgiving_decode_to_vec(standard.as_bytes()).ok();
            (bytes.and_then(|bytes| String::from_utf8(bytes).ok()))
                .ok_or(Failure::Other("the argument is not the base64 of a text"))
        }
        "encodeUrl" => Ok(utf8_percent_encode(text, &ESCAPED_IN_URL).collect()),
        "encodeUrlComponent" => Ok(utf8_percent_encode(text, &ESCAPED_IN_COMPONENT).collect()),
        "decodeUrl" => decode_url(text, RESERVED).ok_or(Failure::Code("D3140")),
        _ => decode_url(text, &[]).ok_or(Failure::Code("D3140")),
    }
}

/// The escapes of the `kept` characters stay as they are.
fn decode_url(text: &str, kept: &[u8]) -> Option<String> {
    let mut pieces = text.split('%');
    let mut escaped = pieces.next()?.to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))?;
        let is_kept = kept.contains(&u8::from_str_radix(digits, 16).ok()?);
        escaped.extend([if is_kept { "%25" } else { "%" }, piece]);
    }
    Some(percent_decode_str(&escaped).decode_utf8().ok()?.into_owned())
}

const fn without(set: &AsciiSet, bytes: &[u8]) -> AsciiSet {
    match bytes {
        [first, rest @ ..] => without(set, rest).remove(*first),
        [] => set.union(AsciiSet::EMPTY),
    }
}
