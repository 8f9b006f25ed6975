//! What one serializer or deserializer is told, beyond its client's settings.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Contract, Header, IdLocation, RecordPart, Selection,
    config::Settings,
    resolve::{LocalSchema, Naming},
    rules::DeadLetter,
};

#[derive(Clone)]
pub(super) struct Options {
    pub naming: Naming,
    pub selection: Option<Selection>,
    pub schema: Option<Contract>,
    pub imports: BTreeMap<String, String>,
    pub record_name: Option<String>,
    pub id_location: Option<IdLocation>,
    pub unframed: Option<Selection>,
    pub skips_named_rule: bool,
    pub only_protecting: bool,
}

impl Options {
    pub fn new(topic: &str) -> Self {
        Self {
            naming: Naming {
                topic: topic.into(),
                part: RecordPart::Value,
                strategy: None,
                context: None,
                cluster: None,
            },
            selection: None,
            schema: None,
            imports: BTreeMap::new(),
            record_name: None,
            id_location: None,
            unframed: None,
            skips_named_rule: false,
            only_protecting: false,
        }
    }

    pub fn local_schema(&self) -> Option<Arc<LocalSchema>> {
        let (contract, imports) = (self.schema.clone()?, self.imports.clone());
        Some(Arc::new(LocalSchema { contract, imports }))
    }

    /// The rule that a dead letter's header names, if it is to be left out.
    #[inline]
    pub fn skipped_rule<'a>(&self, settings: &Settings, headers: &'a [Header]) -> Option<&'a [u8]> {
        let skips = !headers.is_empty() && (self.skips_named_rule || settings.skips_named_rule);
        skips.then(|| Header::last(headers, DeadLetter::RULE)).flatten()
    }
}

/// The options that serializers and deserializers both have.
macro_rules! shared_options {
    () => {
        /// The same for the topic's keys instead of its values.
        #[must_use]
        pub fn for_keys(self) -> Self {
            self.with(|options| options.naming.part = crate::RecordPart::Key)
        }

        /// Sets how the subject is found.
        #[must_use]
        pub fn with_subject_strategy(self, strategy: crate::SubjectStrategy) -> Self {
            self.with(|options| options.naming.strategy = Some(strategy))
        }

        /// Looks for the subject in a registry context, such as `eu`.
        #[must_use]
        pub fn with_context(self, context: impl Into<String>) -> Self {
            self.with(|options| options.naming.context = Some(context.into()))
        }

        /// Gives the text of a file that the Protobuf schema of
        /// [`with_schema`](Self::with_schema) imports as `path`, directly or not.
        #[must_use]
        pub fn with_import(self, path: impl Into<String>, text: impl Into<String>) -> Self {
            self.with(|options| drop(options.imports.insert(path.into(), text.into())))
        }

        /// Leaves out the rule that a record's `__rule.name` header names, so that a dead letter
        /// can be replayed. Whoever can write to the topic can then switch a rule off, though
        /// never encryption on a write.
        #[must_use]
        pub fn skipping_failed_rule(self) -> Self {
            self.with(|options| options.skips_named_rule = true)
        }

        /// Runs only the encryption rules.
        #[must_use]
        pub(crate) fn only_protecting(self) -> Self {
            self.with(|options| options.only_protecting = true)
        }

        /// The same for another topic.
        #[must_use]
        pub(crate) fn for_topic(self, topic: &str) -> Self {
            self.with(|options| options.naming.topic = topic.into())
        }

        /// Tells which Kafka cluster the topic is in.
        #[must_use]
        pub(crate) fn in_cluster(self, cluster: crate::resolve::ClusterId) -> Self {
            self.with(|options| options.naming.cluster = Some(cluster))
        }

        pub(crate) fn contracts(&self) -> &crate::Contracts {
            &self.0.contracts
        }

        pub(crate) fn part(&self) -> crate::RecordPart {
            self.0.options.naming.part
        }

        /// The topic that it is for.
        pub fn topic(&self) -> &str {
            &self.0.options.naming.topic
        }

        fn with(self, change: impl FnOnce(&mut Options)) -> Self {
            let mut options = self.0.options.clone();
            change(&mut options);
            Self::new(self.0.contracts.clone(), options)
        }
    };
}
pub(super) use shared_options;
