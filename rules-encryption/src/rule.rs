//! The `ENCRYPT` and `ENCRYPT_PAYLOAD` rules: all that runs for each value.

use std::sync::Arc;

use base64_simd::{STANDARD, STANDARD_NO_PAD};
use futures_util::{FutureExt, future::BoxFuture};
use kafka_contracts_serdes::{
    Data, Direction, Error, ErrorKind, Result,
    internal::support::runtime,
    rules::{
        CompiledRule, Executor, FieldOutcome, FieldRef, FieldRule, FieldType, Halt, Output,
        PayloadRule, Protection, RuleContext,
    },
};

use crate::{
    Keyring,
    cipher::{Cipher, failure, too_short},
    config::{FIELDS, PAYLOAD},
    keys::{Held, Key, Line, Policy, Want},
    plaintext::{Doubt, Layout},
    pseudonym::PseudonymExecutor,
    seal::SealExecutor,
};

/// Under rotation a ciphertext begins with a zero and the key's version.
const PREFIX_LEN: usize = 5;

struct EncryptionExecutor {
    keyring: Keyring,
    rule_type: &'static str,
}

impl Keyring {
    /// The executors of all the rule types that use keys.
    pub fn executors(&self) -> Vec<Arc<dyn Executor>> {
        let executor =
            |rule_type| Arc::new(EncryptionExecutor { keyring: self.clone(), rule_type });
        vec![
            executor(FIELDS),
            executor(PAYLOAD),
            Arc::new(SealExecutor(self.clone())),
            Arc::new(PseudonymExecutor(self.clone())),
        ]
    }
}

impl Executor for EncryptionExecutor {
    fn rule_type(&self) -> &str {
        self.rule_type
    }

    fn protection(&self, _context: &RuleContext<'_>) -> Option<Protection> {
        Some(match self.rule_type {
            FIELDS => Protection::EncryptsFields,
            _ => Protection::EncryptsPayload,
        })
    }

    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        let writes = context.direction == Direction::Write;
        if !writes && context.direction != Direction::Read {
            let message = "an encryption rule runs on WRITE and READ, not in a migration";
            return Err(Error::new(ErrorKind::InvalidRule, message));
        }
        let on_fields = self.rule_type == FIELDS;
        // A payload that stays ciphertext could not be decoded.
        let policy = Policy::of(context, on_fields && !writes)?;
        if let Err(refusal) = policy.check_record_key(context) {
            // A registry-wide field rule may have nothing to cover in this key's schema.
            return match on_fields {
                true => Ok(CompiledRule::Field(Box::new(RefuseRandomKey(refusal)))),
                false => Err(refusal),
            };
        }
        let line = self.keyring.line(policy)?;
        Ok(match (on_fields, writes) {
            (true, true) => CompiledRule::Field(Box::new(Encrypt(line))),
            (true, false) => CompiledRule::Field(Box::new(Decrypt(line))),
            (false, true) => CompiledRule::Payload(Box::new(Encrypt(line))),
            (false, false) => CompiledRule::Payload(Box::new(Decrypt(line))),
        })
    }
}

struct Encrypt(Arc<Line>);

impl Encrypt {
    #[inline(always)]
    fn seal(&self, plaintext: &[u8], out: &mut Vec<u8>) -> Result<(), Halt> {
        let (line, held) = (&self.0, self.0.held());
        let key = held.for_writing().ok_or_else(|| line.halt_for(Want::Current))?;
        if line.policy.rotates() {
            let [a, b, c, d] = key.version.to_be_bytes();
            out.extend_from_slice(&[0, a, b, c, d]);
        }
        Ok(line.encrypt(key, &[], plaintext, out)?)
    }

    fn first_key(&self) -> BoxFuture<'static, Result<()>> {
        Arc::clone(&self.0).load(Want::Current).boxed()
    }
}

impl FieldRule for Encrypt {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        if let (FieldType::String, Some(text)) = (field.field_type(), field.value().as_str()) {
            self.seal(text.as_bytes(), &mut output.bytes)?;
            STANDARD.encode_append(&output.bytes, &mut output.text);
            return Ok(FieldOutcome::Text);
        }
        match (field.field_type(), field.value().data()) {
            (FieldType::Bytes, Data::Bytes(bytes)) => PayloadRule::apply(self, bytes, output),
            (other, _) => Err(not_encryptable(other).into()),
        }
    }

    fn check_type(&self, field_type: FieldType) -> Result<()> {
        match field_type {
            FieldType::String | FieldType::Bytes => Ok(()),
            other => Err(not_encryptable(other)),
        }
    }

    fn reads_full_name(&self) -> bool {
        false
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(self.first_key())
    }
}

impl PayloadRule for Encrypt {
    fn apply(&self, payload: &[u8], output: &mut Output) -> Result<FieldOutcome, Halt> {
        self.seal(payload, &mut output.bytes)?;
        Ok(FieldOutcome::Bytes)
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(self.first_key())
    }
}

/// Stands for AES-GCM on the fields of a record's key.
struct RefuseRandomKey(Error);

impl FieldRule for RefuseRandomKey {
    fn check_type(&self, _: FieldType) -> Result<()> {
        Err(self.0.clone())
    }

    fn apply(&self, _: &FieldRef<'_>, _: &mut Output) -> Result<FieldOutcome, Halt> {
        Err(self.0.clone().into())
    }

    fn reads_full_name(&self) -> bool {
        false
    }
}

struct Decrypt(Arc<Line>);

impl Decrypt {
    /// The key of `sealed`, and where its ciphertext begins.
    #[inline]
    fn key_of<'k>(&self, held: &'k Held, sealed: &[u8]) -> Result<(&'k Key, usize), Halt> {
        let (version, start) = match self.0.policy.rotates() {
            true => (version_of(sealed)?, PREFIX_LEN),
            false => (1, 0),
        };
        let key =
            held.for_reading(version).ok_or_else(|| self.0.halt_for(Want::Version(version)))?;
        Ok((key, start))
    }

    #[inline]
    fn open_text(&self, text: &str, output: &mut Output) -> Result<FieldOutcome, Halt> {
        let held = self.0.held();
        if held.passes_through {
            return Ok(FieldOutcome::Sealed);
        }
        let base64 = if text.len().is_multiple_of(4) { &STANDARD } else { &STANDARD_NO_PAD };
        (base64.decode_append(text, &mut output.bytes))
            .map_err(|_| failure("the value is not base64, so it is not ciphertext"))?;
        let ((key, start), length) = (self.key_of(&held, &output.bytes)?, output.bytes.len());
        let opened = key.cipher.open_in_place(&mut output.bytes[start..]);
        let plaintext = smoothutf8::from_utf8(opened.map_err(|_| self.not_opened(key, length))?);
        output
            .text
            .push_str(plaintext.ok_or_else(|| failure("the decrypted string is not UTF-8"))?);
        Ok(FieldOutcome::Text)
    }

    #[cold]
    fn not_opened(&self, key: &Key, length: usize) -> Error {
        if length < self.layout().overhead { too_short() } else { self.0.explain_mismatch(key) }
    }

    /// Whether a value that was not opened is one that its writer left in clear.
    fn is_clear(&self, field: &FieldRef<'_>) -> bool {
        let was_tried = !self.0.policy.rotates() && self.0.held().for_reading(1).is_some();
        let doubt = if was_tried { Doubt::NotAuthentic } else { Doubt::Untried };
        match field.value().data() {
            Data::Str(text) => self.layout().is_clear_text(text, doubt),
            Data::Bytes(bytes) => self.layout().is_clear_bytes(bytes, doubt),
            _ => false,
        }
    }

    fn layout(&self) -> Layout {
        let has_version = self.0.policy.rotates();
        let prefix = if has_version { PREFIX_LEN } else { 0 };
        Layout { overhead: prefix + Cipher::overhead(self.0.policy.id.algorithm), has_version }
    }

    fn first_key(&self) -> BoxFuture<'static, Result<()>> {
        let line = Arc::clone(&self.0);
        async move { runtime::spawn(line.load_for_reading()).await }.boxed()
    }
}

impl FieldRule for Decrypt {
    fn apply(&self, field: &FieldRef<'_>, output: &mut Output) -> Result<FieldOutcome, Halt> {
        let outcome = match (field.field_type(), field.value().data()) {
            (FieldType::String, Data::Str(text)) => self.open_text(text, output),
            (FieldType::Bytes, Data::Bytes(bytes)) => PayloadRule::apply(self, bytes, output),
            // Java writes the other branches of a union in clear.
            _ => return Ok(FieldOutcome::Pass),
        };
        match outcome {
            // A halt has asked for no key yet, so dropping it costs nothing.
            Err(_) | Ok(FieldOutcome::Sealed) if field.may_be_clear() && self.is_clear(field) => {
                Ok(FieldOutcome::Pass)
            }
            outcome => outcome,
        }
    }

    fn reads_parent(&self) -> bool {
        false
    }

    fn reads_full_name(&self) -> bool {
        false
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(self.first_key())
    }
}

impl PayloadRule for Decrypt {
    fn apply(&self, payload: &[u8], output: &mut Output) -> Result<FieldOutcome, Halt> {
        let held = self.0.held();
        if held.passes_through {
            return Ok(FieldOutcome::Sealed);
        }
        let (key, start) = self.key_of(&held, payload)?;
        let opened = key.cipher.open(&[], &payload[start..], &mut output.bytes);
        opened.map_err(|_| self.not_opened(key, payload.len()))?;
        Ok(FieldOutcome::Bytes)
    }

    fn warm_up(&self) -> Option<BoxFuture<'static, Result<()>>> {
        Some(self.first_key())
    }
}

#[inline]
fn version_of(sealed: &[u8]) -> Result<u32> {
    match *sealed.first_chunk::<PREFIX_LEN>().ok_or_else(too_short)? {
        [0, version @ ..] if i32::from_be_bytes(version) > 0 => Ok(u32::from_be_bytes(version)),
        _ => Err(failure(
            "the value does not begin with a key version: it was altered, or written without \
             `encrypt.dek.expiry.days`",
        )),
    }
}

#[cold]
fn not_encryptable(field_type: FieldType) -> Error {
    let name = field_type.as_str().to_ascii_lowercase();
    failure(&format!("only strings and bytes can be encrypted, and this value's type is {name}"))
}
