//! Walks two shapes side by side, going by the names of fields.

use std::collections::{HashSet, VecDeque};

use super::{Kind, NodeId, Record, Shape};

/// Shows `visit` each pair of records that stand in the same place, with the first such place.
pub(crate) fn pair_by_name<'a, 'b>(
    (one, one_root): (&'a Shape, NodeId),
    (other, other_root): (&'b Shape, NodeId),
    mut visit: impl FnMut(&str, &'a Record, &'b Record),
) {
    const MOST_PAIRS: usize = 200_000;
    const LONGEST_PATH: usize = 256;
    let mut seen = HashSet::from([(one_root, other_root)]);
    let mut queue = VecDeque::from([(one_root, other_root, String::new())]);
    while let Some((left, right, path)) = queue.pop_front() {
        let mut follow = |left: NodeId, right: NodeId, step: &str| {
            if seen.len() < MOST_PAIRS && seen.insert((left, right)) {
                let known = if path.len() > LONGEST_PATH { "…" } else { &path };
                queue.push_back((left, right, format!("{known}{step}")));
            }
        };
        match (&one[left].kind, &other[right].kind) {
            (Kind::Union(branches), _) => branches.iter().for_each(|&it| follow(it, right, "")),
            (_, Kind::Union(branches)) => branches.iter().for_each(|&it| follow(left, it, "")),
            (Kind::Array(left), Kind::Array(right)) => follow(*left, *right, "[]"),
            (Kind::Map { value: left, .. }, Kind::Map { value: right, .. }) => {
                follow(*left, *right, ".*");
            }
            (Kind::Record(left), Kind::Record(right)) => {
                visit(&path, left, right);
                for field in &left.fields {
                    if let Some(namesake) = right.field(&field.name) {
                        follow(field.node, namesake.node, &format!(".{}", field.name));
                    }
                }
                if let Some((left, right)) = left.others.zip(right.others) {
                    follow(left, right, ".*");
                }
            }
            _ => {}
        }
    }
}
