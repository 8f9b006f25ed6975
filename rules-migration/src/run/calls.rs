//! Functions as values, and calling them.

use super::{Answer, Env, Failure, Item, Kind, Run, Scope, meter::List, scope::Bindings};
use crate::program::{Builtin, Call, Finder, Lambda, Node, Parameter, Signature};

const CALL_STEPS: u64 = 16;

/// A lambda, and where it was made.
type Closure<'a> = (&'a Lambda, Env<'a>);

pub(super) enum Function<'a> {
    Builtin(&'static Builtin),
    Lambda(Closure<'a>),
    Transform(&'a [Node; 3], Scope<'a>),
    Regex(&'a Finder),
    /// A function and its arguments, with `None` for each `?`.
    Partial(&'a Function<'a>, &'a [Option<Item<'a>>]),
    /// `first ~> second`.
    Chain(&'a Function<'a>, &'a Function<'a>),
}

impl Function<'_> {
    /// How many arguments it takes as a callback.
    pub fn arity(&self) -> usize {
        match self {
            Self::Builtin(builtin) => builtin.arity,
            Self::Lambda((lambda, _)) => lambda.parameters.len(),
            Self::Partial(_, given) => given.iter().filter(|it| it.is_none()).count(),
            Self::Transform(..) | Self::Regex(_) | Self::Chain(..) => 1,
        }
    }
}

impl<'a> Run<'a> {
    pub fn function(&self, function: Function<'a>) -> Answer<Item<'a>> {
        self.alloc(function).map(Item::Function)
    }

    pub fn call_node(&self, call: &'a Call, env: Env<'a>) -> Answer<Item<'a>> {
        let (function, args) = self.operands(call, env)?;
        if call.is_partial {
            let given = (call.arguments.iter().zip(&args))
                .map(|(node, arg)| Ok((!matches!(node, Node::Placeholder)).then_some(*arg)));
            let given = self.collect(given)?.into_bump_slice();
            return self.function(Function::Partial(function, given));
        }
        self.call(function, &args, env).map_err(|it| it.at(call.position))
    }

    fn operands(&self, call: &'a Call, env: Env<'a>) -> Answer<(&'a Function<'a>, List<'a>)> {
        let Item::Function(function) = self.evaluate(&call.callee, env)? else {
            let lacks_dollar = matches!(&call.callee, Node::Name(name, _)
                if Builtin::named(name).is_some() || self.variable(env.scope, name)?.is_some());
            let codes = if lacks_dollar { ["T1005", "T1007"] } else { ["T1006", "T1008"] };
            let code = codes[usize::from(call.is_partial)];
            return Err(Failure::Code(code).at(call.position));
        };
        Ok((function, self.collect(call.arguments.iter().map(|arg| self.evaluate(arg, env)))?))
    }

    /// Calls a function that was handed over as a value, so the call has no context.
    pub fn apply(&self, function: &Function<'a>, args: &[Item<'a>]) -> Answer<Item<'a>> {
        Ok(self.call(function, args, self.globals.at(Item::Undefined))?.collapsed())
    }

    /// Calls a function with its first argument, and as many of the others as it takes.
    pub fn call_back(&self, function: &Function<'a>, args: &[Item<'a>]) -> Answer<Item<'a>> {
        self.apply(function, &args[..function.arity().max(1).min(args.len())])
    }

    fn call(&self, function: &Function<'a>, args: &[Item<'a>], env: Env<'a>) -> Answer<Item<'a>> {
        if self.calls.get() > self.settings.max_depth {
            return Err(Failure::Recursion);
        }
        self.meter.spend(CALL_STEPS, 0)?;
        let arg = |at: usize| args.get(at).copied().unwrap_or(Item::Undefined);
        self.calls.update(|calls| calls + 1);
        let result = self.nested(|| match *function {
            Function::Builtin(builtin) => self.builtin(builtin, args, env),
            Function::Lambda(it) => self.body(&it.0.body, self.enter(it, args, env.context)?),
            Function::Transform(parts, scope) => self.transform(parts, scope.at(arg(0))),
            Function::Regex(it) => self.first_match(it, arg(0), arg(1).to_f64()?.unwrap_or(0.0)),
            Function::Partial(function, given) => {
                let mut open = (0..).map(arg);
                let all = given.iter().map(|it| it.or_else(|| open.next()).ok_or(Failure::Crashed));
                self.call(function, &self.collect(all)?, env)
            }
            Function::Chain(first, second) => self.apply(second, &[self.apply(first, &[arg(0)])?]),
        });
        self.calls.update(|calls| calls - 1);
        result
    }

    /// A call of another lambda that ends the body takes this call's place, and so adds no depth.
    fn body(&self, mut body: &'a Node, mut env: Env<'a>) -> Answer<Item<'a>> {
        loop {
            (body, env) = self.up_to_last(body, env)?;
            let call = match body {
                Node::Call(call) if !call.is_partial => call,
                _ => return self.evaluate(body, env),
            };
            let (function, args) = self.operands(call, env)?;
            let locate = |failure: Failure| failure.at(call.position);
            let Function::Lambda(closure) = *function else {
                return self.call(function, &args, env).map(Item::collapsed).map_err(locate);
            };
            self.meter.spend(CALL_STEPS, 0)?;
            (body, env) =
                (&closure.0.body, self.enter(closure, &args, env.context).map_err(locate)?);
        }
    }

    /// Where the body of a lambda runs. The `context` of its call only fills in an argument.
    fn enter(&self, closure: Closure<'a>, args: &[Item<'a>], context: Item<'a>) -> Answer<Env<'a>> {
        let (Lambda { parameters, signature, .. }, made) = closure;
        let checked = signature.as_ref().map(|it| self.check(it, args, context)).transpose()?;
        let (mut args, mut own) = (checked.as_deref().unwrap_or(args).iter(), Bindings::default());
        for name in parameters {
            self.add(&mut own, name, args.next().copied().unwrap_or(Item::Undefined))?;
        }
        Ok(self.scope(made.scope, own)?.at(made.context))
    }

    /// The arguments as `signature` asks for them: at least one for each parameter, with the
    /// context in place of one that is left out.
    pub fn check(
        &self,
        signature: &Signature,
        mut args: &[Item<'a>],
        context: Item<'a>,
    ) -> Answer<List<'a>> {
        let parameters = &signature.parameters;
        let mut counts = self.collect(parameters.iter().map(|_| Ok(0)))?;
        if !self.allot(parameters, args, &mut counts)? {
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
    fn allot(&self, wanted: &[Parameter], args: &[Item<'a>], counts: &mut [usize]) -> Answer<bool> {
        let [first, others @ ..] = wanted else { return Ok(args.is_empty()) };
        let offered = args.iter().take(if first.repeats { args.len() } else { 1 });
        let most = offered.take_while(|arg| takes(first, **arg)).count();
        self.meter.read_text((1 + most) * first.types.len())?;
        for count in (usize::from(!first.is_optional && !first.takes_context)..=most).rev() {
            counts[0] = count;
            if self.nested(|| self.allot(others, &args[count..], &mut counts[1..]))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn takes(parameter: &Parameter, value: Item<'_>) -> bool {
    parameter.types.contains(value.type_names().0)
}
