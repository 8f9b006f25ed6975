//! The layout of JSON text, and the comments that editors and Java's Avro parser allow in it.

/// JSON without its `//` and `/* */` comments and trailing commas. Every line keeps its number.
pub fn without_comments(json: &str) -> String {
    let mut clean = String::with_capacity(json.len());
    let mut last_comma = None;
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => string_length(rest),
            '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(1, |end| end + 4),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        if first == '/' && length > 1 {
            clean.extend(token.chars().filter(|&character| character == '\n'));
            continue;
        }
        if let (']' | '}', Some(comma)) = (first, last_comma) {
            clean.remove(comma);
        }
        if !first.is_whitespace() {
            last_comma = (first == ',').then_some(clean.len());
        }
        clean.push_str(token);
    }
    clean
}

/// JSON without comments and white space. Numbers and the order of members stay as written.
pub fn compact_json(json: &str) -> String {
    let json = without_comments(json.trim_start_matches('\u{feff}'));
    let (mut compact, mut rest) = (String::with_capacity(json.len()), json.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if first == '"' { string_length(rest) } else { first.len_utf8() };
        compact.push_str(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    compact
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (at, byte) in text.bytes().enumerate().skip(1) {
        if byte == b'"' && !escaped {
            return at + 1;
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}
