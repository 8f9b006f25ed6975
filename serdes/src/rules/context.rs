//! What an executor knows while it compiles a rule.

use crate::{
    Contract, Direction, Limits, Properties, RecordPart, Rule, Subject,
    shape::{NodeId, Shape},
};

/// A rule in its place: the contract, subject and direction that it is compiled for.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct RuleContext<'a> {
    /// The rule.
    pub rule: &'a Rule,
    /// The contract that the record has after this rule. On a downgrade that is the older one.
    pub contract: &'a Contract,
    /// The subject, with its context.
    pub subject: &'a Subject,
    /// The way records travel through it.
    pub direction: Direction,
    /// Whether the records are a topic's keys or its values.
    pub part: RecordPart,
    /// The client's settings for this rule, without their `rule.executors.….param.` prefixes.
    pub settings: &'a Properties,
    /// The client's limits.
    pub limits: Limits,
    /// The type of the message that the rule will see, where that is known.
    #[doc(hidden)]
    pub message_type: Option<MessageType<'a>>,
    /// Off, an executor takes its most general path; tests compare the two.
    pub fast_paths: bool,
}

/// A type within its schema.
#[derive(Debug, Clone, Copy)]
pub struct MessageType<'a> {
    /// The schema.
    pub shape: &'a Shape,
    /// The type.
    pub node: NodeId,
    /// Whether the rule sees it in its JSON form, as migrations do: Avro unions wrapped, and
    /// Protobuf fields under their JSON names.
    pub json_form: bool,
}

impl<'a> RuleContext<'a> {
    pub(crate) fn new(
        rule: &'a Rule,
        contract: &'a Contract,
        subject: &'a Subject,
        direction: Direction,
        settings: &'a Properties,
    ) -> Self {
        let limits = Limits::default();
        let (part, message_type, fast_paths) = (RecordPart::Value, None, true);
        Self {
            rule,
            contract,
            subject,
            direction,
            part,
            settings,
            limits,
            message_type,
            fast_paths,
        }
    }

    /// A parameter from the rule's `params`, else from the contract's metadata properties.
    pub fn param(&self, name: &str) -> Option<&'a str> {
        self.rule.params.get(name).map(String::as_str).or_else(|| self.contract.property(name))
    }
}
