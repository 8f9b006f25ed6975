//! Writing.

use std::{fmt, sync::Arc};

use super::{
    Contracts, Decode, Encode, Serialized, Written,
    decode::Expected,
    encode::Target,
    options::{Options, shared_options},
    plan_cache::PlanCache,
    planning::{Following, Writing},
    records::Surroundings,
};
use crate::{
    Contract, Direction, Error, Header, IdLocation, Result, Selection,
    engine::{Attempt, Content, Journal, Refusal, Sink, Stop, WritePlan},
    error::mismatches,
    record::RustType,
    resolve::Freshness,
    rules::{DeadLetter, DeadLetterPayload},
    schema::RecordType,
    support::runtime::block_on,
};

/// Writes one topic's values, or its keys, under their contract.
///
/// Unless told otherwise it begins with the subject's latest version, and follows the later ones of
/// that compatibility group. Once a version and its keys are loaded, a call does no I/O and takes no
/// lock. Clones share its plans, and threads may share it.
#[derive(Clone)]
pub struct Serializer(Arc<State>);

struct State {
    contracts: Contracts,
    options: Options,
    plans: PlanCache<Entry>,
    following: Following,
}

struct Entry {
    rust_type: RustType,
    plan: Arc<WritePlan>,
    own: Option<RecordType>,
    branch: Option<RecordType>,
    freshness: Freshness,
}

/// One call, across its attempts.
#[derive(Default)]
struct Call {
    journal: Journal,
    /// The plan that it keeps to, once it has had to wait.
    entry: Option<Arc<Entry>>,
    only_protecting: bool,
}

impl Serializer {
    pub(super) fn new(contracts: Contracts, options: Options) -> Self {
        Self(Arc::new(State {
            contracts,
            options,
            plans: PlanCache::new(),
            following: Following::default(),
        }))
    }

    shared_options!();

    /// Whether the letter's subject is this topic's, and has a version that sends dead letters to
    /// the topic that the letter is in. Whoever writes a letter chooses its headers.
    pub(crate) async fn expects_letter(&self, letter: &DeadLetter) -> Result<bool> {
        self.0.contracts.expects_letter(self.0.options.naming.clone(), letter).await
    }

    /// Sets the version to write with.
    #[must_use]
    pub fn with_selection(self, selection: Selection) -> Self {
        self.with(|options| options.selection = Some(selection))
    }

    /// Gives the program's own schema, for [`Selection::LookUp`] and [`Selection::AutoRegister`],
    /// and for the record's name. The rules that run are always the registry's.
    #[must_use]
    pub fn with_schema(self, contract: Contract) -> Self {
        self.with(|options| options.schema = Some(contract))
    }

    /// Names the record: the Protobuf message or the branch of a top-level Avro union to write, and
    /// the name in a record-based subject.
    #[must_use]
    pub fn with_record_name(self, full_name: impl Into<String>) -> Self {
        self.with(|options| options.record_name = Some(full_name.into()))
    }

    /// Sets where records name their contract.
    #[must_use]
    pub fn with_id_location(self, location: IdLocation) -> Self {
        self.with(|options| options.id_location = Some(location))
    }

    /// Runs the contract's rules on `value`, and encodes it. `None` makes a tombstone.
    pub async fn serialize<T: Encode + ?Sized>(&self, value: &T) -> Result<Serialized> {
        let mut bytes = Vec::with_capacity(USUAL_SIZE);
        let written = self.serialize_into(value, &mut bytes).await?;
        Ok(Serialized { bytes, written })
    }

    /// As [`serialize`](Self::serialize). It needs no runtime, and may be called inside one.
    pub fn serialize_blocking<T: Encode + ?Sized>(&self, value: &T) -> Result<Serialized> {
        let mut bytes = Vec::with_capacity(USUAL_SIZE);
        let written = self.serialize_into_blocking(value, &mut bytes)?;
        Ok(Serialized { bytes, written })
    }

    /// As [`serialize`](Self::serialize), appending to `out`. After an error `out` is as it was.
    pub async fn serialize_into<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
    ) -> Result<Written> {
        let mut call = Call::default();
        match self.attempt(value, out, &mut call) {
            Ok(written) => Ok(written),
            Err(stop) => Box::pin(self.retry(value, out, call, stop)).await,
        }
    }

    /// As [`serialize_into`](Self::serialize_into). It needs no runtime, and may be called inside one.
    #[inline]
    pub fn serialize_into_blocking<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
    ) -> Result<Written> {
        let mut call = Call::default();
        match self.attempt(value, out, &mut call) {
            Ok(written) => Ok(written),
            Err(stop) => self.retry_blocking(value, out, call, stop),
        }
    }

    /// Loads the contract, compiles its rules and gets its keys now, so that a service can fail at
    /// start-up rather than on its first record.
    pub async fn warm_up(&self) -> Result<()> {
        let entry = self.plan(RustType::default()).await?;
        super::planning::warm_up(entry.plan.warm_ups()).await
    }

    /// As [`warm_up`](Self::warm_up). It needs no runtime, and may be called inside one.
    pub fn warm_up_blocking(&self) -> Result<()> {
        block_on(self.warm_up())
    }

    /// As [`warm_up`](Self::warm_up), and fails with every field in which the type `T` and the
    /// contract differ. Serde shows the fields of a type only through its `Deserialize`.
    pub async fn warm_up_for<'de, T: Decode<'de>>(&self) -> Result<()> {
        let entry = self.plan(T::written_type()).await?;
        mismatches(T::mismatches(
            Expected::new(entry.branch.as_ref().unwrap_or(&entry.plan.record)),
            Direction::Write,
        ))?;
        super::planning::warm_up(entry.plan.warm_ups()).await
    }

    /// As [`warm_up_for`](Self::warm_up_for). It needs no runtime, and may be called inside one.
    pub fn warm_up_for_blocking<'de, T: Decode<'de>>(&self) -> Result<()> {
        block_on(self.warm_up_for::<T>())
    }

    /// An error of `None` says that there is no plan yet.
    #[inline(always)]
    fn attempt<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
        call: &mut Call,
    ) -> Result<Written, Option<Stop>> {
        if value.is_tombstone() {
            return Ok(Written { is_tombstone: true, header: None });
        }
        let (State { contracts, options, plans, .. }, rust_type) = (&*self.0, value.rust_type());
        let entries = plans.entries();
        let is_current = |it: &&Arc<Entry>| rust_type.is(it.rust_type) && it.freshness.holds();
        let entry = call.entry.as_ref().or_else(|| entries.iter().find(is_current)).ok_or(None)?;
        let plan = &*entry.plan;
        if !(plan.is_bare && plan.write_bare(out, |out| value.append(Target(plan), out))) {
            let mut run = Attempt {
                topic: &options.naming.topic,
                skipped: options
                    .skipped_rule(&contracts.0.wiring.settings, value.surroundings().headers),
                only_protecting: call.only_protecting || options.only_protecting,
                disclosure: &plan.disclosure,
                first_position: 0,
                journal: &mut call.journal,
            };
            let fill = |sink: Sink<'_>| {
                let (record, own) =
                    (entry.branch.as_ref().unwrap_or(sink.record), entry.own.as_ref());
                value.put(Sink { record, own, ..sink })
            };
            if let Err(stop) = plan.write(&fill, out, &mut run) {
                call.entry = Some(Arc::clone(entry));
                return Err(Some(stop));
            }
        }
        Ok(Written { is_tombstone: false, header: plan.envelope.header.clone() })
    }

    #[cold]
    #[inline(never)]
    fn retry_blocking<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
        call: Call,
        stop: Option<Stop>,
    ) -> Result<Written> {
        block_on(self.retry(value, out, call, stop))
    }

    async fn retry<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
        mut call: Call,
        stop: Option<Stop>,
    ) -> Result<Written> {
        let mut refusal = match self.until_settled(value, out, &mut call, stop).await? {
            Ok(written) => return Ok(written),
            Err(refusal) => refusal,
        };
        let wiring = &self.0.contracts.0.wiring;
        let Surroundings { key, headers, partition } = value.surroundings();
        let mut headers = headers.to_vec();

        if let Some(entry) = call.entry.filter(|_| refusal.destination.keeps_data) {
            let mut call = Call { entry: Some(entry), only_protecting: true, ..Call::default() };
            let mut bytes = Vec::new();
            match self.until_settled(value, &mut bytes, &mut call, None).await {
                Ok(Ok(written)) if call.journal.tolerated.is_empty() => {
                    if let Some(id) = written.header() {
                        headers.retain(|header| header.name() != id.name());
                        headers.push(Header::clone(id));
                    }
                    refusal.content = Content::Prepared(DeadLetterPayload::Encrypted, bytes);
                }
                // A redacted letter would lose what a later try can keep.
                Err(outage) if outage.is_retriable() => return Err(outage),
                _ => {}
            }
        }
        let origin = self.0.options.naming.origin((partition, None));
        Err(refusal.send(wiring, origin, (None, key), headers).await)
    }

    /// Waits and tries again until the record is written, has failed, or is for the dead letters.
    async fn until_settled<T: Encode + ?Sized>(
        &self,
        value: &T,
        out: &mut Vec<u8>,
        call: &mut Call,
        mut stop: Option<Stop>,
    ) -> Result<Result<Written, Box<Refusal>>, Error> {
        loop {
            match stop {
                None if call.entry.is_some() => {}
                None => call.entry = Some(self.plan(value.rust_type()).await?),
                Some(Stop::Waiting(wait)) => call.journal.wait(*wait).await?,
                Some(Stop::Failed(error)) => {
                    let State { contracts, options, following, .. } = &*self.0;
                    let Some(entry) = &call.entry else { return Err(error) };
                    let (own, written) = ((options, following), (value, &entry.plan.record));
                    return Err(contracts.0.suggest_group(own, written, error).await);
                }
                Some(Stop::Refused(refusal)) => return Ok(Err(refusal)),
            }
            stop = match self.attempt(value, out, call) {
                Ok(written) => return Ok(Ok(written)),
                Err(stop) => stop,
            };
        }
    }

    async fn plan(&self, rust_type: RustType) -> Result<Arc<Entry>> {
        let State { contracts, options, following, .. } = &*self.0;
        let Writing { plan, branch, own, freshness } =
            contracts.0.write_plan(options, following, rust_type).await?;
        let entry = Entry { rust_type, plan, own, branch, freshness };
        Ok(self.0.plans.insert(entry, |new, old| new.rust_type.is(old.rust_type)))
    }
}

const USUAL_SIZE: usize = 512;

impl fmt::Debug for Serializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serializer").field("topic", &self.topic()).finish_non_exhaustive()
    }
}
