//! Turns everything that can be called into a lambda that pays for each call.

use jsonata_core::ast::{AstNode, PathStep};

use super::{
    Cost, Guard, Hook, Route,
    calls::Argument,
    nodes::{after, call, choose, context, for_each, native, variable},
    private_name,
};
use crate::run::{Builtin, Pattern};

/// With a site's number after it, the first parameter of a lambda that is a regular expression.
pub(crate) const REGEX_PARAMETER: &str = "\0/";

const CALL_STEPS: u64 = 40;
/// Closures can hold one another, and dropping such a chain takes stack.
const MOST_FUNCTIONS: usize = 256;
const MOST_REGEXES: usize = 128;

impl Guard<'_> {
    /// A lambda of the source, as a value that may outlive the place where it stands.
    pub(super) fn lambda(&mut self, node: &AstNode) -> AstNode {
        self.count_function();
        self.callback(node, false)
    }

    /// A lambda of the source. With `as_test`, only the truth of its result matters.
    pub(super) fn callback(&mut self, node: &AstNode, as_test: bool) -> AstNode {
        let AstNode::Lambda { params, body, signature, thunk } = node else {
            return self.node(node);
        };
        if params.iter().any(String::is_empty) {
            self.refuse(None, "`$` cannot be a parameter");
        }
        let params: Vec<_> = params.iter().map(|name| private_name(name).into_owned()).collect();
        // A signature is checked against each item of an array.
        let checked: Vec<_> = params.iter().filter(|_| signature.is_some()).cloned().collect();
        let body = self.paid_body(params.len(), |guard| {
            let route = Route { gathers: true, ..Route::default() };
            let payments: Vec<_> = (checked.iter())
                .map(|name| {
                    guard.hook(Hook::Flow(Cost::default(), route.clone()), [variable(name)])
                })
                .collect();
            after(payments, if as_test { guard.condition(body) } else { guard.node(body) })
        });
        AstNode::Lambda { params, body, signature: signature.clone(), thunk: *thunk && !as_test }
    }

    /// A new lambda, whose body `build` makes from its parameters.
    pub(super) fn function(
        &mut self,
        arity: usize,
        build: impl FnOnce(&mut Self, Vec<AstNode>) -> AstNode,
    ) -> AstNode {
        let params = (0..arity).map(|_| self.temporary()).collect();
        self.function_of(params, build)
    }

    /// `$name` without a call. It passes on as many arguments as it was given.
    pub(super) fn builtin_as_value(&mut self, builtin: &'static Builtin) -> AstNode {
        self.function(builtin.arity, |guard, params| {
            let mut with = |count: usize| {
                let args = params[..count].iter().cloned().map(Argument::Guarded).collect();
                guard.builtin(builtin, None, args, false)
            };
            (2..=params.len()).fold(with(params.len().min(1)), |fewer, count| {
                choose(native("exists", vec![params[count - 1].clone()]), with(count), fewer)
            })
        })
    }

    /// A regular expression that is handed straight to a built-in function, which only needs the
    /// number of its site.
    pub(super) fn regex_as_argument(&mut self, node: &AstNode) -> AstNode {
        AstNode::Regex { pattern: self.regex(node).to_string(), flags: String::new() }
    }

    pub(super) fn regex_as_value(&mut self, node: &AstNode) -> AstNode {
        let site = self.regex(node);
        let params = vec![format!("{REGEX_PARAMETER}{site}"), self.temporary()];
        self.function_of(params, |guard, params| guard.call_site(site, params))
    }

    /// `|location|update, delete|`. The engine's own finds its targets by value, so it also changes
    /// equal objects elsewhere, and takes quadratic time.
    pub(super) fn transform(
        &mut self,
        location: &AstNode,
        update: &AstNode,
        delete: Option<&AstNode>,
    ) -> AstNode {
        self.count_function();
        self.function(1, |guard, input| {
            let (mut before, copy) = (Vec::new(), guard.hook(Hook::Unshare, input));
            let copy = guard.hold(copy, &mut before);
            let location = guard.node(location);
            let targets = guard.hook(Hook::Targets, [location]);
            let (edit, cost) = guard.priced(|guard| {
                let parts = [context(), guard.node(update)].into_iter();
                let parts = parts.chain(delete.map(|delete| guard.node(delete)));
                guard.hook(Hook::Edit, parts)
            });
            let edit = guard.hook(Hook::Flow(cost, Route::default()), [edit]);
            let steps = [copy.clone(), for_each(targets), for_each(edit)].map(PathStep::new);
            after(before, guard.hook(Hook::Patch, [copy, AstNode::Path { steps: steps.into() }]))
        })
    }

    /// A function of up to `arity` arguments that gives the truth of `test`'s result.
    pub(super) fn as_test(&mut self, test: &AstNode, arity: usize) -> AstNode {
        self.function(arity, |guard, params| {
            let with = |count: usize| call(test.clone(), params[..count].to_vec());
            let result = (2..=arity).fold(with(1), |fewer, count| {
                choose(guard.hook(Hook::Takes(count), [test.clone()]), with(count), fewer)
            });
            guard.hook(Hook::Truth, [result])
        })
    }

    pub(super) fn count_function(&mut self) {
        self.functions += 1;
        if self.functions > MOST_FUNCTIONS {
            self.refuse(None, format!("it defines more than {MOST_FUNCTIONS} functions"));
        }
    }

    fn function_of(
        &mut self,
        params: Vec<String>,
        build: impl FnOnce(&mut Self, Vec<AstNode>) -> AstNode,
    ) -> AstNode {
        let args = params.iter().map(|name| variable(name)).collect();
        let body = self.paid_body(params.len(), |guard| build(guard, args));
        AstNode::Lambda { params, body, signature: None, thunk: false }
    }

    fn paid_body(
        &mut self,
        arity: usize,
        build: impl FnOnce(&mut Self) -> AstNode,
    ) -> Box<AstNode> {
        let (sites, (body, mut cost)) = (self.sites.len(), self.priced(build));
        cost.steps += CALL_STEPS + arity as u64;
        // The engine copies the whole body, with the parts that pay for themselves, to make the
        // function.
        let nested = self.sites[sites..].iter().map(|site| match &site.hook {
            Hook::Flow(cost, _) | Hook::Select(cost, _) | Hook::Key(cost, _) => *cost,
            _ => Cost::default(),
        });
        let size = nested.chain([cost]).map(|cost| cost.steps + cost.bytes / 64).sum::<u64>();
        self.cost.steps += cost.steps.max(size / 4).min(size);
        self.largest_function = self.largest_function.max(size);
        Box::new(AstNode::Block(vec![self.pay(cost), body]))
    }

    fn regex(&mut self, node: &AstNode) -> usize {
        let position = self.positions.regex();
        self.regexes += 1;
        let pattern = match node {
            AstNode::Regex { pattern, flags } if self.regexes <= MOST_REGEXES => {
                Pattern::new(pattern, flags)
            }
            _ => Err(format!("it has more than {MOST_REGEXES} regular expressions")),
        };
        match pattern {
            Ok(pattern) => self.site(position, Hook::Regex(pattern)),
            Err(why) => {
                self.refuse(position, why);
                0
            }
        }
    }
}
