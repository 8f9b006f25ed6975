//! The resolution rules of the Avro specification.

use std::{collections::HashSet, mem::discriminant};

use kafka_contracts_serdes::schema::{Enum, Kind, Logical, Name, NodeId, Record, Schema, Shape};

use super::solver::{Demands, solve};

/// The reader's type and the writer's.
type Pair = (NodeId, NodeId);

pub(super) fn problems(reader: &Schema, writer: &Schema) -> Vec<String> {
    let root = (reader.root, writer.root);
    solve("", root, |pair, demands| examine(&reader.shape, &writer.shape, *pair, demands))
}

fn examine(reader: &Shape, writer: &Shape, (read, written): Pair, demands: &mut Demands<Pair>) {
    match (&reader[read].kind, &writer[written].kind) {
        (_, Kind::Union(branches)) => {
            branches.iter().for_each(|&branch| demands.require("", (read, branch)));
        }
        (Kind::Union(branches), kind) => {
            demands.spend(branches.len());
            let fitting = branches.iter().filter(|&&branch| matches(&reader[branch].kind, kind));
            match fitting.map(|&branch| (branch, written)).collect::<Vec<_>>() {
                none if none.is_empty() => {
                    let label = kind.label();
                    demands.fail("", format!("the reader's union has no branch for `{label}`"));
                }
                pairs => demands.require_either(pairs, "no branch of the reader's union reads it"),
            }
        }
        (wanted, kind) if !matches(wanted, kind) => {
            let (wanted, kind) = (wanted.label(), kind.label());
            demands.fail("", format!("the writer's `{kind}` cannot be read as `{wanted}`"));
        }
        _ if Logical::changes_meaning(writer[written].logical, reader[read].logical) => {
            demands.fail("", "the reader's scale or unit differs from the writer's");
        }
        (Kind::Fixed { size: wanted, .. }, Kind::Fixed { size, .. }) if wanted != size => {
            demands.fail("", format!("the writer has {size} bytes and the reader {wanted}"));
        }
        (Kind::Enum(wanted), Kind::Enum(written)) => symbols(wanted, written, demands),
        (Kind::Array(wanted), Kind::Array(items)) => demands.require("[]", (*wanted, *items)),
        (Kind::Map { value: wanted, .. }, Kind::Map { value, .. }) => {
            demands.require(".*", (*wanted, *value));
        }
        (Kind::Record(wanted), Kind::Record(written)) => fields(wanted, written, demands),
        _ => {}
    }
}

/// Whether the types are of one kind and name, or the writer's can be promoted.
fn matches(wanted: &Kind, written: &Kind) -> bool {
    let same_name = |(wanted, written): (&Name, &Name)| {
        wanted.simple() == written.simple() || wanted.aliases.contains(&written.full)
    };
    match (written, wanted) {
        (Kind::Int, Kind::Long | Kind::Float | Kind::Double)
        | (Kind::Long, Kind::Float | Kind::Double)
        | (Kind::Float, Kind::Double)
        | (Kind::String, Kind::Bytes)
        | (Kind::Bytes, Kind::String) => true,
        _ => {
            discriminant(wanted) == discriminant(written)
                && wanted.name().zip(written.name()).is_none_or(same_name)
        }
    }
}

fn symbols(wanted: &Enum, written: &Enum, demands: &mut Demands<Pair>) {
    if wanted.default.is_some() {
        return;
    }
    demands.spend(wanted.symbols.len() + written.symbols.len());
    let known: HashSet<_> = wanted.symbols.iter().map(|(symbol, _)| symbol).collect();
    for (symbol, _) in written.symbols.iter().filter(|(symbol, _)| !known.contains(symbol)) {
        demands.fail("", format!("the reader's enum lacks `{symbol}` and has no default"));
    }
}

fn fields(wanted: &Record, written: &Record, demands: &mut Demands<Pair>) {
    for field in &wanted.fields {
        demands.spend(1 + field.aliases.len());
        let step = format!(".{}", field.name);
        let mut names = [&field.name].into_iter().chain(&field.aliases);
        match names.find_map(|name| written.field(name)) {
            Some(source) => demands.require(step, (field.node, source.node)),
            None if field.default.is_some() => {}
            None => demands.fail(step, "the writer lacks the field, and the reader has no default"),
        }
    }
}
