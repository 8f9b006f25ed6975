//! A contract's rules, compiled as a serializer compiles them.

use kafka_contracts_rules_cel::{CelExecutor, CelFieldExecutor};
use kafka_contracts_rules_encryption::RuleParameters;
use kafka_contracts_rules_migration::JsonataExecutor;
use kafka_contracts_serdes::{
    Direction, EnableAt, Phase, Properties, Result, Rule, RuleKind, RuleMode,
    rules::{CompiledRule, Executor, FieldSite, MessageType, RuleContext},
    schema::{NodeId, Schema},
};

use super::{Place, roots};
use crate::{ContractFile, file::PHASES, wording::has_word};

/// The rules of a contract: migration, domain, then encoding.
pub struct Rules<'a>(Vec<Placed<'a>>);

/// A rule in its list.
pub struct Placed<'a> {
    pub rule: &'a Rule,
    pub phase: Phase,
    file: &'a ContractFile,
    list: &'static str,
    position: usize,
    /// The earlier rule that makes this one do nothing.
    pub shadowed_by: Option<&'a Rule>,
    /// The type that it was compiled for, where that is known.
    pub message: Option<MessageType<'a>>,
    /// `None` for an encryption rule and for a type that is not built in.
    pub compiled: Option<Result<CompiledRule>>,
}

/// One layer of encryption.
#[derive(Clone, PartialEq)]
pub struct Protection {
    /// `None` if the rule's parameters are not valid.
    pub parameters: Option<RuleParameters>,
    /// Whether the record goes on when the rule fails.
    pub tolerates_failure: bool,
}

impl<'a> Rules<'a> {
    pub fn of(file: &'a ContractFile, schema: &'a Schema) -> Self {
        let roots = roots(schema);
        let mut all = Vec::new();
        for (list, phase) in PHASES {
            let rules = file.contract.rules(phase);
            for (position, rule) in rules.iter().enumerate() {
                let shadows = |earlier: &&Rule| !earlier.disabled && repeats(rule, earlier);
                let shadowed_by = rules[..position].iter().find(shadows);
                let (message, compiled) = (None, None);
                let mut placed =
                    Placed { rule, phase, file, list, position, shadowed_by, message, compiled };
                // Of the migrations, only the first that runs on the way down sees this schema.
                let sees_schema = phase != Phase::Migration
                    || rule.mode == RuleMode::Downgrade
                        && !rules[position + 1..].iter().any(|later| {
                            !later.disabled && later.mode.runs_in(Direction::Downgrade)
                        });
                placed.compile(sees_schema.then_some((schema, &roots)));
                all.push(placed);
            }
        }
        Self(all)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Placed<'a>> {
        self.0.iter()
    }

    /// Those that run in `direction`, in the order that they run.
    pub fn running(&self, direction: Direction) -> Vec<&Placed<'a>> {
        let mut running: Vec<_> = self.iter().filter(|placed| placed.runs_in(direction)).collect();
        if matches!(direction, Direction::Read | Direction::Downgrade) {
            running.reverse();
        }
        running
    }

    /// The encryption of one place, or with `None` of the payload, in the order of writing.
    pub fn protection(&self, place: Option<&Place<'_>>, direction: Direction) -> Vec<Protection> {
        let encrypts = |placed: &&Placed<'_>| match place {
            Some(place) => placed.rule.has_type("ENCRYPT") && placed.selects(place),
            None => placed.rule.has_type("ENCRYPT_PAYLOAD") && placed.phase == Phase::Encoding,
        };
        let layers = self.iter().filter(|placed| placed.runs_in(direction)).filter(encrypts);
        let describe = |placed: &Placed<'_>| Protection {
            parameters: RuleParameters::of(placed.rule, &placed.file.contract).ok(),
            tolerates_failure: action_in(placed.rule, direction) == "NONE",
        };
        layers.map(describe).collect()
    }
}

impl<'a> Placed<'a> {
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

    pub fn runs_in(&self, direction: Direction) -> bool {
        let place = self.file.contract.rule_set.as_ref().and_then(|rule_set| rule_set.enable_at);
        matches!(place, None | Some(EnableAt::All | EnableAt::Client))
            && !self.rule.disabled
            && self.shadowed_by.is_none()
            && self.rule.mode.runs_in(direction)
    }

    /// Whether its tags select values. A custom rule that has tags is taken to be such a rule.
    pub fn is_field_rule(&self) -> bool {
        is_field_type(self.rule)
            || self.compiled.is_none() && !is_encryption(self.rule) && !self.rule.tags.is_empty()
    }

    /// Whether its tags alone select `place`.
    pub fn covers(&self, place: &Place<'_>) -> bool {
        let tags = &self.rule.tags;
        self.is_field_rule()
            && place.is_leaf()
            && (tags.is_empty() || place.tags.iter().any(|tag| tags.contains(tag)))
    }

    /// Whether it can act on `place`, as far as its tags and its guard tell.
    pub fn selects(&self, place: &Place<'_>) -> bool {
        let Some(Ok(CompiledRule::Field(rule))) = &self.compiled else { return self.covers(place) };
        let mut site = FieldSite::default();
        site.name = place.field.map(|field| field.name.as_str());
        let is_fixed = |name: &&str| place.field.is_some() && !name.contains(['[', '*']);
        site.full_name = Some(place.full_names[0].as_str()).filter(is_fixed);
        site.tags = Some(&place.tags);
        let types = place.leaves.iter().map(|(leaf, _)| Some(*leaf));
        self.covers(place)
            && types.chain(place.is_open.then_some(None)).any(|field_type| {
                site.field_type = field_type;
                rule.selects(&site)
            })
    }

    /// Whether it is a rule on the whole message whose expression spells out the path of `place`.
    pub fn names(&self, place: &Place<'_>) -> bool {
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
        let executor: &dyn Executor = match self.rule.rule_type.to_uppercase().as_str() {
            "CEL" => &CelExecutor::new(),
            "CEL_FIELD" => &CelFieldExecutor::new(),
            "JSONATA" => &JsonataExecutor::new(),
            _ => return,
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
        Self { message: None, compiled: None, ..*self }
    }

    /// The earlier rule that is disabled, and so shadows this one only in Confluent's clients.
    pub fn disabled_twin(&self) -> Option<&'a Rule> {
        let earlier = &self.file.contract.rules(self.phase)[..self.position];
        earlier.iter().find(|earlier| earlier.disabled && repeats(self.rule, earlier))
    }
}

pub fn is_encryption(rule: &Rule) -> bool {
    rule.has_type("ENCRYPT") || rule.has_type("ENCRYPT_PAYLOAD")
}

/// The action after a failure in `direction`.
pub fn action_in(rule: &Rule, direction: Direction) -> String {
    let mut actions = rule.on_failure.as_deref().unwrap_or_default().split(',');
    let is_first = matches!(direction, Direction::Write | Direction::Upgrade);
    let action = if is_first { actions.next() } else { actions.next_back() };
    action.map(str::trim).filter(|action| !action.is_empty()).unwrap_or("ERROR").to_uppercase()
}

fn is_field_type(rule: &Rule) -> bool {
    rule.has_type("ENCRYPT") || rule.has_type("CEL_FIELD")
}

fn repeats(rule: &Rule, earlier: &Rule) -> bool {
    is_field_type(rule)
        && rule.kind == RuleKind::Transform
        && !rule.tags.is_empty()
        && (rule.kind, rule.mode, &rule.tags) == (earlier.kind, earlier.mode, &earlier.tags)
        && rule.has_type(&earlier.rule_type)
}
