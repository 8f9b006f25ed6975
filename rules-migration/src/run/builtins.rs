//! Sends each built-in function to its implementation, and runs `$eval`.

use std::time::{SystemTime, UNIX_EPOCH};

use typed_arena::Arena;

use super::{Answer, Env, Failure, Item, Kind, Run, meter::ITEM, scope::Bindings};
use crate::{
    program::{Builtin, Family},
    syntax,
};

impl<'a> Run<'a> {
    pub fn builtin(&self, builtin: &Builtin, args: &[Item<'a>], env: Env<'a>) -> Answer<Item<'a>> {
        let name = builtin.name;
        // The lineage does not expect these calls to take the context for their first argument.
        let args = match (name, args) {
            ("replace", [Item::String(..), _, Item::Number(_)]) => return Failure::code("T0410"),
            ("pad", [text @ Item::String(..), Item::Undefined, ..]) => return Ok(*text),
            _ => self.check(&builtin.signature, args, env.context)?,
        };
        match (builtin.family, &*args) {
            (Family::Other, _) => self.other_function(name, &args, env),
            (_, [Item::Undefined, ..]) => Ok(Item::Undefined),
            (Family::Collection, _) => self.on_collection(name, &args),
            (Family::Math, [Item::Number(number), rest @ ..]) => self.math(name, *number, rest),
            (Family::Picture, _) => self.formatted(name, &args),
            (Family::Search, [Item::String(text, _), rest @ ..]) => self.search(name, text, rest),
            (Family::Text, [Item::String(text, _), rest @ ..]) => self.on_text(name, text, rest),
            _ => Failure::code("T0410"),
        }
    }

    fn other_function(&self, name: &str, args: &[Item<'a>], env: Env<'a>) -> Answer<Item<'a>> {
        let [first, second] = [0, 1].map(|at| args.get(at).copied().unwrap_or(Item::Undefined));
        Ok(match name {
            "exists" => Item::Bool(first.is_defined()),
            "count" => Item::count(first.items().len()),
            "error" => return Failure::code("D3137"),
            "assert" if self.truth(first, 0)? => Item::Undefined,
            "assert" => return Failure::code("D3141"),
            "random" => Item::float(rand::random()),
            "millis" => self.millis(),
            "now" => self.formatted("fromMillis", &[self.millis(), first, second])?,
            "append" if !first.is_defined() => second,
            "append" if !second.is_defined() => first,
            "append" => self.concatenate(args)?,
            "zip" => self.zip(args)?,
            _ if !first.is_defined() => first,
            "type" => Item::text(first.type_names().1),
            "boolean" | "not" => Item::Bool(self.truth(first, 0)? == (name == "boolean")),
            "string" => self.stringify(first, self.truth(second, 0)?)?,
            "number" => Item::Number(self.to_number(first)?),
            "join" => self.join(first.items(), second.as_str().unwrap_or_default())?,
            "eval" if !second.is_defined() => self.eval(first, env)?,
            "eval" => self.eval(first, env.scope.at(second.with_kind(Kind::Input)))?,
            _ => self.aggregate(name, first.items())?,
        })
    }

    pub fn millis(&self) -> Item<'a> {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Item::float(*self.millis.get_or_init(|| now() as f64))
    }

    fn eval(&self, source: Item<'a>, Env { context, scope }: Env<'a>) -> Answer<Item<'a>> {
        let source = source.as_str().unwrap_or_default();
        let (length, regexes) = (source.len() as u64, source.matches('/').count() as u64 / 2);
        self.meter
            .spend(2000 + 100 * length + 200_000 * regexes, 1000 * length + (regexes << 21))?;
        let variables = || scope.levels().flat_map(Bindings::iter).map(|(name, _)| name);
        self.meter.make_text(variables().map(|name| 2 * ITEM + name.len()).sum())?;
        let program = syntax::parse(source, variables().map(|name| name as &str))
            .or(Failure::code("D3120"))?;
        let program = program.checked().or(Failure::code("D3121"))?;
        let program = self.programs.get_or_init(Arena::new).alloc(program);
        let result =
            self.evaluate(&program.root, self.scope(scope, Bindings::default())?.at(context));
        // A position in the argument would be taken for one in the rule.
        result.map_err(|failure| match failure {
            Failure::At(_, inner) if !matches!(*inner, Failure::Code(_)) => *inner,
            Failure::Code(_) | Failure::At(..) => Failure::Code("D3121"),
            other => other,
        })
    }
}
