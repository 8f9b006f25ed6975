//! Confluent's rules for JSON Schema: the reader may only be looser than the writer.

mod containers;
mod keywords;
mod terms;

use kafka_contracts_serdes::internal::schema::Schema;

use super::solver::{Demands, solve};
use crate::CompatibilityPolicy;
use terms::{ANYTHING, Term, TermId, Terms, Type, Typed};

/// The reader's term and the writer's.
type Pair = (TermId, TermId);

pub(super) fn problems(
    reader: &Schema,
    writer: &Schema,
    policy: CompatibilityPolicy,
) -> Vec<String> {
    if reader.json_documents() == writer.json_documents() {
        return Vec::new();
    }
    let mut terms = Terms::new();
    let Some(root) = terms.add_schema(reader).zip(terms.add_schema(writer)) else {
        return vec!["a `$ref` cannot be resolved".to_owned()];
    };
    let comparison = Comparison { terms, is_lenient: policy == CompatibilityPolicy::Lenient };
    solve("$", root, |pair, demands| comparison.examine(*pair, demands))
}

struct Comparison<'a> {
    terms: Terms<'a>,
    is_lenient: bool,
}

impl Comparison<'_> {
    fn examine(&self, (read, written): Pair, demands: &mut Demands<Pair>) {
        // However many `$ref`s lead to a pair, it is examined once.
        let targets = (self.terms.resolve(read), self.terms.resolve(written));
        if targets != (read, written) {
            return demands.require("", targets);
        }
        match (&self.terms[read], &self.terms[written]) {
            (Term::Anything, _) | (_, Term::Nothing) => {}
            (Term::OneOf(_), Term::AnyOf(_)) => {
                demands.fail("", "the reader has `oneOf` where the writer's choices may overlap");
            }
            (_, Term::AnyOf(branches) | Term::OneOf(branches)) => {
                branches.iter().for_each(|&branch| demands.require("", (read, branch)));
            }
            (Term::AllOf(parts), _) => {
                parts.iter().for_each(|&part| demands.require("", (part, written)));
            }
            (wanted @ (Term::AnyOf(_) | Term::OneOf(_)), given)
            | (wanted, given @ Term::AllOf(_)) => {
                let by_branch = wanted.branches().iter().map(|&branch| (branch, written));
                let by_part = given.parts().iter().map(|&part| (read, part));
                let pairs = by_branch.chain(by_part).filter(|pair| self.may_hold(*pair, demands));
                match pairs.collect::<Vec<_>>() {
                    none if none.is_empty() => demands.fail("", self.mismatch(wanted, given)),
                    pairs => {
                        demands.require_either(pairs, "the reader does not allow all it may be")
                    }
                }
            }
            (Term::Values(wanted, _), Term::Values(_, given)) => {
                demands.spend(given.len());
                for value in given.iter().filter(|value| !wanted.contains(value)) {
                    demands.fail("", format!("the reader does not allow the value {value}"));
                }
            }
            (Term::Not(wanted), Term::Not(given)) => demands.require("(not)", (*given, *wanted)),
            (Term::Conditional(wanted), Term::Conditional(given)) => {
                let steps = ["(if)", "(then)", "(else)"].into_iter();
                steps
                    .zip(wanted.iter().zip(given))
                    .for_each(|(s, (r, w))| demands.require(s, (*r, *w)));
                demands.require("(if)", (given[0], wanted[0]));
            }
            (Term::Typed(wanted), Term::Typed(given)) if wanted.of.includes(given.of) => {
                self.typed(wanted, given, demands);
            }
            (wanted, given) => demands.fail("", self.mismatch(wanted, given)),
        }
    }

    /// A quick look, which keeps long lists of choices cheap and leaves one to blame.
    fn may_hold(&self, (read, written): Pair, demands: &mut Demands<Pair>) -> bool {
        demands.spend(1);
        match (&self.terms[read], &self.terms[written]) {
            (Term::Typed(wanted), Term::Typed(given)) => wanted.of.includes(given.of),
            (Term::Values(wanted, _), Term::Values(_, given)) => {
                given.is_empty() || given.iter().take(8).any(|value| wanted.contains(value))
            }
            (Term::Typed(_), Term::Values(..)) | (Term::Values(..), Term::Typed(_)) => false,
            _ => true,
        }
    }

    fn typed(&self, wanted: &Typed<'_>, given: &Typed<'_>, demands: &mut Demands<Pair>) {
        keywords::compare(wanted, given, demands);
        match wanted.of {
            Type::Object => self.object(wanted, given, demands),
            Type::Array => containers::array(wanted, given, demands),
            _ => {}
        }
    }

    fn mismatch(&self, wanted: &Term<'_>, given: &Term<'_>) -> String {
        let (wanted, given) = (self.describe(wanted), self.describe(given));
        format!("the writer allows {given}, and the reader {wanted}")
    }

    fn describe(&self, term: &Term<'_>) -> String {
        const MOST_NAMED: usize = 8;
        let named = |ids: &[TermId]| -> Vec<_> {
            let more = (ids.len() > MOST_NAMED).then(|| "more".to_owned());
            ids.iter().take(MOST_NAMED).map(|&id| self.terms[id].label()).chain(more).collect()
        };
        match term {
            Term::AllOf(parts) => named(parts).join(" with "),
            Term::AnyOf(branches) | Term::OneOf(branches) => named(branches).join(" or "),
            other => other.label(),
        }
    }
}

/// Requires that what the reader says in a keyword is no stricter than what the writer says in it.
fn require_if_given(
    keyword: &str,
    wanted: &Typed<'_>,
    given: &Typed<'_>,
    demands: &mut Demands<Pair>,
) {
    if let Some(read) = wanted.subschema(keyword) {
        let written = given.subschema(keyword).unwrap_or(ANYTHING);
        demands.require(format!("({keyword})"), (read, written));
    }
}
