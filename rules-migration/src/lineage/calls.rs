//! Traces calls, and knows what each built-in function keeps of its arguments.

use kafka_contracts_serdes::internal::lineage::{Kept, Step, Trace, Untraceable};

use super::{Abstract, Function, Known, Scope, Traced, Walk, objects::Edit, operators::boolean};
use crate::program::{Builtin, Call, Node};

/// How many turns `$reduce` gets to reach a result that another turn would not add to.
const REDUCE_TURNS: usize = 8;

impl<'a> Walk<'a, '_> {
    pub(super) fn call(&mut self, call: &'a Call, scope: &Scope<'a>) -> Traced<'a> {
        let (callee, args) =
            (self.trace(&call.callee, scope)?, self.trace_all(&call.arguments, scope)?);
        match &callee.known {
            Known::Function(function) if let Function::Builtin(builtin) = **function => {
                self.builtin(builtin, args, &scope.context)
            }
            _ => self.apply(&callee, args),
        }
    }

    /// `left ~> rhs`.
    pub(super) fn pipe(
        &mut self,
        left: Abstract<'a>,
        rhs: &'a Node,
        scope: &Scope<'a>,
    ) -> Traced<'a> {
        left.data()?;
        let function = self.trace(rhs, scope)?;
        self.apply(&function, vec![left])
    }

    /// Calls a test, and gives its result if that is the same in every record.
    pub(super) fn passes(
        &mut self,
        test: &Abstract<'a>,
        args: Vec<Abstract<'a>>,
    ) -> Result<Option<bool>, Untraceable> {
        let result = self.apply(test, args)?;
        self.tracer.read(&result.trace);
        Ok(result.truth())
    }

    fn apply(&mut self, function: &Abstract<'a>, mut args: Vec<Abstract<'a>>) -> Traced<'a> {
        let Known::Function(function) = &function.known else { return Err(Untraceable) };
        args.iter().try_for_each(|arg| self.tracer.pay_for(&arg.trace))?;
        self.nested(|walk| match &**function {
            // A callback gets no context.
            Function::Builtin(builtin) => {
                args.truncate(builtin.arity.max(1));
                walk.builtin(builtin, args, &Abstract::default())
            }
            Function::Lambda { params, body, scope } => {
                walk.tracer.pay(params.len())?;
                let (mut scope, mut args) = (scope.clone(), args.into_iter());
                for name in *params {
                    scope.bind(name, args.next().unwrap_or_default())?;
                }
                walk.block(std::slice::from_ref(body), &scope)
            }
            Function::Regex => walk.compute(&args, Kept::Part).map(Abstract::from),
            Function::Transform([location, update, delete], scope) => {
                let input = args.first().ok_or(Untraceable)?.data()?;
                walk.transform(input, location, Edit { update, delete }, scope)
            }
        })
    }

    fn builtin(
        &mut self,
        builtin: &Builtin,
        mut args: Vec<Abstract<'a>>,
        context: &Abstract<'a>,
    ) -> Traced<'a> {
        if builtin.takes_context() && may_leave_out_first(builtin, &args, context) {
            self.tracer.pay_for(&context.trace)?;
            args.insert(0, context.clone());
        }
        let list = |items: Trace| Abstract::from(items.inside(&Step::Item));
        let index = || Abstract::constant(Known::Number);
        let item = |array: &Abstract<'a>| Abstract::from(array.trace.items());
        Ok(match (builtin.name, &*args) {
            ("eval", _) => return Err(Untraceable),
            ("count", _) => index(),
            ("exists", _) => boolean(None),
            ("not", [test]) if let Some(truth) = test.truth() => boolean(Some(!truth)),
            ("merge", [objects]) => self.merge(objects)?,
            ("sift", [object, test]) => self.sift(object, test)?,
            ("lookup", [object, Abstract { known: Known::Literal(name), .. }]) => {
                object.trace.member(name).into()
            }
            ("lookup", [object, key]) => {
                self.tracer.read(&key.trace);
                object.trace.through_lists().children().partly().into()
            }
            ("keys", [object]) => list(object.trace.through_lists().keys()),
            ("each", [object, function]) => {
                let members = object.trace.through_lists();
                let args = vec![members.children().into(), members.keys().into(), object.clone()];
                list(self.apply(function, args)?.data()?.clone())
            }
            ("map", [array, function]) => list(
                self.apply(function, vec![item(array), index(), array.clone()])?.data()?.clone(),
            ),
            ("filter" | "single", [array, test]) => {
                self.passes(test, vec![item(array), index(), array.clone()])?;
                array.data()?.partly().into()
            }
            ("sort", [array, order]) => {
                self.passes(order, vec![item(array), item(array)])?;
                array.data()?.clone().into()
            }
            ("sort" | "distinct", [array]) => {
                self.tracer.read(&array.trace);
                array.data()?.clone().into()
            }
            ("reverse" | "shuffle" | "single" | "spread", [array]) => array.data()?.clone().into(),
            ("append" | "zip", arrays) => {
                let mut items = Trace::default();
                for array in arrays {
                    items.add(array.data()?.items());
                }
                list(if builtin.name == "zip" { items.partly().inside(&Step::Item) } else { items })
            }
            ("reduce", [array, function, start @ ..]) => {
                self.reduce(array, function, start.first())?
            }
            (name, args) => Abstract {
                trace: self.compute(args, kept_by(name))?,
                known: type_of_result(name),
                is_defined: matches!(name, "now" | "millis" | "random"),
            },
        })
    }

    fn reduce(
        &mut self,
        array: &Abstract<'a>,
        function: &Abstract<'a>,
        start: Option<&Abstract<'a>>,
    ) -> Traced<'a> {
        let item = array.data()?.items();
        let mut total = match start {
            Some(start) if start.is_defined => start.data()?.partly(),
            _ => start.map_or(&item, |start| &start.trace).or(&item).partly(),
        };
        for _ in 0..REDUCE_TURNS {
            let index = Abstract::constant(Known::Number);
            let args = vec![total.clone().into(), item.clone().into(), index, array.clone()];
            let next = self.apply(function, args)?.data()?.partly().and(total.clone());
            if next == total {
                return Ok(total.into());
            }
            total = next;
        }
        Err(Untraceable)
    }

    /// A result that is made from the content of `args`. A function among them, as `$replace` takes
    /// one, is given parts of the others and adds its own result.
    fn compute(&mut self, args: &[Abstract<'a>], kept: Kept) -> Result<Trace, Untraceable> {
        let mut all = args.iter().fold(Trace::default(), |all, arg| all.and(arg.trace.clone()));
        let part = Abstract::from(all.unstructured(Kept::Part));
        for function in args.iter().filter(|arg| arg.data().is_err()) {
            all.add(self.apply(function, vec![part.clone()])?.data()?.clone());
        }
        Ok(self.tracer.compute(&all, kept))
    }
}

/// Whether the context may stand for the first argument. For some functions the types of the given
/// arguments decide that, as in `$substring(0, 3)` and `$substring(name, 3)`.
fn may_leave_out_first(builtin: &Builtin, args: &[Abstract<'_>], context: &Abstract<'_>) -> bool {
    let [first, rest @ ..] = args else { return true };
    if args.len() < builtin.required {
        return true;
    }
    let may_be_number = |arg: &Abstract<'_>| matches!(arg.known, Known::Nothing | Known::Number);
    let may_be_second = match builtin.name {
        "substring" | "pad" => may_be_number(first),
        "split" => rest.iter().all(may_be_number),
        "match" | "replace" => first.data().is_err(),
        "fromMillis" | "formatNumber" => !matches!(first.known, Known::Number),
        _ => false,
    };
    // The context has to be a string or a number for this.
    let is_moved = matches!(first.known, Known::Nothing);
    may_be_second
        && args.len() < builtin.arity
        && !(is_moved && first.trace.holds_a_member_of(&context.trace))
}

/// A function that is not listed is taken to pass on a part of each argument.
fn kept_by(function: &str) -> Kept {
    match function {
        "length" | "contains" | "boolean" | "not" | "type" | "assert" | "error" => Kept::Nothing,
        "string" | "number" | "trim" | "lowercase" | "uppercase" | "pad" => Kept::Whole,
        _ => Kept::Part,
    }
}

fn type_of_result<'a>(function: &str) -> Known<'a> {
    match function {
        "string" | "trim" | "lowercase" | "uppercase" | "pad" | "substring" | "substringBefore"
        | "substringAfter" | "replace" | "join" | "now" | "fromMillis" | "formatNumber"
        | "formatInteger" | "formatBase" | "base64encode" | "base64decode" => Known::Text,
        "number" | "length" | "millis" | "toMillis" | "random" | "round" | "floor" | "ceil"
        | "abs" | "sum" | "min" | "max" | "average" => Known::Number,
        _ => Known::Nothing,
    }
}
