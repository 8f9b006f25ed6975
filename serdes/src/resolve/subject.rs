//! From a topic and a record's name to a subject.

use std::sync::Arc;

use super::Catalog;
use crate::{Error, ErrorKind, RecordPart, Result, Subject, SubjectStrategy};

/// What decides the subject, but for the record.
#[derive(Clone)]
pub(crate) struct Naming {
    pub topic: Arc<str>,
    pub part: RecordPart,
    /// Without these, the client's settings apply.
    pub strategy: Option<SubjectStrategy>,
    pub context: Option<String>,
}

impl Catalog {
    /// `None` if it takes the record's name, and none is given.
    pub async fn subject(&self, naming: &Naming, record: Option<&str>) -> Result<Option<Subject>> {
        let (settings, Naming { topic, part, .. }) = (&self.wiring.settings, naming);
        let mut strategy = naming.strategy.clone().unwrap_or(settings.of(*part).strategy.clone());
        if strategy == SubjectStrategy::Associated {
            let associated = self.associated(topic, *part).await?.map(SubjectStrategy::Fixed);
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

    async fn associated(&self, topic: &Arc<str>, part: RecordPart) -> Result<Option<Subject>> {
        let (registry, wiring) = (Arc::clone(&self.registry), Arc::clone(&self.wiring));
        let owned = Arc::clone(topic);
        let load = move || async move {
            registry.associated_subject(wiring.settings.cluster_id.as_deref(), &owned, part).await
        };
        self.associations.get((Arc::clone(topic), part), load).await
    }
}
