//! Recognises the tests with which a field rule fills in a default.

use kafka_contracts_serdes::{internal::lineage::Trace, rules::FieldType};

use super::Walk;
use crate::{
    functions::{Comparison, IN},
    runtime::{Constant, FieldVariable},
    syntax::{Expr, Op},
};

impl Walk<'_> {
    /// Whether `value` is null, blank or zero wherever `test` is `outcome`.
    pub(super) fn shows_value_is_empty(&self, test: &Expr, outcome: bool) -> bool {
        let shows = |term: &Expr| self.shows_value_is_empty(term, outcome);
        match (&test.op, &*test.operands) {
            (Op::Not, [negated]) => self.shows_value_is_empty(negated, !outcome),
            (Op::Logic { decisive }, terms) if *decisive == outcome => terms.iter().all(shows),
            (Op::Logic { .. }, terms) => terms.iter().any(shows),
            (Op::Compare(comparison), [left, right]) => match (comparison, outcome) {
                (Comparison::Equal, true) | (Comparison::Unequal, false) => {
                    self.is_empty_if_equal(left, right) || self.is_empty_if_equal(right, left)
                }
                (Comparison::Greater, false) | (Comparison::AtMost, true) => {
                    self.is_size_of_value(left) && self.constant(right).is_some_and(is_empty)
                }
                (Comparison::Less, true) | (Comparison::AtLeast, false) => {
                    self.is_size_of_value(left)
                        && matches!(self.constant(right), Some(Constant::Int(1)))
                }
                _ => false,
            },
            (Op::Call(function), [item, list]) if function.name == IN && outcome => {
                self.is_value(item)
                    && matches!(self.constant(list), Some(Constant::List(all)) if all.iter().all(is_empty))
            }
            _ => false,
        }
    }

    fn is_empty_if_equal(&self, expr: &Expr, literal: &Expr) -> bool {
        if matches!(expr.op, Op::Field(FieldVariable::TypeName)) {
            return self.text(literal) == Some(FieldType::Null.as_str());
        }
        (self.is_value(expr) || self.is_size_of_value(expr))
            && self.constant(literal).is_some_and(is_empty)
    }

    fn is_size_of_value(&self, expr: &Expr) -> bool {
        matches!(expr.arguments_of("size"), Some([measured]) if self.is_value(measured))
    }

    /// Whether it is `value`, perhaps trimmed.
    fn is_value(&self, expr: &Expr) -> bool {
        match (&expr.op, expr.arguments_of("trim")) {
            (Op::Variable(distance), _) => self.variable(*distance) == Some(&Trace::own_value()),
            (_, Some([trimmed])) => self.is_value(trimmed),
            _ => false,
        }
    }
}

fn is_empty(constant: &Constant) -> bool {
    match constant {
        Constant::Null | Constant::Int(0) | Constant::UInt(0) | Constant::Double(0.0) => true,
        Constant::Str(text) => text.trim().is_empty(),
        Constant::Bytes(bytes) => bytes.is_empty(),
        _ => false,
    }
}
