//! The options of protovalidate as inline rules, so that the plan checks them as it does Confluent's.

mod literal;
mod standard;

use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, Value,
};

use self::literal::{literal, message_literal};
use crate::shape::{Constraint, InlineRule, Part, Test};

pub(super) const PACKAGE: &str = "buf.validate";
const IGNORE_IF_ZERO_VALUE: i32 = 1;
const IGNORE_ALWAYS: i32 = 3;

/// The constraints of one message.
#[derive(Default)]
pub(super) struct Constraints {
    pub of_message: Vec<InlineRule>,
    /// With the number of each field that has any.
    pub of_fields: Vec<(u32, Vec<InlineRule>)>,
}

/// What a set of rules is about: a field, or the items or keys in it.
#[derive(Clone, Copy)]
struct Target<'a> {
    field: &'a FieldDescriptor,
    part: Part,
}

impl Constraints {
    pub fn of(message: &MessageDescriptor) -> Self {
        let mut all = Self::default();
        let rules = option(&message.options(), "message");
        all.of_message.extend(rules.iter().flat_map(|it| custom(it, &Constraint::default())));
        let mut in_oneof_rule = Vec::new();
        for oneof in rules.iter().flat_map(|it| messages(it, "oneof")) {
            let fields = texts(&oneof, "fields");
            in_oneof_rule.extend(fields.iter().cloned());
            all.of_message.push(one_of(message, "message.oneof", fields, flag(&oneof, "required")));
        }
        for oneof in message.oneofs() {
            if option(&oneof.options(), "oneof").is_some_and(|it| flag(&it, "required")) {
                let fields = oneof.fields().map(|it| it.name().to_owned()).collect();
                all.of_message.push(one_of(message, "required", fields, true));
            }
        }
        for field in message.fields() {
            let Some(rules) = option(&field.options(), "field") else { continue };
            // Where only one of several fields may be set, the others must be allowed to be zero.
            let is_optional = in_oneof_rule.iter().any(|it| it == field.name());
            let mut found = Vec::new();
            match (Target { field: &field, part: Part::Whole }).translate(
                &rules,
                is_optional,
                &mut found,
            ) {
                Ok(()) => all.of_fields.push((field.number(), found)),
                Err(why) => all.of_message.push(invalid(format!("`{}`: {why}", field.name()))),
            }
        }
        all
    }
}

impl Target<'_> {
    fn translate(
        self,
        rules: &DynamicMessage,
        is_optional: bool,
        found: &mut Vec<InlineRule>,
    ) -> Result<(), String> {
        let ignore = member(rules, "ignore").and_then(|it| it.as_enum_number());
        let has_presence = self.part == Part::Whole && self.field.supports_presence();
        let skips_zero =
            !has_presence && ignore.map_or(is_optional, |it| it == IGNORE_IF_ZERO_VALUE);
        let constraint = Constraint { part: self.part, skips_zero, test: Test::Expression };
        if ignore == Some(IGNORE_ALWAYS) {
            found.push(native("ignore", "", Constraint { test: Test::Ignored, ..constraint }));
            return Ok(());
        }
        if flag(rules, "required") && self.part == Part::Whole {
            found.push(native(
                "required",
                "a value is required",
                Constraint { test: Test::Required, ..Constraint::default() },
            ));
        }
        found.extend(custom(rules, &constraint));
        refuse_unknown(rules)?;
        let Some((kind, Value::Message(typed))) =
            rules.fields().find(|(it, _)| it.containing_oneof().is_some())
        else {
            return Ok(());
        };
        if kind.name() != self.rules_name() {
            return Err(format!("`{}` rules do not fit its type", kind.name()));
        }
        refuse_unknown(typed)?;
        let checks = standard::checks(kind.name(), typed, &self.kind())?;
        found.extend(
            checks.into_iter().map(|it| InlineRule { constraint: Some(constraint.clone()), ..it }),
        );
        for (extension, value) in typed.extensions() {
            let defined = option(&extension.options(), "predefined");
            let rules = defined.iter().flat_map(|it| custom(it, &constraint));
            found.extend(rules.map(|rule| with_variables(rule, value, typed)));
        }
        for (name, part) in [("items", Part::Items), ("values", Part::Items), ("keys", Part::Keys)]
        {
            if let Some(Value::Message(inner)) = member(typed, name) {
                Self { part, ..self }.translate(&inner, false, found)?;
            }
        }
        Ok(())
    }

    fn kind(self) -> Kind {
        let kind = self.field.kind();
        match (kind.as_message().filter(|_| self.field.is_map()), self.part) {
            (Some(entry), Part::Keys) => entry.map_entry_key_field().kind(),
            (Some(entry), Part::Items) => entry.map_entry_value_field().kind(),
            _ => kind,
        }
    }

    /// The member of `FieldRules` that has the rules for its type.
    fn rules_name(self) -> String {
        match (self.kind(), self.part) {
            (_, Part::Whole) if self.field.is_map() => "map".to_owned(),
            (_, Part::Whole) if self.field.is_list() => "repeated".to_owned(),
            (Kind::Enum(_), _) => "enum".to_owned(),
            (Kind::Message(message), _) => {
                match message.full_name().strip_prefix("google.protobuf.") {
                    Some("FieldMask") => "field_mask".to_owned(),
                    name => name.unwrap_or_default().trim_end_matches("Value").to_lowercase(),
                }
            }
            (scalar, _) => format!("{scalar:?}"),
        }
    }
}

/// The entries of `cel` and `cel_expression`.
fn custom(rules: &DynamicMessage, constraint: &Constraint) -> Vec<InlineRule> {
    let whole = messages(rules, "cel").into_iter().map(|rule| {
        let text =
            |name| member(&rule, name)?.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        (text("id"), text("message"), text("expression"))
    });
    let short =
        texts(rules, "cel_expression").into_iter().map(|it| (Some(it.clone()), None, Some(it)));
    let rule = |(name, doc, expr)| InlineRule {
        name,
        doc,
        expr,
        sql: None,
        constraint: Some(constraint.clone()),
    };
    whole.chain(short).map(rule).collect()
}

/// A predefined rule knows its own value as `rule`, and those beside it as `rules`.
fn with_variables(mut rule: InlineRule, value: &Value, siblings: &DynamicMessage) -> InlineRule {
    let Some(expr) = rule.expr.take() else { return rule };
    rule.doc.get_or_insert_with(|| expr.clone());
    let (value, siblings) = (literal(value), message_literal(siblings));
    rule.expr = Some(format!("cel.bind(rule, {value}, cel.bind(rules, {siblings},\n{expr}\n))"));
    rule
}

fn one_of(
    message: &MessageDescriptor,
    name: &str,
    fields: Vec<String>,
    is_required: bool,
) -> InlineRule {
    let is_wrong = |(at, name): &(usize, &String)| {
        message.get_field_by_name(name).is_none() || fields[..*at].contains(name)
    };
    if let Some((_, name)) = fields.iter().enumerate().find(is_wrong) {
        return invalid(format!("a `oneof` rule names `{name}` twice, or the message lacks it"));
    }
    if fields.is_empty() {
        return invalid("a `oneof` rule names no field".to_owned());
    }
    let doc = format!(
        "{} one of `{}` must be set",
        if is_required { "exactly" } else { "at most" },
        fields.join("`, `")
    );
    native(
        name,
        &doc,
        Constraint { test: Test::OneOf { fields, is_required }, ..Constraint::default() },
    )
}

pub(super) fn invalid(why: String) -> InlineRule {
    native(PACKAGE, &why, Constraint { test: Test::Invalid, ..Constraint::default() })
}

fn native(name: &str, doc: &str, constraint: Constraint) -> InlineRule {
    InlineRule {
        name: Some(name.into()),
        doc: Some(doc.into()),
        constraint: Some(constraint),
        ..InlineRule::default()
    }
}

/// A descriptor can have a rule that no imported file declares, and it must not pass unchecked.
fn refuse_unknown(rules: &DynamicMessage) -> Result<(), String> {
    rules.unknown_fields().next().map_or(Ok(()), |it| {
        Err(format!(
            "no imported file declares the rule {} of `{}`",
            it.number(),
            rules.descriptor().name()
        ))
    })
}

fn option(options: &DynamicMessage, name: &str) -> Option<DynamicMessage> {
    let mut extensions = options.extensions();
    let (_, value) =
        extensions.find(|(it, _)| it.package_name() == PACKAGE && it.name() == name)?;
    value.as_message().cloned()
}

fn member(message: &DynamicMessage, name: &str) -> Option<Value> {
    message.has_field_by_name(name).then(|| Some(message.get_field_by_name(name)?.into_owned()))?
}

fn flag(message: &DynamicMessage, name: &str) -> bool {
    member(message, name) == Some(Value::Bool(true))
}

fn items(message: &DynamicMessage, name: &str) -> Vec<Value> {
    if let Some(Value::List(items)) = member(message, name) { items } else { Vec::new() }
}

fn messages(message: &DynamicMessage, name: &str) -> Vec<DynamicMessage> {
    items(message, name).iter().filter_map(|it| it.as_message().cloned()).collect()
}

fn texts(message: &DynamicMessage, name: &str) -> Vec<String> {
    items(message, name).iter().filter_map(|it| it.as_str().map(str::to_owned)).collect()
}
