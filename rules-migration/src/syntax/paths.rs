//! Builds paths from their operators, and finds the step that each `%` goes back to.

use kafka_contracts_serdes::{Error, Result};

use super::{invalid, parser::Parser};
use crate::program::{Node, Path, Position, Stage, Step};

/// A `%` is a variable that the step it goes back to binds. No name in the source has this start.
const PARENT_PREFIX: char = '%';

/// A `%` that has yet to go back `levels` steps.
pub(super) struct ParentSearch {
    position: Position,
    levels: usize,
}

impl ParentSearch {
    pub fn failure(&self) -> Error {
        invalid(self.position, "S0217: `%` has no step before it that selects a field")
    }

    fn variable(&self) -> String {
        format!("{PARENT_PREFIX}{}", self.position)
    }

    /// Goes back through the first `count` steps of `path`, as far as it needs to.
    fn through_path(&mut self, path: &mut Path, count: usize) -> Result<()> {
        for at in (0..count).rev() {
            // A step with `@` leaves the context as it was, so a run of them is one level.
            let is_in_run = at > 0 && path.steps[at - 1..=at].iter().all(|it| it.focus.is_some());
            if self.levels > 0 && !is_in_run && self.through_step(&mut path.steps[at])? {
                path.bind_from(at);
            }
        }
        Ok(())
    }

    /// Tells whether the step now binds a variable.
    fn through_step(&mut self, step: &mut Step) -> Result<bool> {
        match step.node.unfiltered_mut() {
            _ if !step.order.is_empty() => return Ok(false),
            Node::Name(..) | Node::Wildcard => {
                self.levels -= 1;
                step.ancestors.extend((self.levels == 0).then(|| self.variable()));
            }
            Node::Variable(name, _) if name.starts_with(PARENT_PREFIX) => self.levels += 1,
            block @ Node::Block(..) => {
                self.through_block(block)?;
                step.keeps_bindings = self.levels == 0 || step.keeps_bindings;
            }
            _ => return Err(self.failure()),
        }
        Ok(self.levels == 0)
    }

    fn through_block(&mut self, node: &mut Node) -> Result<()> {
        if let Node::Block(statements, _) = node {
            return statements.last_mut().map_or(Ok(()), |last| self.through_block(last));
        }
        let mut path = as_path(std::mem::replace(node, Node::Null));
        let count = path.steps.len();
        let result = self.through_path(&mut path, count);
        *node = Node::Path(path);
        result
    }
}

impl Parser<'_> {
    pub fn parent(&mut self, position: Position) -> Node {
        let search = ParentSearch { position, levels: 1 };
        let variable = Node::Variable(search.variable(), None);
        self.found.searches.push(search);
        variable
    }

    /// Parses what follows `.`, `[`, `{`, `^`, `@` or `#`, and applies it to `left`.
    pub fn path_operator(
        &mut self,
        operator: &str,
        left: Node,
        power: u8,
        position: Position,
    ) -> Result<Node> {
        let searches = self.found.searches.len();
        let mut refuse_group = |why| {
            if matches!(&left, Node::Object(Some(_), _)) {
                self.found.refuse(invalid(position, why));
            }
        };
        Ok(match operator {
            "." => {
                let right = self.expression(power)?;
                self.append_step(left, right, searches, position)
            }
            "[" => {
                if !matches!(&left, Node::Object(Some(input), _) if matches!(**input, Node::Path(_)))
                {
                    refuse_group("S0209: a filter cannot follow a grouping");
                }
                let test = if self.eat("]")? { None } else { Some(self.until("]")?) };
                filtered(self.with_parents(left, searches), test)
            }
            "{" => {
                refuse_group("S0210: a step can be grouped only once");
                let pairs = self.pairs()?;
                Node::Object(Some(Box::new(self.with_parents(left, searches))), pairs)
            }
            "^" => {
                self.expect("(")?;
                let order = self.list(")", |parser| {
                    let ascends = parser.eat("<")? || !parser.eat(">")?;
                    Ok((parser.expression(0)?, ascends))
                })?;
                let mut path = as_path(self.with_parents(left, searches));
                path.steps.push(Step { order, ..Step::new(Node::Undefined) });
                Node::Path(path)
            }
            _ => {
                let name = self.new_variable("S0214")?;
                Node::Path(self.with_binding(as_path(left), operator == "@", name, position))
            }
        })
    }

    fn append_step(&mut self, left: Node, right: Node, searches: usize, at: Position) -> Node {
        let (mut path, mut rest) = (as_path(left), as_path(right));
        let count = path.steps.len();
        if let Some(first) = rest.steps.first_mut() {
            first.take_filters();
            if let Node::Array(_, is_step) = &mut first.node {
                *is_step = true;
            }
        }
        path.keeps_array |= rest.keeps_array;
        path.first_binding = path.first_binding.or(rest.first_binding.map(|it| count + it));
        path.steps.append(&mut rest.steps);
        for step in [0, count] {
            let step = &mut path.steps[step];
            match step.node.unfiltered() {
                Node::String(name, position) => {
                    let name = Node::Name(name.clone(), *position);
                    step.take_filters();
                    step.node = name;
                }
                Node::Number(_) | Node::LongNumber(_) | Node::Bool(_) | Node::Null => {
                    self.found.refuse(invalid(at, "S0213: a literal cannot be a step of a path"));
                }
                _ => {}
            }
        }
        self.find_parents(&mut path, count, searches);
        Node::Path(path)
    }

    fn with_binding(&mut self, mut path: Path, is_focus: bool, name: String, at: Position) -> Path {
        let last = path.steps.len() - 1;
        path.bind_from(last);
        let step = &mut path.steps[last];
        match (is_focus, step.stages.is_empty()) {
            (true, false) => self.found.refuse(invalid(at, "S0215: `@` cannot follow a filter")),
            (true, _) if !step.order.is_empty() => {
                self.found.refuse(invalid(at, "S0216: `@` cannot follow a sort"));
            }
            (true, _) => step.focus = Some(name),
            (false, true) => step.index = Some(name),
            (false, false) => step.stages.push(Stage::Index(name)),
        }
        path
    }

    /// Lets each `%` since `searches`, which is evaluated on the items of `input`, go back into it.
    fn with_parents(&mut self, input: Node, searches: usize) -> Node {
        if self.found.searches.len() == searches {
            return input;
        }
        let mut path = as_path(input);
        let count = path.steps.len();
        self.find_parents(&mut path, count, searches);
        Node::Path(path)
    }

    fn find_parents(&mut self, path: &mut Path, count: usize, searches: usize) {
        for mut search in self.found.searches.split_off(searches) {
            match search.through_path(path, count) {
                Err(error) => self.found.refuse(error),
                Ok(()) => self.found.searches.extend((search.levels > 0).then_some(search)),
            }
        }
    }
}

/// A path as it is, and any other node as the only step of one.
pub(super) fn as_path(node: Node) -> Path {
    match node {
        Node::Path(path) => path,
        node => {
            let keeps_array = matches!(node, Node::Filtered(.., true));
            Path { steps: vec![Step::new(node)], keeps_array, first_binding: None }
        }
    }
}

/// `@` after something that is not a name does nothing unless a step follows.
pub(super) fn without_idle_focus(mut node: Node) -> Node {
    if let Node::Path(path) = &mut node
        && let [step @ Step { focus: Some(_), index: None, .. }] = &mut path.steps[..]
        && step.stages.is_empty()
        && !matches!(step.node, Node::Name(..))
    {
        return std::mem::replace(&mut step.node, Node::Null);
    }
    node
}

/// `node[test]`, or `node[]` without a test.
fn filtered(mut node: Node, test: Option<Node>) -> Node {
    let (stages, keeps_array) = match &mut node {
        Node::Filtered(_, stages, keeps_array) => (stages, keeps_array),
        Node::Path(Path { steps, keeps_array, .. }) => {
            let last = steps.len() - 1;
            (&mut steps[last].stages, keeps_array)
        }
        _ => return filtered(Node::Filtered(Box::new(node), Vec::new(), false), test),
    };
    *keeps_array |= test.is_none();
    stages.extend(test.map(Stage::Filter));
    node
}

impl Path {
    /// Notes that the step at `at` binds a variable.
    fn bind_from(&mut self, at: usize) {
        self.steps[at].take_filters();
        self.first_binding = Some(self.first_binding.map_or(at, |first| first.min(at)));
    }
}

impl Step {
    /// Makes the filters of its node its own, so that they see the variables that it binds.
    fn take_filters(&mut self) {
        if let Node::Filtered(value, stages, _) = &mut self.node {
            self.stages.splice(..0, stages.drain(..));
            self.node = std::mem::replace(&mut **value, Node::Null);
        }
    }
}
