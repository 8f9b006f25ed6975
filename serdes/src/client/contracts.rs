//! The client: registries, rule executors and caches that serializers share.

use std::{fmt, sync::Arc};

use super::{
    Deserializer, Serializer,
    options::Options,
    planning::{ReadKey, WriteKey},
};
use crate::{
    Error, ErrorKind, Properties, Registry, Result, SubjectStrategy,
    config::{Application, Settings},
    engine::{ReadPlan, Wiring, WritePlan},
    resolve::{Catalog, LocalSchema},
    rules::{Action, DeadLetter, DeadLetterSink, Executor, Monitor},
    schema::Loaded,
    support::Loader,
};

/// A client that enforces the contracts of one registry. Clones share its caches and keys.
#[derive(Clone)]
pub struct Contracts(pub(super) Arc<Client>);

pub(super) struct Client {
    pub wiring: Arc<Wiring>,
    /// The registry that is written with, then those that are only read from.
    pub catalogs: Vec<Arc<Catalog>>,
    pub local_schemas: Loader<Arc<LocalSchema>, Arc<Loaded>>,
    /// The contracts of generated types, by their text.
    pub embedded_contracts: Loader<&'static str, Arc<Loaded>>,
    pub write_plans: Loader<WriteKey, Arc<WritePlan>>,
    pub read_plans: Loader<ReadKey, Arc<ReadPlan>>,
}

/// What a client is made of.
#[derive(Default)]
#[allow(missing_docs, reason = "the builder that fills it documents each part")]
pub struct Parts {
    pub properties: Properties,
    pub registries: Vec<Arc<dyn Registry>>,
    pub executors: Vec<Arc<dyn Executor>>,
    pub actions: Vec<Arc<dyn Action>>,
    pub sink: Option<Arc<dyn DeadLetterSink>>,
    pub monitor: Option<Arc<dyn Monitor>>,
}

impl Contracts {
    /// A serializer for the values of `topic`. Keep it: it remembers its plans.
    pub fn serializer(&self, topic: &str) -> Serializer {
        Serializer::new(self.clone(), Options::new(topic))
    }

    /// A deserializer for the values of `topic`. Keep it: it remembers its plans.
    pub fn deserializer(&self, topic: &str) -> Deserializer {
        Deserializer::new(self.clone(), Options::new(topic))
    }

    /// A deserializer for the [content](DeadLetter::content) of an `encrypted` or `original` dead
    /// letter. It decrypts with the keys of the letter's subject, and runs no other rule.
    pub fn letter_reader(&self, letter: &DeadLetter) -> Deserializer {
        let mut options = Options::new(letter.header(DeadLetter::TOPIC).unwrap_or(&letter.topic));
        let subject = letter.header(DeadLetter::SUBJECT);
        options.naming.strategy = subject.map(|it| SubjectStrategy::Fixed(it.into()));
        options.naming.part = letter.part();
        options.only_protecting = true;
        Deserializer::new(self.clone(), options)
    }

    pub(crate) fn assemble(parts: Parts) -> Result<Self> {
        let Parts { properties, registries, executors, actions, sink, monitor } = parts;
        let settings = Settings::parse(&properties)?;
        settings.application.announce();
        let wiring = Arc::new(Wiring {
            settings,
            executors,
            actions,
            sink,
            monitor,
            coverages: Default::default(),
            migrations: Default::default(),
        });
        let catalogs: Vec<_> = (registries.into_iter())
            .map(|registry| Arc::new(Catalog::new(registry, Arc::clone(&wiring))))
            .collect();
        let config = |message| Err(Error::new(ErrorKind::Config, message));
        if catalogs.is_empty() {
            return config("no registry is given: set `schema.registry.url`");
        }
        if catalogs.iter().filter(|catalog| catalog.framing.is_none()).count() > 1 {
            return config(
                "two registries use Confluent's framing, so their ids would be confused",
            );
        }
        Ok(Self(Arc::new(Client {
            local_schemas: wiring.cache("local_schema", None),
            embedded_contracts: wiring.cache("local_schema", None),
            write_plans: wiring.cache("write_plan", None),
            read_plans: wiring.cache("read_plan", None),
            wiring,
            catalogs,
        })))
    }

    pub(crate) fn application(&self) -> &Application {
        &self.0.wiring.settings.application
    }

    pub(crate) fn dead_letter_sink(&self) -> Option<Arc<dyn DeadLetterSink>> {
        self.0.wiring.sink.clone()
    }
}

impl fmt::Debug for Contracts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let properties = &self.0.wiring.settings.properties;
        f.debug_struct("Contracts").field("properties", properties).finish_non_exhaustive()
    }
}
