//! Reading.

use std::{borrow::Cow, fmt, sync::Arc};

use super::{
    Contracts, Decode, Incoming, Received,
    decode::Expected,
    options::{Options, shared_options},
    plan_cache::PlanCache,
    planning::{Located, Origin, Reading, Recovery},
};
use crate::{
    Contract, Direction, Result, Selection, Value,
    config::IdSource,
    engine::{Attempt, Journal, Stop},
    error::mismatches,
    record::RustType,
    schema::RecordType,
    support::runtime::block_on,
};

/// Reads one topic's values, or its keys, in any format.
///
/// A record is read under the contract that wrote it, unless the deserializer has a selection. Once
/// that contract and its keys are loaded, a call does no I/O and takes no lock. Clones share its
/// plans, and threads may share it.
#[derive(Clone)]
pub struct Deserializer(Arc<State>);

struct State {
    contracts: Contracts,
    options: Options,
    plans: PlanCache<Reading>,
    id_source: IdSource,
}

/// One call, across its attempts.
#[derive(Default)]
struct Call {
    journal: Journal,
    /// The plan that it keeps to, once it has had to wait.
    reading: Option<Arc<Reading>>,
    /// Whether the caller wants to know the plan in any case, and takes the values that a tolerated
    /// failure leaves encrypted.
    keeps_reading: bool,
    recovery: Recovery,
}

impl Deserializer {
    pub(super) fn new(contracts: Contracts, options: Options) -> Self {
        let id_source = contracts.0.wiring.settings.of(options.naming.part).id_source;
        Self(Arc::new(State { contracts, options, plans: PlanCache::new(), id_source }))
    }

    shared_options!();

    /// Reads every record as this version, migrating it from the one that wrote it.
    #[must_use]
    pub fn with_selection(self, selection: Selection) -> Self {
        self.with(|options| options.selection = Some(selection))
    }

    /// Gives the program's own schema. Records are resolved to it after the registry's rules have
    /// run, so no rule is lost.
    #[must_use]
    pub fn with_schema(self, contract: Contract) -> Self {
        self.with(|options| options.schema = Some(contract))
    }

    /// Reads records that name no known contract as if this version had written them. Without it
    /// they are [`ErrorKind::Unframed`](crate::ErrorKind) errors.
    #[must_use]
    pub fn with_unframed(self, writer: Selection) -> Self {
        self.with(|options| options.unframed = Some(writer))
    }

    /// Names the records that have no framing: their Protobuf message, and the name in a
    /// record-based subject.
    #[must_use]
    pub fn with_record_name(self, full_name: impl Into<String>) -> Self {
        self.with(|options| options.record_name = Some(full_name.into()))
    }

    /// Decodes a record and runs its contract's rules. A tombstone gives `None`.
    ///
    /// It needs a key only for the fields that `T` has or a rule reads, and fails if it lacks one.
    pub async fn deserialize<'de, T: Decode<'de>>(
        &self,
        record: impl Into<Incoming<'de>>,
    ) -> Result<Option<T>> {
        let (record, mut call) = (record.into(), Call::default());
        let stop = match self.attempt(&record, &mut call) {
            Ok(value) => return Ok(value),
            Err(stop) => stop,
        };
        Box::pin(self.retry(&record, &mut call, stop)).await
    }

    /// As [`deserialize`](Self::deserialize). It needs no runtime, and may be called inside one.
    #[inline]
    pub fn deserialize_blocking<'de, T: Decode<'de>>(
        &self,
        record: impl Into<Incoming<'de>>,
    ) -> Result<Option<T>> {
        let (record, mut call) = (record.into(), Call::default());
        match self.attempt(&record, &mut call) {
            Ok(value) => Ok(value),
            Err(stop) => self.retry_blocking(&record, &mut call, stop),
        }
    }

    /// As [`deserialize`](Self::deserialize), and tells which contract wrote the record, which
    /// fields are still encrypted, and which failures the contract let pass.
    pub async fn read<'de, T: Decode<'de>>(
        &self,
        record: impl Into<Incoming<'de>>,
    ) -> Result<Option<Received<T>>> {
        let (record, mut call) = (record.into(), Call { keeps_reading: true, ..Call::default() });
        let stop = match self.attempt(&record, &mut call) {
            Ok(value) => return Ok(call.received(value)),
            Err(stop) => stop,
        };
        let value = Box::pin(self.retry(&record, &mut call, stop)).await?;
        Ok(call.received(value))
    }

    /// As [`read`](Self::read). It needs no runtime, and may be called inside one.
    pub fn read_blocking<'de, T: Decode<'de>>(
        &self,
        record: impl Into<Incoming<'de>>,
    ) -> Result<Option<Received<T>>> {
        let (record, mut call) = (record.into(), Call { keeps_reading: true, ..Call::default() });
        let value = (self.attempt(&record, &mut call))
            .or_else(|stop| self.retry_blocking(&record, &mut call, stop))?;
        Ok(call.received(value))
    }

    /// Loads the reader's contract, or else the latest, with its rules and keys, so that a service
    /// can fail at start-up rather than on its first record.
    pub async fn warm_up(&self) -> Result<()> {
        self.warm_up_for::<Value>().await
    }

    /// As [`warm_up`](Self::warm_up), and fails with every field in which the type `T` and the
    /// contract differ.
    pub async fn warm_up_for<'de, T: Decode<'de>>(&self) -> Result<()> {
        let differences =
            |record: &RecordType| mismatches(T::mismatches(Expected::new(record), Direction::Read));
        let plan = self
            .0
            .contracts
            .0
            .expected_read_plan(&self.0.options, T::rust_type(), differences)
            .await?;
        super::planning::warm_up(plan.warm_ups()).await
    }

    /// As [`warm_up_for`](Self::warm_up_for). It needs no runtime, and may be called inside one.
    pub fn warm_up_for_blocking<'de, T: Decode<'de>>(&self) -> Result<()> {
        block_on(self.warm_up_for::<T>())
    }

    /// As [`warm_up`](Self::warm_up). It needs no runtime, and may be called inside one.
    pub fn warm_up_blocking(&self) -> Result<()> {
        block_on(self.warm_up())
    }

    /// An error of `None` says that there is no plan yet.
    #[inline(always)]
    fn attempt<'de, T: Decode<'de>>(
        &self,
        record: &Incoming<'de>,
        call: &mut Call,
    ) -> Result<Option<T>, Option<Stop>> {
        let Some(bytes) = record.bytes else { return Ok(None) };
        let State { contracts, options, plans, .. } = &*self.0;
        let located = self.locate(bytes, record).map_err(|error| Some(error.into()))?;
        let entries = plans.entries();
        let is_current = |it: &&Arc<Reading>| {
            it.is_for(&located) && T::rust_type().is(it.rust_type) && it.is_fresh()
        };
        let reading =
            call.reading.as_ref().or_else(|| entries.iter().find(is_current)).ok_or(None)?;
        let payload = match located.body {
            Cow::Borrowed(body) => Cow::Borrowed(body.get(reading.skip..).unwrap_or_default()),
            Cow::Owned(mut body) => Cow::Owned(body.split_off(reading.skip.min(body.len()))),
        };
        if let Cow::Borrowed(payload) = payload
            && let Some(value) = reading.plan.as_stream(payload).and_then(T::stream)
        {
            call.reading = call.keeps_reading.then(|| Arc::clone(reading));
            return Ok(Some(value));
        }
        let mut run = Attempt {
            topic: &options.naming.topic,
            skipped: options.skipped_rule(&contracts.0.wiring.settings, record.headers),
            only_protecting: options.only_protecting,
            disclosure: &reading.plan.disclosure,
            first_position: 0,
            journal: &mut call.journal,
        };
        let result =
            reading.plan.read(payload, (&mut run, call.keeps_reading), (T::take, T::TAKES_PAYLOAD));
        if result.is_err() || call.keeps_reading {
            call.reading = Some(Arc::clone(reading));
        }
        result.map(Some).map_err(Some)
    }

    #[inline(always)]
    fn locate<'de>(&self, bytes: &'de [u8], record: &Incoming<'de>) -> Result<Located<'de>> {
        let State { contracts, options, id_source, .. } = &*self.0;
        let limits = &contracts.0.wiring.settings.limits;
        if bytes.len() > limits.record_bytes {
            return Err(limits.record_too_large());
        }
        contracts.0.locate(bytes, record.headers, options.naming.part, *id_source)
    }

    #[cold]
    #[inline(never)]
    fn retry_blocking<'de, T: Decode<'de>>(
        &self,
        record: &Incoming<'de>,
        call: &mut Call,
        stop: Option<Stop>,
    ) -> Result<Option<T>> {
        block_on(self.retry(record, call, stop))
    }

    async fn retry<'de, T: Decode<'de>>(
        &self,
        record: &Incoming<'de>,
        call: &mut Call,
        mut stop: Option<Stop>,
    ) -> Result<Option<T>> {
        loop {
            self.resume((record, T::rust_type()), call, stop).await?;
            stop = match self.attempt(record, call) {
                Ok(value) => return Ok(value),
                Err(stop) => stop,
            };
        }
    }

    /// Does what the last attempt stopped for. After `Ok`, another is worth making.
    async fn resume(
        &self,
        (record, rust_type): (&Incoming<'_>, RustType),
        call: &mut Call,
        stop: Option<Stop>,
    ) -> Result<()> {
        let State { contracts, options, plans, .. } = &*self.0;
        match stop {
            None => {
                let located = self.locate(record.bytes.unwrap_or_default(), record)?;
                let reading = contracts.0.reading(options, &located, rust_type).await?;
                // An id that is unknown today may be registered tomorrow.
                let is_guess =
                    reading.origin == Origin::Nowhere && located.origin != Origin::Nowhere;
                call.reading = Some(match is_guess {
                    true => Arc::new(reading),
                    false => plans.insert(reading, Reading::replaces),
                });
                Ok(())
            }
            Some(Stop::Waiting(wait)) => call.journal.wait(*wait).await,
            Some(Stop::Failed(error)) => {
                let failure = (call.reading.take(), error);
                let again = contracts.0.recover(
                    (options, record),
                    failure,
                    (&mut call.recovery, &mut call.journal),
                );
                call.reading = Some(again.await?);
                Ok(())
            }
            Some(Stop::Refused(refusal)) => {
                let source = options.naming.origin(record.position.unzip());
                let (halves, headers) =
                    ((record.bytes, record.counterpart), record.headers.to_vec());
                Err(refusal.send(&contracts.0.wiring, source, halves, headers).await)
            }
        }
    }
}

impl Call {
    fn received<T>(self, value: Option<T>) -> Option<Received<T>> {
        let mut encrypted_fields = self.journal.ciphertexts.map(|it| it.paths).unwrap_or_default();
        let (tolerated, erased_fields) = (self.journal.tolerated, self.journal.erased);
        encrypted_fields.sort_unstable();
        encrypted_fields.dedup();
        let writer = self.reading?.plan.writer.clone();
        Some(Received { value: value?, writer, encrypted_fields, erased_fields, tolerated })
    }
}

impl fmt::Debug for Deserializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Deserializer").field("topic", &self.topic()).finish_non_exhaustive()
    }
}
