//! Reachability in a graph whose nodes are numbered.

/// For each of `count` nodes, whether it is an end or leads to one.
pub(crate) fn reaching(
    count: usize,
    is_end: impl Fn(usize) -> bool,
    children: impl Fn(usize) -> Vec<usize>,
) -> Vec<bool> {
    let mut parents = vec![Vec::new(); count];
    for parent in 0..count {
        children(parent).into_iter().for_each(|child| parents[child].push(parent));
    }
    let mut reaches: Vec<_> = (0..count).map(is_end).collect();
    let mut queue: Vec<_> = (0..count).filter(|&node| reaches[node]).collect();
    while let Some(node) = queue.pop() {
        for &parent in &parents[node] {
            if !std::mem::replace(&mut reaches[parent], true) {
                queue.push(parent);
            }
        }
    }
    reaches
}
