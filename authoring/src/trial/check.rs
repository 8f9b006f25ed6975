//! A contract's rules and service levels over many records.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    io::BufRead,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use kafka_contracts_serdes::{
    Direction, Error, ErrorKind, PlainJson, Properties, Result, RuleKind, RuleMode, Serializer,
    Subject, ValueRef,
    internal::support::now_ms,
    internal::{ErrorExt, MeasurementExt, Parts, shape::Kind, support::Printable},
    rules::{Action, Halt, MessageRule, Monitor, Outcome, RuleContext, RuleEvent},
    service_levels::{Measurement, Objective, Probe, ServiceLevels},
};
use serde::Serialize;

use super::{compare::without_positions, sandbox::Sandbox};
use crate::{
    ContractFile,
    listing::{Rules, action_in, is_encryption, list_fields},
    records::JsonRecords,
    wording::counted,
};

const NOTE: &str = "NOTE_FOR_CHECK";
/// Undeclared JSON properties can make any number of paths.
const MOST_GROUPS: usize = 1_000;

/// Holds records to a contract without writing them anywhere, and counts every violation.
///
/// A record goes on after a failed rule, so that all its faults are found. The calls block.
pub struct Check {
    subject: Subject,
    owner: Option<String>,
    /// For records that are yet to be written, and for those that have been.
    serializers: [Serializer; 2],
    takes_arrays: bool,
    notes: Arc<Notes>,
    /// By name: whether the contract lets a failure pass, and the fields that the rule names.
    rules: HashMap<String, (bool, Option<String>)>,
    /// If set, the only names that a report may show of a path.
    declared_names: Option<HashSet<String>>,
    levels: Option<ServiceLevels>,
    groups: BTreeMap<(Option<String>, Option<String>), Violation>,
    records: u64,
    failed: u64,
    /// The greatest time from a record's own to its arrival, and the latest time of its own.
    greatest_age_ms: Option<i64>,
    latest_ms: Option<i64>,
    /// Records by the number of their window since 1970.
    windows: BTreeMap<i64, u64>,
}

/// What a [`Check`] found. It holds no value of a record.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether there are records, none would be refused, and no service level is breached.
    pub passed: bool,
    /// How many records there were, without tombstones.
    pub records: u64,
    /// How many of them would be refused.
    pub failed: u64,
    /// The violations by rule and field, the most frequent first.
    pub violations: Vec<Violation>,
    /// The service levels that could be measured.
    pub service_levels: Vec<Measurement>,
    /// Why the others could not.
    pub unmeasured: Vec<String>,
}

/// The failures of one rule at one field.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The rule; `None` if the record does not fit the schema or cannot be read.
    pub rule: Option<String>,
    /// The field, or for a rule on the whole message the fields that it names.
    pub field: Option<String>,
    /// How often it failed.
    pub count: u64,
    /// Whether the contract lets such a record pass.
    pub tolerated: bool,
    /// Where the first of them is, as its caller put it.
    pub first: String,
    /// The first one's error.
    pub message: String,
}

impl Check {
    /// Checks records of `file`'s top-level type; for Protobuf, of the `message` if one is given.
    pub fn new(file: &ContractFile, message: Option<&str>) -> Result<Self> {
        Self::with_settings(file, message, &Properties::new())
    }

    /// A check that shows no key of a record and no message that is built from one, even if the
    /// contract protects nothing. It is for a caller who chooses the contract and may not see the records.
    #[doc(hidden)]
    pub fn without_record_text(file: &ContractFile) -> Result<Self> {
        let settings = Properties::from_iter([("validation.rules.show.values", "false")]);
        let places = list_fields(file)?;
        let names = places.iter().flat_map(|it| it.path.split('.')).map(|it| it.replace("[]", ""));
        Ok(Self {
            declared_names: Some(names.collect()),
            ..Self::with_settings(file, None, &settings)?
        })
    }

    fn with_settings(
        file: &ContractFile,
        message: Option<&str>,
        settings: &Properties,
    ) -> Result<Self> {
        let named = |error: Error| error.context(file.label());
        let levels = ServiceLevels::of(&file.contract).map_err(named)?;
        let notes = Arc::new(Notes::new(levels.as_ref()));
        let serializer = |is_written: bool| {
            let mut sandbox = Sandbox::new(&file.subject)?;
            let staged = sandbox.stage(file, message, |rule| {
                let is_condition = rule.kind == RuleKind::Condition;
                rule.disabled |= is_written && !is_condition && !is_encryption(rule);
                if is_condition && rule.mode == RuleMode::Read {
                    rule.mode = RuleMode::WriteRead;
                }
                (rule.on_success, rule.on_failure) = (None, Some(NOTE.to_owned()));
            })?;
            let monitor = Some(Arc::new(Observer(Arc::clone(&notes))) as _);
            let parts = Parts {
                actions: vec![Arc::clone(&notes) as _],
                monitor,
                properties: settings.clone(),
                ..Parts::default()
            };
            Ok::<_, Error>(staged.serializer(&sandbox.client(parts)?))
        };
        let serializers = [serializer(false)?, serializer(true)?];
        let schema = file.schema()?;
        let (places, rules) = (list_fields(file)?, Rules::of(file)?);
        let rules = rules.iter().map(|entry| {
            let named = places.iter().filter(|place| place.is_leaf() && entry.names(place));
            let fields = named.map(|place| place.path.as_str()).collect::<Vec<_>>().join(", ");
            let is_tolerated = action_in(entry.rule, Direction::Write) == "NONE";
            (entry.rule.name.clone(), (is_tolerated, Some(fields).filter(|it| !it.is_empty())))
        });
        Ok(Self {
            subject: file.subject.clone(),
            owner: file.contract.owner().map(str::to_owned),
            serializers,
            takes_arrays: (schema.shape.branches(&schema.root).iter())
                .any(|&branch| matches!(schema.shape[branch].kind, Kind::Array(_))),
            notes,
            rules: rules.collect(),
            declared_names: None,
            levels,
            groups: BTreeMap::new(),
            records: 0,
            failed: 0,
            greatest_age_ms: None,
            latest_ms: None,
            windows: BTreeMap::new(),
        })
    }

    /// Checks a file of plain JSON records as a producer would write them: one a line, one after
    /// another, or in an array.
    pub fn add_file(&mut self, input: impl BufRead) -> Result<()> {
        let records = JsonRecords::new(input)?;
        for record in if self.takes_arrays { records.without_outer_array() } else { records } {
            let (line, text) = record?;
            self.add(&format_args!("line {line}"), Ok(&text), false, None);
        }
        Ok(())
    }

    /// Checks a record that was read from a topic as plain JSON, or counts the error of reading
    /// it. Transforms do not run again. `timestamp_ms` is Kafka's, and `position` is for messages.
    pub fn add_consumed(
        &mut self,
        position: &dyn fmt::Display,
        record: Result<&str>,
        timestamp_ms: Option<i64>,
    ) {
        self.add(position, record, true, timestamp_ms);
    }

    /// What was found so far.
    pub fn report(&self) -> CheckReport {
        let mut violations: Vec<_> = self.groups.values().cloned().collect();
        violations.sort_by_key(|violation| std::cmp::Reverse(violation.count));
        let (service_levels, unmeasured) =
            self.levels.as_ref().map(|it| self.measure(it)).unwrap_or_default();
        let passed = self.records > 0
            && self.failed == 0
            && !service_levels.iter().any(|level| level.breached);
        CheckReport {
            passed,
            records: self.records,
            failed: self.failed,
            violations,
            service_levels,
            unmeasured,
        }
    }

    fn add(
        &mut self,
        position: &dyn fmt::Display,
        record: Result<&str>,
        is_written: bool,
        arrived_ms: Option<i64>,
    ) {
        let serializer = &self.serializers[usize::from(is_written)];
        let written = record.and_then(|text| serializer.serialize_blocking(&PlainJson(text)));
        if written.as_ref().is_ok_and(|record| record.bytes().is_none()) {
            return;
        }
        let mut seen = self.notes.seen();
        let (mut errors, own_ms) = (std::mem::take(&mut seen.errors), seen.time_ms.take());
        drop(seen);
        errors.extend(written.err().into_iter().flat_map(|error| match error.violations() {
            [] => vec![error],
            each => each.to_vec(),
        }));
        self.records += 1;
        let refusals = errors.iter().filter(|error| self.count(error, position)).count();
        self.failed += u64::from(refusals > 0);

        self.latest_ms = self.latest_ms.max(own_ms);
        let age = arrived_ms.zip(own_ms).map(|(arrived, own)| arrived.saturating_sub(own));
        self.greatest_age_ms = self.greatest_age_ms.max(age);
        if let Some((levels, time)) = self.levels.as_ref().zip(arrived_ms.or(own_ms)) {
            *self.windows.entry(time.div_euclid(levels.window.as_millis() as i64)).or_default() +=
                1;
        }
    }

    fn shown(&self, path: String) -> String {
        let Some(declared) = &self.declared_names else { return path };
        let is_declared = |name: &str| declared.contains(name.trim_end_matches("[]"));
        path.split('.')
            .map(|it| if is_declared(it) { it } else { "*" })
            .collect::<Vec<_>>()
            .join(".")
    }

    /// Whether the error refuses its record.
    fn count(&mut self, error: &Error, position: &dyn fmt::Display) -> bool {
        let (tolerated, named) =
            error.rule().and_then(|rule| self.rules.get(rule)).cloned().unwrap_or_default();
        let tolerated = tolerated && error.kind() != ErrorKind::InvalidRule;
        let field = error.path().map(without_positions).filter(|it| !it.is_empty());
        let field = field.map(|it| self.shown(it)).or(named);
        let mut key = (error.rule().map(str::to_owned), field);
        if self.groups.len() >= MOST_GROUPS && !self.groups.contains_key(&key) {
            key.1 = None;
        }
        let group = self.groups.entry(key).or_insert_with_key(|(rule, field)| Violation {
            rule: rule.clone(),
            field: field.clone(),
            count: 0,
            tolerated,
            first: position.to_string(),
            message: error.message().to_owned(),
        });
        group.count += 1;
        !tolerated
    }

    fn measure(&self, levels: &ServiceLevels) -> (Vec<Measurement>, Vec<String>) {
        let (mut all, mut unmeasured) = (Vec::new(), Vec::new());
        let mut add = |objective, field, values| {
            all.push(Measurement::new(
                (&self.subject, self.owner.as_deref()),
                objective,
                field,
                values,
            ));
        };
        if let Some((field, limit)) = &levels.freshness {
            // A file does not say when its records arrived, so it is as fresh as its newest.
            let age = self.greatest_age_ms.or(self.latest_ms.map(|it| now_ms().saturating_sub(it)));
            let age = age.map_or(f64::INFINITY, |age| age.max(0) as f64 / 1e3);
            add(Objective::Freshness, Some(field), (age, limit.as_secs_f64()));
        }
        if let Some(limit) = levels.min_volume {
            match self.fewest_in_a_whole_window() {
                Some(count) => add(Objective::MinVolume, None, (count as f64, limit as f64)),
                None => {
                    unmeasured.push("least volume: the records' times span no whole window".into())
                }
            }
        }
        if let Some(limit) = levels.max_volume {
            match self.windows.values().max() {
                Some(count) => add(Objective::MaxVolume, None, (*count as f64, limit as f64)),
                None => unmeasured.push("greatest volume: no record has a time".into()),
            }
        }
        for ((field, limit), (nulls, others)) in
            levels.null_rates.iter().zip(&self.notes.seen().nulls)
        {
            match nulls + others {
                0 => unmeasured.push(format!("null rate: no record reached `{field}`")),
                all => add(Objective::NullRate, Some(field), (*nulls as f64 / all as f64, *limit)),
            }
        }
        (all, unmeasured)
    }

    /// The records may begin and end in the middle of a window.
    fn fewest_in_a_whole_window(&self) -> Option<u64> {
        let (first, last) = (self.windows.keys().next()?, self.windows.keys().next_back()?);
        let whole = last.abs_diff(*first).checked_sub(1).filter(|whole| *whole > 0)?;
        let counts = self.windows.range(first + 1..*last).map(|(_, count)| *count);
        if (counts.clone().count() as u64) < whole { Some(0) } else { counts.min() }
    }
}

/// What the engine shows of the records while they run.
struct Notes {
    clock: Option<Probe>,
    nullable: Vec<Probe>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    errors: Vec<Error>,
    time_ms: Option<i64>,
    nulls: Vec<(u64, u64)>,
}

struct Observer(Arc<Notes>);

impl Notes {
    fn new(levels: Option<&ServiceLevels>) -> Self {
        let nullable: Vec<_> =
            levels.iter().flat_map(|it| &it.null_rates).map(|it| it.0.probe()).collect();
        Self {
            clock: levels.and_then(|levels| Some(levels.freshness.as_ref()?.0.probe())),
            seen: Mutex::new(Seen { nulls: vec![(0, 0); nullable.len()], ..Seen::default() }),
            nullable,
        }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Action for Notes {
    fn action_type(&self) -> &str {
        NOTE
    }

    fn run(&self, event: &RuleEvent<'_>) -> Result<()> {
        self.seen()
            .errors
            .extend(event.error.map(|error| error.clone().with_rule(&event.rule.name)));
        Ok(())
    }
}

impl Monitor for Observer {
    fn attach(&self, _: &RuleContext<'_>) -> Result<Option<Box<dyn MessageRule>>> {
        Ok(Some(Box::new(Self(Arc::clone(&self.0)))))
    }
}

impl MessageRule for Observer {
    fn apply(&self, record: ValueRef<'_>) -> Result<Outcome, Halt> {
        let mut seen = self.0.seen();
        seen.time_ms = self.0.clock.as_ref().and_then(|clock| clock.time_ms(record));
        for (probe, total) in self.0.nullable.iter().zip(&mut seen.nulls) {
            let (nulls, others) = probe.count_nulls(record);
            *total = (total.0 + nulls, total.1 + others);
        }
        Ok(Outcome::Pass)
    }
}

impl fmt::Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check").field("subject", &self.subject).finish_non_exhaustive()
    }
}

impl fmt::Display for CheckReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Violation { rule, field, count, tolerated, first, message } in &self.violations {
            let rule = rule.as_ref().map_or("schema".to_owned(), |rule| format!("rule `{rule}`"));
            let field = field.as_ref().map(|field| format!(" at {field}")).unwrap_or_default();
            let verdict = if *tolerated { "tolerated" } else { "FAILED" };
            let what = format!("{rule}{field}, first at {first}: {message}");
            writeln!(f, "{verdict:<10} {count} x {}", Printable(what))?;
        }
        for level in &self.service_levels {
            writeln!(
                f,
                "{:<10} {}",
                if level.breached { "BREACHED" } else { "ok" },
                Printable(level)
            )?;
        }
        self.unmeasured.iter().try_for_each(|why| writeln!(f, "unmeasured {}", Printable(why)))?;
        if self.records == 0 {
            return f.write_str("there are no records to check");
        }
        write!(f, "{}, {} failed", counted(self.records as usize, "record"), self.failed)
    }
}
