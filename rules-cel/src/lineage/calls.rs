//! What each function and operator keeps of its arguments.

use kafka_contracts_serdes::internal::lineage::{Kept, Step, Trace};

use super::{Traced, Walk};
use crate::{
    functions::{ADD, DIVIDE, IN, INDEX, MULTIPLY, NEGATE, SUBSTRACT},
    runtime::Constant,
    syntax::{Expr, Op},
};

impl Walk<'_> {
    pub(super) fn call(&mut self, name: &str, operands: &[Expr]) -> Traced {
        let kept = match (name, operands) {
            ("dyn", [value]) => return self.trace(value),
            (INDEX, [owner, key]) => return self.index(owner, key),
            (ADD, [left, right]) => return self.add(left, right),
            (SUBSTRACT | "decimals.add" | "decimals.sub", [left, right]) => {
                let (left, right) = (self.trace(left)?, self.trace(right)?);
                return Ok(self.sum(left, right));
            }
            (MULTIPLY | "decimals.mul", [left, right])
                if self.is_nonzero(left) || self.is_nonzero(right) =>
            {
                Kept::Whole
            }
            // The division of integers drops digits.
            (DIVIDE | "decimals.div", [_, divisor])
                if matches!(
                    self.constant(divisor),
                    Some(Constant::Double(_) | Constant::Decimal(..))
                ) =>
            {
                Kept::Whole
            }
            ("format", [template, values]) if self.prints_all_of(template, values) => Kept::Whole,
            _ => kept_by(name),
        };
        let operands = self.all_of(operands)?;
        Ok(self.tracer.compute(&operands, kept))
    }

    fn index(&mut self, owner: &Expr, key: &Expr) -> Traced {
        let owner = self.trace(owner)?;
        self.read(key)?;
        Ok(self.text(key).map_or_else(|| owner.children().partly(), |name| owner.member(name)))
    }

    fn add(&mut self, left: &Expr, right: &Expr) -> Traced {
        let operands = self.sum_of(left).or_else(|| self.sum_of(right));
        let (left, right) = (self.trace(left)?, self.trace(right)?);
        Ok(match operands {
            Some(Sum::Lists) => left.and(right).items().inside(&Step::Item),
            Some(Sum::Texts) => self.tracer.compute(&left.and(right), Kept::Whole),
            Some(Sum::Numbers) => self.sum(left, right),
            // A scalar is its own only item, so this describes lists and scalars alike.
            None => {
                let may_cancel = left != right && left.shares_a_source_with(&right);
                let both = left.and(right);
                self.tracer.read(&both);
                if may_cancel { both.partly() } else { both }.items().inside(&Step::Item)
            }
        })
    }

    /// A sum or difference of numbers. In `value - value % 10` the terms cancel in part.
    fn sum(&mut self, left: Trace, right: Trace) -> Trace {
        let kept = if left.shares_a_source_with(&right) { Kept::Part } else { Kept::Whole };
        self.tracer.compute(&left.and(right), kept)
    }

    /// What `+` adds if `term` is one of its operands, where the expression shows that.
    fn sum_of(&self, term: &Expr) -> Option<Sum> {
        match (&term.op, self.constant(term)) {
            (Op::List | Op::Collect(_), _) | (_, Some(Constant::List(_))) => Some(Sum::Lists),
            (_, Some(Constant::Str(_) | Constant::Bytes(_))) => Some(Sum::Texts),
            (_, Some(_)) => Some(Sum::Numbers),
            (Op::Call(function), _) => match function.name {
                ADD => term.operands.iter().rev().find_map(|term| self.sum_of(term)),
                "string" | "trim" | "lowerAscii" | "upperAscii" | "substring" => Some(Sum::Texts),
                SUBSTRACT | MULTIPLY | DIVIDE | NEGATE | "int" | "double" => Some(Sum::Numbers),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether a template has a clause for each value, and none that rounds.
    fn prints_all_of(&self, template: &Expr, values: &Expr) -> bool {
        let (Some(template), Op::List) = (self.text(template), &values.op) else { return false };
        let template = template.replace("%%", "");
        let clauses: Vec<_> = template.split('%').skip(1).collect();
        clauses.len() >= values.operands.len()
            && clauses.iter().all(|it| it.starts_with(['s', 'd']))
    }

    fn is_nonzero(&self, factor: &Expr) -> bool {
        match self.constant(factor) {
            Some(Constant::Int(number)) => *number != 0,
            Some(Constant::UInt(number)) => *number != 0,
            Some(Constant::Double(number)) => number.is_normal(),
            Some(Constant::Decimal(unscaled, _)) => unscaled.iter().any(|&byte| byte != 0),
            _ => false,
        }
    }
}

enum Sum {
    Lists,
    Texts,
    Numbers,
}

/// A function that is not listed is taken to pass on a part of each argument.
fn kept_by(function: &str) -> Kept {
    match function {
        IN | "size" | "type" | "contains" | "startsWith" | "endsWith" | "matches" | "indexOf"
        | "lastIndexOf" | "isEmail" | "isHostname" | "isIpv4" | "isIpv6" | "isUri" | "isUriRef"
        | "isUuid" | "isIp" | "isIpPrefix" | "isHostAndPort" | "isNan" | "isInf" | "unique"
        | "variants.type" | "variants.isNull" | "math.isInf" | "math.isNaN" | "math.isFinite"
        | "decimals.eq" | "decimals.lt" | "decimals.le" | "decimals.gt" | "decimals.ge" => {
            Kept::Nothing
        }
        NEGATE | "join" | "trim" | "lowerAscii" | "upperAscii" | "string" | "bytes" | "double"
        | "strings.quote" | "decimal" | "decimals.neg" | "timestamp" | "timestamp.of"
        | "duration" => Kept::Whole,
        _ => Kept::Part,
    }
}
