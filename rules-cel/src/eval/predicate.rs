//! The usual conditions, tested straight on the record, with no values, arena or scopes in between.
//!
//! A predicate only compares fields with constants. Where a field has another type than the constant,
//! or is missing, it gives no answer, and the full evaluator gives the result or the error.

use std::sync::Arc;

use kafka_contracts_serdes::{
    Data, Format, ValueRef,
    internal::{FieldKey, ValueRefExt},
};

use crate::{
    functions::{self, Comparison},
    runtime::{BYTES_SCANNED_PER_STEP, Constant, SMALL_MAP, is_well_known, pattern::Pattern},
    syntax::{Expr, Op, Quantifier},
};

pub(crate) enum Predicate {
    Int(Path, Comparison, i64),
    Size(Path, Comparison, i64),
    /// The text is one of these.
    Among(Path, Vec<Box<str>>),
    Matches(Path, Arc<Pattern>),
    Not(Box<Predicate>),
    /// `||` if `decisive` is true, else `&&`.
    Logic {
        decisive: bool,
        terms: Vec<Predicate>,
    },
    /// `exists` if `decisive` is true, else `all`. Each item costs `steps`.
    Items {
        list: Path,
        decisive: bool,
        steps: usize,
        test: Box<Predicate>,
    },
}

/// The fields that are selected in turn from the innermost variable.
pub(crate) struct Path(Vec<FieldKey>);

/// Among more strings than this, the full evaluator's binary search is quicker.
const MOST_CHOICES: usize = 16;

impl Predicate {
    pub fn new(expr: &Expr, constants: &[Constant]) -> Option<Self> {
        let inner = |expr| Self::new(expr, constants);
        let path = |expr| Path::new(expr, constants);
        let constant =
            |expr: &Expr| if let Op::Constant(at) = expr.op { Some(&constants[at]) } else { None };
        Some(match (&expr.op, &expr.operands[..]) {
            (Op::Not, [operand]) => Self::Not(inner(operand)?.into()),
            (&Op::Logic { decisive }, terms) => {
                Self::Logic { decisive, terms: terms.iter().map(inner).collect::<Option<_>>()? }
            }
            (Op::Matches(pattern), [text]) if matches!(**pattern, Pattern::Table(_)) => {
                Self::Matches(path(text)?, Arc::clone(pattern))
            }
            (&Op::Quantify(which, each), [list, test]) if which != Quantifier::ExactlyOne => {
                Self::Items {
                    list: path(list)?,
                    decisive: which == Quantifier::Some,
                    steps: each.steps,
                    test: inner(test)?.into(),
                }
            }
            (&Op::Compare(comparison), [left, right]) => match (constant(right)?, comparison) {
                (&Constant::Int(bound), _) => match left.arguments_of("size") {
                    Some([measured]) => Self::Size(path(measured)?, comparison, bound),
                    _ => Self::Int(path(left)?, comparison, bound),
                },
                (Constant::Str(text), Comparison::Equal) => {
                    Self::Among(path(left)?, vec![text.clone()])
                }
                (Constant::Str(text), Comparison::Unequal) => {
                    Self::Not(Self::Among(path(left)?, vec![text.clone()]).into())
                }
                _ => return None,
            },
            _ => {
                let [text, list] = expr.arguments_of(functions::IN)? else { return None };
                let Constant::List(items) = constant(list)? else { return None };
                let choices =
                    items.iter().map(|it| it.as_str().filter(|_| items.len() <= MOST_CHOICES));
                Self::Among(path(text)?, choices.map(|it| Some(it?.into())).collect::<Option<_>>()?)
            }
        })
    }

    /// It spends no less of `budget` than the full evaluator would.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn holds(&self, variable: &ValueRef<'_>, budget: &mut u64) -> Option<bool> {
        match self {
            Self::Int(path, comparison, bound) => {
                let remembered = variable.remembered_path(&path.0).and_then(ValueRefExt::set_int);
                Some(comparison.admits(remembered.or_else(|| find_int(path, variable))?.cmp(bound)))
            }
            _ => self.holds_otherwise(variable, budget),
        }
    }

    fn holds_otherwise(&self, variable: &ValueRef<'_>, budget: &mut u64) -> Option<bool> {
        match self {
            Self::Int(..) => self.holds(variable, budget),
            Self::Size(path, comparison, bound) => {
                let field = path.follow(*variable)?;
                let size = match field.as_str() {
                    Some(text) => {
                        pay(budget, text.len() / BYTES_SCANNED_PER_STEP)?;
                        if text.is_ascii() { text.len() } else { text.chars().count() }
                    }
                    None => matches!(field.data(), Data::List | Data::Map).then(|| field.len())?,
                };
                Some(comparison.admits((size as i64).cmp(bound)))
            }
            Self::Among(path, choices) => {
                let text = text(path.follow(*variable)?, budget)?;
                pay(budget, choices.len() * (1 + text.len() / BYTES_SCANNED_PER_STEP))?;
                Some(choices.iter().any(|choice| **choice == *text))
            }
            Self::Matches(path, pattern) => {
                let Pattern::Table(table) = &**pattern else { return None };
                Some(table.is_match(text(path.follow(*variable)?, budget)?))
            }
            Self::Not(inner) => inner.holds_otherwise(variable, budget).map(|truth| !truth),
            Self::Logic { decisive, terms } => {
                for term in terms {
                    if term.holds(variable, budget)? == *decisive {
                        return Some(*decisive);
                    }
                }
                Some(!decisive)
            }
            Self::Items { list, decisive, steps, test } => {
                let list = list.follow(*variable).filter(|it| matches!(it.data(), Data::List))?;
                pay(budget, list.len().saturating_mul(*steps))?;
                for item in list.items() {
                    if test.holds_otherwise(&item, budget)? == *decisive {
                        return Some(*decisive);
                    }
                }
                Some(!decisive)
            }
        }
    }
}

impl Path {
    fn new(expr: &Expr, constants: &[Constant]) -> Option<Self> {
        match expr.op {
            Op::Variable(0) => Some(Self(Vec::new())),
            Op::Select(name) => {
                let mut path = Self::new(&expr.operands[0], constants)?;
                path.0.push(FieldKey::new(constants[name].as_str()?));
                Some(path)
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn follow<'a>(&self, from: ValueRef<'a>) -> Option<ValueRef<'a>> {
        from.remembered_path(&self.0).or_else(|| self.find(from))
    }

    /// CEL sees a well-known message as another value, and indexes a large map.
    #[cold]
    #[inline(never)]
    fn find<'a>(&self, from: ValueRef<'a>) -> Option<ValueRef<'a>> {
        self.0.iter().try_fold(from, |owner, key| {
            let is_large_map = matches!(owner.data(), Data::Map) && owner.len() > SMALL_MAP;
            if is_large_map || is_well_known(owner) { None } else { owner.field(key) }
        })
    }
}

#[inline(never)]
fn find_int(path: &Path, variable: &ValueRef<'_>) -> Option<i64> {
    let field = path.follow(*variable)?;
    match field.data() {
        Data::Int(number) => Some(number),
        Data::Enum(number) if field.format() == Format::Protobuf => Some(number.into()),
        _ => None,
    }
}

/// A string or the symbol of an Avro enum, with one pass over it paid for.
#[inline(always)]
fn text<'a>(field: ValueRef<'a>, budget: &mut u64) -> Option<&'a str> {
    let text =
        field.as_str().or_else(|| field.symbol().filter(|_| field.format() == Format::Avro))?;
    pay(budget, text.len() / BYTES_SCANNED_PER_STEP).map(|()| text)
}

#[inline(always)]
fn pay(budget: &mut u64, steps: usize) -> Option<()> {
    budget.checked_sub(steps as u64).map(|left| *budget = left)
}
