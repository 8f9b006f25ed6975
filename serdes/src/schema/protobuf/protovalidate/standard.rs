//! The standard rules of protovalidate in CEL, under protovalidate's ids. A text names the
//! schema's bound, and never the value.

use prost_reflect::{DynamicMessage, Kind, Value};

use super::{
    flag,
    literal::{literal, nanoseconds, quoted},
    member,
};
use crate::shape::InlineRule;

/// The name of a rule, its condition, and the text of a violation. `$` stands for the rule's value.
type Template = (&'static str, &'static str, &'static str);

const OF_ANY_TYPE: &[Template] = &[
    ("const", "this == $", "must equal $"),
    ("in", "this in $", "must be one of $"),
    ("not_in", "!(this in $)", "must be none of $"),
    ("finite", "!this.isNan() && !this.isInf()", "must be finite"),
    ("len", "size(this) == $", "must have a length of $"),
    ("min_len", "size(this) >= $", "must have a length of at least $"),
    ("max_len", "size(this) <= $", "must have a length of at most $"),
    ("len_bytes", "size(bytes(this)) == $", "must have $ bytes"),
    ("min_bytes", "size(bytes(this)) >= $", "must have at least $ bytes"),
    ("max_bytes", "size(bytes(this)) <= $", "must have at most $ bytes"),
    ("pattern", "this.matches($)", "must match $"),
    ("prefix", "this.startsWith($)", "must begin with $"),
    ("suffix", "this.endsWith($)", "must end with $"),
    ("contains", "this.contains($)", "must contain $"),
    ("not_contains", "!this.contains($)", "must not contain $"),
    ("uri_ref", "this.isUriRef()", "must be a URI reference"),
    ("min_items", "size(this) >= $", "must have at least $ items"),
    ("max_items", "size(this) <= $", "must have at most $ items"),
    ("unique", "this.unique()", "must have no item twice"),
    ("min_pairs", "size(this) >= $", "must have at least $ entries"),
    ("max_pairs", "size(this) <= $", "must have at most $ entries"),
    ("lt_now", "this <= now", "must not be in the future"),
    ("gt_now", "this >= now", "must not be in the past"),
    ("within", "this >= now - $ && this <= now + $", "must be within $ of now"),
];

/// These go before the rules of the same name above.
const OF_ONE_TYPE: &[Template] = &[
    ("bytes.pattern", "string(this).matches($)", "must match $"),
    ("any.in", "this.type_url in $", "must hold one of $"),
    ("any.not_in", "!(this.type_url in $)", "must hold none of $"),
    ("field_mask.const", "this.paths == ('paths' in $ ? $.paths : [])", "must equal $"),
    (
        "field_mask.in",
        "this.paths.all(p, $.exists(it, (p + '.').startsWith(it + '.')))",
        "must stay within $",
    ),
    (
        "field_mask.not_in",
        "this.paths.all(p, !$.exists(it, (p + '.').startsWith(it + '.')))",
        "must stay out of $",
    ),
];

/// Forms for which an empty value is a violation with an id of its own. The third part is a noun.
const FORMS: &[Template] = &[
    ("string.email", "this.isEmail()", "an email address"),
    ("string.hostname", "this.isHostname()", "a host name"),
    ("string.ip", "this.isIp()", "an IP address"),
    ("string.ipv4", "this.isIp(4)", "an IPv4 address"),
    ("string.ipv6", "this.isIp(6)", "an IPv6 address"),
    ("string.uri", "this.isUri()", "a URI"),
    ("string.address", "this.isHostname() || this.isIp()", "a host name or an IP address"),
    ("string.uuid", "this.isUuid()", "a UUID"),
    ("string.tuuid", "this.matches('^[[:xdigit:]]{32}$')", "a UUID without hyphens"),
    ("string.ip_with_prefixlen", "this.isIpPrefix()", "an IP address with a prefix length"),
    ("string.ipv4_with_prefixlen", "this.isIpPrefix(4)", "an IPv4 address with a prefix length"),
    ("string.ipv6_with_prefixlen", "this.isIpPrefix(6)", "an IPv6 address with a prefix length"),
    ("string.ip_prefix", "this.isIpPrefix(true)", "an IP prefix"),
    ("string.ipv4_prefix", "this.isIpPrefix(4, true)", "an IPv4 prefix"),
    ("string.ipv6_prefix", "this.isIpPrefix(6, true)", "an IPv6 prefix"),
    ("string.host_and_port", "this.isHostAndPort(true)", "a host and a port"),
    ("string.ulid", "this.upperAscii().matches('^[0-7][0-9A-HJKMNP-TV-Z]{25}$')", "a ULID"),
    (
        "string.protobuf_fqn",
        r"('.' + this).matches(r'^(\.[A-Za-z_]\w*)+$')",
        "a full Protobuf name",
    ),
    (
        "string.protobuf_dot_fqn",
        r"this.matches(r'^(\.[A-Za-z_]\w*)+$')",
        "a full Protobuf name after a dot",
    ),
    ("bytes.ip", "size(this) in [4, 16]", "an IP address"),
    ("bytes.ipv4", "size(this) == 4", "an IPv4 address"),
    ("bytes.ipv6", "size(this) == 16", "an IPv6 address"),
    ("bytes.uuid", "size(this) == 16", "a UUID"),
];

const LOWER_BOUNDS: [Template; 2] = [("gt", ">", "greater than"), ("gte", ">=", "at least")];
const UPPER_BOUNDS: [Template; 2] = [("lt", "<", "less than"), ("lte", "<=", "at most")];

/// The checks for `rules`, which `FieldRules` has under the name `kind`, on a value of `value_type`.
pub(super) fn checks(
    kind: &str,
    rules: &DynamicMessage,
    value_type: &Kind,
) -> Result<Vec<InlineRule>, String> {
    let mut all = Vec::from_iter(range(kind, rules));
    for (field, value) in rules.fields() {
        let (name, id) = (field.name(), format!("{kind}.{}", field.name()));
        let find =
            |templates: &'static [Template], name: &str| templates.iter().find(|it| it.0 == name);
        match name {
            "gt" | "gte" | "lt" | "lte" | "example" | "strict" | "items" | "keys" | "values" => {}
            _ if name != "const" && *value == Value::Bool(false) => {}
            "defined_only" => {
                let numbers = value_type.as_enum().into_iter().flat_map(|it| it.values());
                let numbers = Value::List(numbers.map(|it| Value::I32(it.number())).collect());
                all.push(check(
                    id,
                    format!("this in {}", literal(&numbers)),
                    "must be one of the enum's values".into(),
                ));
            }
            "well_known_regex" => all.extend(header(&id, value, rules)),
            _ => match (find(FORMS, &id), find(OF_ONE_TYPE, &id).or(find(OF_ANY_TYPE, name))) {
                (Some((_, test, noun)), _) => all.extend(form(&id, test, noun)),
                (_, Some((_, test, text))) => {
                    // A count is unsigned in the option, and `size` gives an int.
                    let count = value.as_u64().filter(|_| test.starts_with("size("));
                    let value = count
                        .map_or_else(|| literal(value), |it| it.min(i64::MAX as u64).to_string());
                    all.push(check(id, test.replace('$', &value), text.replace('$', &value)));
                }
                _ => return Err(format!("this release does not know the rule `{id}`")),
            },
        }
    }
    Ok(all)
}

/// The bounds as one check. An upper bound below the lower one excludes what lies between them.
fn range(kind: &str, rules: &DynamicMessage) -> Option<InlineRule> {
    let given =
        |bounds: [Template; 2]| bounds.into_iter().find_map(|it| Some((it, member(rules, it.0)?)));
    let bounds: Vec<_> = [LOWER_BOUNDS, UPPER_BOUNDS].into_iter().filter_map(given).collect();
    let is_exclusive = matches!(&bounds[..], [(_, lower), (_, upper)] if is_less(upper, lower));
    let (suffix, operator, word) =
        if is_exclusive { ("_exclusive", " || ", " or ") } else { ("", " && ", " and ") };
    let joined = |part: fn(Template, String) -> String, separator| {
        bounds
            .iter()
            .map(|(bound, value)| part(*bound, literal(value)))
            .collect::<Vec<_>>()
            .join(separator)
    };
    let id = format!("{kind}.{}{suffix}", joined(|bound, _| bound.0.to_owned(), "_"));
    let test = joined(|bound, value| format!("this {} {value}", bound.1), operator);
    let text = format!("must be {}", joined(|bound, value| format!("{} {value}", bound.2), word));
    (!bounds.is_empty()).then(|| check(id, test, text))
}

fn is_less(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::I32(one), Value::I32(other)) => one < other,
        (Value::I64(one), Value::I64(other)) => one < other,
        (Value::U32(one), Value::U32(other)) => one < other,
        (Value::U64(one), Value::U64(other)) => one < other,
        (Value::F32(one), Value::F32(other)) => one < other,
        (Value::F64(one), Value::F64(other)) => one < other,
        (Value::Message(one), Value::Message(other)) => nanoseconds(one) < nanoseconds(other),
        _ => false,
    }
}

fn form(id: &str, test: &str, noun: &str) -> [InlineRule; 2] {
    [
        check(id.to_owned(), format!("size(this) == 0 || {test}"), format!("must be {noun}")),
        check(
            format!("{id}_empty"),
            "size(this) > 0".into(),
            format!("is empty, and must be {noun}"),
        ),
    ]
}

/// The name or the value of an HTTP header. Unless the rule is strict, only what could split a
/// header is refused.
fn header(id: &str, which: &Value, rules: &DynamicMessage) -> Vec<InlineRule> {
    let is_strict = member(rules, "strict").is_none() || flag(rules, "strict");
    let test = |strict: &str| {
        format!("this.matches({})", quoted(if is_strict { strict } else { r"^[^\x00\n\r]*$" }))
    };
    match which.as_enum_number() {
        Some(1) => form(
            &format!("{id}.header_name"),
            &test(r"^:?[\w!#$%&'*+,\-.^`|~]+$"),
            "an HTTP header's name",
        )
        .into(),
        Some(2) => {
            let text = "must be an HTTP header's value".to_owned();
            vec![check(format!("{id}.header_value"), test(r"^[\t[:^cntrl:]]*$"), text)]
        }
        _ => Vec::new(),
    }
}

fn check(id: String, test: String, text: String) -> InlineRule {
    InlineRule { name: Some(id), doc: Some(text), expr: Some(test), ..InlineRule::default() }
}
