//! Rewrites RE2's and Java's syntax as Rust's.
//!
//! What matters most is that `\d`, `\w`, `\s` and `\b` know only ASCII in both, and all of Unicode
//! in Rust.

/// What `matches` means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// CEL's own: a search, in RE2's syntax.
    Re2,
    /// Confluent's Java default: a match of the whole string, in Java's syntax.
    Java,
}

#[derive(Default)]
pub(super) struct Translation {
    /// For `regex-syntax`.
    pub linear: String,
    /// For `fancy-regex`.
    pub backtracking: String,
    /// Whether it has `*+` or the like, which `regex-syntax` would read as two repetitions.
    pub is_possessive: bool,
    /// Whether it repeats a repetition, as in `a{2}{3}`, which `fancy-regex` would read otherwise.
    pub stacks_repetitions: bool,
    pub may_ignore_case: bool,
    /// At least as many as the classes that reach far beyond ASCII.
    pub wide_classes: usize,
}

/// Java's POSIX classes, which hold only ASCII.
const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct",
    "Space", "Upper", "XDigit",
];

pub(super) fn translate(pattern: &str, dialect: Dialect) -> Translation {
    let mut out = Translation::default();
    let (mut rest, mut open_classes, mut after_repetition) = (pattern, 0_usize, false);
    while let Some(letter) = rest.chars().next() {
        let (in_class, mut length) = (open_classes > 0, letter.len_utf8());
        let mut is_repetition = false;
        match letter {
            '\\' => length = out.escape(rest, dialect),
            '[' if in_class && posix_length(rest).is_some() => {
                length = posix_length(rest).unwrap_or(length);
                out.wide_classes += usize::from(rest.starts_with("[:^"));
                out.push(&rest[..length]);
            }
            '[' if !in_class || dialect == Dialect::Java => {
                length += usize::from(rest.starts_with("[^"));
                out.wide_classes += usize::from(in_class && length == 2);
                out.push(&rest[..length]);
                if rest[length..].starts_with(']') {
                    out.push(r"\]");
                    length += 1;
                }
                open_classes += 1;
            }
            ']' if in_class => {
                out.push("]");
                open_classes -= 1;
            }
            '&' if dialect == Dialect::Java => out.push("&"),
            '[' | '&' | '~' if in_class => out.push(&format!(r"\{letter}")),
            '-' if in_class && rest.starts_with("--") => {
                // A range from or to a hyphen, where Rust would see a difference of sets.
                let starts_class = out.linear.ends_with(['[', '^']);
                out.push(if starts_class { r"\--" } else { r"-\-" });
                length = 2;
            }
            '{' if !in_class => match count_length(rest) {
                Some(count) => {
                    (length, is_repetition) = (count, true);
                    out.push(&rest[..length]);
                }
                None => out.push(r"\{"),
            },
            _ => {
                is_repetition = !in_class && matches!(letter, '*' | '+' | '?');
                out.is_possessive |= dialect == Dialect::Java && after_repetition && letter == '+';
                out.wide_classes += usize::from(in_class && letter > '\u{2fff}');
                if let Some(flags) = rest.strip_prefix("(?") {
                    let mut flags = flags.chars().take_while(char::is_ascii_alphabetic);
                    out.may_ignore_case |= flags.any(|flag| flag == 'i');
                }
                out.push(&rest[..length]);
            }
        }
        out.stacks_repetitions |= after_repetition && is_repetition && letter != '?';
        (rest, after_repetition) = (&rest[length..], is_repetition);
    }
    out
}

impl Translation {
    fn push(&mut self, text: &str) {
        self.linear.push_str(text);
        self.backtracking.push_str(text);
    }

    /// Translates the escape at the start of `rest`, and gives its length.
    fn escape(&mut self, rest: &str, dialect: Dialect) -> usize {
        let Some(letter) = rest[1..].chars().next() else {
            self.push(rest);
            return 1;
        };
        let (escape, after) = rest.split_at(1 + letter.len_utf8());
        let class = match (letter.to_ascii_lowercase(), dialect) {
            ('d', _) => Some("0-9"),
            ('w', _) => Some("0-9A-Za-z_"),
            ('s', Dialect::Re2) => Some(r"\t\n\f\r\x20"),
            ('s', Dialect::Java) => Some(r"\t-\r\x20"),
            ('h', Dialect::Java) => {
                Some(r"\t\x20\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}")
            }
            _ => None,
        };
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        match (letter, class) {
            (_, Some(class)) => {
                self.wide_classes += negation.len();
                self.push(&format!("[{negation}{class}]"));
            }
            ('b' | 'B', _) => {
                self.linear.push_str(&format!("(?-u:{escape})"));
                self.backtracking.push_str(escape);
            }
            ('<' | '>', _) => self.push(&escape[1..]),
            ('Q', _) => {
                let quoted = after.split(r"\E").next().unwrap_or(after);
                self.push(&regex_syntax::escape(quoted));
                return rest.len().min(quoted.len() + 4);
            }
            ('p' | 'P' | 'x' | 'u' | 'U', _) => {
                let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
                let name = braced.map(|(name, _)| name);
                let length = escape.len() + name.map_or(0, |name| name.len() + 2);
                self.wide_classes += usize::from(letter != 'x' || name.is_some());
                match name.filter(|name| dialect == Dialect::Java && POSIX_CLASSES.contains(name)) {
                    Some(name) => self.push(&format!("[{negation}[:{}:]]", name.to_lowercase())),
                    None => self.push(&rest[..length]),
                }
                return length;
            }
            _ => self.push(escape),
        }
        escape.len()
    }
}

/// The length of the `[:alpha:]` that `text` starts with.
fn posix_length(text: &str) -> Option<usize> {
    let name = text.strip_prefix("[:")?;
    let after =
        name.trim_start_matches(|letter: char| letter.is_ascii_lowercase() || letter == '^');
    after.strip_prefix(":]").map(|after| text.len() - after.len())
}

/// The length of the `{2}`, `{2,}` or `{2,5}` that `text` starts with.
fn count_length(text: &str) -> Option<usize> {
    let inside = text[1..].strip_prefix(|letter: char| letter.is_ascii_digit())?;
    let after = inside.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
    after.strip_prefix('}').map(|after| text.len() - after.len())
}
