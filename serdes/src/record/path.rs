//! Finds the path of a value. Only a failure pays for it.

use super::{Document, Slot};
use crate::{Format, error::Segment, shape::Kind};

/// The path from the cell `root` to the cell `wanted`.
pub(crate) fn path_to(document: &Document<'_>, root: usize, wanted: usize) -> Vec<Segment> {
    paths_to(document, root, &[wanted]).pop().unwrap_or_default()
}

/// The paths from the cell `root` to the cells `wanted`, which are sorted, in the record's order.
pub(crate) fn paths_to(
    document: &Document<'_>,
    root: usize,
    wanted: &[usize],
) -> Vec<Vec<Segment>> {
    let mut path = Vec::from_iter((document.shape.format == Format::Json).then_some(Segment::Root));
    let mut found = Vec::new();
    search(document, root, wanted, &mut path, &mut found);
    found
}

fn search(
    document: &Document<'_>,
    at: usize,
    wanted: &[usize],
    path: &mut Vec<Segment>,
    found: &mut Vec<Vec<Segment>>,
) {
    if wanted.binary_search(&at).is_ok() {
        found.push(path.clone());
    }
    let cell = &document.tape.cells[at];
    let mut enter = |child: usize, segment: &dyn Fn() -> Segment| {
        if found.len() < wanted.len() {
            path.push(segment());
            search(document, child, wanted, path, found);
            path.pop();
        }
    };
    match (cell.slot, &document.shape[cell.node].kind) {
        (Slot::Record(span), Kind::Record(record)) => {
            for (child, name) in span.range().zip(record.names()) {
                enter(child, &|| Segment::Field(name.to_owned()));
            }
        }
        (Slot::List(span), _) => {
            for (index, child) in span.range().enumerate() {
                enter(child, &|| Segment::Item(index));
            }
        }
        (Slot::Map(span), kind) => {
            let segment =
                if matches!(kind, Kind::Map { .. }) { Segment::Key } else { Segment::Member };
            for key in span.range().step_by(2) {
                enter(key + 1, &|| segment(document.at(key).key_text()));
            }
        }
        _ => {}
    }
}
