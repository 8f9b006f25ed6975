//! Why an operation failed. A cause holds nothing of the operands.

/// The result of an operation that does not know where in the expression it stands.
pub(crate) type Attempt<T> = Result<T, Cause>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    OverBudget,
    TooDeep,
    Unknown,
    Overload,
    NotBoolean,
    NotVerdict,
    NoFields,
    NoSuchKey,
    OutOfBounds,
    BadKey,
    RepeatedKey,
    Overflow,
    Inexact,
    DivisionByZero,
    Negative,
    Empty,
    Unparsable,
    BadPattern,
    BadFormat,
    BadZone,
    BadUnit,
    BadVariant,
    BadPath,
    TypeInResult,
}
