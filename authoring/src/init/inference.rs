//! What sample records have in common.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::personal::is_personal_value;

/// All that was seen at one place.
#[derive(Default)]
pub(super) struct Observed {
    /// How many values, nulls included.
    pub count: usize,
    pub null: bool,
    pub boolean: bool,
    pub integer: bool,
    pub number: bool,
    pub strings: usize,
    personal_strings: usize,
    pub items: Option<Box<Observed>>,
    pub objects: usize,
    /// In the order in which they first appeared.
    pub members: Vec<(String, Observed)>,
    positions: HashMap<String, usize>,
}

impl Observed {
    pub fn add(&mut self, value: &Json) {
        self.count += 1;
        match value {
            Json::Null => self.null = true,
            Json::Bool(_) => self.boolean = true,
            Json::Number(number) if number.is_i64() => self.integer = true,
            Json::Number(_) => self.number = true,
            Json::String(text) => {
                self.strings += 1;
                self.personal_strings += usize::from(is_personal_value(text));
            }
            Json::Array(items) => {
                let observed = self.items.get_or_insert_default();
                items.iter().for_each(|item| observed.add(item));
            }
            Json::Object(members) => {
                self.objects += 1;
                for (name, value) in members {
                    let at = *self.positions.entry(name.clone()).or_insert(self.members.len());
                    if at == self.members.len() {
                        self.members.push((name.clone(), Self::default()));
                    }
                    self.members[at].1.add(value);
                }
            }
        }
    }

    /// The fields where at least half of the strings look personal, as names joined by dots.
    pub fn personal_paths(&self) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect("", &mut paths);
        paths
    }

    fn collect(&self, path: &str, paths: &mut Vec<String>) {
        if self.personal_strings > 0 && self.personal_strings * 2 >= self.strings {
            paths.push(path.trim_start_matches('.').to_owned());
        }
        self.items.iter().for_each(|items| items.collect(path, paths));
        self.members.iter().for_each(|(name, it)| it.collect(&format!("{path}.{name}"), paths));
    }
}
