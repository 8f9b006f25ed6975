//! A request's method, query and body.

use std::borrow::Cow;

use axum::http::request::Parts;
use kafka_contracts_serdes::{Deleted, Result, Subject, Version};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Reply, http_error, ok};
use crate::{Deletion, EmbeddedRegistry, embedded::Code};

#[derive(Clone)]
pub(in crate::server) struct Call<'a> {
    pub registry: &'a EmbeddedRegistry,
    pub method: &'a str,
    pub community_edition: bool,
    query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
    body: &'a [u8],
    /// The context that the URL names before the path.
    context: Option<String>,
}

impl<'a> Call<'a> {
    pub fn new(
        registry: &'a EmbeddedRegistry,
        head: &'a Parts,
        body: &'a [u8],
        community_edition: bool,
    ) -> Self {
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let method = if head.method == "HEAD" { "GET" } else { head.method.as_str() };
        Self { registry, method, community_edition, query: query.collect(), body, context: None }
    }

    /// The same call under `/contexts/{context}`, where every subject is one of that context.
    pub fn in_context(&self, context: &str) -> Self {
        let mut call = Self { context: Some(context.trim_matches(':').to_owned()), ..self.clone() };
        for name in ["subject", "subjectPrefix"] {
            let mut subjects: Vec<_> = self.params(name).map(|it| call.qualify(it)).collect();
            subjects.extend(subjects.is_empty().then(|| call.qualify("")));
            call.query.retain(|(key, _)| key != name);
            call.query.extend(subjects.into_iter().map(|it| (name.into(), it.into())));
        }
        call
    }

    pub fn qualify(&self, subject: &str) -> String {
        let context = self.context.as_deref().filter(|_| !subject.starts_with(":*:"));
        Subject::from(subject).in_context(context).as_str().to_owned()
    }

    pub fn params(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_ref())
    }

    pub fn param(&self, name: &'static str) -> Option<&str> {
        self.params(name).find(|value| !value.is_empty())
    }

    /// Python spells it `True`.
    pub fn flag(&self, name: &'static str) -> bool {
        self.param(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    pub fn deleted(&self) -> Deleted {
        let wanted = self.flag("deleted") || self.flag("deletedOnly");
        if wanted { Deleted::Include } else { Deleted::Exclude }
    }

    pub fn deletion(&self) -> Deletion {
        if self.flag("permanent") { Deletion::Permanent } else { Deletion::Soft }
    }

    /// Whether `subject` passes `subjectPrefix`, in which `:*:` stands for any context.
    pub fn has_prefix(&self, subject: &Subject) -> bool {
        let matches = |prefix: &str| match prefix.strip_prefix(":*:") {
            Some(prefix) => subject.unqualified().starts_with(prefix),
            None => {
                let prefix = Subject::from(prefix);
                prefix.context() == subject.context()
                    && subject.unqualified().starts_with(prefix.unqualified())
            }
        };
        self.param("subjectPrefix").is_none() || self.params("subjectPrefix").any(matches)
    }

    /// The part of a list that `offset` and `limit` ask for.
    pub fn page<T: Serialize>(&self, items: impl IntoIterator<Item = T>) -> Reply {
        let number = |name| {
            let number = self.param(name).map(str::parse::<i64>).transpose();
            let number = number.map_err(|_| http_error(400, format!("`{name}` is not a number")));
            number.map(|number| usize::try_from(number?).ok())
        };
        let (offset, limit) = (number("offset")?, number("limit")?.filter(|limit| *limit > 0));
        let page = items.into_iter().skip(offset.unwrap_or(0)).take(limit.unwrap_or(usize::MAX));
        ok(page.collect::<Vec<_>>())
    }

    pub fn object(&self) -> Result<Map<String, Value>> {
        serde_json::from_slice(self.body).map_err(|cause| {
            let (line, column) = (cause.line(), cause.column());
            http_error(
                400,
                format!("the body is not a JSON object: see line {line}, column {column}"),
            )
        })
    }
}

pub(super) fn version(text: &str) -> Result<Version> {
    match text.parse::<i32>() {
        Ok(-1) => Ok(Version::Latest),
        Ok(number @ 1..) => Ok(Version::Number(number.unsigned_abs())),
        _ if text.eq_ignore_ascii_case("latest") => Ok(Version::Latest),
        _ => Err(Code::InvalidVersion.error("a version is a number from 1, -1 or `latest`")),
    }
}
