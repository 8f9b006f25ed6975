//! The `SEAL` rule: the header of its ciphertext, and which key it takes.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use kafka_contracts_serdes::{
    Algorithm, Direction, Error, ErrorKind, Result, RuleMode,
    internal::{Opened, SealRule},
    rules::{CompiledRule, Executor, Halt, Protection, RuleContext},
};

use crate::{
    Keyring,
    cipher::{failure, too_short},
    config::SEAL,
    keys::{Line, Policy, Want},
    persons::{self, Person, Persons},
};

const FORMAT_VERSION: u8 = 1;
const UNDER_DEK: u8 = 0;
const UNDER_PERSON_KEY: u8 = 1;

pub(crate) struct SealExecutor(pub Keyring);

impl Executor for SealExecutor {
    fn rule_type(&self) -> &str {
        SEAL
    }

    fn protection(&self, _: &RuleContext<'_>) -> Option<Protection> {
        Some(Protection::EncryptsFields)
    }

    /// What is wrong with the rule comes out only if it covers something, and on a read is never
    /// tolerated.
    fn compile(&self, context: &RuleContext<'_>) -> Result<CompiledRule> {
        Ok(CompiledRule::Seal(Box::new(Seal(Keys::of(&self.0, context)))))
    }
}

struct Seal(Result<Keys>);

struct Keys {
    into: String,
    /// The subject's DEK, or the one that wraps the keys of persons.
    line: Arc<Line>,
    persons: Option<Arc<Persons>>,
    algorithm: Algorithm,
    subject: String,
    writes: bool,
}

impl Keys {
    fn of(keyring: &Keyring, context: &RuleContext<'_>) -> Result<Self> {
        let invalid = |message| Error::new(ErrorKind::InvalidRule, message);
        if context.rule.mode != RuleMode::WriteRead {
            return Err(invalid("a SEAL rule must have the mode WRITEREAD"));
        }
        let policy = Policy::of(context, false)?;
        policy.check_record_key(context)?;
        let into = policy.parameters.seal_into.clone();
        let persons = policy.parameters.seal_person.as_ref().map(|_| keyring.persons());
        Ok(Self {
            into: into.ok_or_else(|| invalid("the parameter `seal.into` is missing"))?,
            algorithm: policy.id.algorithm,
            subject: policy.id.subject.unqualified().to_owned(),
            writes: context.direction == Direction::Write,
            line: keyring.line(if persons.is_some() {
                policy.shared_as(persons::DEK_SUBJECT)
            } else {
                policy
            })?,
            persons,
        })
    }

    /// Completes the associated data.
    #[inline]
    fn bind(&self, binding: &mut Vec<u8>, header: &[u8]) {
        [b"\0", self.subject.as_bytes(), b"\0", header]
            .iter()
            .for_each(|it| binding.extend_from_slice(it));
    }
}

impl Seal {
    #[inline]
    fn keys(&self) -> Result<&Keys> {
        self.0.as_ref().map_err(Error::clone)
    }
}

impl SealRule for Seal {
    fn field(&self) -> Result<&str> {
        Ok(&self.keys()?.into)
    }

    fn person(&self) -> Option<&str> {
        self.0.as_ref().ok()?.line.policy.parameters.seal_person.as_deref()
    }

    fn seal(
        &self,
        id: Option<&str>,
        values: &[u8],
        binding: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<(), Halt> {
        let keys = self.keys()?;
        let (line, held, start) = (&keys.line, keys.line.held(), out.len());
        let dek = held.for_writing().ok_or_else(|| line.halt_for(Want::Current))?;
        let Some(persons) = &keys.persons else {
            out.extend([FORMAT_VERSION, UNDER_DEK].into_iter().chain(dek.version.to_be_bytes()));
            keys.bind(binding, &out[start..]);
            return Ok(line.encrypt(dek, binding, values, out)?);
        };
        let key = persons.for_writing(
            line,
            id.ok_or_else(|| failure("the record names no person"))?,
            keys.algorithm,
        )?;
        out.extend_from_slice(&[FORMAT_VERSION, UNDER_PERSON_KEY]);
        out.extend_from_slice(&key.generation.to_be_bytes());
        out.extend_from_slice(&key.hash);
        keys.bind(binding, &out[start..]);
        Ok(key.cipher.as_ref().ok_or_else(persons::forgotten)?.seal(binding, values, out)?)
    }

    fn open(
        &self,
        sealed: &[u8],
        binding: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> Result<Opened, Halt> {
        let keys = self.keys()?;
        let (&[format, kind, a, b, c, d], rest) =
            sealed.split_first_chunk().ok_or_else(too_short)?;
        let (line, version) = (&keys.line, u32::from_be_bytes([a, b, c, d]));
        if format != FORMAT_VERSION {
            return Err(failure(
                "the sealed values were altered, or have the format of a later release",
            )
            .into());
        }
        let opened = match (kind, &keys.persons) {
            _ if i32::try_from(version).is_err() || version == 0 => None,
            (UNDER_DEK, None) => {
                let held = line.held();
                let dek = held
                    .for_reading(version)
                    .ok_or_else(|| line.halt_for(Want::Version(version)))?;
                keys.bind(binding, &sealed[..sealed.len() - rest.len()]);
                dek.cipher.open(binding, rest, out).ok()
            }
            (UNDER_PERSON_KEY, Some(persons)) => {
                let (&hash, rest) = rest.split_first_chunk().ok_or_else(too_short)?;
                let key = persons.for_reading(
                    line,
                    Person { hash, algorithm: keys.algorithm },
                    version,
                )?;
                keys.bind(binding, &sealed[..sealed.len() - rest.len()]);
                match key.cipher.as_ref().filter(|_| key.generation == version) {
                    Some(cipher) => cipher.open(binding, rest, out).ok(),
                    None if key.was_forgotten => return Ok(Opened::Erased),
                    None => None,
                }
            }
            _ => None,
        };
        let why = "the sealed values do not open: they were altered, belong to another subject or other fields, or were made with another key";
        opened.map(|()| Opened::Values).ok_or_else(|| failure(why).into())
    }

    fn warm_up(&self) -> BoxFuture<'static, Result<()>> {
        let keys = self.keys().map(|it| (Arc::clone(&it.line), it.persons.clone(), it.writes));
        let load = async move {
            let (line, persons, writes) = keys?;
            if let Some(persons) = persons {
                persons.store()?.has_persons(&line.policy.id.kek_name).await?;
            }
            if writes { line.load(Want::Current).await } else { line.load_for_reading().await }
        };
        async { kafka_contracts_serdes::internal::support::runtime::spawn(load).await }.boxed()
    }
}
