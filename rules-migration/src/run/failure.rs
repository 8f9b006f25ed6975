//! Why an evaluation ended. No failure holds a value.

use kafka_contracts_serdes::{
    Error, ErrorKind,
    internal::{ErrorExt, LimitsExt},
};

use super::Settings;

pub(super) type Answer<T> = Result<T, Failure>;

pub(super) enum Failure {
    /// A letter and four digits, from JSONata's list.
    Code(&'static str),
    /// A number would have been rounded.
    Inexact,
    Other(&'static str),
    At(usize, Box<Failure>),
    OverBudget,
    TimedOut,
    Recursion,
    TooDeep,
    Crashed,
}

impl Failure {
    pub fn code<T>(code: &'static str) -> Answer<T> {
        Err(Self::Code(code))
    }

    pub fn at(self, position: usize) -> Self {
        match self {
            Self::Code(_) | Self::Inexact | Self::Other(_) => Self::At(position, Box::new(self)),
            _ => self,
        }
    }

    pub fn into_error(self, settings: &Settings) -> Error {
        let limits = settings.limits;
        let (place, failure) = match self {
            Self::At(position, failure) => (format!(" at position {position}"), *failure),
            failure => (String::new(), failure),
        };
        let why = match failure {
            Self::OverBudget => return limits.over_budget(),
            Self::TooDeep => return limits.too_deep(),
            Self::Recursion => {
                let depth = settings.max_depth;
                let why = format!("calls nest deeper than `jsonata.max.depth` allows ({depth})");
                return limits.over_budget().context(why);
            }
            Self::TimedOut => {
                let millis = settings.timeout.as_millis();
                let why =
                    "the expression is over budget: it takes longer than `jsonata.timeout.ms`";
                return Error::new(ErrorKind::Limit, format!("{why} allows ({millis})"));
            }
            Self::Code(code) => format!("{code}: {}", meaning(code)),
            Self::Inexact => "a number has more digits than this operation can keep exact".into(),
            Self::Other(why) => why.into(),
            Self::Crashed | Self::At(..) => "the engine met an internal fault".into(),
        };
        Error::new(ErrorKind::RuleFailed, format!("JSONata failed{place}: {why}"))
    }
}

fn meaning(code: &str) -> &'static str {
    match code {
        "D1001" | "D3001" | "D3061" => "a result is not a finite number",
        "D1002" => "only a number can be negated",
        "D1004" => "a regular expression matches the empty string",
        "D1009" => "two members of an object have the same key",
        "D3030" => "`$number` cannot read its argument",
        "D3110" => "a timestamp is not in ISO 8601 form",
        "D3120" => "the argument of `$eval` is not a valid expression",
        "D3121" => "the argument of `$eval` fails",
        "D3137" => "the expression called `$error`",
        "D3138" => "`$single` found more than one value",
        "D3139" => "`$single` found no value",
        "D3141" => "an `$assert` is false",
        "T0410" | "T0412" => "an argument does not have the type that the function takes",
        "T0411" => "the context does not have the type that the function takes",
        "T1003" => "the key of a member is not a string",
        "T1005" | "T1007" => "a function's name lacks its `$`",
        "T1006" | "T1008" | "T2006" => "the value that is called is not a function",
        "T2001" => "the left operand is not a number",
        "T2002" => "the right operand is not a number",
        "T2003" | "T2004" => "an end of a range is not an integer",
        "T2007" | "T2008" | "D3070" => "only numbers alone, or strings alone, can be sorted",
        "T2009" | "T2010" => "only two numbers or two strings can be compared",
        "T2011" => "the update of a transform is not an object",
        "T2012" => "the deletions of a transform are not strings",
        _ if code.starts_with("D308") || code.starts_with("D309") || code.starts_with("D313") => {
            "the picture is not valid"
        }
        _ => "a function cannot work with its arguments",
    }
}
