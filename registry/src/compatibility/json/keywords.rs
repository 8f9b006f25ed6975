//! The keywords whose value is not a schema.

use std::{cmp::Ordering, collections::HashSet};

use serde_json::{Number, Value as Json};

use super::{Demands, Pair, Type, Typed};

pub(super) fn compare(wanted: &Typed<'_>, given: &Typed<'_>, demands: &mut Demands<Pair>) {
    let keywords: &[&str] = match wanted.of {
        Type::Null | Type::Boolean => &[],
        Type::Integer | Type::Number => {
            &["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"]
        }
        Type::String => &["minLength", "maxLength", "pattern"],
        Type::Array => &["minItems", "maxItems", "minContains", "maxContains", "uniqueItems"],
        Type::Object => &["minProperties", "maxProperties"],
    };
    for &keyword in keywords {
        let (read, written) = (&wanted.keywords[keyword], &given.keywords[keyword]);
        demands.spend(read.as_str().map_or(0, str::len) / 8);
        if !is_no_stricter(keyword, read, written) {
            let written = if written.is_null() { "none".to_owned() } else { written.to_string() };
            demands.fail(
                "",
                format!("the reader's `{keyword}` is {read}, and the writer's {written}"),
            );
        }
    }
    if wanted.of == Type::Object {
        dependent_properties(wanted.keywords, given.keywords, demands);
    }
}

pub(super) fn names(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

fn is_no_stricter(keyword: &str, read: &Json, written: &Json) -> bool {
    match (read, written) {
        (Json::Null | Json::Bool(false), _) => true,
        (Json::Number(read), Json::Number(written)) => match keyword {
            "multipleOf" => divides(read, written),
            _ if keyword.starts_with("min") || keyword == "exclusiveMinimum" => {
                order(read, written).is_some_and(Ordering::is_le)
            }
            _ => order(read, written).is_some_and(Ordering::is_ge),
        },
        _ => read == written,
    }
}

/// Exact for integers, which lose digits as floats.
fn order(a: &Number, b: &Number) -> Option<Ordering> {
    match a.as_i128().zip(b.as_i128()) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

fn divides(divisor: &Number, multiple: &Number) -> bool {
    if let Some((divisor, multiple)) = divisor.as_i128().zip(multiple.as_i128()) {
        return multiple.checked_rem(divisor) == Some(0);
    }
    // As floats, 0.3 / 0.1 is not quite 3.
    let quotient = multiple.as_f64().zip(divisor.as_f64()).map(|(m, d)| m / d);
    quotient.is_some_and(|it| (it - it.round()).abs() <= it * 4.0 * f64::EPSILON)
}

fn dependent_properties(wanted: &Json, given: &Json, demands: &mut Demands<Pair>) {
    const KEYWORDS: [&str; 2] = ["dependencies", "dependentRequired"];
    for (name, read) in KEYWORDS.iter().filter_map(|it| wanted[it].as_object()).flatten() {
        let written: HashSet<_> = KEYWORDS.iter().flat_map(|it| names(&given[it][name])).collect();
        demands.spend(1 + written.len());
        for other in names(read).filter(|other| !written.contains(other)) {
            demands.fail(format!(".{name}"), format!("only the reader requires `{other}` with it"));
        }
    }
}
