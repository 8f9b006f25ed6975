//! The three kinds of rule that are written in CEL.

mod field;
mod inline;
mod message;
mod settings;

pub use field::CelFieldExecutor;
use kafka_contracts_serdes::{Error, ErrorKind, Format, Result, rules::RuleContext};
pub use message::CelExecutor;

use crate::{
    eval::{Program, fold_tree},
    runtime::Options,
    syntax::{self, Request, RuleType, Tree, UndeclaredName},
};

/// The properties that a `CEL` or `CEL_FIELD` rule names, and that its JSON Schema allows without
/// declaring them. It fails where compiling the rule would.
pub fn undeclared_names(context: &RuleContext<'_>) -> Result<Vec<UndeclaredName>> {
    let is_field_rule = context.rule.has_type(field::RULE_TYPE);
    let rule_type = if is_field_rule { RuleType::Field } else { RuleType::Message };
    parse_and_check(&request(context, rule_type)?, context).map(|(_, undeclared)| undeclared)
}

fn compile(context: &RuleContext<'_>, rule_type: RuleType) -> Result<Program> {
    let request = request(context, rule_type)?;
    let (tree, _) = parse_and_check(&request, context)?;
    Ok(Program::new(tree, request.options, request.fast_paths))
}

/// The rule's tree for the lineage, which is the same whatever the schema and the fast paths.
fn tree_to_trace(context: &RuleContext<'_>, rule_type: RuleType) -> Result<(Tree, Options)> {
    // The name of a Protobuf enum value is unknown without the schema, and holds nothing either way.
    let request = Request {
        checks_names: false,
        fast_paths: false,
        protobuf: None,
        ..request(context, rule_type)?
    };
    let mut tree = syntax::parse(&request)?;
    fold_tree(&mut tree, &request.options);
    Ok((tree, request.options))
}

fn request<'a>(context: &RuleContext<'a>, rule_type: RuleType) -> Result<Request<'a>> {
    let missing = || Error::new(ErrorKind::InvalidRule, "a CEL rule needs an `expr`");
    let shape = context.message_type.map(|message| message.shape);
    Ok(Request {
        text: context.rule.expr.as_deref().ok_or_else(missing)?,
        rule_type,
        may_have_guard: rule_type != RuleType::Inline && !settings::ignores_separator(context)?,
        checks_names: settings::checks_names(context)?,
        has_protovalidate: settings::has_protovalidate(context)?,
        options: settings::options(context, rule_type)?,
        fast_paths: context.fast_paths,
        protobuf: shape.filter(|shape| shape.format == Format::Protobuf),
    })
}

fn parse_and_check(
    request: &Request<'_>,
    context: &RuleContext<'_>,
) -> Result<(Tree, Vec<UndeclaredName>)> {
    let tree = syntax::parse(request)?;
    let checked = context.message_type.filter(|_| request.checks_names);
    let undeclared = checked.map(|message| syntax::check(&tree, request.rule_type, message));
    Ok((tree, undeclared.transpose()?.unwrap_or_default()))
}
