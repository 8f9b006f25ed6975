//! Links from a resource, such as a topic, to the subjects of its keys and values.

use kafka_contracts_serdes::{Error, ErrorKind, RecordPart, Result, Subject};
use serde::{Deserialize, Serialize};

use super::{
    code::Code,
    names::valid_subject,
    state::{Change, Row, State},
};

/// The namespace that matches every other.
pub(crate) const ANY_NAMESPACE: &str = "-";
pub(crate) const TOPIC: &str = "topic";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Association {
    pub subject: Subject,
    pub guid: uuid::Uuid,
    pub resource_name: String,
    pub resource_namespace: String,
    pub resource_id: String,
    pub resource_type: String,
    pub association_type: String,
    pub lifecycle: String,
    pub frozen: bool,
}

impl Association {
    /// A weak link from a topic: deleting it leaves the subject alone.
    pub fn new(namespace: &str, topic: &str, association_type: &str, subject: Subject) -> Self {
        Self {
            subject,
            guid: uuid::Builder::from_random_bytes(rand::random()).into_uuid(),
            resource_name: topic.to_owned(),
            resource_namespace: namespace.to_owned(),
            resource_id: format!("{namespace}:{topic}"),
            resource_type: TOPIC.to_owned(),
            association_type: association_type.to_owned(),
            lifecycle: "WEAK".to_owned(),
            frozen: false,
        }
    }

    /// A resource has one association of each type.
    pub(super) fn key(&self) -> String {
        serde_json::json!([self.resource_id, self.resource_type, self.association_type]).to_string()
    }

    pub fn is_for(&self, namespace: &str, name: &str) -> bool {
        let own = self.resource_namespace.as_str();
        self.resource_name == name
            && (own == namespace || [own, namespace].contains(&ANY_NAMESPACE))
    }
}

impl State {
    pub fn associations(&self) -> impl Iterator<Item = &Association> {
        self.associations.values()
    }

    pub(super) fn associated_subject(
        &self,
        cluster_id: Option<&str>,
        topic: &str,
        part: RecordPart,
    ) -> Result<Option<Subject>> {
        let mut found = (self.associations())
            .filter(|link| link.is_for(cluster_id.unwrap_or(ANY_NAMESPACE), topic))
            .filter(|link| link.resource_type == TOPIC && link.association_type == part.as_str());
        let first = found.next().map(|link| link.subject.clone());
        if found.next().is_some() {
            let message =
                format!("topic `{topic}` has several associated subjects: name its cluster");
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        Ok(first)
    }

    /// Refuses to point an association elsewhere, unless `replace` is set and it is not frozen.
    pub fn check_association(&self, link: &Association, replace: bool) -> Result<()> {
        let subject = valid_subject(&link.subject)?;
        self.check_writable(&subject)?;
        match self.associations.get(&link.key()) {
            Some(old) if old.subject != subject && (old.frozen || !replace) => {
                Err(Code::AssociationExists.error(format!(
                    "the {} of `{}` is already associated with `{}`",
                    old.association_type, old.resource_name, old.subject
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn associate(&mut self, links: Vec<Association>, replace: bool) -> Result<()> {
        let mut changes = Vec::new();
        for mut link in links {
            self.check_association(&link, replace)?;
            link.subject = valid_subject(&link.subject)?;
            link.guid = self.associations.get(&link.key()).map_or(link.guid, |old| old.guid);
            changes.push(Change::Put(Row::Association(link)));
        }
        self.commit(changes)
    }

    pub fn dissociate(&mut self, links: Vec<Association>) -> Result<()> {
        links.iter().try_for_each(|link| self.check_writable(&link.subject))?;
        self.commit(links.into_iter().map(Row::Association).map(Change::Remove))
    }
}
