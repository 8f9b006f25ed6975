//! Sends each built-in function to its implementation, and runs `$eval`.

use std::time::{SystemTime, UNIX_EPOCH};

use typed_arena::Arena;

use super::{Answer, Failure, Item, Kind, Run, Scope, meter::ITEM, scope::Bindings};
use crate::{
    program::{Builtin, Program},
    syntax::{Syntax, with_parser_stack},
};

impl<'a> Run<'a> {
    pub(super) fn builtin(
        &self,
        builtin: &Builtin,
        args: &[Item<'a>],
        context: Item<'a>,
        scope: Option<&'a Scope<'a>>,
    ) -> Answer<Item<'a>> {
        let name = builtin.name;
        // The lineage takes `$replace` to read the context only before a regular expression.
        if let ("replace", [Item::String(..), _, Item::Number(_)]) = (name, args) {
            return Failure::code("T0410");
        }
        let args = &*self.check(&builtin.signature, args, context)?;
        Ok(match (name, args) {
            ("exists", [value]) => Item::Bool(value.is_defined()),
            ("count", [array]) => Item::count(array.items().len()),
            ("error", _) => return Failure::code("D3137"),
            ("assert", [Item::Bool(true), _]) => Item::Undefined,
            ("assert", _) => return Failure::code("D3141"),
            ("random", _) => Item::float(rand::random()),
            ("millis", _) => self.millis(),
            ("now", &[picture, zone]) => {
                self.formatted("fromMillis", &[self.millis(), picture, zone])?
            }
            ("append", &[Item::Undefined, value] | &[value, Item::Undefined]) => value,
            ("zip", arrays) => self.zip(arrays)?,
            (_, [Item::Undefined, ..]) => Item::Undefined,
            ("type", [value]) => Item::text(value.type_names().1),
            ("boolean", &[value]) => Item::Bool(self.truth(value, 0)?),
            ("not", &[value]) => Item::Bool(!self.truth(value, 0)?),
            ("string", &[value, pretty]) => {
                self.stringify(value, matches!(pretty, Item::Bool(true)))?
            }
            ("number", &[value]) => Item::Number(self.to_number(value)?),
            ("eval", &[Item::String(source, _), focus]) => {
                let context =
                    if focus.is_defined() { focus.with_kind(Kind::Input) } else { context };
                self.eval(source, context, scope)?
            }
            ("sum" | "average" | "min" | "max", [numbers]) => {
                self.aggregate(name, numbers.items())?
            }
            (
                "abs" | "floor" | "ceil" | "round" | "sqrt" | "power",
                [Item::Number(number), rest @ ..],
            ) => Item::Number(self.math(
                name,
                *number,
                rest.first().and_then(|it| it.as_number()),
            )?),
            ("contains" | "split" | "match" | "replace", [Item::String(text, _), rest @ ..]) => {
                self.search(name, text, rest)?
            }
            ("formatBase" | "formatInteger" | "formatNumber" | "parseInteger", _)
            | ("fromMillis" | "toMillis", _) => self.formatted(name, args)?,
            ("join", [parts, separator]) => {
                self.join(parts.items(), separator.as_str().unwrap_or(""))?
            }
            (_, [Item::String(text, _), rest @ ..])
                if builtin.signature.parameters[0].types == "sm" =>
            {
                self.text_function(name, text, rest)?
            }
            (_, [first, Item::Function(function), rest @ ..]) if name != "append" => {
                self.higher_order(name, *first, *function, rest)?
            }
            _ => self.collection_function(name, args)?,
        })
    }

    fn millis(&self) -> Item<'a> {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Item::float(*self.millis.get_or_init(|| now() as f64))
    }

    fn eval(
        &self,
        source: &str,
        context: Item<'a>,
        scope: Option<&'a Scope<'a>>,
    ) -> Answer<Item<'a>> {
        let (length, regexes) = (source.len() as u64, source.matches('/').count() as u64 / 2);
        self.meter
            .spend(2000 + 100 * length + 200_000 * regexes, 1000 * length + (regexes << 21))?;
        let scope = scope.map_or_else(|| self.alloc(Scope::default()), Ok)?;
        let variables = || scope.levels().flat_map(Bindings::iter).map(|(name, _)| name);
        self.meter.make_text(variables().map(|name| 2 * ITEM + name.len()).sum())?;
        let program = with_parser_stack(|| {
            let syntax = Syntax::parse(source).or(Failure::code("D3120"))?;
            Program::new(&syntax, variables().map(|name| name as &str)).or(Failure::code("D3121"))
        })?;
        let program = self.programs.get_or_init(Arena::new).alloc(program);
        let result = self.evaluate(&program.root, context, self.scope(scope, Bindings::default())?);
        // A position in the argument would be taken for one in the rule.
        result.map_err(|failure| match failure.without_position() {
            Failure::Code(_) => Failure::Code("D3121".into()),
            other => other,
        })
    }
}
