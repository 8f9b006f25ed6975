//! The versions between a record's writer and its reader.

use std::sync::Arc;

use super::Catalog;
use crate::{Direction, Error, ErrorKind, Phase, Result, Subject, engine::Hop, schema::RecordType};

impl Catalog {
    /// The way from the writer's version to the reader's. It is empty if no version on it has a
    /// migration rule, since the format then resolves the record in one step.
    pub async fn hops(
        self: &Arc<Self>,
        subject: &Subject,
        writer: &RecordType,
        reader: &RecordType,
    ) -> Result<Vec<Hop>> {
        if writer.contract() == reader.contract() {
            return Ok(Vec::new());
        }
        let from = (self.number_of(subject, &writer.loaded).await)
            .map_err(|error| gap(error, format!("the record's contract is not in `{subject}`")))?;
        let to = (self.number_of(subject, &reader.loaded).await)
            .map_err(|error| gap(error, format!("the reader's contract is not in `{subject}`")))?;
        let direction = if from < to { Direction::Upgrade } else { Direction::Downgrade };
        let (mut hops, mut source, mut number) = (Vec::new(), writer.clone(), from);
        let key = (subject.clone(), reader.loaded.serial, from < to);
        let known = self.unmigrated.peek(&key).and_then(Result::ok).unwrap_or(0);
        let has_rules = |it: &RecordType| !it.contract().rules(Phase::Migration).is_empty();
        let mut migrates = has_rules(writer) || has_rules(reader);
        while number != to && (migrates || number.abs_diff(to) > known) {
            number = if from < to { number + 1 } else { number - 1 };
            let target = match number == to {
                true => reader.clone(),
                false => match self.by_number(subject, number).await {
                    Ok(between) => match source.in_version(&between) {
                        // A version without the record's message says nothing about it.
                        Err(_) if between.contract().rules(Phase::Migration).is_empty() => continue,
                        target => target?,
                    },
                    Err(error)
                        if error.kind() == ErrorKind::NotFound
                            && self.registry.is_void(subject, number).await? =>
                    {
                        continue;
                    }
                    Err(error) => {
                        let way = format!("on the way from version {from} to {to}");
                        let what = format!("version {number} of `{subject}` is missing {way}");
                        return Err(gap(error, what));
                    }
                },
            };
            migrates |= has_rules(&target);
            hops.push(Hop { source, target: target.clone(), direction });
            source = target;
        }
        if migrates {
            return Ok(hops);
        }
        self.unmigrated.insert(key, known.max(from.abs_diff(to)));
        Ok(Vec::new())
    }
}

fn gap(error: Error, what: String) -> Error {
    match error.kind() {
        ErrorKind::NotFound => error.context(what).with_kind(ErrorKind::Migration),
        _ => error,
    }
}
