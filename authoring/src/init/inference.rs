//! What sample records have in common.

use std::collections::HashMap;

use kafka_contracts_serdes::Format;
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
    /// The values of an object that is a map. It then has no `members`.
    pub entries: Option<Box<Observed>>,
}

/// So many objects that share no key are taken for maps.
const UNRELATED_OBJECTS: usize = 5;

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
                    self.member(name).add(value);
                }
            }
        }
    }

    /// Turns each object whose keys are data into a map, so that no key gets into the contract.
    pub fn find_maps(&mut self) {
        let shares_no_key = self.objects.min(self.members.len()) >= UNRELATED_OBJECTS
            && self.members.iter().all(|(_, member)| member.count == 1);
        if shares_no_key || self.members.iter().any(|(name, _)| is_data(name)) {
            let entries = self.entries.get_or_insert_default();
            self.members.drain(..).for_each(|(_, member)| entries.merge(member));
            self.positions.clear();
        }
        self.items.iter_mut().chain(&mut self.entries).for_each(|inner| inner.find_maps());
        self.members.iter_mut().for_each(|(_, member)| member.find_maps());
    }

    fn member(&mut self, name: &str) -> &mut Self {
        let at = *self.positions.entry(name.to_owned()).or_insert(self.members.len());
        if at == self.members.len() {
            self.members.push((name.to_owned(), Self::default()));
        }
        &mut self.members[at].1
    }

    /// Adds what was seen at another place, in which no maps have been looked for yet.
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.null |= other.null;
        self.boolean |= other.boolean;
        self.integer |= other.integer;
        self.number |= other.number;
        self.strings += other.strings;
        self.personal_strings += other.personal_strings;
        self.objects += other.objects;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items);
        }
        other.members.into_iter().for_each(|(name, member)| self.member(&name).merge(member));
    }

    /// The fields where at least half of the strings look personal, as names joined by dots.
    pub fn personal_paths(&self, format: Format) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect(format, "", &mut paths);
        paths
    }

    fn collect(&self, format: Format, path: &str, paths: &mut Vec<String>) {
        if self.personal_strings > 0 && self.personal_strings * 2 >= self.strings {
            paths.push(path.trim_start_matches('.').to_owned());
        }
        self.items.iter().for_each(|items| items.collect(format, path, paths));
        // Only JSON Schema gives a map's values a name of their own.
        let in_map = if format == Format::Json { &format!("{path}.*") } else { path };
        self.entries.iter().for_each(|entries| entries.collect(format, in_map, paths));
        self.members
            .iter()
            .for_each(|(name, it)| it.collect(format, &format!("{path}.{name}"), paths));
    }
}

/// Whether a key looks like a personal value, an address or an id, and not like a field's name.
fn is_data(key: &str) -> bool {
    let digits = key.bytes().filter(u8::is_ascii_digit).count();
    key.split([':', '|', '/', ' ', '<', '>']).chain([key]).any(is_personal_value)
        || key.trim_start_matches('@').contains('@')
        || digits >= 5
        || digits > 0 && digits == key.len()
}
