//! A contract's conditions and inline rules as checks on a table.

use kafka_contracts_rules_cel::CelExecutor;
use kafka_contracts_serdes::{
    Direction, Format, Properties, Rule, RuleKind, RuleMode,
    internal::{
        RuleContextExt,
        lineage::Selects,
        shape::{Constraint, InlineRule, Test},
    },
    rules::{Executor, FieldType, RuleContext},
};
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    cel::{Condition, Scope},
    columns::{Column, Null, Table, Type},
    sql,
    subschemas::Subschemas,
};
use crate::{
    ContractFile,
    listing::{ListedField, ListedRule, Rules, action_in},
    odcs::Notes,
};

/// A check for each condition that has one. Every other rule gets a note.
pub(super) fn checks(
    file: &ContractFile,
    table: &Table<'_>,
    rules: &Rules<'_>,
    notes: &mut Notes,
) -> Vec<Json> {
    let mut writer = Writer { file, table, notes, checks: Vec::new() };
    for rule in rules.iter() {
        let label = format!("rule `{}`", rule.rule.name);
        if let Err(why) = writer.rule(&label, rule, rules) {
            writer.notes.add(label, why);
        }
    }
    writer.inline_rules();
    writer.checks
}

struct Writer<'a> {
    file: &'a ContractFile,
    table: &'a Table<'a>,
    notes: &'a mut Notes,
    checks: Vec<Json>,
}

impl<'a> Writer<'a> {
    fn rule(
        &mut self,
        label: &str,
        rule: &ListedRule<'_>,
        rules: &Rules<'_>,
    ) -> Result<(), String> {
        let step = self.step_of(rule)?;
        let settings = Properties::new();
        let context = rule.context(&settings);
        let is =
            |key, value| context.param(key).is_some_and(|it| it.trim().eq_ignore_ascii_case(value));
        let text = rule.rule.expr.as_deref().unwrap_or_default();
        let condition = Condition::parse(text, !is("cel.ignore.guard.separator", "true"))?;
        let has_java_patterns = is("cel.regex.engine", "pcre");
        let scope =
            Scope { table: self.table, step, value: None, is_inline: false, has_java_patterns };
        if !rule.is_field_rule() {
            self.add(label, &condition, &scope, true);
            return Ok(());
        }
        let selected: Vec<_> = self.table.fields.iter().filter(|it| rule.selects(it)).collect();
        for field in &selected {
            let label = format!("{label} on `{}`", field.path);
            let selects =
                |place, field_type| rules.coverage.selects(rule.number, place, field_type);
            let sees_null = self.table.shape.format == Format::Avro
                && field.places.iter().any(|it| selects(it, FieldType::Null) != Selects::Never);
            let always = field.values.iter().all(|(at, it)| selects(at, *it) == Selects::Always);
            match self.single_value(field) {
                Ok(column) if sees_null && column.null == Null::Value => {
                    self.notes.add(label, "the rule runs on nulls too, which is not translated");
                }
                Ok(column) => {
                    self.add(&label, &condition, &Scope { value: Some(column), ..scope }, !always);
                }
                Err(why) => self.notes.add(label, why),
            }
        }
        if selected.is_empty() { Err("it selects no field".to_owned()) } else { Ok(()) }
    }

    /// The step after which every record satisfies the rule, or why a table need not.
    fn step_of(&self, listed: &ListedRule<'_>) -> Result<usize, &'static str> {
        let rule = listed.rule;
        let refusal = |direction| {
            let step = self.table.step_of(listed.number, direction);
            step.filter(|_| ["ERROR", "DLQ"].contains(&&*action_in(rule, direction)))
        };
        Err(if !listed.covered().is_enabled {
            "it is switched off"
        } else if listed.covered().protection.is_some() {
            "no check tells whether the table holds the protected values in clear"
        } else if rule.kind != RuleKind::Condition {
            "it changes records and checks nothing"
        } else if !rule.has_type("CEL") && !rule.has_type("CEL_FIELD") {
            "only CEL conditions are translated"
        } else if !matches!(listed.compiled, Some(Ok(_))) {
            "it does not compile"
        } else {
            let step = refusal(Direction::Read).or_else(|| refusal(Direction::Write));
            return step.ok_or("a record that fails it may still reach the table");
        })
    }

    fn inline_rules(&mut self) {
        let (table, shape) = (self.table, self.table.shape);
        let is_json = shape.format == Format::Json;
        let of_record =
            if is_json { declared(&table.subschemas) } else { shape[table.root].checks.clone() };
        for rule in &of_record {
            self.inline(rule, None);
        }
        for &field in &table.fields {
            let on_types = shape.branches(&field.node).iter().flat_map(|it| &shape[*it].checks);
            let on_field = field.field.into_iter().flat_map(|field| &field.checks);
            let rules = match self.single_value(field) {
                // The outline also has the rules of branches, whose keyword is noted with the column.
                Ok(column) if is_json => declared(&column.subschemas),
                _ => on_field.chain(on_types).cloned().collect(),
            };
            rules.iter().for_each(|rule| self.inline(rule, Some(field)));
        }
    }

    fn inline(&mut self, rule: &InlineRule, field: Option<&ListedField<'_>>) {
        let place = field.map(|field| format!(" on `{}`", field.path)).unwrap_or_default();
        let label = format!("inline rule `{}`{place}", rule.name());
        match &rule.constraint {
            Some(constraint) if constraint.test == Test::Ignored => return,
            Some(constraint) if *constraint != Constraint::default() => {
                return self.notes.add(
                    label,
                    "of protovalidate only conditions on every value of a column are translated",
                );
            }
            _ => {}
        }
        let Some(text) = rule.expr.as_deref().filter(|text| !text.trim().is_empty()) else {
            return;
        };
        let value = field.map(|field| self.single_value(field)).transpose();
        match value.and_then(|value| Ok((value, self.parse_inline(text)?))) {
            Ok((value, condition)) => {
                let (table, step) = (self.table, self.table.validation_step());
                let scope = Scope { table, step, value, is_inline: true, has_java_patterns: false };
                self.add(&label, &condition, &scope, false);
            }
            Err(why) => self.notes.add(label, why),
        }
    }

    fn parse_inline(&self, text: &str) -> Result<Condition, String> {
        let (file, settings) = (self.file, Properties::new());
        let rule = Rule::condition("inline", "CEL", RuleMode::Write).with_expr(text);
        let context =
            RuleContext::new(&rule, &file.contract, &file.subject, Direction::Write, &settings);
        match CelExecutor::new().compile_inline(&context) {
            Some(Ok(_)) => Condition::parse(text, false),
            _ => Err("it does not compile".to_owned()),
        }
    }

    /// The column of a top-level field that holds one value.
    fn single_value(&self, field: &ListedField<'_>) -> Result<&'a Column<'a>, String> {
        let column = self.table.columns.iter().find(|it| std::ptr::addr_eq(it.listed, field));
        let column = column.filter(|column| column.value_type != Type::Other);
        column.ok_or_else(|| format!("`{}` is no column with a single value", field.path))
    }

    fn add(&mut self, label: &str, condition: &Condition, scope: &Scope<'_>, needs_guard: bool) {
        let (sql, lost) = condition.translate(scope, needs_guard);
        if let Some(why) = lost {
            let part = if sql.is_some() { "only a part of it is checked: " } else { "" };
            self.notes.add(label, format!("{part}{why}"));
        }
        let Some(sql) = sql else { return };
        // Rules on a field skip a null, but see the zero of a Protobuf field without presence.
        let skipped = scope.value.filter(|column| column.null != Null::Zero);
        let skipped = skipped.map(|it| format!("{} IS NULL OR ", it.sql())).unwrap_or_default();
        self.checks.push(sql::every_row(label, &format!("{skipped}{sql}")));
    }
}

/// The inline rules of a JSON Schema that hold for every value.
fn declared(subschemas: &Subschemas<'_>) -> Vec<InlineRule> {
    let lists = subschemas.get("confluent:rules");
    lists.flat_map(|rules| Vec::<InlineRule>::deserialize(rules).unwrap_or_default()).collect()
}
