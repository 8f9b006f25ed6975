//! Settings under Confluent's property names.

use std::{collections::BTreeMap, fmt, str::FromStr};

use crate::{Error, ErrorKind, Result};

/// Settings by name, such as `schema.registry.url`. `Debug` shows the names only.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Properties(BTreeMap<String, String>);

impl Properties {
    /// No settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one, replacing an earlier value.
    pub fn set(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.0.insert(key.into(), value.into());
        self
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Every setting, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The value of `key` as a `T`. The error says what was `expected`, and not the value, which
    /// may be a secret on the wrong line.
    pub(crate) fn parsed<T: FromStr>(&self, key: &str, expected: &str) -> Result<Option<T>> {
        (self.get(key).map(str::trim).filter(|value| !value.is_empty()))
            .map(|value| value.parse().map_err(|_| Self::bad_value(key, expected)))
            .transpose()
    }

    /// The value of `key` as `true` or `false`, in any case.
    pub(crate) fn flag(&self, key: &str) -> Result<Option<bool>> {
        let value = self.parsed::<String>(key, "")?.map(|value| value.to_ascii_lowercase());
        (value.map(|value| value.parse().map_err(|_| Self::bad_value(key, "true or false"))))
            .transpose()
    }

    /// The choice that the value of `key` names: a word in any case, or a Java class whose name
    /// begins with that word.
    pub(crate) fn choice<T: Clone>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.parsed::<String>(key, "")? else { return Ok(None) };
        let fold = |text: &str| text.replace(['_', '-'], "").to_ascii_lowercase();
        let name = fold(value.rsplit('.').next().unwrap_or_default());
        let is_class = name.ends_with("strategy") || name.ends_with("serializer");
        let named = |word: &str| name == word || is_class && name.starts_with(word);
        let found = choices.iter().find(|(word, _)| named(&fold(word)));
        found.map(|(_, choice)| Some(choice.clone())).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            Self::bad_value(key, &format!("one of: {}", words.join(", ")))
        })
    }

    /// The settings of one rule executor. Strongest first: `rule.executors.<name>.param.K`,
    /// `rule.executors._<TYPE>_.param.K`, `rule.executors._default_.param.K`, then plain `K`.
    #[must_use]
    pub(crate) fn for_executor(&self, name: &str, rule_type: &str) -> Self {
        self.scoped("rule.executors", name, rule_type)
    }

    pub(crate) fn scoped(&self, family: &str, name: &str, kind: &str) -> Self {
        let mut scoped = self.clone();
        for scope in ["_default_", &format!("_{}_", kind.to_ascii_uppercase()), name] {
            let prefix = format!("{family}.{scope}.param.");
            scoped.extend(self.iter().filter_map(|(k, v)| Some((k.strip_prefix(&prefix)?, v))));
        }
        scoped
    }

    pub(crate) fn bad_value(key: &str, expected: &str) -> Error {
        Error::new(ErrorKind::Config, format!("`{key}` must be {expected}"))
    }
}

impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Properties {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, settings: I) {
        self.0.extend(settings.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Properties {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(settings: I) -> Self {
        let mut properties = Self::new();
        properties.extend(settings);
        properties
    }
}

impl<'a> IntoIterator for &'a Properties {
    type Item = (&'a String, &'a String);
    type IntoIter = std::collections::btree_map::Iter<'a, String, String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Properties").field(&self.0.keys()).finish()
    }
}
