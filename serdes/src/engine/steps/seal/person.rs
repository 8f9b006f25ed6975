//! Finds the id of the person that a record is about.

use std::fmt::Write;

use crate::{
    Data, Error, ErrorKind, Result, Value, ValueRef,
    record::FieldKey,
    rules::{Halt, MessageRule, Outcome},
};

pub(in crate::engine) struct Person {
    rule: Box<dyn MessageRule>,
    /// The names in an expression such as `message.customer.id`, which can do without the evaluator.
    fields: Option<Vec<FieldKey>>,
}

impl Person {
    pub fn new(rule: Box<dyn MessageRule>, expr: &str, fast_paths: bool) -> Self {
        let is_path = |it: &&str| {
            it.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'.'))
        };
        let path = expr.strip_prefix("message.").filter(|it| fast_paths && is_path(it));
        Self { rule, fields: path.map(|it| it.split('.').map(FieldKey::new).collect()) }
    }

    /// Replaces `id`.
    #[inline]
    pub fn find(&self, message: ValueRef<'_>, id: &mut String) -> Result<()> {
        id.clear();
        let field = self
            .fields
            .as_ref()
            .and_then(|all| all.iter().try_fold(message, |it, name| it.field(name)));
        match field.filter(|it| it.is_set() && it.logical().is_none()).map(ValueRef::data) {
            Some(Data::Str(text)) if !text.is_empty() => id.push_str(text),
            Some(Data::Int(number)) => id.push_str(itoa::Buffer::new().format(number)),
            _ => match self.rule.apply(message).map_err(Halt::into_load) {
                Ok(Outcome::Replace(value)) => return write_id(&value, id),
                Err(Err(error)) => return Err(error.context("`seal.person`")),
                _ => return write_id(&Value::Null, id),
            },
        }
        Ok(())
    }
}

fn write_id(value: &Value, id: &mut String) -> Result<()> {
    let is_integer =
        |digits: &str| digits.trim_start_matches('-').bytes().all(|it| it.is_ascii_digit());
    match value {
        Value::String(text) if !text.is_empty() => id.push_str(text),
        Value::Number(digits) if is_integer(digits) => id.push_str(digits),
        Value::Int(number) => _ = write!(id, "{number}"),
        Value::UInt(number) => _ = write!(id, "{number}"),
        Value::Moved(_, value) | Value::Branch(_, value) => return write_id(value, id),
        _ => {
            let message = "`seal.person` must give an integer, or a string that is not empty";
            return Err(Error::new(ErrorKind::RuleFailed, message));
        }
    }
    Ok(())
}
