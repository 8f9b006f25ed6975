//! Traces the binary operators.

use kafka_contracts_serdes::internal::lineage::{Kept, Untraceable};

use super::{Abstract, Known, Scope, Traced, Walk};
use crate::program::{BinaryOp, Node};

impl<'a> Walk<'a, '_> {
    pub(super) fn operator(
        &mut self,
        op: BinaryOp,
        lhs: &'a Node,
        rhs: &'a Node,
        scope: &Scope<'a>,
    ) -> Traced<'a> {
        use BinaryOp::*;
        let left = self.trace(lhs, scope)?;
        if op == ChainPipe {
            return self.pipe(left, rhs, scope);
        }
        let right = self.trace(rhs, scope)?;
        if let Some(truth) = self.decide(op, &left, &right)? {
            return Ok(boolean(Some(truth)));
        }
        let both = left.trace.clone().and(right.trace.clone());
        let is_factor = |node: &Node| matches!(node, Node::Number(it) if it.is_normal());
        let kept = match op {
            Coalesce | Default => {
                if op == Default {
                    self.tracer.read(&left.trace);
                }
                return Ok(Abstract { is_defined: right.is_defined, ..left.or(&right)? });
            }
            Concatenate => {
                let trace = self.tracer.compute(&both, Kept::Whole);
                return Ok(Abstract { trace, known: Known::Text, is_defined: true });
            }
            Equal | NotEqual | In | And | Or => {
                self.tracer.read(&both);
                return Ok(boolean(None));
            }
            LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual => Kept::Nothing,
            Add | Subtract if !left.trace.shares_a_source_with(&right.trace) => Kept::Whole,
            Multiply if is_factor(lhs) || is_factor(rhs) => Kept::Whole,
            Divide if is_factor(rhs) => Kept::Whole,
            Add | Subtract | Multiply | Divide | Modulo | Range => Kept::Part,
            ChainPipe => return Err(Untraceable),
        };
        let is_number = kept != Kept::Nothing && op != Range;
        Ok(Abstract {
            trace: self.tracer.compute(&both, kept),
            known: if is_number { Known::Number } else { Known::Nothing },
            is_defined: is_number && left.is_defined && right.is_defined,
        })
    }

    /// The result of a test of names, if it is the same in every record.
    fn decide(
        &mut self,
        op: BinaryOp,
        left: &Abstract<'a>,
        right: &Abstract<'a>,
    ) -> Result<Option<bool>, Untraceable> {
        use BinaryOp::*;
        Ok(match (op, &left.known, &right.known) {
            (And | Or, ..) => {
                self.tracer.read(&left.trace);
                let (decisive, terms) = (op == Or, [left.truth(), right.truth()]);
                if terms.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    terms[0].and(terms[1])
                }
            }
            (Equal | NotEqual, _, Known::Literal(text)) => {
                self.is_among(left, &[text]).map(|is_equal| is_equal == (op == Equal))
            }
            (Equal | NotEqual, Known::Literal(text), _) => {
                self.is_among(right, &[text]).map(|is_equal| is_equal == (op == Equal))
            }
            (In, _, list) => {
                self.tracer.pay(if let Known::Array(items) = list { items.len() } else { 0 })?;
                right.literals().and_then(|names| self.is_among(left, &names))
            }
            _ => None,
        })
    }

    fn is_among(&mut self, value: &Abstract<'a>, names: &[&'a str]) -> Option<bool> {
        match value.known {
            Known::Literal(text) => Some(names.contains(&text)),
            Known::OtherName => {
                self.compared_names.extend(names);
                Some(false)
            }
            _ => None,
        }
    }
}

pub(super) fn boolean<'a>(truth: Option<bool>) -> Abstract<'a> {
    Abstract::constant(truth.map_or(Known::Nothing, Known::Truth))
}
