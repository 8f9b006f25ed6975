//! Tells what an expression reads and copies, by evaluating it over traces of the input.

mod calls;
mod emptiness;

use kafka_contracts_serdes::{
    RuleKind,
    internal::lineage::{Kept, Lineage, Selects, Step, Trace, Tracer, Untraceable},
    rules::FieldSite,
};

use crate::{
    eval::verdict_at,
    runtime::{Constant, FieldVariable, Options},
    syntax::{Expr, Inputs, Op, Tree},
};

type Traced = Result<Trace, Untraceable>;

pub(crate) fn of_message_rule(tree: &Tree, kind: RuleKind) -> Lineage {
    Tracer::run(kind, |tracer| {
        let mut walk = Walk { tree, tracer, variables: vec![Trace::message()] };
        let result = walk.trace(&tree.body)?;
        let Some(guard) = &tree.guard else { return Ok(result) };
        walk.read(guard)?;
        Ok(if kind == RuleKind::Condition { result } else { result.or(&Trace::message()) })
    })
}

/// The value that a false guard leaves in the field is not in it; [`selects`] tells of that.
pub(crate) fn of_field_rule(tree: &Tree, kind: RuleKind) -> Lineage {
    Tracer::run(kind, |tracer| {
        let mut walk = Walk { tree, tracer, variables: vec![Trace::message(), Trace::own_value()] };
        let Some(guard) = &tree.guard else { return walk.result(&tree.body) };
        walk.read(guard)?;
        let result = walk.branch(guard, true, &tree.body)?.unstructured(Kept::Whole);
        let keeps_value = result.own_value_kept() == Kept::Whole;
        Ok(result.or(&if keeps_value { Trace::own_value() } else { Trace::default() }))
    })
}

/// How surely a field rule acts on the field at `site`.
pub(crate) fn selects(
    tree: &Tree,
    kind: RuleKind,
    site: &FieldSite<'_>,
    options: &Options,
) -> Selects {
    let when = |test: &Expr, wanted: bool| match verdict_at(test, site, options, &tree.constants) {
        None => Selects::Sometimes,
        Some(verdict) if verdict == wanted => Selects::Always,
        Some(_) => Selects::Never,
    };
    // `name == 'ssn' ? '***' : value` is another way to write a guard.
    let is_value = |expr: &Expr| kind != RuleKind::Condition && matches!(expr.op, Op::Variable(0));
    let by_body = match (&tree.body.op, &*tree.body.operands) {
        (Op::Choose, [test, _, otherwise]) if is_value(otherwise) => when(test, true),
        (Op::Choose, [test, then, _]) if is_value(then) => when(test, false),
        _ => Selects::Always,
    };
    tree.guard.as_ref().map_or(Selects::Always, |guard| when(guard, true)).min(by_body)
}

/// The string literals in the parts of a field rule's guard that look at the field and not the record.
pub(crate) fn guard_texts(tree: &Tree) -> Vec<String> {
    let variables = [
        FieldVariable::Name,
        FieldVariable::FullName,
        FieldVariable::TypeName,
        FieldVariable::Tags,
    ];
    let of_field = variables.into_iter().map(Inputs::field).fold(Inputs::NONE, Inputs::and);
    let choice = tree.body.operands.first().filter(|_| matches!(tree.body.op, Op::Choose));
    let (mut tests, mut literals): (Vec<_>, _) =
        (tree.guard.iter().chain(choice).collect(), Vec::new());
    while let Some(test) = tests.pop() {
        let is_of_field = test.needs_only(of_field);
        if let Op::Constant(at) = test.op {
            literals.push(&tree.constants[at]);
        }
        tests.extend(test.operands.iter().filter(|it| is_of_field || !it.needs_only(Inputs::NONE)));
    }
    let items = literals.into_iter().flat_map(|it| match it {
        Constant::List(items) => &items[..],
        single => std::slice::from_ref(single),
    });
    items
        .filter_map(|it| if let Constant::Str(text) = it { Some(text.to_string()) } else { None })
        .collect()
}

struct Walk<'a> {
    tree: &'a Tree,
    tracer: &'a mut Tracer,
    /// The variables in scope, outermost first.
    variables: Vec<Trace>,
}

impl<'a> Walk<'a> {
    /// A field rule's result, which is one value.
    fn result(&mut self, body: &Expr) -> Traced {
        Ok(self.trace(body)?.unstructured(Kept::Whole))
    }

    fn trace(&mut self, expr: &Expr) -> Traced {
        let value = self.trace_unpaid(expr)?;
        self.tracer.pay_for(&value).map(|()| value)
    }

    fn trace_unpaid(&mut self, expr: &Expr) -> Traced {
        Ok(match (&expr.op, &*expr.operands) {
            (Op::Constant(_) | Op::Field(_) | Op::Now, _) => Trace::default(),
            (Op::Variable(distance), _) => self.variable(*distance).ok_or(Untraceable)?.clone(),
            (Op::Select(name), [owner]) => {
                self.trace(owner)?.member(self.tree.constants[*name].as_str().ok_or(Untraceable)?)
            }
            (Op::Has(_), [owner]) => self.trace(owner).map(|_| Trace::default())?,
            (Op::Not, [flag]) => {
                self.trace(flag).map(|flag| self.tracer.compute(&flag, Kept::Whole))?
            }
            (Op::Logic { .. } | Op::Compare(_) | Op::Matches(_), operands) => {
                operands.iter().try_for_each(|operand| self.read(operand))?;
                Trace::default()
            }
            (Op::Choose, [test, then, otherwise]) => {
                self.read(test)?;
                self.branch(test, true, then)?.or(&self.branch(test, false, otherwise)?)
            }
            (Op::Call(function), operands) => self.call(function.name, operands)?,
            (Op::List, items) => self.all_of(items)?.inside(&Step::Item),
            (Op::Map, keys_and_values) => self.map(keys_and_values)?,
            (Op::Bind, [value, body]) => {
                let value = self.trace(value)?;
                self.with(value, |walk| walk.trace(body))?
            }
            (Op::Quantify(..), [range, test]) => {
                self.for_each(range, |walk| walk.read(test).map(|()| Trace::default()))?
            }
            (Op::Collect(_), [range, test, item]) => {
                let item = self.for_each(range, |walk| walk.read(test).and(walk.trace(item)))?;
                let keeps_all = matches!(self.constant(test), Some(Constant::Bool(true)));
                if keeps_all { item } else { item.partly() }.inside(&Step::Item)
            }
            _ => return Err(Untraceable),
        })
    }

    fn read(&mut self, expr: &Expr) -> Result<(), Untraceable> {
        self.trace(expr).map(|value| self.tracer.read(&value))
    }

    /// The result of `body`, which runs only where `test` is `outcome`.
    fn branch(&mut self, test: &Expr, outcome: bool, body: &Expr) -> Traced {
        let result = self.trace(body)?;
        // What stands in for an empty value hides nothing.
        let fills_in = self.shows_value_is_empty(test, outcome);
        Ok(if fills_in { result.and(Trace::own_value()) } else { result })
    }

    fn all_of(&mut self, exprs: &[Expr]) -> Traced {
        exprs.iter().try_fold(Trace::default(), |all, expr| Ok(all.and(self.trace(expr)?)))
    }

    fn map(&mut self, keys_and_values: &[Expr]) -> Traced {
        let mut map = Trace::default();
        for [key, value] in keys_and_values.as_chunks().0 {
            let place = self.text(key).map_or(Step::Any, |name| Step::Member(name.to_owned()));
            let (key, value) = (self.trace(key)?, self.trace(value)?.inside(&place));
            self.tracer.pay_for(&value)?;
            map.add(self.tracer.compute(&key, Kept::Whole).inside(&Step::Key));
            map.add(value);
        }
        Ok(map)
    }

    /// Traces `body` with a variable that is an item if `range` is a list, and a key if it is a map.
    fn for_each(&mut self, range: &Expr, body: impl FnOnce(&mut Self) -> Traced) -> Traced {
        let range = self.trace(range)?;
        self.with(range.items().and(range.keys()), body)
    }

    fn with(&mut self, variable: Trace, body: impl FnOnce(&mut Self) -> Traced) -> Traced {
        self.variables.push(variable);
        let result = body(self);
        self.variables.pop();
        result
    }

    fn variable(&self, distance: usize) -> Option<&Trace> {
        self.variables.iter().nth_back(distance)
    }

    fn constant(&self, expr: &Expr) -> Option<&'a Constant> {
        if let Op::Constant(index) = expr.op { self.tree.constants.get(index) } else { None }
    }

    fn text(&self, expr: &Expr) -> Option<&'a str> {
        self.constant(expr)?.as_str()
    }
}
