//! The built-in functions: pays for a call, then leaves it to the engine wherever that is safe.

use jsonata_core::{
    ast::{AstNode, PathStep, Stage},
    evaluator::{Context, Evaluator},
    functions::object,
    value::JValue,
};

use super::{
    Answer, Failure, Run, items,
    meter::{ITEM, MEMBER},
    numbers::TWO_TO_53,
};
use crate::guard::{Hop, Route};

/// A function of JSONata's library.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Builtin {
    pub name: &'static str,
    /// The arguments that it needs, counting one that the context may stand for.
    pub required: usize,
    /// The arguments that it takes as a callback.
    pub arity: usize,
    context: Fills,
}

/// The first argument that the context fills when a call leaves it out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fills {
    Nothing,
    Any,
    Text,
    Number,
}

macro_rules! library {
    ($($context:ident: $($name:ident $required:literal $arity:literal),+;)+) => {
        &[$($(Builtin {
            name: stringify!($name),
            required: $required,
            arity: $arity,
            context: Fills::$context,
        }),+),+]
    };
}

static LIBRARY: &[Builtin] = library! {
    Nothing: append 2 2, assert 1 2, average 1 1, count 1 1, distinct 1 1, error 0 1, eval 1 2,
        exists 1 1, filter 2 2, join 1 2, map 2 2, max 1 1, merge 1 1, millis 0 0, min 1 1, now 0 2,
        random 0 0, reduce 2 3, reverse 1 1, shuffle 1 1, single 1 2, sort 1 2, sum 1 1, type 1 1,
        zip 1 2;
    Any: boolean 1 1, each 2 2, keys 1 1, lookup 2 2, not 1 1, number 1 1, sift 2 2, spread 1 1,
        string 1 1;
    Text: base64decode 1 1, base64encode 1 1, contains 2 2, decodeUrl 1 1, decodeUrlComponent 1 1,
        encodeUrl 1 1, encodeUrlComponent 1 1, length 1 1, lowercase 1 1, match 2 3, pad 2 3,
        parseInteger 2 2, replace 3 4, split 2 3, substring 2 3, substringAfter 2 2,
        substringBefore 2 2, toMillis 1 2, trim 1 1, uppercase 1 1;
    Number: abs 1 1, ceil 1 1, floor 1 1, formatBase 1 2, formatInteger 2 2, formatNumber 2 3,
        fromMillis 1 3, power 2 2, round 1 2, sqrt 1 1;
};

impl Builtin {
    pub fn named(name: &str) -> Option<&'static Self> {
        LIBRARY.iter().find(|builtin| builtin.name == name)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        LIBRARY.iter().map(|builtin| builtin.name)
    }

    /// Whether the context stands for the first argument when a call leaves that out.
    pub fn takes_context(&self) -> bool {
        self.context != Fills::Nothing
    }

    fn leaves_out_first(&self, args: &[JValue]) -> bool {
        let is_short = args.len() < self.required;
        let starts_with =
            |test: fn(&JValue) -> bool| args.len() < self.arity && args.first().is_some_and(test);
        match (self.context, self.name) {
            (Fills::Nothing, _) => false,
            (_, "substring") => is_short || (starts_with(JValue::is_number) && args[1].is_number()),
            (_, "pad") => is_short || (starts_with(JValue::is_number) && args[1].is_string()),
            (_, "split") => {
                is_short || (args.len() == 2 && !args[0].is_undefined() && args[1].is_number())
            }
            (_, "match" | "replace") => is_short || starts_with(JValue::is_regex),
            (_, "fromMillis" | "formatNumber") => is_short || starts_with(JValue::is_string),
            _ => is_short,
        }
    }

    fn accepts_context(&self, context: &JValue) -> bool {
        match self.context {
            Fills::Text => context.is_string(),
            Fills::Number => context.is_number(),
            Fills::Any | Fills::Nothing => true,
        }
    }
}

impl Run {
    pub(super) fn call(&self, builtin: &Builtin, context: &JValue, args: &[JValue]) -> Answer {
        let name = builtin.name;
        if !builtin.leaves_out_first(args) {
            return self.call_with(name, args);
        }
        if builtin.accepts_context(context) {
            let args: Vec<_> = [context].into_iter().chain(args).cloned().collect();
            return self.call_with(name, &args);
        }
        // The engine knows which error this is. It only needs the context's type.
        let context = if context.is_undefined() { JValue::Undefined } else { JValue::Bool(false) };
        engine(name, self.readable(args)?, &context)
    }

    fn call_with(&self, name: &str, args: &[JValue]) -> Answer {
        let own = match (name, args) {
            (_, [JValue::Undefined, ..]) => None,
            ("string", [value]) => Some(self.stringify(value, false)?),
            ("string", [value, JValue::Bool(pretty)]) => Some(self.stringify(value, *pretty)?),
            ("boolean", [value]) => Some(JValue::Bool(self.truth(value, 0)?)),
            ("not", [value]) => Some(JValue::Bool(!self.truth(value, 0)?)),
            ("keys", [value]) => Some(self.keys(value)?),
            ("distinct", [value]) => Some(self.distinct(value)?),
            ("sort", [value]) => Some(self.sort(value)?),
            ("merge", [objects]) if items(objects).iter().all(JValue::is_object) => {
                items(objects).iter().try_for_each(|object| self.pay_copy(object))?;
                Some(object::merge(items(objects))?)
            }
            ("contains" | "split" | "match" | "replace", _) => self.search(name, args)?,
            _ => self.math(name, args)?,
        };
        if let Some(result) = own {
            return Ok(result);
        }
        if self.pay_for_moving(name, args)? {
            return engine(name, args.to_vec(), &JValue::Undefined);
        }
        let mut args = self.readable(args)?;
        for arg in args.iter_mut().filter(|_| name == "substring") {
            // The engine adds them as `i64`.
            if let JValue::Number(number) = arg {
                *number = number.clamp(-TWO_TO_53, TWO_TO_53);
            }
        }
        self.pay_for_growth(name, &args)?;
        let result = engine(name, args, &JValue::Undefined)?;
        match &result {
            JValue::String(text) => self.meter.make_text(text.len())?,
            JValue::Number(number) if number.abs() >= TWO_TO_53 && name != "sqrt" => {
                return Err(Failure::Inexact);
            }
            _ => {}
        }
        Ok(result)
    }

    fn readable(&self, args: &[JValue]) -> Answer<Vec<JValue>> {
        self.meter.spend(16, 0)?;
        args.iter().map(|arg| self.unboxed(arg, 0)).collect()
    }

    /// Pays for a function that only moves values, or says that it is not one.
    fn pay_for_moving(&self, name: &str, args: &[JValue]) -> Answer<bool> {
        let count = args.iter().map(|arg| items(arg).len()).sum();
        match (name, args) {
            ("append" | "reverse" | "shuffle" | "merge", _) => self.meter.make(count, ITEM)?,
            ("zip", _) => self.meter.make(count, MEMBER)?,
            ("lookup", [value, key]) => {
                let key = key.as_str().unwrap_or("undefined");
                self.meter.read_text(key.len())?;
                let route = Route { hops: vec![Hop::Name(key.to_owned())], ..Route::default() };
                self.pay_route(value, &route)?;
            }
            ("spread", [value]) => {
                for item in items(value) {
                    self.pay_copy(item)?;
                    self.meter
                        .make(item.as_object().map_or(1, |members| members.len()), 3 * MEMBER)?;
                }
            }
            _ => return Ok(false),
        }
        self.meter.spend(16, 0).map(|()| true)
    }

    /// Pays in advance where a result can be far larger than the arguments.
    fn pay_for_growth(&self, name: &str, args: &[JValue]) -> Answer<()> {
        match (name, args) {
            ("pad", [_, JValue::Number(width), ..]) => {
                self.meter.make(width.abs() as usize, 8)?;
                self.meter.spend(width.abs() as u64 / 4, 0)
            }
            ("join", [parts, rest @ ..]) => {
                let length = |part: &JValue| part.as_str().map_or(0, str::len);
                self.meter.make(items(parts).len(), rest.first().map_or(0, length) as u64)?;
                self.meter.make_text(items(parts).iter().map(length).sum())
            }
            _ => self.admit_picture(name, args),
        }
    }
}

/// Calls the engine's own function.
fn engine(name: &str, args: Vec<JValue>, context: &JValue) -> Answer {
    let (mut variables, mut nodes) = (Context::new(), Vec::new());
    for (at, arg) in args.into_iter().enumerate() {
        nodes.push(AstNode::Variable(at.to_string()));
        variables.bind(at.to_string(), arg);
    }
    let mut call = AstNode::Function { name: name.to_owned(), args: nodes, is_builtin: true };
    // Whether a sequence of one becomes its item is for the caller to say.
    let gives_sequence = matches!(name, "lookup" | "spread");
    if gives_sequence {
        let step = PathStep { stages: vec![Stage::KeepArray], ..PathStep::new(call) };
        call = AstNode::Path { steps: vec![step] };
    }
    let mut result = Evaluator::with_context(variables).evaluate(&call, context)?;
    if let (JValue::Array(items), true) = (&mut result, gives_sequence) {
        items.keep_singleton = false;
    }
    Ok(result)
}
