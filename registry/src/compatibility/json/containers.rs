//! The properties of objects and the items of arrays.

use std::collections::HashSet;

use regex::RegexBuilder;

use super::{
    ANYTHING, Comparison, Demands, Pair, Term, TermId, Typed, keywords::names, require_if_given,
};

const LARGEST_PATTERN: usize = 256 << 10;
const COST_OF_COMPILING: usize = 20_000;

impl Comparison<'_> {
    pub(super) fn object(
        &self,
        wanted: &Typed<'_>,
        given: &Typed<'_>,
        demands: &mut Demands<Pair>,
    ) {
        let [read_required, written_required] =
            [wanted, given].map(|it| names(&it.keywords["required"]).collect::<HashSet<_>>());
        demands.spend(read_required.len() + written_required.len());

        for (&name, &read) in &wanted.properties {
            let step = format!(".{name}");
            let is_required = read_required.contains(name);
            // As in Confluent's registry, a default excuses it, and so does not being declared.
            let has_default = wanted.keywords["properties"][name].get("default").is_some();
            if is_required && !written_required.contains(name) && !has_default {
                demands.fail(&step, "the reader requires it, and the writer does not");
            }
            match given.properties.get(name) {
                Some(&written) => demands.require(step, (read, written)),
                None => match undeclared(given, name, demands)[..] {
                    [written] if self.is_open(written) => {
                        let is_excused = self.is_lenient && (!is_required || has_default);
                        if !is_excused && !self.is_open(read) {
                            let reason = "the writer's object is open, so this property, which \
                                only the reader declares, may hold anything";
                            demands.fail(step, reason);
                        }
                    }
                    ref written => demands.require(step, (read, written[0])),
                },
            }
        }
        for (&name, &written) in &given.properties {
            if !demands.spend(1) || wanted.properties.contains_key(name) {
                continue;
            }
            for read in undeclared(wanted, name, demands) {
                let step = format!(".{name}");
                if !self.is_closed(read) || self.is_closed(written) {
                    demands.require(step, (read, written));
                } else if !self.is_lenient || written_required.contains(name) {
                    demands.fail(step, "the reader's object is closed and lacks this property");
                }
            }
        }

        self.other_properties(wanted, given, demands);
        for (name, &read) in &wanted.dependent_schemas {
            let written = given.dependent_schemas.get(name).copied().unwrap_or(ANYTHING);
            demands.require(format!("(with {name})"), (read, written));
        }
        require_if_given("propertyNames", wanted, given, demands);
    }

    fn other_properties(&self, wanted: &Typed<'_>, given: &Typed<'_>, demands: &mut Demands<Pair>) {
        let mut require = |step: String, read: TermId, written: TermId| {
            let narrows = self.is_open(written) || self.is_closed(read);
            if !(self.is_lenient && narrows) {
                demands.require(step, (read, written));
            }
        };
        for (pattern, (_, read)) in &wanted.patterns {
            let written = given.patterns.get(pattern).map_or(additional(given), |it| it.1);
            require(format!("./{pattern}/"), *read, written);
        }
        for (pattern, (_, written)) in &given.patterns {
            if !wanted.patterns.contains_key(pattern) {
                require(format!("./{pattern}/"), additional(wanted), *written);
            }
        }
        require(".*".to_owned(), additional(wanted), additional(given));
    }

    fn is_open(&self, term: TermId) -> bool {
        matches!(self.terms[term], Term::Anything)
    }

    fn is_closed(&self, term: TermId) -> bool {
        matches!(self.terms[term], Term::Nothing)
    }
}

pub(super) fn array(wanted: &Typed<'_>, given: &Typed<'_>, demands: &mut Demands<Pair>) {
    let rest = |array: &Typed<'_>| {
        let keywords = ["items", "additionalItems", "unevaluatedItems"];
        keywords.into_iter().find_map(|keyword| array.subschema(keyword)).unwrap_or(ANYTHING)
    };
    let item = |array: &Typed<'_>, at| array.prefix_items.get(at).copied().unwrap_or(rest(array));
    for at in 0..wanted.prefix_items.len().max(given.prefix_items.len()) {
        demands.require(format!("[{at}]"), (item(wanted, at), item(given, at)));
    }
    demands.require("[]", (rest(wanted), rest(given)));
    if wanted.subschema("contains").is_some() && given.subschema("contains").is_none() {
        demands.fail("", "only the reader has `contains`");
    } else {
        require_if_given("contains", wanted, given, demands);
    }
}

fn additional(object: &Typed<'_>) -> TermId {
    let keywords = ["additionalProperties", "unevaluatedProperties"];
    keywords.into_iter().find_map(|keyword| object.subschema(keyword)).unwrap_or(ANYTHING)
}

/// What applies to a property that `properties` does not name. There is at least one term.
fn undeclared(object: &Typed<'_>, name: &str, demands: &mut Demands<Pair>) -> Vec<TermId> {
    let mut terms = Vec::new();
    for (pattern, (compiled, term)) in &object.patterns {
        let compiling = if compiled.get().is_none() { COST_OF_COMPILING } else { 0 };
        if !demands.spend(10 + name.len() + compiling) {
            break;
        }
        let compile = || RegexBuilder::new(pattern).size_limit(LARGEST_PATTERN).build().ok();
        if compiled.get_or_init(compile).as_ref().is_some_and(|regex| regex.is_match(name)) {
            terms.push(*term);
        }
    }
    if terms.is_empty() { vec![additional(object)] } else { terms }
}
