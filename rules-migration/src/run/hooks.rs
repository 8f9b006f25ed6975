//! Answers the calls that the guards make.

use std::rc::Rc;

use jsonata_core::value::JValue;

use super::{Answer, Failure, Run, items, meter::ITEM};
use crate::{
    guard::{Cost, Hook, Program, Route, Surroundings},
    syntax::{Syntax, with_parser_stack},
};

impl Run {
    pub(super) fn answer(&self, args: &[JValue]) -> Answer {
        let [JValue::Number(number), args @ ..] = args else { return Err(Failure::Crashed) };
        let (sites, at) = self.site(*number as usize)?;
        self.dispatch(&sites[at].hook, args).map_err(|failure| failure.at(sites[at].position))
    }

    fn dispatch(&self, hook: &Hook, args: &[JValue]) -> Answer {
        let arg = |at: usize| args.get(at).unwrap_or(&JValue::Undefined);
        let pay = |cost: &Cost| self.meter.spend(cost.steps, cost.bytes);
        let first = arg(0);
        match hook {
            Hook::Flow(cost, route) => {
                pay(cost)?;
                self.meter.check_closures()?;
                self.pay_route(first, route).map(|()| first.clone())
            }
            Hook::Select(cost, route) => pay(cost).and_then(|()| self.select(first, arg(1), route)),
            Hook::Key(cost, route) => {
                pay(cost)?;
                self.pay_route(arg(1), route)?;
                self.key(first)
            }
            Hook::Truth => self.truth(first, 0).map(JValue::Bool),
            Hook::Operator(op) => self.operate(*op, first, arg(1)),
            Hook::Negate => self.negate(first),
            Hook::LongNumber(digits) => self.number(digits),
            Hook::Builtin(builtin) => self.call(builtin, first, args.get(1..).unwrap_or_default()),
            Hook::Visit => self.pay_copy(first).map(|()| first.clone()),
            Hook::IsFunction => Ok(JValue::Bool(first.is_function())),
            Hook::Takes(count) => {
                Ok(JValue::Bool(matches!(first, JValue::Lambda(f) if f.params.len() >= *count)))
            }
            Hook::Callable(_) if first.is_lambda() => Ok(first.clone()),
            Hook::Callable(code) => Failure::code(code),
            Hook::Regex(pattern) => self.first_match(pattern, first, arg(1)),
            Hook::CallsBack => Ok(JValue::Bool(self.calls_back(first, arg(1)))),
            Hook::Matcher => self.matcher(first, arg(1)),
            Hook::Replacement => self.replacement([0, 1, 2, 3, 4].map(arg)),
            Hook::Eval => self.eval(first, arg(1), args.get(2..).unwrap_or_default()),
            Hook::Unshare => self.unshare(first),
            Hook::Targets => self.targets(first),
            Hook::Edit => self.edit(first, arg(1), arg(2)),
            Hook::Patch => self.patch(first, arg(1)),
        }
    }

    fn select(&self, item: &JValue, verdict: &JValue, route: &Route) -> Answer {
        let indexes = items(verdict);
        self.meter.spend(indexes.len() as u64, 0)?;
        if indexes.is_empty() || !indexes.iter().all(JValue::is_number) {
            let stays = self.truth(verdict, 0)?;
            if stays {
                self.pay_route(item, route)?;
            }
            return Ok(JValue::Bool(stays));
        }
        // The item stays once for each index that names it, and its own index is not known here.
        let mut sorted = Vec::with_capacity(indexes.len());
        for index in indexes {
            let JValue::Number(index) = index else { continue };
            sorted.push(self.double(*index)?.floor());
        }
        sorted.sort_by(f64::total_cmp);
        let repeats = sorted.chunk_by(|a, b| a == b).map(<[f64]>::len).max().unwrap_or(1);
        (0..repeats).try_for_each(|_| self.pay_route(item, route))?;
        Ok(JValue::array(sorted.into_iter().map(JValue::Number).collect()))
    }

    /// A key takes part in some dozens of comparisons, or is copied.
    fn key(&self, key: &JValue) -> Answer {
        self.meter.spend(16, 2 * ITEM)?;
        match key {
            JValue::Number(number) => {
                self.numbers.double(*number).map(JValue::Number).ok_or(Failure::Inexact)
            }
            JValue::String(text) => self.meter.make_text(2 * text.len()).map(|()| key.clone()),
            // The engine would print a wrong key, however large.
            JValue::Array(_) | JValue::Object(_) => Ok(JValue::Bool(false)),
            other => Ok(other.clone()),
        }
    }

    /// The engine's `$eval` would run its argument unguarded. This gives the guarded tree to a
    /// function that was made where `$eval` stands, so it sees the variables there.
    fn eval(&self, empty: &JValue, context: &JValue, args: &[JValue]) -> Answer {
        let JValue::Lambda(empty) = empty else { return Err(Failure::Crashed) };
        let (source, focus) = match args {
            [JValue::Undefined] | [JValue::Undefined, _] => ("undefined", context.clone()),
            [JValue::String(source)] | [JValue::String(source), JValue::Undefined] => {
                (&**source, context.clone())
            }
            [JValue::String(source), focus] => (&**source, focus.clone().into_outer_wrapper()),
            _ => return Failure::code("T0410"),
        };
        let (length, regexes) = (source.len() as u64, source.matches('/').count() as u64 / 2);
        self.meter
            .spend(2000 + 100 * length + 200_000 * regexes, 1000 * length + (regexes << 21))?;
        let first_site = self.sites.borrow().last().map_or(0, |(first, sites)| first + sites.len());
        let variables = (*self.variables).clone();
        self.meter.make(variables.len(), 8 * ITEM)?;
        let surroundings = Surroundings { variables, first_site };
        let compiled = with_parser_stack(|| {
            let syntax = Syntax::parse(source).or(Failure::code("D3120"))?;
            Program::new(&syntax, &surroundings).or(Failure::code("D3121"))
        });
        let program = compiled?;
        self.meter.expect_functions(program.largest_function);
        self.sites.borrow_mut().push((first_site, program.sites.clone()));

        let mut function = (**empty).clone();
        function.body = program.tree.clone();
        function.captured_env.insert("$".to_owned(), focus.bare());
        function.captured_data = Some(focus);
        Ok(JValue::Lambda(Rc::new(function)))
    }
}
