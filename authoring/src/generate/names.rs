//! Rust identifiers for a schema's names. The same names in the same order always get the same ones.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

/// The identifiers of one scope.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    /// The last number that was put after each name.
    numbers: HashMap<String, u32>,
}

impl Scope {
    pub fn without(reserved: &[&str]) -> Self {
        Self { taken: reserved.iter().map(|it| (*it).to_owned()).collect(), ..Self::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// The first of `names` that is free, or else the first with a number.
    pub fn type_name(&mut self, names: &[String]) -> Ident {
        let spell = |name: &String| {
            // A name that is in Rust's style already keeps its capitals, as in `HTTPRequest`.
            let is_in_style = name.starts_with(|it: char| it.is_ascii_uppercase())
                && name.chars().all(|it| it.is_ascii_alphanumeric());
            if is_in_style { name.clone() } else { ascii(name).to_upper_camel_case() }
        };
        let spelt: Vec<_> = names.iter().map(spell).filter(|it| !it.is_empty()).collect();
        let free = spelt.iter().find(|it| !self.has(it)).or(spelt.first());
        self.claim(free.map_or("Unnamed", |it| it), "")
    }

    pub fn variant(&mut self, name: &str) -> Ident {
        let name = ascii(name).to_upper_camel_case();
        self.claim(if name.is_empty() { "Unnamed" } else { &name }, "")
    }

    pub fn field(&mut self, name: &str) -> Ident {
        let name = ascii(name).to_snake_case();
        self.claim(if name.is_empty() { "unnamed" } else { &name }, "_")
    }

    fn claim(&mut self, name: &str, separator: &str) -> Ident {
        let mut name = match name {
            _ if name.starts_with(|it: char| it.is_ascii_digit()) => format!("_{name}"),
            // These four have no raw form.
            "crate" | "self" | "super" | "Self" => format!("{name}_"),
            _ => name.to_owned(),
        };
        let (stem, number) = (name.clone(), self.numbers.entry(name.clone()).or_insert(1));
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}{separator}{number}");
        }
        let is_keyword = name == "gen" || syn::parse_str::<Ident>(&name).is_err();
        if is_keyword {
            Ident::new_raw(&name, Span::call_site())
        } else {
            Ident::new(&name, Span::call_site())
        }
    }
}

/// Other letters would be held to Rust's rules for Unicode identifiers, and to its lints on them.
fn ascii(name: &str) -> String {
    name.replace(|it: char| !it.is_ascii_alphanumeric(), " ")
}
