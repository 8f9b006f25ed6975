//! Guards paths, sorts, groups and constructors.
//!
//! The engine takes steps such as `a.b.*` without calling back. So whatever comes before them pays
//! for them in advance, by walking their [`Route`].

use jsonata_core::ast::{AstNode, PathStep, Stage, UnaryOp};

use super::{
    Cost, Guard, Hook, Hop, Route,
    nodes::{context, for_each},
    private_name,
};

const ARRAY: Cost = Cost { steps: 4, bytes: 64 };
const ITEM: Cost = Cost { steps: 0, bytes: 32 };
const OBJECT: Cost = Cost { steps: 8, bytes: 160 };
const MEMBER: Cost = Cost { steps: 4, bytes: 96 };

impl Guard<'_> {
    /// Guards a node whose items go on along `onward`. The engine treats these nodes by their
    /// shape, so they keep it, and what must be paid before them goes to `payments`.
    pub(super) fn selection(
        &mut self,
        node: &AstNode,
        onward: &Route,
        payments: &mut Vec<AstNode>,
    ) -> AstNode {
        match node {
            AstNode::Path { steps } => AstNode::Path { steps: self.steps(steps, payments) },
            AstNode::Sort { input, terms } => {
                let input = Box::new(self.selection(input, &Route::default(), payments));
                let terms = terms.iter().map(|(term, ascending)| {
                    let (term, cost) = self.priced(|guard| guard.node(term));
                    (self.hook(Hook::Key(cost, onward.clone()), [term, context()]), *ascending)
                });
                AstNode::Sort { input, terms: terms.collect() }
            }
            AstNode::ObjectTransform { input, pattern } => {
                let input = Box::new(self.selection(input, &Route::default(), payments));
                AstNode::ObjectTransform { input, pattern: self.members(pattern, true) }
            }
            _ => match hop(node).filter(|hop| !matches!(hop, Hop::Same)) {
                Some(hop) => {
                    let route = Route { hops: vec![hop], ..Route::default() };
                    payments.push(self.hook(Hook::Flow(Cost::default(), route), [context()]));
                    node.clone()
                }
                None => self.node(node),
            },
        }
    }

    /// The elements of an array constructor, which copies the items of those that are arrays.
    pub(super) fn elements(&mut self, elements: &[AstNode], onward: &Route) -> Vec<AstNode> {
        self.cost += ARRAY;
        let route = Route { gathers: true, ..onward.clone() };
        let guard_element = |element: &AstNode| {
            self.cost += ITEM;
            match element {
                AstNode::Array(inner) => AstNode::Array(self.elements(inner, onward)),
                _ if is_literal(element) || is_constructor(element) => self.node(element),
                _ => {
                    let element = self.node(element);
                    self.hook(Hook::Flow(Cost::default(), route.clone()), [element])
                }
            }
        };
        elements.iter().map(guard_element).collect()
    }

    /// The members of an object constructor. Where it groups, or has a key that is not a literal,
    /// each key is evaluated for every item, and each value at most as often.
    pub(super) fn members(
        &mut self,
        pairs: &[(AstNode, AstNode)],
        groups: bool,
    ) -> Vec<(AstNode, AstNode)> {
        self.cost += OBJECT;
        let repeats = groups || pairs.iter().any(|(key, _)| !matches!(key, AstNode::String(_)));
        let guard_pair = |(key, value): &(AstNode, AstNode)| {
            let ((key, value), mut cost) =
                self.priced(|guard| (guard.node(key), guard.node(value)));
            cost += MEMBER;
            if repeats {
                return (self.hook(Hook::Key(cost, Route::default()), [key]), value);
            }
            self.cost += cost;
            (key, value)
        };
        pairs.iter().map(guard_pair).collect()
    }

    /// The filters of step `at`.
    pub(super) fn stages(&mut self, steps: &[PathStep], at: usize) -> Vec<Stage> {
        (0..steps[at].stages.len()).map(|stage| self.stage(steps, at, stage)).collect()
    }

    fn steps(&mut self, steps: &[PathStep], payments: &mut Vec<AstNode>) -> Vec<PathStep> {
        let guard_step = |(at, step): (usize, &PathStep)| {
            let node = self.step_node(steps, at, payments);
            let mut stages = self.stages(steps, at);
            if changes_context(step) {
                let select = Hook::Select(ARRAY, route(steps, at, step.stages.len() + 1));
                let select = self.hook(select, [context(), AstNode::Boolean(true)]);
                stages.push(Stage::Filter(Box::new(select)));
            }
            let private = |name: &String| private_name(name).into_owned();
            PathStep {
                stages,
                focus: step.focus.as_ref().map(private),
                index_var: step.index_var.as_ref().map(private),
                ancestor_label: step.ancestor_label.clone(),
                is_tuple: step.is_tuple,
                inner_tuple: step.inner_tuple,
                ..PathStep::new(node)
            }
        };
        steps.iter().enumerate().map(guard_step).collect()
    }

    fn step_node(&mut self, steps: &[PathStep], at: usize, payments: &mut Vec<AstNode>) -> AstNode {
        let node = &steps[at].node;
        let mut onward = route(steps, at, 0);
        let stands_alone = steps.len() == 1 && onward.bindings == 0;
        self.cost.steps += super::NODE_STEPS;
        if let Some(hop) = hop(node) {
            if at == 0 {
                onward.hops.insert(0, hop);
                onward.gathers = false;
                payments.push(self.hook(Hook::Flow(Cost::default(), onward), [context()]));
            }
            return node.clone();
        }
        match node {
            AstNode::Variable(_) | AstNode::ParentVariable(_) if at == 0 => {
                let variable = self.node(node);
                onward.gathers = false;
                payments.push(self.hook(Hook::Flow(Cost::default(), onward), [variable.clone()]));
                variable
            }
            AstNode::Sort { .. } if at == 0 => self.selection(node, &onward, payments),
            AstNode::Array(elements) if at == 0 => AstNode::Array(self.elements(elements, &onward)),
            AstNode::Function { .. } if stands_alone => self.call(None, node, true),
            _ if stands_alone => self.node(node),
            AstNode::ArrayGroup(elements) => {
                let (mut elements, cost) = self.priced(|guard| guard.elements(elements, &onward));
                elements.push(self.pay(cost));
                AstNode::ArrayGroup(elements)
            }
            _ => {
                let inner =
                    if let AstNode::FunctionApplication(inner) = node { inner } else { node };
                let (guarded, cost) = self.priced(|guard| guard.node(inner));
                let paid = if steps[at].inner_tuple {
                    AstNode::Block(vec![self.pay(cost), guarded])
                } else {
                    self.hook(Hook::Flow(cost, onward), [guarded])
                };
                if std::ptr::eq(inner, node) { paid } else { for_each(paid) }
            }
        }
    }

    fn stage(&mut self, steps: &[PathStep], at: usize, stage: usize) -> Stage {
        match &steps[at].stages[stage] {
            Stage::Filter(filter) if index(filter).is_some() => {
                Stage::Filter(Box::new(self.node(filter)))
            }
            Stage::Filter(filter) => {
                let (filter, cost) = self.priced(|guard| guard.node(filter));
                let select = Hook::Select(cost, route(steps, at, stage + 1));
                Stage::Filter(Box::new(self.hook(select, [context(), filter])))
            }
            Stage::Index(name) => Stage::Index(private_name(name).into_owned()),
            Stage::KeepArray => Stage::KeepArray,
        }
    }
}

/// What the engine does without calling back, from stage `first_stage` of step `at` on.
fn route(steps: &[PathStep], at: usize, mut first_stage: usize) -> Route {
    let binds = |step: &PathStep| {
        let indexes = step.stages.iter().filter(|stage| matches!(stage, Stage::Index(_))).count();
        [&step.focus, &step.index_var, &step.ancestor_label].into_iter().flatten().count() + indexes
    };
    let bindings = steps.iter().map(binds).sum::<usize>() as u64;
    let mut route = Route { hops: Vec::new(), gathers: true, bindings };
    for (offset, step) in steps[at..].iter().enumerate() {
        if offset > 0 {
            let Some(hop) = hop(&step.node) else { break };
            route.hops.push(hop);
        }
        for stage in step.stages.iter().skip(first_stage) {
            let Stage::Filter(filter) = stage else { continue };
            let Some(index) = index(filter) else { return route };
            // With bindings, every item is wrapped before the index picks one.
            route.hops.extend((bindings == 0).then_some(Hop::Index(index)));
        }
        if changes_context(step) && first_stage <= step.stages.len() {
            break;
        }
        first_stage = 0;
    }
    route
}

/// Whether the next step starts from something other than this step's value. Such a step gets a
/// last filter that keeps everything and pays for the rest.
fn changes_context(step: &PathStep) -> bool {
    step.focus.is_some() || step.inner_tuple
}

fn hop(node: &AstNode) -> Option<Hop> {
    match node {
        AstNode::Name(name) => Some(Hop::Name(name.clone())),
        AstNode::Variable(name) if name.is_empty() => Some(Hop::Same),
        AstNode::Wildcard => Some(Hop::Children),
        AstNode::Descendant => Some(Hop::Descendants),
        _ => None,
    }
}

fn index(filter: &AstNode) -> Option<f64> {
    match filter {
        AstNode::Number(index) => Some(*index),
        AstNode::Unary { op: UnaryOp::Negate, operand } => index(operand).map(|index| -index),
        _ => None,
    }
}

fn is_literal(node: &AstNode) -> bool {
    matches!(node, AstNode::String(_) | AstNode::Number(_) | AstNode::Boolean(_) | AstNode::Null)
}

/// `[…][…]`, which the engine does not flatten into an enclosing constructor.
fn is_constructor(node: &AstNode) -> bool {
    matches!(node, AstNode::Path { steps }
        if matches!(steps.as_slice(), [PathStep { node: AstNode::Array(_), .. }]))
}
