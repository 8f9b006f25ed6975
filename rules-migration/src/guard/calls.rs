//! Guards calls, partial applications and `~>`.

use jsonata_core::ast::{AstNode, BinaryOp, PathStep};
use kafka_contracts_serdes::support::did_you_mean;

use super::{
    Guard, HOOK, Hook,
    nodes::{after, call, choose, context, keep_array, native, variable},
    private_name,
};
use crate::run::Builtin;

/// An argument, before or after the rewrite.
pub(super) enum Argument<'a> {
    Source(&'a AstNode),
    Guarded(AstNode),
}

impl Guard<'_> {
    /// A call, with `first` before its own arguments. With `keeps`, a result of one item stays an
    /// array, for the filter or `[]` that follows.
    pub(super) fn call(&mut self, first: Option<AstNode>, node: &AstNode, keeps: bool) -> AstNode {
        let (AstNode::Function { args, .. } | AstNode::Call { args, .. }) = node else {
            return self.node(node);
        };
        let is_partial = args.contains(&AstNode::Placeholder);
        let all = first.map(Argument::Guarded).into_iter().chain(args.iter().map(Argument::Source));
        let (position, callee) = match node {
            AstNode::Function { name, is_builtin: true, .. } => {
                let position = self.positions.call(name);
                match Builtin::named(name).filter(|_| !self.variables.contains(name)) {
                    Some(builtin) if is_partial => {
                        return self.partial(Vec::new(), args, |guard, args| {
                            let args = args.into_iter().map(Argument::Guarded).collect();
                            guard.builtin(builtin, position, args, false)
                        });
                    }
                    Some(builtin) => return self.builtin(builtin, position, all.collect(), keeps),
                    None => (position, self.known_function(name, position)),
                }
            }
            // `name(…)` calls a member of the context. The engine explains a forgotten `$`.
            AstNode::Function { name, .. } => {
                if name.starts_with(HOOK) {
                    self.refuse(None, "a function's name cannot begin with U+0000");
                }
                let args = all.map(|argument| self.argument(argument)).collect();
                return AstNode::Function { name: name.clone(), args, is_builtin: false };
            }
            AstNode::Call { procedure, .. } => (None, self.node(procedure)),
            _ => return self.node(node),
        };
        if is_partial {
            let mut before = Vec::new();
            let callee = self.hook_at(position, Hook::Callable("T1008"), [callee]);
            let callee = self.hold(callee, &mut before);
            return self.partial(before, args, |_, args| call(callee, args));
        }
        let callee = self.hook_at(position, Hook::Callable("T1006"), [callee]);
        call(callee, all.map(|argument| self.argument(argument)).collect())
    }

    /// `lhs ~> rhs`: a call with one more argument, or else an application or a composition.
    pub(super) fn pipe(&mut self, lhs: &AstNode, rhs: &AstNode) -> AstNode {
        let lhs = self.node(lhs);
        let position = self.positions.operator(BinaryOp::ChainPipe);
        let (target, steps) = match rhs {
            AstNode::Path { steps } if steps.len() == 1 => (&steps[0].node, Some(steps)),
            _ => (rhs, None),
        };
        if let AstNode::Function { args, .. } | AstNode::Call { args, .. } = target
            && !args.contains(&AstNode::Placeholder)
        {
            let call = self.call(Some(lhs), target, steps.is_some());
            let Some(steps) = steps else { return call };
            let stages = self.stages(steps, 0);
            return AstNode::Path { steps: vec![PathStep { stages, ..PathStep::new(call) }] };
        }
        let (mut before, rhs) = (Vec::new(), self.node(rhs));
        let rhs = self.hook_at(position, Hook::Callable("T2006"), [rhs]);
        let (lhs, rhs) = (self.hold(lhs, &mut before), self.hold(rhs, &mut before));
        self.count_function();
        let composed = self.function(1, |_, args| call(rhs.clone(), vec![call(lhs.clone(), args)]));
        let composes = self.hook(Hook::IsFunction, [lhs.clone()]);
        after(before, choose(composes, composed, call(rhs, vec![lhs])))
    }

    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        position: Option<usize>,
        args: Vec<Argument<'_>>,
        keeps: bool,
    ) -> AstNode {
        let mut before = Vec::new();
        let call = match (builtin.name, args.len()) {
            // These take constant time and do not look at a number's value.
            ("count" | "exists" | "type" | "random" | "millis", _) => {
                native(builtin.name, args.into_iter().map(|arg| self.argument(arg)).collect())
            }
            ("map" | "filter" | "reduce" | "each" | "sift" | "single", _) | ("sort", 2..) => {
                self.higher_order(builtin, position, args, &mut before)
            }
            ("eval", _) => {
                let empty = self.function(0, |_, _| AstNode::Null);
                let args: Vec<_> = args.into_iter().map(|arg| self.argument(arg)).collect();
                let args = [empty, context()].into_iter().chain(args);
                call(self.hook_at(position, Hook::Eval, args), Vec::new())
            }
            _ => {
                let takes_regex =
                    matches!(builtin.name, "contains" | "split" | "match" | "replace");
                let guard_argument = |argument| match argument {
                    Argument::Source(regex @ AstNode::Regex { .. }) if takes_regex => {
                        self.regex_as_argument(regex)
                    }
                    other => self.argument(other),
                };
                let args: Vec<_> = args.into_iter().map(guard_argument).collect();
                if matches!(builtin.name, "match" | "replace") {
                    self.search(builtin, position, args, &mut before)
                } else {
                    self.hosted(builtin, position, args)
                }
            }
        };
        match call {
            AstNode::Conditional { condition, then_branch, else_branch: Some(other) } if keeps => {
                after(before, choose(*condition, keep_array(*then_branch), keep_array(*other)))
            }
            call => after(before, if keeps { keep_array(call) } else { call }),
        }
    }

    fn hosted(
        &mut self,
        builtin: &'static Builtin,
        position: Option<usize>,
        args: Vec<AstNode>,
    ) -> AstNode {
        self.hook_at(position, Hook::Builtin(builtin), [context()].into_iter().chain(args))
    }

    /// The engine evaluates the arguments of these functions twice, so it only gets variables and
    /// lambdas.
    fn higher_order(
        &mut self,
        builtin: &'static Builtin,
        position: Option<usize>,
        mut args: Vec<Argument<'_>>,
        before: &mut Vec<AstNode>,
    ) -> AstNode {
        if matches!(builtin.name, "each" | "sift") && args.len() == 1 {
            args.insert(0, Argument::Guarded(context()));
        }
        let is_test = matches!(builtin.name, "filter" | "sift" | "single" | "sort");
        let guard_argument = |(at, argument)| match (at, argument) {
            (1, Argument::Source(lambda @ AstNode::Lambda { .. })) => {
                self.callback(lambda, is_test)
            }
            (0, collection) => {
                let collection = self.argument(collection);
                let collection = self.hook_at(position, Hook::Visit, [collection]);
                self.hold(collection, before)
            }
            (1, function) => {
                let function = self.argument(function);
                let function = self.hook_at(position, Hook::Callable("T0410"), [function]);
                let function = self.hold(function, before);
                let arity = if builtin.name == "sort" { 2 } else { 3 };
                if is_test { self.as_test(&function, arity) } else { function }
            }
            (_, other) => {
                let other = self.argument(other);
                self.hold(other, before)
            }
        };
        native(builtin.name, args.into_iter().enumerate().map(guard_argument).collect())
    }

    /// `$match` and `$replace`, which only the engine can run when they have to call a function.
    fn search(
        &mut self,
        builtin: &'static Builtin,
        position: Option<usize>,
        mut args: Vec<AstNode>,
        before: &mut Vec<AstNode>,
    ) -> AstNode {
        let required = builtin.required;
        let is_literal = |arg: &AstNode| {
            matches!(arg, AstNode::String(_) | AstNode::Regex { .. } | AstNode::Number(_))
        };
        if args.len() + 1 == required && !args.iter().all(is_literal) {
            args.insert(0, context());
        }
        if args.get(1..required).is_none_or(|functions| functions.iter().all(is_literal)) {
            return self.hosted(builtin, position, args);
        }
        let args: Vec<_> = args.into_iter().map(|arg| self.hold(arg, before)).collect();
        let (text, pattern) = (&args[0], &args[1]);
        let mut native_args = args.clone();
        native_args[1] = self.hook_at(position, Hook::Matcher, [text.clone(), pattern.clone()]);
        if builtin.name == "replace" {
            native_args[2] = self.function(1, |guard, found| {
                let is_function = guard.hook(Hook::IsFunction, [args[2].clone()]);
                let result =
                    choose(is_function, call(args[2].clone(), found.clone()), AstNode::Null);
                let parts = [text, pattern, &found[0], &args[2], &result].map(AstNode::clone);
                guard.hook_at(position, Hook::Replacement, parts)
            });
        }
        let calls_back = self.hook(Hook::CallsBack, args[1..required].to_vec());
        choose(calls_back, native(builtin.name, native_args), self.hosted(builtin, position, args))
    }

    /// A function of the `?` among `args`. The others are evaluated now.
    fn partial(
        &mut self,
        mut before: Vec<AstNode>,
        args: &[AstNode],
        build: impl FnOnce(&mut Self, Vec<AstNode>) -> AstNode,
    ) -> AstNode {
        self.count_function();
        let hold = |arg: &AstNode| {
            (*arg != AstNode::Placeholder).then(|| {
                let arg = self.node(arg);
                self.hold(arg, &mut before)
            })
        };
        let given: Vec<_> = args.iter().map(hold).collect();
        let open = given.iter().filter(|arg| arg.is_none()).count();
        let function = self.function(open, |guard, params| {
            let mut params = params.into_iter();
            build(
                guard,
                given.into_iter().filter_map(|arg| arg.or_else(|| params.next())).collect(),
            )
        });
        after(before, function)
    }

    fn known_function(&mut self, name: &str, position: Option<usize>) -> AstNode {
        if !name.is_empty() && !self.variables.contains(name) {
            let known = Builtin::names().chain(self.variables.iter().map(String::as_str));
            let hint = did_you_mean(name, known);
            self.refuse(position, format!("T1006: there is no function `${name}`{hint}"));
        }
        variable(&private_name(name))
    }

    fn argument(&mut self, argument: Argument<'_>) -> AstNode {
        match argument {
            Argument::Source(node) => self.node(node),
            Argument::Guarded(node) => node,
        }
    }
}
