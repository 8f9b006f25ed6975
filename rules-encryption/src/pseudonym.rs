//! The `PSEUDONYMIZE` rule: a keyed hash, which is the same on every topic under one KEK.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use kafka_contracts_serdes::{
    Data, Error, ErrorKind, Result, RuleMode,
    internal::{Logical, ValueRefExt},
    rules::{
        CompiledRule, Executor, FieldOutcome, FieldRef, FieldRule, FieldType, Halt, Output,
        Protection, RuleContext,
    },
};

use crate::{
    Keyring,
    cipher::failure,
    config::PSEUDONYMIZE,
    keys::{Line, Policy, Want},
};

const DEK_SUBJECT: &str = "__pseudonyms";

pub(crate) struct PseudonymExecutor(pub Keyring);

impl Executor for PseudonymExecutor {
    fn rule_type(&self) -> &str {
        PSEUDONYMIZE
    }

    fn protection(&self, _: &RuleContext<'_>) -> Option<Protection> {
        Some(Protection::Masks)
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        let invalid = |message| Err(Error::new(ErrorKind::InvalidRule, message));
        if context.rule.mode != RuleMode::Write {
            return invalid("a PSEUDONYMIZE rule must have the mode WRITE");
        }
        let policy = Policy::of(context, false)?;
        if policy.rotates() && context.rule.params.contains_key("encrypt.dek.expiry.days") {
            return invalid("pseudonyms match only under one key, so theirs cannot expire");
        }
        let owner = policy.parameters.dek_subject.clone();
        let mut policy = policy.shared_as(owner.as_ref().map_or(DEK_SUBJECT, |it| it.as_str()));
        policy.parameters.expiry_days = None;
        Ok(CompiledRule::Field(Box::new(Pseudonymize(self.0.line(policy)?))))
    }
}

struct Pseudonymize(Arc<Line>);

impl FieldRule for Pseudonymize {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        self.check_type(field.field_type())?;
        let value = match field.value().data() {
            Data::Str(text) => text.as_bytes(),
            Data::Bytes(bytes) => bytes,
            _ => &[],
        };
        // Records that lack the value must not all join on one pseudonym.
        if value.is_empty() {
            return Ok(FieldOutcome::Pass);
        }
        let held = self.0.held();
        let key = held.for_writing().ok_or_else(|| self.0.halt_for(Want::Current))?;
        let hash: [u8; 32] = key.hash(b"pseudonym:", value);
        match (field.value().logical(), hash.first_chunk()) {
            (None, _) => {}
            (Some(Logical::Uuid), Some(bytes)) if field.field_type() == FieldType::String => {
                let uuid = uuid::Builder::from_custom_bytes(*bytes).into_uuid();
                output
                    .text
                    .push_str(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()));
                return Ok(FieldOutcome::Text);
            }
            _ => return Err(failure("a decimal cannot hold a pseudonym").into()),
        }
        if field.field_type() == FieldType::Bytes {
            output.bytes.extend_from_slice(&hash);
            return Ok(FieldOutcome::Bytes);
        }
        base64_simd::URL_SAFE_NO_PAD.encode_append(hash, &mut output.text);
        Ok(FieldOutcome::Text)
    }

    fn check_type(&self, field_type: FieldType) -> Result<()> {
        match field_type {
            FieldType::String | FieldType::Bytes => Ok(()),
            _ => Err(failure("only strings and bytes can hold a pseudonym")),
        }
    }

    fn reads_full_name(&self) -> bool {
        false
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(Arc::clone(&self.0).load(Want::Current).boxed())
    }
}
