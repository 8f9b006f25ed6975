//! Reachability in a graph whose nodes are numbered.

/// The nodes that have an edge to each node.
pub(crate) struct Parents(Vec<Vec<usize>>);

impl Parents {
    pub fn new(count: usize, children: impl Fn(usize) -> Vec<usize>) -> Self {
        let mut parents = vec![Vec::new(); count];
        for parent in 0..count {
            children(parent).into_iter().for_each(|child| parents[child].push(parent));
        }
        Self(parents)
    }

    /// For each node, whether it is an end or leads to one.
    pub fn reaching(&self, is_end: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reaches: Vec<_> = (0..self.0.len()).map(is_end).collect();
        let mut queue: Vec<_> = (0..self.0.len()).filter(|&node| reaches[node]).collect();
        while let Some(node) = queue.pop() {
            for &parent in &self.0[node] {
                if !std::mem::replace(&mut reaches[parent], true) {
                    queue.push(parent);
                }
            }
        }
        reaches
    }
}
