//! The letters of a dead-letter topic, counted by fault and release. Only headers are looked at.

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, SecondsFormat};
use indicatif::{ProgressBar, ProgressStyle};
use kafka_contracts::authoring::without_positions;
use kafka_contracts::{
    Result, Version,
    authoring::{ContractFile, explain},
    dlq::DeadLetter,
    registry::Registry,
};
use serde::{Serialize, Serializer};

use super::{Brokers, Scope};
use crate::contract_files::wait_for;

/// Whoever writes to the topic chooses the headers, so these bound the memory.
const MOST_GROUPS: usize = 10_000;
const LONGEST_TEXT: usize = 200;
const MOST_SUBJECTS_ASKED_FOR: usize = 100;

#[derive(Default, Serialize)]
pub struct LetterSummary {
    pub letters: u64,
    /// The most frequent first.
    pub groups: Vec<Group>,
    /// The letters that would have made more than [`MOST_GROUPS`] groups.
    pub ungrouped: u64,
    /// Records of the topic that are no dead letters.
    pub other_records: u64,
}

#[derive(Serialize)]
pub struct Group {
    #[serde(flatten)]
    pub fault: Fault,
    pub application: Option<String>,
    pub version: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Whether the fault's earliest letter is of this release.
    pub first_appearance: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Fault {
    pub subject: Option<String>,
    pub rule: Option<String>,
    pub field: Option<String>,
    /// The application of a failed read is the consumer, and not the one that wrote the record.
    pub mode: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub count: u64,
    #[serde(serialize_with = "serialize_time")]
    pub first: Option<i64>,
    #[serde(serialize_with = "serialize_time")]
    pub last: Option<i64>,
    /// As the latest letter names it.
    pub owner: Option<String>,
}

impl LetterSummary {
    /// Reads `topic` to its present end, outside any group. `registry` fills in owners and fields.
    pub fn read(brokers: &Brokers, topic: &str, registry: Option<&dyn Registry>) -> Result<Self> {
        let mut reader = brokers.reader(topic, Scope::All)?;
        let style =
            ProgressStyle::with_template("{bar:30} {human_pos} of {human_len} letters ({eta})");
        let progress = ProgressBar::new(reader.size())
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let (mut summary, mut tallies) = (Self::default(), BTreeMap::<_, Tally>::new());
        while let Some(record) = reader.next(|| false)? {
            progress.inc(1);
            let time = record.timestamp;
            let letter = DeadLetter::from(record);
            if letter.direction().is_none() {
                summary.other_records += 1;
                continue;
            }
            summary.letters += 1;
            let text = |name| {
                letter.header(name).map(|it| it[..it.floor_char_boundary(LONGEST_TEXT)].to_owned())
            };
            let fault = Fault {
                subject: text(DeadLetter::SUBJECT),
                rule: text(DeadLetter::RULE),
                field: text(DeadLetter::FIELD)
                    .map(|it| without_positions(&it))
                    .filter(|it| !it.is_empty()),
                mode: text(DeadLetter::MODE),
            };
            let key = (fault, text(DeadLetter::APPLICATION), text(DeadLetter::APPLICATION_VERSION));
            match tallies.len() < MOST_GROUPS || tallies.contains_key(&key) {
                true => tallies.entry(key).or_default().add(time, text(DeadLetter::OWNER)),
                false => summary.ungrouped += 1,
            }
        }
        progress.finish_and_clear();
        let groups = tallies.into_iter().map(|((fault, application, version), tally)| Group {
            fault,
            application,
            version,
            tally,
            first_appearance: false,
        });
        summary.groups.extend(groups);
        summary.mark_first_appearances();
        registry.into_iter().for_each(|registry| summary.complete_from(registry));
        summary.groups.sort_by_key(|group| std::cmp::Reverse(group.tally.count));
        Ok(summary)
    }

    fn mark_first_appearances(&mut self) {
        self.groups.sort_by_key(|group| group.tally.first.unwrap_or(i64::MAX));
        let mut seen = HashSet::new();
        for group in &mut self.groups {
            group.first_appearance = seen.insert(group.fault.clone());
        }
    }

    /// Confluent's letters name no owner, and a rule on the whole message fails at no one field.
    fn complete_from(&mut self, registry: &dyn Registry) {
        let mut by_subject = BTreeMap::<_, Vec<_>>::new();
        for group in &mut self.groups {
            if let Some(subject) = group.fault.subject.clone() {
                by_subject.entry(subject).or_default().push(group);
            }
        }
        for (subject, groups) in by_subject.into_iter().take(MOST_SUBJECTS_ASKED_FOR) {
            let file = match wait_for(ContractFile::pull(registry, &*subject, Version::Latest)) {
                Ok(file) => file,
                Err(outage) if outage.is_retriable() => {
                    return crate::terminal::note(format_args!(
                        "the registry was not used: {outage}"
                    ));
                }
                Err(_) => continue,
            };
            let fields = explain(&file).map(|it| it.fields).unwrap_or_default();
            for Group { fault, tally, .. } in groups {
                tally.owner = file.contract().owner().map(str::to_owned).or(tally.owner.take());
                let has_rule =
                    |rules: &[String]| rules.iter().any(|it| Some(it) == fault.rule.as_ref());
                let named = fields.iter().filter(|it| has_rule(&it.write) || has_rule(&it.read));
                let named = named.map(|it| it.path.as_str()).collect::<Vec<_>>().join(", ");
                fault.field = fault.field.take().or(Some(named).filter(|it| !it.is_empty()));
            }
        }
    }
}

impl Tally {
    fn add(&mut self, time: Option<i64>, owner: Option<String>) {
        self.count += 1;
        if time >= self.last {
            (self.last, self.owner) = (time, owner.or(self.owner.take()));
        }
        self.first = self.first.into_iter().chain(time).min();
    }
}

/// Milliseconds since 1970 in the form of RFC 3339.
pub fn time_text(time: Option<i64>) -> Option<String> {
    Some(DateTime::from_timestamp_millis(time?)?.to_rfc3339_opts(SecondsFormat::Secs, true))
}

fn serialize_time<S: Serializer>(time: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    time_text(*time).serialize(serializer)
}
