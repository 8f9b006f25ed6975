//! The tree, and the lenient ways to read values from it.

use std::{collections::BTreeSet, path::Path};

use kafka_contracts_serdes::{Error, ErrorKind, internal::support::nearest};
use serde_json::Value as Json;

/// A value. A member of a mapping has the line of its key.
#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Null,
    /// The text as it was typed, so that `1.10` can stay that where a string is meant.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// Why a document is not what it should be. The message never quotes a free-form value.
#[derive(Debug, Clone)]
pub struct Misread {
    pub line: usize,
    pub message: String,
}

/// A mapping whose keys are all known.
#[derive(Clone, Copy)]
pub struct Members<'a>(&'a Node);

impl Misread {
    pub fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }

    pub fn in_file(self, path: &Path) -> Error {
        let message = format!("{}:{}: {}", path.display(), self.line, self.message);
        Error::new(ErrorKind::InvalidContract, message)
    }
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    /// The member called `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Content::Map(members) = &self.content else { return None };
        members.iter().find(|(name, value)| name == key && !value.is_null()).map(|(_, it)| it)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content { Some(text) } else { None }
    }

    /// The items of a list. A single value stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::Null => &[],
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn entries(&self, what: &str) -> Result<&[(String, Node)], Misread> {
        match &self.content {
            Content::Null => Ok(&[]),
            Content::Map(members) => Ok(members),
            _ => Err(self.fault(format!("{what} must be a mapping of keys to values"))),
        }
    }

    pub fn members(&self, what: &str, known: &[&str]) -> Result<Members<'_>, Misread> {
        let entries = self.entries(what)?;
        match entries.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            None => Ok(Members(self)),
            Some((key, value)) => {
                Err(value.fault(format!("unknown key `{key}` in {what}{}", advice(key, known))))
            }
        }
    }

    pub fn text(&self, key: &str) -> Result<&str, Misread> {
        self.as_str().ok_or_else(|| self.fault(format!("`{key}` must be text; put it in quotes")))
    }

    /// A set of names, from a list or from `a, b`.
    pub fn names(&self, key: &str) -> Result<BTreeSet<String>, Misread> {
        let names: Vec<&str> = match self.as_str() {
            Some(text) => text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
            None => self.items().iter().map(|item| item.text(key)).collect::<Result<_, _>>()?,
        };
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    pub fn fault(&self, message: impl Into<String>) -> Misread {
        Misread::new(self.line, message)
    }

    /// The value with YAML 1.2's types. A number with leading zeros, such as a postcode, is text.
    pub fn to_json(&self) -> Json {
        match &self.content {
            Content::Null => Json::Null,
            Content::Scalar { text, plain } => (plain.then(|| literal(text)).flatten())
                .and_then(|literal| serde_json::from_str(literal).ok())
                .unwrap_or_else(|| text.as_str().into()),
            Content::List(items) => items.iter().map(Node::to_json).collect(),
            Content::Map(members) => members.iter().map(|(k, v)| (k, v.to_json())).collect(),
        }
    }

    /// The same as indented text, with numbers digit for digit.
    pub fn to_json_text(&self) -> String {
        let mut text = String::new();
        self.print(0, &mut text);
        text
    }

    fn print(&self, depth: usize, out: &mut String) {
        let (brackets, children): (_, Vec<_>) = match &self.content {
            Content::Null => return out.push_str("null"),
            Content::Scalar { text, plain } => {
                return match plain.then(|| literal(text)).flatten() {
                    Some(literal) => out.push_str(literal),
                    None => out.push_str(&Json::from(text.as_str()).to_string()),
                };
            }
            Content::List(items) => (['[', ']'], items.iter().map(|it| (None, it)).collect()),
            Content::Map(all) => (['{', '}'], all.iter().map(|(k, v)| (Some(k), v)).collect()),
        };
        out.push(brackets[0]);
        for (position, (key, child)) in children.iter().enumerate() {
            out.push_str(if position == 0 { "\n" } else { ",\n" });
            out.push_str(&"  ".repeat(depth + 1));
            if let Some(key) = key {
                out.push_str(&format!("{}: ", Json::from(key.as_str())));
            }
            child.print(depth + 1, out);
        }
        if !children.is_empty() {
            out.push('\n');
            out.push_str(&"  ".repeat(depth));
        }
        out.push(brackets[1]);
    }
}

impl<'a> Members<'a> {
    pub fn get(self, key: &str) -> Option<&'a Node> {
        self.0.get(key)
    }

    pub fn text(self, key: &str) -> Result<Option<&'a str>, Misread> {
        self.get(key).map(|node| node.text(key)).transpose()
    }

    pub fn required(self, key: &str, what: &str) -> Result<&'a str, Misread> {
        let text = self.text(key)?.map(str::trim).filter(|text| !text.is_empty());
        text.ok_or_else(|| self.0.fault(format!("{what} has no `{key}`")))
    }

    pub fn items(self, key: &str) -> &'a [Node] {
        self.get(key).map_or(&[], Node::items)
    }

    pub fn names(self, key: &str) -> Result<BTreeSet<String>, Misread> {
        self.get(key).map_or(Ok(BTreeSet::new()), |node| node.names(key))
    }

    /// One of `choices`, in any case and with any `_`, `-` or space between its words.
    pub fn choice<T: Copy>(self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, Misread> {
        let Some(node) = self.get(key) else { return Ok(None) };
        let text = node.text(key)?;
        let squeezed = |word: &str| word.replace(['_', '-', ' '], "").to_ascii_uppercase();
        match choices.iter().find(|(name, _)| squeezed(name) == squeezed(text)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
                Err(node.fault(format!("`{key}` cannot be `{text}`{}", advice(text, &names))))
            }
        }
    }

    pub fn flag(self, key: &str) -> Result<bool, Misread> {
        let yes = ["true", "yes", "on", "1"].map(|word| (word, true));
        let no = ["false", "no", "off", "0"].map(|word| (word, false));
        Ok(self.choice(key, &[yes, no].concat())?.unwrap_or(false))
    }
}

fn advice(given: &str, known: &[&str]) -> String {
    match nearest(given, known.iter().copied()) {
        Some(name) => format!("; did you mean `{name}`?"),
        None => format!("; the choices are {}", known.join(", ")),
    }
}

/// The JSON for a plain scalar that is a boolean or a number.
fn literal(text: &str) -> Option<&str> {
    match text {
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ => text.parse::<serde_json::Number>().is_ok().then_some(text),
    }
}
