//! A contract's rules, compiled as a serializer compiles them.

use std::sync::Arc;

use kafka_contracts_rules_encryption::RuleParameters;

use kafka_contracts_serdes::{
    Direction, Phase, Properties, Result, Rule, RuleMode,
    internal::{
        MessageType, RuleContextExt,
        coverage::{Coverage, CoveredRule, Executors},
        lineage::Selects,
        schema::Schema,
        shape::NodeId,
    },
    rules::{CompiledRule, Protection, RuleContext},
};

use super::{ListedField, roots};
use crate::{ContractFile, executors::built_in_executors, file::PHASES, wording::has_word};

/// The rules of a contract: migration, domain, then encoding.
pub struct Rules<'a> {
    pub coverage: Arc<Coverage>,
    own: Vec<ListedRule<'a>>,
}

/// A rule in its list.
pub struct ListedRule<'a> {
    pub rule: &'a Rule,
    pub phase: Phase,
    file: &'a ContractFile,
    list: &'static str,
    position: usize,
    coverage: Arc<Coverage>,
    /// Its position among the coverage's rules.
    pub number: usize,
    /// The type that it was compiled for, where that is known.
    pub message: Option<MessageType<'a>>,
    /// `None` for an encryption rule and for a type that is not built in.
    pub compiled: Option<Result<CompiledRule>>,
}

/// One layer of encryption.
#[derive(Clone, PartialEq)]
pub struct Layer {
    /// `None` if the rule's parameters are not valid.
    pub parameters: Option<RuleParameters>,
    /// Whether the record goes on when the rule fails.
    pub tolerates_failure: bool,
}

impl<'a> Rules<'a> {
    pub fn of(file: &'a ContractFile) -> Result<Self> {
        let (schema, coverage, mut own) = (file.schema()?, file.coverage()?, Vec::new());
        let roots = roots(schema);
        for (list, phase) in PHASES {
            let rules = file.contract.rules(phase);
            let first =
                coverage.rules().iter().position(|it| it.phase == phase).unwrap_or_default();
            for (position, rule) in rules.iter().enumerate() {
                let (coverage, number) = (Arc::clone(&coverage), first + position);
                let mut entry = ListedRule {
                    rule,
                    phase,
                    file,
                    list,
                    position,
                    coverage,
                    number,
                    message: None,
                    compiled: None,
                };
                // Of the migrations, only the first that runs on the way down sees this schema.
                let sees_schema = phase != Phase::Migration
                    || rule.mode == RuleMode::Downgrade
                        && !rules[position + 1..].iter().any(|later| {
                            !later.disabled && later.mode.runs_in(Direction::Downgrade)
                        });
                entry.compile(sees_schema.then_some((schema, &roots)));
                own.push(entry);
            }
        }
        Ok(Self { coverage, own })
    }

    /// The contract's own rules.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &ListedRule<'a>> {
        self.own.iter()
    }

    /// The contract's own rule with this position among the coverage's rules.
    pub fn numbered(&self, number: usize) -> Option<&ListedRule<'a>> {
        self.iter().find(|it| it.number == number)
    }

    /// The positions among the coverage's rules of all that run in `direction`, in their order.
    pub fn order(&self, direction: Direction) -> Vec<usize> {
        let mut phases = [Phase::Migration, Phase::Domain, Phase::Encoding];
        if direction == Direction::Read {
            phases.reverse();
        }
        phases.into_iter().flat_map(|phase| self.coverage.running(phase, direction)).collect()
    }

    /// The contract's own rules that run in `direction`, in their order.
    pub fn running(&self, direction: Direction) -> Vec<&ListedRule<'a>> {
        self.order(direction).into_iter().filter_map(|number| self.numbered(number)).collect()
    }

    /// Whether a rule can act on some value of `field`, as far as its tags and its guard tell.
    pub fn selects(&self, number: usize, field: &ListedField<'_>) -> bool {
        selects(&self.coverage, number, field)
    }

    /// The encryption of one field, or with `None` of the payload, in the order of the lists.
    pub fn layers(&self, field: Option<&ListedField<'_>>, direction: Direction) -> Vec<Layer> {
        let encrypts = |(number, rule): &(usize, &CoveredRule)| match field {
            Some(field) => {
                rule.protection == Some(Protection::EncryptsFields) && self.selects(*number, field)
            }
            None => {
                rule.protection == Some(Protection::EncryptsPayload)
                    && rule.phase == Phase::Encoding
                    && !rule.is_inherited()
            }
        };
        let running =
            self.coverage.rules().iter().enumerate().filter(|(_, it)| it.runs_in(direction));
        let describe = |(_, it): (usize, &CoveredRule)| Layer {
            parameters: RuleParameters::of(&it.rule, self.coverage.owner_of(it)).ok(),
            tolerates_failure: action_in(&it.rule, direction) == "NONE",
        };
        running.filter(encrypts).map(describe).collect()
    }
}

impl<'a> ListedRule<'a> {
    /// The line of one of the rule's members, or of the rule.
    pub fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let position = self.position.to_string();
        self.file.line_of(&[&["ruleSet", self.list, &position], keys].concat())
    }

    /// Whether the file leaves out one of the rule's members.
    pub fn omits(&self, key: &str) -> bool {
        let list = self.file.origin.tree.as_ref().and_then(|it| it.get("ruleSet")?.get(self.list));
        list.and_then(|list| list.items().get(self.position))
            .is_some_and(|it| it.get(key).is_none())
    }

    /// What the coverage knows of it.
    pub fn covered(&self) -> &CoveredRule {
        &self.coverage.rules()[self.number]
    }

    pub fn runs_in(&self, direction: Direction) -> bool {
        self.covered().runs_in(direction)
    }

    pub fn is_field_rule(&self) -> bool {
        self.covered().is_field_rule()
    }

    /// Whether its tags alone select some value of `field`.
    pub fn covers(&self, field: &ListedField<'_>) -> bool {
        self.is_field_rule()
            && field.values.iter().any(|(place, _)| self.coverage.covers(self.number, place))
    }

    /// Whether it can act on some value of `field`, as far as its tags and its guard tell.
    pub fn selects(&self, field: &ListedField<'_>) -> bool {
        selects(&self.coverage, self.number, field)
    }

    /// Whether it is a rule on the whole message whose expression spells out the path of `place`.
    pub fn names(&self, place: &ListedField<'_>) -> bool {
        let Some(expression) = self.rule.expr.as_deref().filter(|_| !self.is_field_rule()) else {
            return false;
        };
        let json_name = place.field.and_then(|it| it.protobuf.as_ref()).map(|it| &*it.json_name);
        let mut holders =
            place.path.rsplit('.').skip(1).filter_map(|it| it.split(['[', '<']).next());
        let is_read = |name: &str| match self.rule.has_type("CEL") {
            true => [".", "'", "\""].iter().any(|before| {
                let mut uses = expression.split(before).skip(1);
                uses.any(|rest| rest.starts_with(name) && has_word(rest, name))
            }),
            false => has_word(expression, name),
        };
        (is_read(place.name()) || json_name.is_some_and(is_read))
            && (place.parent.is_none() || holders.next().is_some_and(is_read))
    }

    pub fn context<'s>(&'s self, settings: &'s Properties) -> RuleContext<'s> {
        let directions = [Direction::Write, Direction::Read, Direction::Upgrade];
        let direction = directions.into_iter().find(|it| self.rule.mode.runs_in(*it));
        let (file, direction) = (self.file, direction.unwrap_or(Direction::Downgrade));
        let mut context =
            RuleContext::new(self.rule, &file.contract, &file.subject, direction, settings);
        context.message_type = self.message;
        context
    }

    /// Compiles it for the first of the schema's roots that it suits.
    pub fn compile(&mut self, against: Option<(&'a Schema, &[NodeId])>) {
        let all = built_in_executors();
        let executors = Executors { all: &all, properties: &Properties::new() };
        let Some(executor) =
            executors.find(&self.rule.rule_type).filter(|_| !self.covered().encrypts())
        else {
            return;
        };
        let json_form = self.phase == Phase::Migration || self.rule.has_type("JSONATA");
        let types = against.into_iter().flat_map(|(schema, roots)| {
            roots.iter().map(move |&node| MessageType { shape: &schema.shape, node, json_form })
        });
        let mut types = types.peekable();
        let mut first = None;
        while first.is_none() || types.peek().is_some() {
            self.message = types.next();
            let compiled = executor.compile(&self.context(&Properties::new()));
            if compiled.is_ok() {
                self.compiled = Some(compiled);
                return;
            }
            first.get_or_insert(compiled);
        }
        self.compiled = first;
    }

    /// A copy that is not compiled.
    pub fn uncompiled(&self) -> Self {
        Self { message: None, compiled: None, coverage: Arc::clone(&self.coverage), ..*self }
    }

    /// The earlier rule that is disabled, and so shadows this one only in Confluent's clients.
    pub fn disabled_twin(&self) -> Option<&'a Rule> {
        let earlier = &self.file.contract.rules(self.phase)[..self.position];
        earlier.iter().find(|earlier| earlier.disabled && self.covered().repeats(earlier))
    }
}

fn selects(coverage: &Coverage, number: usize, field: &ListedField<'_>) -> bool {
    coverage.rules()[number].is_field_rule()
        && field
            .values
            .iter()
            .any(|(place, it)| coverage.selects(number, place, *it) != Selects::Never)
}

/// Whether it is one of the built-in rules that take the `encrypt.*` parameters.
pub fn is_encryption(rule: &Rule) -> bool {
    rule.has_type("ENCRYPT") || rule.has_type("ENCRYPT_PAYLOAD") || rule.has_type("SEAL")
}

/// The action after a failure in `direction`.
pub fn action_in(rule: &Rule, direction: Direction) -> String {
    let mut actions = rule.on_failure.as_deref().unwrap_or_default().split(',');
    let is_first = matches!(direction, Direction::Write | Direction::Upgrade);
    let action = if is_first { actions.next() } else { actions.next_back() };
    action.map(str::trim).filter(|action| !action.is_empty()).unwrap_or("ERROR").to_uppercase()
}
