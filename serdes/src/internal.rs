//! What the other crates of the workspace need beyond the API. It may change in any release.

use futures_util::future::BoxFuture;
use std::{fmt::Display, str::FromStr, sync::Arc, time::Instant};

use crate::{
    Contract, Contracts, Deserializer, Direction, Error, ErrorKind, Format, Header, Incoming,
    Limits, Properties, RecordPart, Result, Rule, Serializer, Subject, Value, ValueRef,
    rules::{
        DeadLetter, DeadLetterPayload, DeadLetterSink, DeadLetterStatus, FieldRef, FieldType, Halt,
        RuleContext,
    },
    service_levels::{FieldPath, Measurement, Objective, ServiceLevelMonitor},
};
pub use crate::{
    client::{JsonForm, Parts},
    config::{ALLOW_COPY, Application, PROPERTY_NAMES},
    embedding::EMBEDDED_RULES,
    formats::{findings::Problem, generated::fit},
    framing::id_header,
    model::{
        EmbeddedRules, Embedding, Framing, Logical, Provenance, SchemaSource, TimeUnit, Unframed,
    },
    record::{
        FieldKey,
        marker::{CONTRACT_PREFIX, asks_for_contract},
    },
    resolve::{ClusterId, EmbeddedContract, MAJOR_VERSION_PROPERTIES},
    rules::{
        context::MessageType,
        dead_letter::Origin,
        executor::{InlineCheck, InlineVerdict},
        reshape::{Reshape, Source},
        seal::{Opened, SealRule},
    },
};

macro_rules! modules {
    ($($name:ident: $($path:ident)::+),*) => {$(
        pub mod $name {
            pub use crate::$($path)::+::*;
        }
    )*};
}
modules!(coverage: coverage, lineage: rules::lineage, schema: schema, shape: shape, support: support);

/// Offers methods of a public type through a trait, so that they are no part of its API. Each is
/// documented on the type, where it is private to this crate.
macro_rules! methods {
    ($($name:ident$(<$life:lifetime>)? for $type:ty {$(
        fn $method:ident$([$($generics:tt)*])?($($argument:ident: $kind:ty),*) -> $output:ty;
    )*})*) => {$(
        pub trait $name<$($life)?>: Sized {$(
            fn $method$(<$($generics)*>)?($($argument: $kind),*) -> $output;
        )*}

        impl<$($life)?> $name<$($life)?> for $type {$(
            #[inline(always)]
            fn $method$(<$($generics)*>)?($($argument: $kind),*) -> $output {
                Self::$method($($argument),*)
            }
        )*}
    )*};
}

methods! {
    ContractExt for Contract {
        fn has_migration(self: &Self, rule: &Rule) -> bool;
    }
    ContractsExt for Contracts {
        fn application(self: &Self) -> &Application;
        fn assemble(parts: Parts) -> Result<Self>;
        fn dead_letter_sink(self: &Self) -> Option<Arc<dyn DeadLetterSink>>;
    }
    DeadLetterExt for DeadLetter {
        fn explain(self: &mut Self, error: &Error, direction: Direction, subject: Option<&Subject>,
            origin: (Origin<'_>, &Application), payload: DeadLetterPayload) -> ();
        fn explains(header: &Header) -> bool;
        fn store(self: Self, sink: Arc<dyn DeadLetterSink>, size: usize)
            -> impl Future<Output = Result<DeadLetterPayload>> + Send;
    }
    DeadLetterStatusExt for DeadLetterStatus {
        fn settle(error: Error, source: (&str, &Application), sent: Result<DeadLetterPayload>) -> Error;
    }
    DeserializerExt for Deserializer {
        fn contracts(self: &Self) -> &Contracts;
        fn for_topic(self: Self, topic: &str) -> Self;
        fn in_cluster(self: Self, cluster: ClusterId) -> Self;
        fn only_protecting(self: Self) -> Self;
        fn part(self: &Self) -> RecordPart;
    }
    ErrorExt for Error {
        fn context(self: Self, context: impl Display) -> Self;
        fn is_about_writer(self: &Self) -> bool;
        fn remark(self: Self, remark: &str) -> Self;
        fn with_dead_letter(self: Self, status: DeadLetterStatus) -> Self;
        fn with_kind(self: Self, kind: ErrorKind) -> Self;
        fn with_rule(self: Self, rule: impl Into<String>) -> Self;
    }
    FieldRefExt<'a> for FieldRef<'a> {
        fn new(parent: ValueRef<'a>, name: &'a str, field_type: FieldType) -> Option<Self>;
        fn possibly_clear(self: Self) -> Self;
    }
    HaltExt for Halt {
        fn into_load(self: Self) -> Result<BoxFuture<'static, Result<()>>>;
    }
    HeaderExt for Header {
        fn last['a](headers: &'a [Header], name: &str) -> Option<&'a [u8]>;
    }
    IncomingExt<'a> for Incoming<'a> {
        fn with_counterpart(self: Self, counterpart: Option<&'a [u8]>) -> Self;
    }
    LimitsExt for Limits {
        fn depth_in_rules(self: &Self) -> usize;
        fn over_budget(self: &Self) -> Error;
        fn record_too_large(self: &Self) -> Error;
        fn references_too_deep(self: &Self) -> Error;
        fn schema_too_large(self: &Self) -> Error;
        fn too_deep(self: &Self) -> Error;
    }
    MeasurementExt for Measurement {
        fn new(contract: (&Subject, Option<&str>), objective: Objective, field: Option<&FieldPath>,
            figures: (f64, f64)) -> Self;
    }
    PropertiesExt for Properties {
        fn bad_value(key: &str, expected: &str) -> Error;
        fn flag(self: &Self, key: &str) -> Result<Option<bool>>;
        fn for_executor(self: &Self, name: &str, rule_type: &str) -> Self;
        fn parse(text: &str) -> Result<Self>;
        fn parsed[T: FromStr](self: &Self, key: &str, expected: &str) -> Result<Option<T>>;
    }
    RuleContextExt<'a> for RuleContext<'a> {
        fn new(rule: &'a Rule, contract: &'a Contract, subject: &'a Subject, direction: Direction,
            settings: &'a Properties) -> Self;
    }
    SerializerExt for Serializer {
        fn contracts(self: &Self) -> &Contracts;
        fn expects_letter(self: &Self, letter: &DeadLetter)
            -> impl Future<Output = Result<bool>> + Send;
        fn for_topic(self: Self, topic: &str) -> Self;
        fn in_cluster(self: Self, cluster: ClusterId) -> Self;
        fn only_protecting(self: Self) -> Self;
        fn part(self: &Self) -> RecordPart;
    }
    ServiceLevelMonitorExt for ServiceLevelMonitor {
        fn close_due(self: &Self, now: Instant) -> Vec<Measurement>;
    }
    ValueExt for Value {
        fn from_json(json: &serde_json::Value) -> Self;
        fn view[T](self: &Self, limits: Limits, look: impl FnOnce(ValueRef<'_>) -> T) -> Result<T>;
    }
    ValueRefExt<'a> for ValueRef<'a> {
        fn entry(self: Self, index: usize) -> Option<(Self, Self)>;
        fn field(self: Self, key: &FieldKey) -> Option<Self>;
        fn format(self: Self) -> Format;
        fn is_same(self: Self, other: ValueRef<'_>) -> bool;
        fn logical(self: Self) -> Option<Logical>;
        fn node(self: Self) -> &'a shape::Node;
        fn provenance(self: Self) -> Option<Provenance>;
        fn remembered_field(self: Self, key: &FieldKey) -> Option<Self>;
        fn remembered_path(self: Self, keys: &[FieldKey]) -> Option<Self>;
        fn set_int(self: Self) -> Option<i64>;
    }
}
