//! The engine's settings, read once from [`Properties`].

use std::{collections::BTreeMap, time::Duration};

use super::{Application, IdLocation, Properties, Selection, SubjectStrategy, TagReach};
use crate::{Error, ErrorKind, Lifecycle, Limits, RecordPart, Result, SchemaId};

/// The parameter with which a rule may put a protected value in a place that has no protection.
pub const ALLOW_COPY: &str = "protection.allow.copy";

/// The keys that the engine reads, and those of Confluent's that it accepts and has no use for.
pub const PROPERTY_NAMES: &[&str] = &[
    "application.name",
    "application.version",
    "auto.register.schemas",
    "use.schema.id",
    "use.schema.guid",
    "use.latest.version",
    "use.latest.with.metadata",
    "use.message.indexes",
    "key.subject.name.strategy",
    "value.subject.name.strategy",
    "subject.name.strategy.type",
    "subject.name.strategy.fallback.type",
    "subject.name.strategy.kafka.cluster.id",
    "subject.name.strategy.cache.expiry.secs",
    "context.name",
    "context.name.strategy",
    "key.schema.id.serializer",
    "value.schema.id.serializer",
    "schema.id.serializer",
    "key.schema.id.deserializer",
    "value.schema.id.deserializer",
    "schema.id.deserializer",
    "reference.subject.name.strategy",
    "reference.lookup.only",
    "max.schemas.per.subject",
    "cache.capacity",
    "latest.cache.ttl.sec",
    "cache.latest.ttl.sec",
    "missing.id.cache.ttl.sec",
    "missing.version.cache.ttl.sec",
    "missing.schema.cache.ttl.sec",
    "execution.environment",
    "rule.metrics.enable",
    "rule.skip.header.enable",
    "validation.rules.execution",
    "validation.rules.fail.fast",
    "validation.rules.show.values",
    "json.fail.invalid.schema",
    "json.validate.before.domain.rules",
    "avro.fail.on.trailing.data",
    "migration.avro.json.form",
    "tags.reach",
    "lifecycle.allow",
    "fast.paths.enable",
    "dlq.topic",
    "dlq.payload",
    "dlq.redact.rule.types",
    ALLOW_COPY,
    "limits.record.bytes",
    "limits.record.values",
    "limits.depth",
    "limits.schema.bytes",
    "limits.reference.depth",
    "limits.expression.cost",
    // Without effect here.
    "id.compatibility.strict",
    "latest.compatibility.strict",
    "latest.cache.size",
    "missing.cache.size",
    "subject.name.strategy.cache.size",
    "skip.known.types",
    "schema.format",
    "avro.remove.java.properties",
    "rule.service.loader.enable",
    "rule.executors",
    "rule.actions",
    "dlq.auto.flush",
    "preserve.source.fields",
];

pub(crate) struct Settings {
    pub properties: Properties,
    pub application: Application,
    pub limits: Limits,
    pub selection: Option<Selection>,
    /// `use.latest.version=false`: a serializer that has a schema looks it up.
    pub avoids_latest: bool,
    keys: PartSettings,
    values: PartSettings,
    pub fallback_strategy: Option<SubjectStrategy>,
    pub cluster_id: Option<String>,
    pub context: Option<String>,
    pub message_indexes: Option<Vec<i64>>,
    pub qualifies_imports: bool,
    pub only_looks_up_imports: bool,

    pub cache_capacity: u64,
    pub refresh: Option<Duration>,
    pub missing_expiry: Duration,
    pub association_expiry: Option<Duration>,

    pub counts_rules: bool,
    pub skips_named_rule: bool,
    pub inline_rules: Option<When>,
    pub inline_fails_fast: bool,
    pub inline_shows_values: bool,
    pub validates_writes: Option<When>,
    pub validates_reads: bool,
    pub refuses_trailing_data: bool,
    pub bare_unions: bool,
    pub tag_reach: TagReach,
    pub allowed_lifecycles: Vec<Lifecycle>,
    pub fast_paths: bool,
}

/// What keys and values may each have their own of.
pub(crate) struct PartSettings {
    pub strategy: SubjectStrategy,
    pub id_location: IdLocation,
    pub id_source: IdSource,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IdSource {
    HeaderOrPrefix,
    Prefix,
    /// No record is framed.
    Settings,
}

/// Where a check stands among the domain rules.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    First,
    BeforeEncryption,
}

impl Settings {
    pub fn parse(properties: &Properties) -> Result<Self> {
        use SubjectStrategy::{Record, Topic, TopicRecord};
        let flag = |key, default| properties.flag(key).map(|set| set.unwrap_or(default));
        let text = |key| properties.parsed::<String>(key, "");
        properties.choice("context.name.strategy", &[("null", ())])?;
        let fallbacks = [
            ("topic_record", Some(TopicRecord)),
            ("topic", Some(Topic)),
            ("record", Some(Record)),
            ("none", None),
        ];
        let inline_rules = [
            ("disabled", None),
            ("before_domain_rules", Some(When::First)),
            ("after_domain_rules", Some(When::BeforeEncryption)),
        ];
        let validates = properties.flag("json.fail.invalid.schema")?;
        let validation = match flag("json.validate.before.domain.rules", false)? {
            true => When::First,
            false => When::BeforeEncryption,
        };
        let reaches = [("everywhere", TagReach::Everywhere), ("java", TagReach::Java)];
        let imports = [("default", false), ("qualified", true)];
        let keys = PartSettings::parse(properties, RecordPart::Key)?;
        let values = PartSettings::parse(properties, RecordPart::Value)?;
        // Bytes that are left over are what tells a framed Avro record from a bare one.
        let reads_bare = [&keys, &values].iter().any(|it| it.id_source == IdSource::Settings);
        Ok(Self {
            application: Application::of(properties),
            limits: limits(properties)?,
            selection: selection(properties)?,
            avoids_latest: !flag("use.latest.version", true)?,
            keys,
            values,
            fallback_strategy: (properties
                .choice("subject.name.strategy.fallback.type", &fallbacks)?)
            .unwrap_or(Some(Topic)),
            cluster_id: text("subject.name.strategy.kafka.cluster.id")?,
            context: text("context.name")?,
            message_indexes: list(properties, "use.message.indexes", "numbers", |it| {
                it.parse().ok()
            })?,
            qualifies_imports: properties.choice("reference.subject.name.strategy", &imports)?
                == Some(true),
            only_looks_up_imports: flag("reference.lookup.only", false)?,
            cache_capacity: (properties.parsed("max.schemas.per.subject", "a number")?)
                .or(properties.parsed("cache.capacity", "a number")?)
                .unwrap_or(1_000),
            refresh: seconds(properties, &["latest.cache.ttl.sec", "cache.latest.ttl.sec"], 60.0)?
                .map(|interval| interval.max(Duration::from_millis(10))),
            missing_expiry: seconds(
                properties,
                &[
                    "missing.id.cache.ttl.sec",
                    "missing.version.cache.ttl.sec",
                    "missing.schema.cache.ttl.sec",
                ],
                5.0,
            )?
            .unwrap_or(Duration::MAX),
            association_expiry: seconds(
                properties,
                &["subject.name.strategy.cache.expiry.secs"],
                -1.0,
            )?,

            counts_rules: flag("rule.metrics.enable", true)?,
            skips_named_rule: flag("rule.skip.header.enable", false)?,
            inline_rules: (properties.choice("validation.rules.execution", &inline_rules)?)
                .unwrap_or(Some(When::BeforeEncryption)),
            inline_shows_values: flag("validation.rules.show.values", true)?,
            inline_fails_fast: flag("validation.rules.fail.fast", false)?,
            validates_writes: (validates != Some(false)).then_some(validation),
            validates_reads: validates == Some(true),
            refuses_trailing_data: flag("avro.fail.on.trailing.data", false)? || reads_bare,
            bare_unions: properties
                .choice("migration.avro.json.form", &[("wrapped", false), ("bare", true)])?
                == Some(true),
            tag_reach: properties.choice("tags.reach", &reaches)?.unwrap_or(TagReach::Everywhere),
            allowed_lifecycles: list(properties, "lifecycle.allow", "states", Lifecycle::parse)?
                .unwrap_or_default(),
            fast_paths: flag("fast.paths.enable", true)?,
            properties: properties.clone(),
        })
    }

    pub fn of(&self, part: RecordPart) -> &PartSettings {
        match part {
            RecordPart::Key => &self.keys,
            RecordPart::Value => &self.values,
        }
    }
}

impl PartSettings {
    fn parse(properties: &Properties, part: RecordPart) -> Result<Self> {
        use SubjectStrategy::{Associated, Record, Topic, TopicRecord};
        let own = |name: &str| format!("{}.{name}", part.as_str());
        let strategies = [
            ("associated", Associated),
            ("topic_record", TopicRecord),
            ("topic", Topic),
            ("record", Record),
        ];
        let locations = [("prefix", IdLocation::Prefix), ("header", IdLocation::Header)];
        let sources = [
            ("dual", IdSource::HeaderOrPrefix),
            ("prefix", IdSource::Prefix),
            ("config", IdSource::Settings),
        ];
        Ok(Self {
            strategy: (properties.choice(&own("subject.name.strategy"), &strategies)?)
                .or(properties.choice("subject.name.strategy.type", &strategies)?)
                .unwrap_or(Associated),
            id_location: (properties.choice(&own("schema.id.serializer"), &locations)?)
                .or(properties.choice("schema.id.serializer", &locations)?)
                .unwrap_or(IdLocation::Prefix),
            id_source: (properties.choice(&own("schema.id.deserializer"), &sources)?)
                .or(properties.choice("schema.id.deserializer", &sources)?)
                .unwrap_or(IdSource::HeaderOrPrefix),
        })
    }
}

fn selection(properties: &Properties) -> Result<Option<Selection>> {
    const ID: &str = "use.schema.id";
    const METADATA: &str = "use.latest.with.metadata";
    let when = |key, selection| Ok((key, properties.flag(key)?.filter(|on| *on).and(selection)));
    let id = (properties.parsed::<i64>(ID, "a schema id")?.filter(|id| *id != -1))
        .map(|id| u32::try_from(id).map_err(|_| Properties::bad_value(ID, "a schema id")))
        .transpose()?;
    let guid = properties.parsed("use.schema.guid", "a GUID")?;
    let pairs = (properties.parsed::<String>(METADATA, "")?)
        .map(|text| pairs(&text).ok_or_else(|| Properties::bad_value(METADATA, "`key=value,…`")))
        .transpose()?;
    let options: [Result<_>; 5] = [
        when("auto.register.schemas", Some(Selection::AutoRegister)),
        Ok((ID, id.map(|id| Selection::Id(SchemaId::Number(id))))),
        Ok(("use.schema.guid", guid.map(|guid| Selection::Id(SchemaId::Guid(guid))))),
        Ok((METADATA, pairs.map(Selection::LatestWithMetadata))),
        when("use.latest.version", Some(Selection::Latest)),
    ];
    let options = options.into_iter().collect::<Result<Vec<_>>>()?;
    let mut chosen = options.into_iter().filter_map(|(key, selection)| Some((key, selection?)));
    match (chosen.next(), chosen.next()) {
        (Some((first, _)), Some((second, _))) => Err(Error::new(
            ErrorKind::Config,
            format!("`{first}` and `{second}` each choose the contract: set only one"),
        )),
        (only, _) => Ok(only.map(|(_, selection)| selection)),
    }
}

/// `k=v,k2=v2`, where single quotes keep a comma inside an entry.
fn pairs(text: &str) -> Option<BTreeMap<String, String>> {
    let mut quoted = false;
    let entries = text.split(|character| {
        quoted ^= character == '\'';
        character == ',' && !quoted
    });
    entries
        .map(|entry| {
            let entry = entry.trim();
            let bare = entry.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
            let (key, value) = bare.unwrap_or(entry).split_once('=')?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        })
        .collect()
}

fn list<T>(
    properties: &Properties,
    key: &str,
    what: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<Vec<T>>> {
    let bad = || Properties::bad_value(key, &format!("a comma-separated list of {what}"));
    (properties.parsed::<String>(key, "")?)
        .map(|text| text.split(',').map(|item| parse(item.trim()).ok_or_else(bad)).collect())
        .transpose()
}

/// The first of `keys` that is set, as a time; -1 is never.
fn seconds(properties: &Properties, keys: &[&str], default: f64) -> Result<Option<Duration>> {
    const EXPECTED: &str = "a number of seconds, or -1 for never";
    let key = keys.iter().find(|key| properties.get(key).is_some()).unwrap_or(&keys[0]);
    match properties.parsed(key, EXPECTED)?.unwrap_or(default) {
        -1.0 => Ok(None),
        seconds => (Duration::try_from_secs_f64(seconds).map(Some))
            .map_err(|_| Properties::bad_value(key, EXPECTED)),
    }
}

fn limits(properties: &Properties) -> Result<Limits> {
    let usual = Limits::default();
    // Positions in a record are 32-bit.
    let size = |key, usual: usize, most: usize| {
        let expected = format!("a number from 1 to {most}");
        match properties.parsed(key, &expected)?.unwrap_or(usual) {
            size if (1..=most).contains(&size) => Ok(size),
            _ => Err(Properties::bad_value(key, &expected)),
        }
    };
    Ok(Limits {
        record_bytes: size("limits.record.bytes", usual.record_bytes, i32::MAX as usize)?,
        record_values: size("limits.record.values", usual.record_values, i32::MAX as usize)?,
        depth: size("limits.depth", usual.depth, 4_096)?,
        schema_bytes: size("limits.schema.bytes", usual.schema_bytes, i32::MAX as usize)?,
        reference_depth: size("limits.reference.depth", usual.reference_depth, 4_096)?,
        expression_cost: (properties.parsed("limits.expression.cost", "a number of steps")?)
            .unwrap_or(usual.expression_cost),
    })
}
