//! Why an evaluation failed. A fault is a position, a cause and some types, so it cannot hold a
//! value from the record, and costs nothing when `||` or `&&` discards it.

use crate::{
    runtime::{Cause, Type, Val},
    syntax::SiteId,
};

#[derive(Clone, Copy)]
pub(crate) struct Fault {
    pub site: SiteId,
    pub cause: Cause,
    /// The types of the first operands, where they are what is wrong.
    pub operands: [Option<Type>; 3],
}

impl Fault {
    /// Whether it ends the evaluation even where CEL would discard an error.
    #[inline]
    pub fn is_fatal(self) -> bool {
        matches!(self.cause, Cause::OverBudget | Cause::TooDeep)
    }

    /// What went wrong at the part of the expression that reads `label`.
    pub fn describe(self, label: &str) -> String {
        let types: Vec<_> = self.operands.iter().flatten().map(|kind| kind.name()).collect();
        let types = types.join(", ");
        let problem = match self.cause {
            Cause::Unknown => return format!("unknown name `{label}`"),
            Cause::Overload => return format!("`{label}` is not defined for ({types})"),
            Cause::NotBoolean => return format!("`{label}` is {types} where a bool is needed"),
            Cause::NotVerdict => {
                return format!("`{label}` is {types} where a bool or a string is needed");
            }
            Cause::NoFields => return format!("cannot read `{label}` of {types}"),
            Cause::NoSuchKey => "no such key",
            Cause::OverBudget => "over budget",
            Cause::TooDeep => "nested too deeply",
            Cause::OutOfBounds => "an index is out of bounds",
            Cause::BadKey => "a map key is not a string, an integer or a bool",
            Cause::RepeatedKey => "a map key is repeated",
            Cause::Overflow => "a value is out of range",
            Cause::Inexact => "a number would lose digits",
            Cause::DivisionByZero => "division by zero",
            Cause::Negative => "an argument is negative",
            Cause::Empty => "the list is empty",
            Cause::Unparsable => "the argument does not convert to that type",
            Cause::BadPattern => "the pattern is not a supported regular expression",
            Cause::BadFormat => "the format does not fit its arguments",
            Cause::BadZone => "unknown time zone",
            Cause::BadUnit => "the unit is not seconds, millis, micros or nanos",
            Cause::BadVariant => "the bytes are not a variant",
            Cause::BadPath => "the path is not `$` with steps such as `.name`, `[0]` or `['key']`",
            Cause::TypeInResult => "a type cannot be part of a record",
        };
        format!("{problem} in `{label}`")
    }
}

impl Cause {
    #[cold]
    pub fn at(self, site: SiteId, operands: &[Val<'_>]) -> Fault {
        let operands = [0, 1, 2].map(|index| operands.get(index).map(Val::kind));
        Fault { site, cause: self, operands }
    }
}
