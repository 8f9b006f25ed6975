//! Whether one schema reads another's records. Each format's resolver gives the answer.

use std::sync::Arc;

use super::{
    avro::Resolution,
    findings::{Findings, Problem},
    protobuf::{self, Side},
};
use crate::{
    Error, ErrorKind, Format, Result,
    schema::{Loaded, RecordType, Schema, protobuf::ProtobufSchema},
    shape::{NodeId, pair_by_name},
};

impl Schema {
    /// What keeps this Avro or Protobuf schema from reading every record of `writer` as it was
    /// written. It is `None` for JSON Schema, whose records are read as they are.
    pub fn problems_reading(&self, writer: &Self) -> Option<Vec<Problem>> {
        let findings = match (writer.shape.format, self.shape.format) {
            (Format::Json, Format::Json) => return None,
            (Format::Avro, Format::Avro) => {
                let sides = ((&writer.shape, writer.root), (&self.shape, self.root));
                Resolution::new(sides.0, sides.1, None).map(|(_, findings)| findings)
            }
            (written, read) => match writer.side().zip(self.side()) {
                Some((writer, reader)) => protobuf::compare_files(writer, reader),
                None => {
                    let reason =
                        format!("the writer's schema is {written} and the reader's {read}");
                    return Some(vec![Problem::incompatible(reason)]);
                }
            },
        };
        Some(findings.map_or_else(|e| vec![Problem::incompatible(e.message())], |it| it.problems))
    }

    pub(super) fn side(&self) -> Option<Side<'_>> {
        match &self.detail {
            crate::schema::Detail::Protobuf(schema) => Some(Side { schema, shape: &self.shape }),
            _ => None,
        }
    }
}

impl RecordType {
    /// What reading this type as `reader` involves, if the two have one format.
    pub fn findings(&self, reader: &Self) -> Option<Findings> {
        let (from, to) = (&self.loaded.schema, &reader.loaded.schema);
        let sides = ((self.shape(), self.node), (reader.shape(), reader.node));
        match (self.format(), reader.format()) {
            (Format::Avro, Format::Avro) => {
                Resolution::new(sides.0, sides.1, None).ok().map(|it| it.1)
            }
            (Format::Json, Format::Json) => Some(self.unpaired_properties(reader)),
            _ => {
                let sides = ((from.side()?, self.node), (to.side()?, reader.node));
                protobuf::resolve(sides.0, sides.1).ok().map(|it| it.1)
            }
        }
    }

    fn unpaired_properties(&self, reader: &Self) -> Findings {
        let mut findings = Findings::default();
        let sides = ((self.shape(), self.node), (reader.shape(), reader.node));
        pair_by_name(sides.0, sides.1, |path, written, wanted| {
            let only = |own: &crate::shape::Record, other: &crate::shape::Record| {
                let name = own.names().find(|name| other.position(name).is_none())?;
                Some(format!("{path}.{name}").trim_start_matches('.').to_owned())
            };
            findings.dropped = findings.dropped.take().or_else(|| only(written, wanted));
            findings.unfilled = findings.unfilled.take().or_else(|| only(wanted, written));
        });
        findings
    }

    /// Its counterpart in another version. For Protobuf that is the message of the same name, in any
    /// package, or else one with a new name that stands in its place.
    pub fn in_version(&self, other: &Arc<Loaded>) -> Result<Self> {
        let (Some(own), Some(schema)) = (self.loaded.protobuf(), other.protobuf()) else {
            return Ok(Self::new(other, other.schema.root));
        };
        let name_in = |schema: &ProtobufSchema, node: NodeId| {
            Some(schema.layout(node).ok()?.local_name.clone())
        };
        let name = name_in(own, self.node);
        let namesake = schema.messages.iter().find(|it| name_in(schema, it.node) == name);
        let successor = || {
            let path = &own.messages.iter().find(|it| it.node == self.node)?.path;
            let found = schema.messages.iter().find(|it| it.path == *path)?;
            let new_name = name_in(schema, found.node);
            own.messages.iter().all(|it| name_in(own, it.node) != new_name).then_some(found)
        };
        let found = namesake.or_else(successor).ok_or_else(|| self.message_gone())?;
        Ok(Self::new(other, found.node))
    }

    /// Without a migration rule, a message of another name is this one only if the fields agree.
    pub(super) fn refuse_other_message(&self, reader: &Self) -> Result<()> {
        let (from, to) = (self.layout()?, reader.layout()?);
        let [written, read] =
            [self, reader].map(|it| it.shape().record(it.node).map_or(&[][..], |it| &it.fields));
        let shared = from
            .fields
            .iter()
            .zip(written)
            .filter_map(|(it, field)| Some((field, read.get(to.position(it.number)?)?)));
        let agreement: Vec<_> = shared.map(|(one, other)| one.name == other.name).collect();
        let is_renamed = !agreement.is_empty() && !agreement.contains(&false);
        match from.local_name == to.local_name || is_renamed {
            true => Ok(()),
            false => Err(self.message_gone()),
        }
    }

    #[cold]
    fn message_gone(&self) -> Error {
        let name = self.name().unwrap_or_default();
        let message =
            format!("the record is a `{name}`, and the reader's schema has no such message");
        Error::new(ErrorKind::Migration, message)
    }
}
