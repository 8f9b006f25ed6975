//! `$string`. The engine's own would round a long number, and pays for nothing.

use jsonata_core::{functions::string, value::JValue};
use kafka_contracts_serdes::Value;

use super::{
    Answer, Failure, Run,
    meter::ITEM,
    numbers::{digits, plain_digits},
};

impl Run {
    pub(super) fn stringify(&self, value: &JValue, pretty: bool) -> Answer {
        let mut text = String::new();
        match value {
            JValue::String(_) if let Some(decimal) = self.stored_decimal(value)? => {
                text = plain_digits(&decimal)?;
            }
            JValue::String(_) | JValue::Undefined => return Ok(value.clone()),
            JValue::Number(number) => text = self.spell(*number, "D3001")?,
            function if function.is_function() => {}
            _ => self.print(value, pretty, 0, &mut text)?,
        }
        Ok(JValue::string(text))
    }

    /// JSONata prints 15 digits of a fraction. One that came with more keeps them.
    fn spell(&self, number: f64, if_not_finite: &str) -> Answer<String> {
        self.meter.spend(10, 2 * ITEM)?;
        self.meter.make_text(self.numbers.length(number))?;
        let original = self.numbers.original(number);
        let Some(double) = self.numbers.double(number).filter(|double| double.is_finite()) else {
            return original.as_ref().and_then(digits).map_or(Failure::code(if_not_finite), Ok);
        };
        let spelled = string::string(&JValue::Number(double), None)?;
        let spelled = spelled.as_str().unwrap_or_default();
        Ok(match original {
            Some(Value::Number(digits)) if spelled.parse() != Ok(double) => digits,
            Some(Value::Moved(_, count)) => digits(&count).unwrap_or_default(),
            _ => spelled.to_owned(),
        })
    }

    fn print(&self, value: &JValue, pretty: bool, depth: usize, out: &mut String) -> Answer<()> {
        // Indentation grows with the depth.
        self.meter.spend(4, ITEM + 8 * depth as u64)?;
        let new_line = |out: &mut String, depth| {
            if pretty {
                out.push('\n');
                out.extend(std::iter::repeat_n("  ", depth));
            }
        };
        let mut enclose = |[open, close]: [char; 2], parts: &mut dyn Iterator<Item = Part<'_>>| {
            let mut is_empty = true;
            out.push(open);
            for (key, part) in parts {
                out.extend((!std::mem::take(&mut is_empty)).then_some(','));
                new_line(out, depth + 1);
                if let Some(key) = key {
                    self.quote(key, out)?;
                    out.push_str(if pretty { ": " } else { ":" });
                }
                self.below(depth, |depth| self.print(part, pretty, depth, out))?;
            }
            if !is_empty {
                new_line(out, depth);
            }
            out.push(close);
            Ok(())
        };
        match value {
            JValue::Array(items) => {
                return enclose(['[', ']'], &mut items.iter().map(|i| (None, i)));
            }
            JValue::Object(members) => {
                return enclose(['{', '}'], &mut members.iter().map(|(k, v)| (Some(&**k), v)));
            }
            JValue::String(text) => self.quote(text, out)?,
            JValue::Number(number) => out.push_str(&self.spell(*number, "D1001")?),
            JValue::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            JValue::Null | JValue::Undefined => out.push_str("null"),
            _function => out.push_str("\"\""),
        }
        Ok(())
    }

    fn quote(&self, text: &str, out: &mut String) -> Answer<()> {
        self.meter.read_text(text.len())?;
        let escapes = text.bytes().filter(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).count();
        self.meter.make_text(2 * (text.len() + 5 * escapes))?;
        out.push_str(&serde_json::to_string(text).or(Err(Failure::Crashed))?);
        Ok(())
    }
}

/// An item of an array, or a member of an object with its key.
type Part<'a> = (Option<&'a str>, &'a JValue);
