//! Settings from a Java properties file or from the environment.

use std::{ffi::OsString, fs::File, io::Read, path::Path, str::Chars};

use super::Properties;
use crate::{Error, ErrorKind, Result, support::decode_text};

const ENVIRONMENT_PREFIX: &str = "KAFKA_CONTRACTS_";
const LARGEST_FILE: u64 = 16 << 20;
const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

impl Properties {
    /// Reads a Java properties file in UTF-8, or in UTF-16 with a byte order mark.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|f| f.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
        let parsed = match read {
            Err(cause) => Err(Error::new(ErrorKind::Config, cause.to_string())),
            Ok(size) if size as u64 > LARGEST_FILE => {
                Err(Error::new(ErrorKind::Config, "it is larger than 16 MiB"))
            }
            Ok(_) => decode_text(&bytes)
                .map_err(|line| {
                    let message = format!("line {line}: the text is not UTF-8; save it as that");
                    Error::new(ErrorKind::Config, message)
                })
                .and_then(|text| Self::parse(&text)),
        };
        parsed.map_err(|error| error.context(format_args!("cannot read {}", path.display())))
    }

    /// Reads the environment variables whose names begin with `KAFKA_CONTRACTS_`.
    ///
    /// The rest of the name is the key. It is put in lower case, unless it has a lower-case letter
    /// itself. `_` stands for a dot, `__` for an underscore and `____` for a hyphen, and a part
    /// between two `___` is a scope such as `_default_`. A name with a dot is the key as it stands.
    ///
    /// | After `KAFKA_CONTRACTS_` | Key |
    /// | --- | --- |
    /// | `SCHEMA_REGISTRY_URL` | `schema.registry.url` |
    /// | `REQUEST_HEADER_X____TEAM` | `request.header.x-team` |
    /// | `RULE_EXECUTORS___DEFAULT___PARAM_SECRET` | `rule.executors._default_.param.secret` |
    /// | `rule_executors_check__SSN_onFailure` | `rule.executors.check_SSN.onFailure` |
    pub fn from_env() -> Result<Self> {
        Self::from_variables(std::env::vars_os())
    }

    /// Parses the text of a Java properties file. An error gives the line, never its text.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut lines =
            text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)).zip(1..);
        let mut properties = Self::new();
        while let Some((mut line, number)) = lines.next() {
            if line.starts_with(['#', '!']) {
                continue;
            }
            let mut entry = String::new();
            while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
                entry.push_str(&line[..line.len() - 1]);
                line = lines.next().map_or("", |(next, _)| next);
            }
            entry.push_str(line);
            if entry.is_empty() {
                continue;
            }
            let (key, value) = split_entry(&entry);
            let (key, value) = unescape(key).zip(unescape(value)).ok_or_else(|| {
                let problem = r"`\u` must be followed by a character's four hexadecimal digits";
                let message = format!(r"line {number}: {problem}; write `\\` for a backslash");
                Error::new(ErrorKind::Config, message)
            })?;
            properties.set(key, value);
        }
        Ok(properties)
    }

    fn from_variables(variables: impl Iterator<Item = (OsString, OsString)>) -> Result<Self> {
        let mut properties = Self::new();
        for (name, value) in variables {
            let name = name.to_string_lossy();
            if let Some(spelled) = name.strip_prefix(ENVIRONMENT_PREFIX) {
                let value = value.into_string().map_err(|_| Self::bad_value(&name, "UTF-8"))?;
                properties.set(key_of_variable(spelled), value);
            }
        }
        Ok(properties)
    }
}

/// The key ends at the first `=`, `:` or blank that is not escaped.
fn split_entry(entry: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = entry.find(|c| {
        let ends = !escaped && (c == '=' || c == ':' || BLANKS.contains(&c));
        escaped = !escaped && c == '\\';
        ends
    });
    let (key, rest) = entry.split_at(end.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

/// Goes through UTF-16, because `\u` spells a character beyond U+FFFF as two surrogates.
fn unescape(text: &str) -> Option<String> {
    let mut units = Vec::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let plain = match (c == '\\').then(|| chars.next()).flatten() {
            Some('u') => {
                units.push(code_unit(&mut chars)?);
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            other => other.unwrap_or(c),
        };
        units.extend_from_slice(plain.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

fn code_unit(chars: &mut Chars<'_>) -> Option<u16> {
    (0..4).try_fold(0, |unit, _| Some(unit << 4 | chars.next()?.to_digit(16)? as u16))
}

fn key_of_variable(name: &str) -> String {
    if name.contains('.') {
        return name.to_owned();
    }
    let keeps_case = name.contains(char::is_lowercase);
    let name = if keeps_case { name.to_owned() } else { name.to_lowercase() };
    let name = name.replace("____", "-");
    let plain = |part: &str| {
        part.split("__").map(|words| words.replace('_', ".")).collect::<Vec<_>>().join("_")
    };
    (name.split("___").enumerate())
        .map(|(index, part)| match index % 2 {
            0 => plain(part),
            // A scope is `_default_` or a rule type, and those are in upper case.
            _ if part.eq_ignore_ascii_case("default") => "._default_.".to_owned(),
            _ => format!("._{}_.", part.replace("__", "_").to_uppercase()),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(text: &str) -> Vec<String> {
        let properties = Properties::parse(text).unwrap();
        properties.iter().map(|(key, value)| format!("{key}→{value}")).collect()
    }

    #[test]
    fn any_separator_ends_the_key() {
        let text = "a=1\n b : http://h:1/?x=y\nc\t3\nd\ne = = 5 \nf\\:g\\ h=6";
        assert_eq!(entries(text), ["a→1", "b→http://h:1/?x=y", "c→3", "d→", "e→= 5 ", "f:g h→6"]);
    }

    #[test]
    fn comments_are_whole_lines_and_do_not_continue() {
        assert_eq!(entries("# a=1 \\\nb=2 # kept\n  ! c=3\n\n"), ["b→2 # kept"]);
    }

    #[test]
    fn an_odd_number_of_backslashes_continues_the_line() {
        let text = "a=1,\\\r\n    #2,\\\r  3\r\nb=c:\\\\\nc=end\\";
        assert_eq!(entries(text), ["a→1,#2,3", "b→c:\\", "c→end"]);
    }

    #[test]
    fn escapes_spell_any_character() {
        assert_eq!(entries(r"a=\t\n\u00e9\uD83D\uDE00\q\\u"), ["a→\t\né😀q\\u"]);
    }

    #[test]
    fn a_bad_escape_gives_its_line_and_not_its_text() {
        for value in [r"hunter2\users", r"hunter2\u12", r"hunter2\uD83D"] {
            let error = Properties::parse(&format!("a=1\\\n2\n\nsecret={value}")).unwrap_err();
            assert!(error.message().starts_with("line 4: "), "{error}");
            assert!(!error.message().contains("hunter2"));
        }
    }

    #[test]
    fn files_are_read_in_the_encodings_that_editors_save() {
        let utf16 = || "\u{feff}k=é".encode_utf16();
        let files = [
            "k=é".as_bytes().to_vec(),
            "\u{feff}k=é".as_bytes().to_vec(),
            utf16().flat_map(u16::to_le_bytes).collect(),
            utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for bytes in files {
            assert_eq!(entries(&decode_text(&bytes).unwrap()), ["k→é"]);
        }
        assert_eq!(decode_text(b"a=1\nk=\xe9"), Err(2));
    }

    #[test]
    fn a_missing_file_is_named() {
        let error = Properties::from_file("no/such.properties").unwrap_err();
        assert!(error.message().starts_with("cannot read no/such.properties: "), "{error}");
    }

    #[test]
    fn variables_spell_every_key() {
        for (name, key) in [
            ("SCHEMA_REGISTRY_URL", "schema.registry.url"),
            ("REQUEST_HEADER_X____TEAM", "request.header.x-team"),
            ("RULE_EXECUTORS___DEFAULT___PARAM_SECRET", "rule.executors._default_.param.secret"),
            ("RULE_EXECUTORS___CEL_FIELD___DISABLED", "rule.executors._CEL_FIELD_.disabled"),
            ("rule_executors_check__SSN_onFailure", "rule.executors.check_SSN.onFailure"),
            ("rule.executors._CEL_.onFailure", "rule.executors._CEL_.onFailure"),
        ] {
            let variables = [(format!("KAFKA_CONTRACTS_{name}"), "v"), ("HOME".to_owned(), "h")];
            let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
            let properties = Properties::from_variables(variables).unwrap();
            assert_eq!(properties.iter().collect::<Vec<_>>(), [(key, "v")]);
        }
    }
}
