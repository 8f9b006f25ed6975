//! Whether every value of one schema can be written under another, with nothing left out.

use std::collections::{HashSet, VecDeque};

use crate::{
    Error, Format,
    error::mismatch,
    schema::{Detail, Schema},
    shape::{Enum, Field, Kind, NodeId, Record},
    support::did_you_mean,
};

/// How the schema of a generated type compares with a version of its contract.
pub struct Fit {
    /// Each place where the version cannot take the type's values.
    pub mismatches: Vec<Error>,
    /// Whether both have the same fields, symbols and branches, in the same order.
    pub is_exact: bool,
}

/// Compares the type `own` with `other`.
pub fn fit((own, own_root): (&Schema, NodeId), (other, other_root): (&Schema, NodeId)) -> Fit {
    let fit = Fit { mismatches: Vec::new(), is_exact: true };
    let mut walk = Walk { own, other, fit, seen: HashSet::new(), queue: VecDeque::new() };
    if own.shape.format == other.shape.format {
        walk.follow((own_root, other_root), String::new());
    } else {
        walk.report(
            "",
            format!(
                "the Rust type is for {}, and the contract is {}",
                own.shape.format, other.shape.format
            ),
        );
    }
    while let Some((nodes, path)) = walk.queue.pop_front() {
        walk.compare(nodes, &path);
    }
    walk.fit
}

struct Walk<'a> {
    own: &'a Schema,
    other: &'a Schema,
    fit: Fit,
    seen: HashSet<(NodeId, NodeId)>,
    queue: VecDeque<((NodeId, NodeId), String)>,
}

impl Walk<'_> {
    fn follow(&mut self, nodes: (NodeId, NodeId), path: String) {
        const LONGEST_PATH: usize = 256;
        if self.seen.insert(nodes) {
            let kept = path.ceil_char_boundary(path.len().saturating_sub(LONGEST_PATH));
            self.queue.push_back((nodes, path[kept..].to_owned()));
        }
    }

    fn report(&mut self, path: &str, message: String) {
        self.fit.is_exact = false;
        let error = mismatch(message);
        self.fit.mismatches.push(if path.is_empty() {
            error
        } else {
            error.with_path(path.trim_start_matches('.'))
        });
    }

    fn compare(&mut self, (from, to): (NodeId, NodeId), path: &str) {
        let (own, other) = (&self.own.shape, &self.other.shape);
        let (branches, targets) = (own.branches(&from), other.branches(&to));
        if branches != [from] || targets != [to] {
            self.fit.is_exact &=
                branches.len() == targets.len() && branches != [from] && targets != [to];
            for (position, &branch) in branches.iter().enumerate() {
                let kind = &own[branch].kind;
                let is_namesake = |it: &NodeId| kind.label() == other[*it].kind.label();
                let found = (targets.iter().position(is_namesake))
                    .or_else(|| targets.iter().position(|it| self.widens(kind, &other[*it].kind)));
                self.fit.is_exact &= found == Some(position);
                match found {
                    Some(at) => self.follow((branch, targets[at]), path.to_owned()),
                    None => self.report(
                        path,
                        format!(
                            "the Rust type can hold `{}`, and the contract cannot",
                            kind.label()
                        ),
                    ),
                }
            }
            return;
        }
        let (kind, wanted) = (&own[from].kind, &other[to].kind);
        self.fit.is_exact &= kind.label() == wanted.label();
        match (kind, wanted) {
            _ if own[from].logical != other[to].logical => {
                self.report(path, "the contract has another logical type".into())
            }
            (Kind::Record(record), Kind::Record(wanted)) => {
                self.records((from, record), (to, wanted), path)
            }
            (Kind::Array(item), Kind::Array(wanted)) => {
                self.follow((*item, *wanted), format!("{path}[]"))
            }
            (Kind::Map { key, value }, Kind::Map { key: wanted_key, value: wanted }) => {
                self.follow((*key, *wanted_key), path.to_owned());
                self.follow((*value, *wanted), format!("{path}[]"));
            }
            (Kind::Enum(symbols), Kind::Enum(wanted)) => self.symbols(symbols, wanted, path),
            (Kind::Fixed { size, .. }, Kind::Fixed { size: wanted, .. }) if size == wanted => {}
            _ if kind.name().is_none() && kind.label() == wanted.label()
                || self.widens(kind, wanted) => {}
            _ => self.report(
                path,
                format!(
                    "the Rust type has `{}`, and the contract `{}`",
                    kind.label(),
                    wanted.label()
                ),
            ),
        }
    }

    fn widens(&self, kind: &Kind, wanted: &Kind) -> bool {
        use Kind::*;
        match self.own.shape.format {
            Format::Json => matches!(
                (kind, wanted),
                (Any, _) | (_, Any) | (Long, Double) | (Record(_), Record(_))
            ),
            Format::Avro => matches!((kind, wanted), (Int, Long | Double) | (Float, Double)),
            Format::Protobuf => matches!((kind, wanted), (Int, Long) | (UInt, ULong)),
        }
    }

    fn symbols(&mut self, own: &Enum, other: &Enum, path: &str) {
        self.fit.is_exact &= own.symbols == other.symbols;
        let by_number = self.own.shape.format == Format::Protobuf;
        for (symbol, number) in own.symbols.iter().filter(|_| own.symbols != other.symbols) {
            if !other.number(symbol).is_some_and(|found| found == *number || !by_number) {
                self.report(
                    path,
                    format!("the contract lacks the symbol `{symbol}`, or gives it another number"),
                );
            }
        }
    }

    fn records(
        &mut self,
        (from, own): (NodeId, &Record),
        (to, other): (NodeId, &Record),
        path: &str,
    ) {
        let number = |field: &Field| field.protobuf.as_ref().map(|it| it.number);
        let counterpart = |field: &Field, record: &Record| match number(field) {
            Some(_) => record.fields.binary_search_by_key(&number(field), number).ok(),
            None => record.position(&field.name),
        };
        let is_json = self.own.shape.format == Format::Json;
        self.fit.is_exact &= own.fields.len() == other.fields.len();
        for (position, field) in own.fields.iter().enumerate() {
            let (path, found) = (format!("{path}.{}", field.name), counterpart(field, other));
            self.fit.is_exact &=
                found == Some(position) && other.fields[position].name == field.name;
            match found {
                None => {
                    let hint = did_you_mean(&field.name, other.names());
                    self.report(
                        &path,
                        format!(
                            "the Rust type has the field `{}`, and the contract does not{hint}",
                            field.name
                        ),
                    );
                }
                Some(at)
                    if other.fields[at].required
                        && !field.required
                        && (is_json || field.protobuf.is_some()) =>
                {
                    self.report(
                        &path,
                        "the contract requires the field, and the Rust type may lack it".into(),
                    );
                }
                Some(at) if !self.is_sent_alike((from, position), (to, at)) => {
                    self.report(
                        &path,
                        "the contract gives the field another encoding, presence or oneof".into(),
                    );
                }
                Some(at) => self.follow((field.node, other.fields[at].node), path),
            }
        }
        for field in other.fields.iter().filter(|it| it.required && counterpart(it, own).is_none())
        {
            self.report(
                &format!("{path}.{}", field.name),
                "the contract requires the field, and the Rust type lacks it".into(),
            );
        }
    }

    /// Whether a Protobuf reader of the other field sees all that a writer of this one sends.
    fn is_sent_alike(
        &mut self,
        (from, position): (NodeId, usize),
        (to, at): (NodeId, usize),
    ) -> bool {
        let (Detail::Protobuf(own), Detail::Protobuf(other)) =
            (&self.own.detail, &self.other.detail)
        else {
            return true;
        };
        let (Ok(own), Ok(other)) = (own.layout(from), other.layout(to)) else { return true };
        let (field, wanted) = (&own.fields[position], &other.fields[at]);
        self.fit.is_exact &=
            field.has_presence == wanted.has_presence && field.rivals == wanted.rivals;
        let is_own_rival = |rival: &usize| {
            own.position(other.fields[*rival].number).is_none_or(|it| field.rivals.contains(&it))
        };
        use crate::schema::protobuf::Encoding::*;
        let widens = matches!(
            (field.encoding, wanted.encoding),
            (Int32, Int64) | (UInt32, UInt64) | (SInt32, SInt64)
        );
        (field.encoding == wanted.encoding || widens)
            && (wanted.has_presence || !field.has_presence)
            && wanted.rivals.iter().all(is_own_rival)
    }
}
