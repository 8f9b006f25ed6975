//! From a topic and a record's name to a subject.

use std::sync::Arc;

use super::Catalog;
use crate::{
    Error, ErrorKind, RecordPart, Result, Subject, SubjectStrategy, Version,
    rules::dead_letter::Origin, support::runtime,
};

const NO_CLUSTER: &str = "no-such-cluster";

/// Asks the brokers for their cluster's id. It may block.
pub type ClusterId = Arc<dyn Fn() -> Result<String> + Send + Sync>;

/// What decides the subject, but for the record.
#[derive(Clone)]
pub(crate) struct Naming {
    pub topic: Arc<str>,
    pub part: RecordPart,
    /// Without these, the client's settings apply.
    pub strategy: Option<SubjectStrategy>,
    pub context: Option<String>,
    pub cluster: Option<ClusterId>,
}

impl Naming {
    pub fn origin(&self, (partition, offset): (Option<i32>, Option<i64>)) -> Origin<'_> {
        Origin { topic: &self.topic, part: self.part, partition, offset }
    }
}

impl Catalog {
    /// `None` if it takes the record's name, and none is given.
    pub async fn subject(&self, naming: &Naming, record: Option<&str>) -> Result<Option<Subject>> {
        let (settings, Naming { topic, part, .. }) = (&self.wiring.settings, naming);
        let mut strategy = naming.strategy.clone().unwrap_or(settings.of(*part).strategy.clone());
        if strategy == SubjectStrategy::Associated {
            let associated = self.associated(naming).await?.map(SubjectStrategy::Fixed);
            strategy = associated.or(settings.fallback_strategy.clone()).ok_or_else(|| {
                let message = format!("no subject is associated with the topic `{topic}`");
                Error::new(ErrorKind::NotFound, message)
            })?;
        }
        let subject = match strategy {
            SubjectStrategy::Fixed(subject) => Some(subject),
            SubjectStrategy::Record => record.map(Subject::from),
            SubjectStrategy::TopicRecord => record.map(|name| format!("{topic}-{name}").into()),
            SubjectStrategy::Topic | SubjectStrategy::Associated => {
                let own = self.framing.as_ref().and_then(|it| it.topic_subject(topic, *part));
                Some(own.unwrap_or_else(|| format!("{topic}-{}", part.as_str()).into()))
            }
        };
        let context = self.context(naming)?;
        Ok(subject.map(|subject| subject.in_context(context)))
    }

    /// A subject that is only the context, under which an id can be asked for.
    pub fn bare_context(&self, naming: &Naming) -> Result<Option<Subject>> {
        let subject = Subject::from("").in_context(self.context(naming)?);
        Ok(Some(subject).filter(|subject| subject.context().is_some()))
    }

    fn context<'a>(&'a self, naming: &'a Naming) -> Result<Option<&'a str>> {
        match naming.context.as_deref().or(self.wiring.settings.context.as_deref()) {
            Some(context) if context.contains(':') => {
                Err(Error::new(ErrorKind::Config, "a context's name cannot contain `:`"))
            }
            context => Ok(context.filter(|_| self.framing.is_none())),
        }
    }

    /// One registry can serve several clusters, each with a topic of this name. The contract of
    /// another cluster's topic may protect less, so it must not be taken for this one's.
    async fn associated(&self, naming: &Naming) -> Result<Option<Subject>> {
        if let Some(cluster_id) = &self.wiring.settings.cluster_id {
            return self.associated_in(Some(cluster_id.clone()), naming).await;
        }
        match (self.associated_in(None, naming).await, naming.cluster.clone()) {
            (Ok(None), _) => Ok(None),
            (Err(error), _) if error.kind() != ErrorKind::Conflict => Err(error),
            (_, Some(cluster_id)) => {
                let cluster_id = runtime::spawn_blocking(move || cluster_id()).await?;
                self.associated_in(Some(cluster_id), naming).await
            }
            (Ok(Some(subject)), None) => self.refuse_rival(subject, naming).await.map(Some),
            (Err(several), None) => Err(several),
        }
    }

    async fn associated_in(
        &self,
        cluster_id: Option<String>,
        naming: &Naming,
    ) -> Result<Option<Subject>> {
        let key = (cluster_id, Arc::clone(&naming.topic), naming.part);
        let (registry, (cluster_id, topic, part)) = (Arc::clone(&self.registry), key.clone());
        let load = move || async move {
            registry.associated_subject(cluster_id.as_deref(), &topic, part).await
        };
        self.associations.get(key, load).await
    }

    /// Where the cluster is unknown, an association counts only if the topic has no subject of its own.
    async fn refuse_rival(&self, associated: Subject, naming: &Naming) -> Result<Subject> {
        let (topic, context) = (&naming.topic, self.context(naming)?);
        let own = Subject::from(format!("{topic}-{}", naming.part.as_str())).in_context(context);
        if associated.clone().in_context(context) == own {
            return Ok(associated);
        }
        let (registry, asked) = (Arc::clone(&self.registry), own.clone());
        let load = move || async move { registry.version(&asked, Version::Latest).await.map(drop) };
        match self.rivals.get(own.clone(), load).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(associated),
            Err(error) => Err(error),
            // An association that holds for a cluster that does not exist was made for all.
            Ok(()) if self.associated_in(Some(NO_CLUSTER.into()), naming).await?.is_some() => {
                Ok(associated)
            }
            Ok(()) => Err(Error::new(
                ErrorKind::Config,
                format!(
                    "the topic `{topic}` has the subject `{own}`, and some cluster's topic of that \
                     name is associated with `{associated}`; set \
                     `subject.name.strategy.kafka.cluster.id` to this cluster's id, or to `-` for any"
                ),
            )),
        }
    }
}
