//! Functions as values, and calling them.

use std::ptr::from_ref;

use super::{Answer, Failure, Item, Kind, Run, Scope, meter::List, scope::Bindings};
use crate::program::{Builtin, Call, Lambda, Node, Parameter, Pattern, Signature};

const CALL_STEPS: u64 = 16;

#[derive(Clone, Copy)]
pub(super) enum Function<'a> {
    Builtin(&'static Builtin),
    Lambda(&'a Lambda, &'a Closure<'a>),
    Transform(&'a [Node; 3], &'a Closure<'a>),
    Regex(&'a Pattern),
    /// A function and its arguments, with `None` for each `?`.
    Partial(&'a (Function<'a>, &'a [Option<Item<'a>>])),
    /// `first ~> second`.
    Chain(&'a [Function<'a>; 2]),
}

/// Where a function was made.
pub(super) struct Closure<'a> {
    pub context: Item<'a>,
    pub scope: &'a Scope<'a>,
}

impl Function<'_> {
    /// A function equals only itself.
    pub fn address(self) -> *const () {
        match self {
            Self::Builtin(builtin) => from_ref(builtin).cast(),
            Self::Lambda(_, closure) | Self::Transform(_, closure) => from_ref(closure).cast(),
            Self::Regex(pattern) => from_ref(pattern).cast(),
            Self::Partial(partial) => from_ref(partial).cast(),
            Self::Chain(chain) => from_ref(chain).cast(),
        }
    }

    /// How many arguments it takes as a callback.
    pub fn arity(self) -> usize {
        match self {
            Self::Builtin(builtin) => builtin.arity,
            Self::Lambda(lambda, _) => lambda.parameters.len(),
            Self::Partial((_, given)) => given.iter().filter(|it| it.is_none()).count(),
            Self::Transform(..) | Self::Regex(_) | Self::Chain(_) => 1,
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn call_node(
        &self,
        call: &'a Call,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<Item<'a>> {
        let (function, args) = self.operands(call, context, scope)?;
        if call.is_partial {
            let given = (call.arguments.iter().zip(&args))
                .map(|(node, arg)| Ok((!matches!(node, Node::Placeholder)).then_some(*arg)));
            let given = self.collect(given)?.into_bump_slice();
            return Ok(Item::Function(Function::Partial(self.alloc((function, given))?)));
        }
        self.call(function, &args, context, Some(scope)).map_err(|it| it.at(call.position))
    }

    fn operands(
        &self,
        call: &'a Call,
        context: Item<'a>,
        scope: &'a Scope<'a>,
    ) -> Answer<(Function<'a>, List<'a>)> {
        let Item::Function(function) = self.evaluate(&call.callee, context, scope)? else {
            let lacks_dollar = matches!(&call.callee, Node::Name(name)
                if Builtin::named(name).is_some() || self.variable(scope, name)?.is_some());
            let codes = if lacks_dollar { ["T1005", "T1007"] } else { ["T1006", "T1008"] };
            return Err(Failure::Code(codes[usize::from(call.is_partial)].into()).at(call.position));
        };
        let args = call.arguments.iter().map(|arg| self.evaluate(arg, context, scope));
        Ok((function, self.collect(args)?))
    }

    /// Calls a function that was handed over as a value, so the call has no context.
    pub(super) fn apply(&self, function: Function<'a>, args: &[Item<'a>]) -> Answer<Item<'a>> {
        Ok(self.call(function, args, Item::Undefined, None)?.collapsed())
    }

    /// Calls a function with its first argument, and as many of the others as it takes.
    pub(super) fn call_back(&self, function: Function<'a>, args: &[Item<'a>]) -> Answer<Item<'a>> {
        self.apply(function, &args[..function.arity().max(1).min(args.len())])
    }

    fn call(
        &self,
        function: Function<'a>,
        args: &[Item<'a>],
        context: Item<'a>,
        scope: Option<&'a Scope<'a>>,
    ) -> Answer<Item<'a>> {
        if self.calls.get() > self.settings.max_depth {
            return Err(Failure::Recursion);
        }
        self.meter.spend(CALL_STEPS, 0)?;
        let arg = |at: usize| args.get(at).copied().unwrap_or(Item::Undefined);
        self.calls.update(|calls| calls + 1);
        let result = self.nested(|| match function {
            Function::Builtin(builtin) => self.builtin(builtin, args, context, scope),
            Function::Lambda(lambda, closure) => self.lambda(lambda, closure, args, context),
            Function::Transform(parts, closure) => self.transform(parts, arg(0), closure.scope),
            Function::Regex(pattern) => self.first_match(pattern, arg(0), arg(1)),
            Function::Partial((function, given)) => {
                let mut open = args.iter().copied();
                let all = given.iter().map(|it| it.or_else(|| open.next()));
                let all = self.collect(all.map(|arg| Ok(arg.unwrap_or(Item::Undefined))))?;
                self.call(*function, &all, context, scope)
            }
            Function::Chain([first, second]) => {
                self.apply(*second, &[self.apply(*first, &[arg(0)])?])
            }
        });
        self.calls.update(|calls| calls - 1);
        result
    }

    /// A call of another lambda that ends the body takes this call's place, and so adds no depth.
    fn lambda(
        &self,
        lambda: &'a Lambda,
        closure: &'a Closure<'a>,
        args: &[Item<'a>],
        context: Item<'a>,
    ) -> Answer<Item<'a>> {
        let (mut body, mut scope) = (&lambda.body, self.enter(lambda, closure, args, context)?);
        let mut context = closure.context;
        loop {
            (body, scope) = self.up_to_last(body, context, scope)?;
            let call = match body {
                Node::Call(call) if !call.is_partial => call,
                _ => return self.evaluate(body, context, scope),
            };
            let (function, args) = self.operands(call, context, scope)?;
            let locate = |failure: Failure| failure.at(call.position);
            let Function::Lambda(lambda, closure) = function else {
                let result = self.call(function, &args, context, Some(scope));
                return result.map(Item::collapsed).map_err(locate);
            };
            self.meter.spend(CALL_STEPS, 0)?;
            scope = self.enter(lambda, closure, &args, context).map_err(locate)?;
            (body, context) = (&lambda.body, closure.context);
        }
    }

    /// The scope in which the body of `lambda` runs.
    fn enter(
        &self,
        lambda: &'a Lambda,
        closure: &'a Closure<'a>,
        args: &[Item<'a>],
        context: Item<'a>,
    ) -> Answer<&'a Scope<'a>> {
        let checked =
            lambda.signature.as_ref().map(|it| self.check(it, args, context)).transpose()?;
        let (mut args, mut own) = (checked.as_deref().unwrap_or(args).iter(), Bindings::default());
        for name in &lambda.parameters {
            own = self.with_binding(own, name, args.next().copied().unwrap_or(Item::Undefined))?;
        }
        self.scope(closure.scope, own)
    }

    /// The arguments as `signature` asks for them: at least one for each parameter, with the
    /// context in place of one that is left out.
    pub(super) fn check(
        &self,
        signature: &Signature,
        mut args: &[Item<'a>],
        context: Item<'a>,
    ) -> Answer<List<'a>> {
        let parameters = &signature.parameters;
        let mut counts = self.collect(parameters.iter().map(|_| Ok(0)))?;
        if !self.distribute(parameters, args, &mut counts)? {
            return Failure::code("T0410");
        }
        let mut checked = self.list(parameters.len())?;
        for (parameter, count) in parameters.iter().zip(counts) {
            let own;
            (own, args) = args.split_at(count);
            match own {
                [] if !parameter.takes_context => {}
                [] if takes(parameter, context) => self.push(&mut checked, context.as_value())?,
                [] => return Failure::code("T0411"),
                _ => {}
            }
            for arg in own {
                if let (Some(letter), true) = (parameter.item_type, parameter.is_array) {
                    self.meter.spend(arg.items().len() as u64, 0)?;
                    if arg.items().iter().any(|item| item.type_names().0 != letter) {
                        return Failure::code("T0412");
                    }
                }
                let wraps = parameter.is_array && !matches!(arg, Item::Array(..) | Item::Undefined);
                self.push(&mut checked, if wraps { self.only(*arg, Kind::Plain)? } else { *arg })?;
            }
        }
        checked.resize(checked.len().max(parameters.len()), Item::Undefined);
        Ok(checked)
    }

    /// Finds how many arguments each parameter gets, giving earlier ones as many as can be.
    fn distribute(
        &self,
        parameters: &[Parameter],
        args: &[Item<'a>],
        counts: &mut [usize],
    ) -> Answer<bool> {
        let [first, others @ ..] = parameters else { return Ok(args.is_empty()) };
        let offered = args.iter().take(if first.repeats { args.len() } else { 1 });
        let most = offered.take_while(|arg| takes(first, **arg)).count();
        self.meter.read_text((1 + most) * first.types.len())?;
        for count in (usize::from(!first.is_optional && !first.takes_context)..=most).rev() {
            counts[0] = count;
            if self.nested(|| self.distribute(others, &args[count..], &mut counts[1..]))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn takes(parameter: &Parameter, value: Item<'_>) -> bool {
    parameter.types.contains(value.type_names().0)
}
