//! Finds the path of a value. Only a failure pays for it.

use super::{Document, Slot};
use crate::{Format, schema::Kind};

/// The paths from the cell `root` to the cells `wanted`, which are sorted, in the record's order.
pub(crate) fn path_to(document: &Document<'_>, root: usize, wanted: &[usize]) -> Vec<String> {
    let mut path = String::from(if document.shape.format == Format::Json { "$" } else { "" });
    let mut found = Vec::new();
    search(document, root, wanted, &mut path, &mut found);
    found
}

fn search(
    document: &Document<'_>,
    at: usize,
    wanted: &[usize],
    path: &mut String,
    found: &mut Vec<String>,
) {
    if wanted.binary_search(&at).is_ok() {
        found.push(path.clone());
    }
    let cell = &document.tape.cells[at];
    let mut enter = |child: usize, step: std::fmt::Arguments<'_>| {
        if found.len() < wanted.len() {
            let length = path.len();
            let _ = std::fmt::Write::write_fmt(path, step);
            if length == 0 && path.starts_with('.') {
                path.remove(0);
            }
            search(document, child, wanted, path, found);
            path.truncate(length);
        }
    };
    match (cell.slot, &document.shape[cell.node].kind) {
        (Slot::Record(span), Kind::Record(record)) => {
            for (child, name) in span.range().zip(record.names()) {
                enter(child, format_args!(".{name}"));
            }
        }
        (Slot::List(span), _) => {
            for (index, child) in span.range().enumerate() {
                enter(child, format_args!("[{index}]"));
            }
        }
        (Slot::Map(span), kind) => {
            for child in span.range().step_by(2) {
                let key = document.at(child).key_text();
                match kind {
                    Kind::Map { .. } => enter(child + 1, format_args!("[{key:?}]")),
                    _ => enter(child + 1, format_args!(".{key}")),
                }
            }
        }
        _ => {}
    }
}
