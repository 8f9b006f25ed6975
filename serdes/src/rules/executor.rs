//! The traits that give a rule type its meaning.

use std::fmt;

use futures_util::future::BoxFuture;

use super::{
    FieldOutcome, FieldRef, FieldSite, FieldType, Output, Reshape, RuleContext, SealRule,
    lineage::Analysis,
};
use crate::{Error, Result, RuleKind, Value, ValueRef};

/// Turns the rules of one type into code that runs on every record.
pub trait Executor: Send + Sync + 'static {
    /// The `type` of the rules that it runs, in upper case.
    fn rule_type(&self) -> &str;

    /// Called once for each contract, subject and direction. It must not block. After an error,
    /// the rule fails on every record.
    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule>;

    /// Says whether the rule keeps values secret. The values that such a rule covers are protected or
    /// the write fails, and they reach no dead letter, error or log.
    ///
    /// Unless an executor says otherwise, a transform that has tags is taken for a mask.
    fn protection(&self, context: &RuleContext<'_>) -> Option<Protection> {
        Protection::presumed(context.rule)
    }

    /// Tells what the rule reads and copies. Without it, the rule is taken to read every value, and
    /// is trusted to copy none.
    #[doc(hidden)]
    fn analyse(&self, _context: &RuleContext<'_>) -> Option<Analysis> {
        None
    }

    /// Compiles `context.rule.expr` as an inline validation rule over `this`, whose type is
    /// `context.message_type`. Asked only of the `CEL` executor.
    #[doc(hidden)]
    fn compile_inline(&self, _context: &RuleContext<'_>) -> Option<Result<Box<dyn InlineCheck>>> {
        None
    }
}

/// How a rule keeps values secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Protection {
    /// It replaces the values that its tags select on write, after all other domain rules. On read
    /// it restores them before any other rule runs, under the contract that wrote the record.
    EncryptsFields,
    /// It replaces the encoded payload on write, and restores it on read.
    EncryptsPayload,
    /// It replaces the values that its tags select, for good.
    Masks,
}

impl Protection {
    /// What is assumed of a rule whose executor declares nothing, or is missing.
    pub(crate) fn presumed(rule: &crate::Rule) -> Option<Self> {
        (rule.kind == RuleKind::Transform && !rule.tags.is_empty()).then_some(Self::Masks)
    }
}

/// A rule that is ready to run.
#[non_exhaustive]
pub enum CompiledRule {
    /// It sees the whole message.
    Message(Box<dyn MessageRule>),
    /// It sees each value that its tags select.
    Field(Box<dyn FieldRule>),
    /// It sees the encoded bytes, as an encoding rule.
    Payload(Box<dyn PayloadRule>),
    /// It sees all the values that its tags select, as one string of bytes.
    #[doc(hidden)]
    Seal(Box<dyn SealRule>),
}

/// A rule on the whole message.
pub trait MessageRule: Send + Sync + 'static {
    /// Judges or replaces `message`.
    fn apply(&self, message: ValueRef<'_>) -> Result<Outcome, Halt>;

    /// Whether it wants the JSON form even as a domain rule. Its result is read as that form too.
    fn reads_json_form(&self) -> bool {
        false
    }

    /// The same transform as data, if it only moves, drops and adds top-level fields.
    #[doc(hidden)]
    fn as_reshape(&self) -> Option<&Reshape> {
        None
    }
}

/// What a [`MessageRule`] found.
#[derive(Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The condition holds, or the transform changes nothing.
    Pass,
    /// The condition is false.
    Fail,
    /// The transform's result, which must fit the schema.
    Replace(Value),
}

/// A rule on single values. It is never called for a null or an unset field.
pub trait FieldRule: Send + Sync + 'static {
    /// Judges or replaces one value. A new string or bytes go to `output`, which starts empty.
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt>;

    /// Whether it could ever act on this field. Asked once, so that records skip the others.
    fn selects(&self, _site: &FieldSite<'_>) -> bool {
        true
    }

    /// Fails if it would fail on every value of this type, so that a warm-up can say so.
    fn check_type(&self, _field_type: FieldType) -> Result<()> {
        Ok(())
    }

    /// Whether it is to be called for an Avro null too, which it may then replace.
    fn takes_null(&self) -> bool {
        false
    }

    /// Whether it calls [`FieldRef::parent`]. If no rule does, the other fields need not be decoded.
    fn reads_parent(&self) -> bool {
        true
    }

    /// Whether it calls [`FieldRef::full_name`], which a JSON record has to build for each value.
    fn reads_full_name(&self) -> bool {
        true
    }

    /// Fetches now what the first record would wait for.
    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        None
    }
}

/// A rule on the encoded payload, without its framing.
pub trait PayloadRule: Send + Sync + 'static {
    /// Judges `payload`, or writes its replacement to `output` as bytes.
    fn apply(&self, payload: &[u8], output: &mut Output) -> Result<FieldOutcome, Halt>;

    /// Fetches now what the first record would wait for.
    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        None
    }
}

/// Why a rule gave no result. `?` makes one from an [`Error`].
pub struct Halt(pub(crate) Box<Reason>);

pub(crate) enum Reason {
    Failed(Error),
    Waiting(BoxFuture<'static, Result<()>>),
    /// A decryption rule has left values encrypted until something needs them.
    Deferred,
    /// The rule has come to a value that the rule at this position has left so.
    NeedsPlaintext(u32),
}

impl Halt {
    /// The rule needs something that takes I/O, such as a key.
    ///
    /// `load` runs on the library's Tokio runtime, and then the record starts again from its first
    /// rule; actions are not repeated. If `load` fails, that is this rule's failure.
    pub fn wait_for(load: impl Future<Output = Result<()>> + Send + 'static) -> Self {
        Self(Box::new(Reason::Waiting(Box::pin(load))))
    }

    /// The load to wait for, or the failure.
    pub(crate) fn into_load(self) -> Result<BoxFuture<'static, Result<()>>> {
        match *self.0 {
            Reason::Failed(error) => Err(error),
            Reason::Waiting(load) => Ok(load),
            Reason::Deferred | Reason::NeedsPlaintext(_) => {
                Err(Error::new(crate::ErrorKind::Encryption, "a value is still encrypted"))
            }
        }
    }
}

impl From<Error> for Halt {
    #[cold]
    fn from(error: Error) -> Self {
        Self(Box::new(Reason::Failed(error)))
    }
}

impl fmt::Debug for Halt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Reason::Failed(error) => error.fmt(f),
            _ => f.write_str("Waiting"),
        }
    }
}

/// A compiled inline validation rule.
pub trait InlineCheck: Send + Sync + 'static {
    /// Judges the record or the field's value. A record's checks share a budget, of which they have
    /// used `steps_spent`.
    fn check(&self, this: ValueRef<'_>, steps_spent: &mut u64) -> Result<InlineVerdict>;
}

/// What an [`InlineCheck`] found.
pub enum InlineVerdict {
    /// `true` or an empty string.
    Valid,
    /// `false`.
    Invalid,
    /// A string that stands in the expression as a literal, so it cannot hold the record's data.
    Explained(String),
    /// A string made from the record. It is shown only if the contract tags nothing that it could
    /// have read.
    Computed(String),
}
