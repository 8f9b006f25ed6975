//! The plan of a read: undo the writer's protection, migrate, run the reader's rules, deliver.

use std::{
    borrow::Cow,
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use futures_util::future::BoxFuture;

use super::{
    Attempt, Delivery, Hop, Journal, Stop, Wiring,
    ciphertexts::Reason,
    delivery::{BarePayload, Body, Guard},
    migration::Chain,
    scratch::{Draft, Scratch, Tools},
    steps::{Compiler, Stages},
};
use crate::{
    Direction, Format, Limits, Phase, Result, Subject,
    coverage::{Coverage, Disclosure},
    error::unfit,
    formats::codec::Decoder,
    record::{Document, Slot, Tape, paths_to},
    schema::RecordType,
};

pub(crate) struct ReadPlan {
    pub writer: RecordType,
    reader: RecordType,
    /// The type that the user gets: the reader's, or one of their own.
    pub(super) delivered: RecordType,
    pub(super) limits: Limits,
    pub(super) fast_paths: bool,
    encoding: Stages,
    /// Undoes the protection of the writer's fields.
    decryption: Stages,
    /// Reads a record as its writer's type for `decryption`, where the reader has another version.
    as_written: Option<Decoder>,
    pub(super) chain: Chain,
    domain: Stages,
    /// From the reader's type to the user's own, after the rules.
    projection: Option<Decoder>,
    pub disclosure: Disclosure,
    /// No rule needs the record decoded.
    skips_tape: bool,
    /// The payload goes straight to the user's type.
    is_bare: bool,
    /// For a reader that takes a Protobuf payload: it decodes only the way to the encrypted fields.
    sparse: Option<Decoder>,
    /// It is bare, and its Avro payloads need no tape.
    streams: bool,
    /// A generated type that is known not to stand for another message.
    accepted_type: OnceLock<&'static str>,
}

impl ReadPlan {
    /// `hops` lead from the writer's version to the reader's.
    pub fn new(
        wiring: &Wiring,
        subject: &Subject,
        (writer, reader): (RecordType, RecordType),
        hops: &[Hop],
        own: Option<RecordType>,
    ) -> Result<Self> {
        let settings = &wiring.settings;
        let with_rules = || hops.iter().filter(|hop| hop.rules().next().is_some());
        let between = with_rules().flat_map(|hop| [&hop.source, &hop.target]);
        let mut compiler =
            Compiler::new(wiring, subject, [&writer].into_iter().chain(between).chain([&reader]))?;
        let of_reader = compiler.coverage(&reader)?;
        of_reader.refuse_slips(reader.node, Direction::Read)?;

        let mut later_rules = Vec::new();
        for hop in with_rules() {
            let (newer, rules) = compiler.rules_between(&hop.source, &hop.target, hop.direction)?;
            let (source, target) =
                (compiler.coverage(&hop.source)?, compiler.coverage(&hop.target)?);
            let ends = [(&*source, hop.source.node), (&*target, hop.target.node)];
            if let Some(loss) = Coverage::copy_past_read_mask((&newer, &rules), ends, &of_reader)? {
                let name = rules.last().map_or("", |&at| &newer.rules()[at].rule.name);
                return Err(loss.refusal().with_rule(name).with_owner(newer.contract().owner()));
            }
            later_rules.extend(rules.into_iter().map(|at| (Arc::clone(&newer), at)));
        }
        let read_rules = compiler.read_rules((&writer, &reader))?;
        later_rules.extend(read_rules.iter().map(|&at| (Arc::clone(&of_reader), at)));

        let encoding = compiler.own_rules(&writer, Phase::Encoding, Direction::Read)?;
        let decryption = compiler.decryption((&writer, &reader), &later_rules)?;
        let as_written = match decryption.is_empty() || writer.contract() == reader.contract() {
            true => None,
            false => Some(Decoder::new(&writer, &writer, None)?.with(settings)),
        };
        let chain = Chain::new(&mut compiler, (&writer, &reader), hops)?;
        let domain = compiler.read_stages(&reader, &read_rules, chain.migrates)?;
        let projection = own.as_ref().map(|own| Decoder::new(&reader, own, None)).transpose()?;
        let skips_tape = chain.last.migration.is_none()
            && chain.last.decoder.guards.is_none()
            && decryption.is_empty()
            && domain.is_empty()
            && projection.is_none()
            && settings.fast_paths;
        let only_decrypts =
            as_written.is_none() && domain.is_empty() && projection.is_none() && !chain.migrates;
        let sparse =
            (decryption.fields_in_reach().filter(|_| only_decrypts && settings.fast_paths))
                .and_then(|fields| Decoder::sparse(&writer, &reader, &fields));
        let is_bare = skips_tape
            && encoding.is_empty()
            && chain.earlier.is_empty()
            && chain.last.renumbering.is_none();
        Ok(Self {
            delivered: own.unwrap_or_else(|| reader.clone()),
            limits: settings.limits,
            fast_paths: settings.fast_paths,
            is_bare,
            sparse,
            streams: is_bare && chain.last.decoder.can_stream(),
            skips_tape: skips_tape && reader.format() == Format::Protobuf,
            accepted_type: OnceLock::new(),
            writer,
            reader,
            encoding,
            decryption,
            as_written,
            chain,
            domain,
            projection,
            disclosure: compiler.disclosure,
        })
    }

    /// The payload, if a serde type can be read straight from it.
    #[inline(always)]
    pub fn as_stream<'s, 'de>(&'s self, payload: &'de [u8]) -> Option<BarePayload<'s, 'de>> {
        self.streams.then_some(BarePayload { plan: self, payload })
    }

    /// With `takes_tolerated`, the reader has asked for the values that it may not decrypt. With
    /// `takes_payload`, `deliver` looks at nothing but the bytes of a Protobuf message.
    #[inline(always)]
    pub fn read<'de, T>(
        &self,
        payload: Cow<'de, [u8]>,
        (run, takes_tolerated): (&mut Attempt<'_>, bool),
        (deliver, takes_payload): (impl Fn(Delivery<'_, 'de>) -> Result<T>, bool),
    ) -> Result<T, Stop> {
        let result = if self.is_bare && self.skips_tape {
            deliver(Delivery { plan: self, body: Body::Message(&payload), guard: None })
                .map_err(Stop::from)
        } else {
            let original = if let Cow::Borrowed(bytes) = payload { bytes } else { &[] };
            let mut scratch = Scratch::take(self.limits);
            let mut draft = Draft { tape: std::mem::take(&mut scratch.draft.tape), root: 0 };
            let prepared = self.prepare((payload, takes_payload), &mut draft, &mut scratch, run);
            let result = prepared.map_err(|stop| run.journal.doubt(stop)).and_then(|()| {
                if self.as_written.is_some() || run.journal.ciphertexts.is_some() {
                    let reader = (&mut *run.journal, takes_tolerated);
                    return self.deliver_with_care(
                        original,
                        (&mut draft, &mut scratch.outgoing),
                        reader,
                        &deliver,
                    );
                }
                let body = match self.skips_tape {
                    true => Body::Message(&scratch.incoming),
                    false => Body::Tape {
                        tape: &mut draft.tape,
                        root: draft.root,
                        spare: &mut scratch.outgoing,
                    },
                };
                Ok(deliver(Delivery { plan: self, body, guard: None })?)
            });
            scratch.keep(draft.tape);
            scratch.put_back();
            result
        };
        result.map_err(|stop| stop.reported(self.reader.contract(), &self.disclosure))
    }

    /// Delivers a record that may have ciphertext left in it, or that was decoded twice.
    #[inline(never)]
    fn deliver_with_care<'de, T>(
        &self,
        original: &'de [u8],
        (draft, spare): (&mut Draft<'de>, &mut Vec<u8>),
        (journal, takes_tolerated): (&mut Journal, bool),
        deliver: &dyn Fn(Delivery<'_, 'de>) -> Result<T>,
    ) -> Result<T, Stop> {
        let guard = self.guard(draft, journal, takes_tolerated);
        let mut attempt = |tape: &mut Tape<'de>, root| {
            deliver(Delivery {
                plan: self,
                body: Body::Tape { tape, root, spare },
                guard: guard.as_ref(),
            })
        };
        let taken = || guard.as_ref().and_then(|it| it.taken.get());
        let mut result = attempt(&mut draft.tape, draft.root);
        // The type may have failed only because it borrows its strings.
        if result.is_err() && taken().is_none() && self.borrow_again(original, &mut draft.tape) {
            result = attempt(&mut draft.tape, draft.root);
        }
        match taken() {
            Some(left) => Err(journal.demand(
                left,
                u32::MAX,
                "leave the field out of the Rust type, or ask for its ciphertext with `read`",
            )),
            None => Ok(result?),
        }
    }

    /// Notes the ciphertext that the user's type may have, and guards any that it may not.
    fn guard<'j>(
        &self,
        draft: &Draft<'_>,
        journal: &'j mut Journal,
        takes_tolerated: bool,
    ) -> Option<Guard<'j>> {
        let ciphertexts = journal.ciphertexts.as_deref_mut().filter(|it| !it.is_empty())?;
        let root = &draft.tape.cells[draft.root];
        let mut found = ciphertexts.find(&draft.tape, root);
        found.extend(ciphertexts.get(&draft.tape, &root.slot).map(|left| (draft.root, left)));
        found.sort_unstable_by_key(|(at, _)| *at);
        let given: Vec<_> = found
            .iter()
            .filter(|(_, it)| takes_tolerated && it.reason != Reason::Deferred)
            .map(|it| it.0)
            .collect();
        let document = Document { tape: &draft.tape, shape: self.delivered.shape() };
        ciphertexts.paths = paths_to(&document, draft.root, &given)
            .iter()
            .map(|it| self.disclosure.spell(it))
            .collect();
        let (_, first) =
            found.into_iter().find(|(_, it)| Guard::withholds(it.reason, takes_tolerated))?;
        Some(Guard { ciphertexts, takes_tolerated, first, taken: None.into() })
    }

    /// Points the strings and bytes that no rule has changed back at the record that was read.
    #[cold]
    fn borrow_again<'de>(&self, original: &'de [u8], tape: &mut Tape<'de>) -> bool {
        let mut written = Tape { limits: self.limits, ..Tape::default() };
        if self.as_written.as_ref().is_none_or(|it| it.decode(&mut written, original).is_err()) {
            return false;
        }
        let borrowed = written.cells.iter().filter_map(|cell| match cell.slot {
            Slot::Str(text) => Some(text.as_bytes()),
            Slot::Bytes(bytes) => Some(bytes),
            _ => None,
        });
        let borrowed: HashSet<&'de [u8]> = borrowed.collect();
        for cell in &mut tape.cells {
            let slot = match cell.slot {
                Slot::Text(span) => borrowed
                    .get(tape.text[span.range()].as_bytes())
                    .and_then(|it| str::from_utf8(it).ok())
                    .map(Slot::Str),
                Slot::Blob(span) => {
                    borrowed.get(&tape.blob[span.range()]).map(|it| Slot::Bytes(it))
                }
                _ => None,
            };
            cell.slot = slot.unwrap_or(cell.slot);
        }
        true
    }

    #[inline]
    fn decrypt(
        &self,
        draft: &mut Draft<'_>,
        tools: &mut Tools,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        self.decryption.run(&self.writer, draft, tools, run)?;
        match run.journal.ciphertexts {
            Some(_) if !run.only_protecting => {
                self.decryption.refuse_needed_ciphertext(run.journal)
            }
            _ => Ok(()),
        }
    }

    /// Leaves the record in `draft`, or if the plan skips the tape in [`Scratch::incoming`].
    fn prepare<'de>(
        &self,
        (payload, takes_payload): (Cow<'de, [u8]>, bool),
        draft: &mut Draft<'de>,
        Scratch { incoming, outgoing, tools, .. }: &mut Scratch,
        run: &mut Attempt<'_>,
    ) -> Result<(), Stop> {
        let mut borrowed = match payload {
            Cow::Borrowed(bytes) => Some(bytes),
            Cow::Owned(bytes) => {
                *incoming = bytes;
                None
            }
        };
        if !self.encoding.is_empty()
            && self.encoding.run_on_payload(borrowed, incoming, tools, run)?
        {
            borrowed = None;
        }
        if let Some(decoder) = &self.as_written {
            draft.root =
                decoder.decode_copied(&mut draft.tape, borrowed.take().unwrap_or(incoming))?;
            self.decrypt(draft, tools, run)?;
            incoming.clear();
            self.writer.encode(&draft.tape, draft.root, incoming)?;
        }
        let Chain { earlier, last, last_position, .. } = &self.chain;
        if !earlier.is_empty() {
            self.chain.approach(borrowed.take(), (incoming, outgoing), draft, tools, run)?;
        }
        if let Some(renumbering) = &last.renumbering {
            renumbering.apply(borrowed.take().unwrap_or(incoming), outgoing, &self.limits)?;
            std::mem::swap(incoming, outgoing);
            outgoing.clear();
        }
        draft.root = match (borrowed, self.skips_tape) {
            (unchanged, true) => {
                incoming.extend_from_slice(unchanged.unwrap_or_default());
                return Ok(());
            }
            (Some(payload), false) => {
                let decoder =
                    self.sparse.as_ref().filter(|_| takes_payload).unwrap_or(&last.decoder);
                let root = decoder.decode(&mut draft.tape, payload)?;
                draft.tape.push(root)
            }
            (None, false) => last.decoder.decode_copied(&mut draft.tape, incoming)?,
        };
        if self.as_written.is_none() && !self.decryption.is_empty() {
            self.decrypt(draft, tools, run)?;
        }
        if let Some(migration) = &last.migration {
            migration.run(draft, tools, run, *last_position)?;
        }
        let result = self.domain.run(&self.reader, draft, tools, run);
        match &last.migration {
            Some(migration) => result.map_err(|stop| migration.blame_misfit(stop))?,
            None => result?,
        }
        if let Some(projection) = &self.projection {
            self.reader.encode(&draft.tape, draft.root, outgoing)?;
            draft.root = projection.decode_copied(&mut draft.tape, outgoing)?;
            outgoing.clear();
        }
        Ok(())
    }

    pub fn warm_ups(&self) -> Vec<BoxFuture<'static, Result<()>>> {
        let legs = self.chain.earlier.iter().map(|(_, leg)| leg).chain([&self.chain.last]);
        let migrations = legs.filter_map(|leg| leg.migration.as_ref());
        let lists = [&self.encoding, &self.decryption, &self.domain]
            .into_iter()
            .chain(migrations.flat_map(|it| &it.hops).map(Arc::as_ref));
        lists.flat_map(Stages::warm_ups).collect()
    }

    /// Protobuf bytes decode as almost any message, so a wrong type would silently give nonsense.
    #[inline]
    pub(super) fn check_message_type(&self, type_name: &'static str) -> Result<()> {
        if self.accepted_type.get() == Some(&type_name) {
            return Ok(());
        }
        let record = &self.delivered;
        let schema = record.loaded.protobuf().ok_or_else(|| record.not_protobuf())?;
        let name = record.name().unwrap_or_default();
        let is_namesake = type_name.rsplit(':').next() == name.rsplit('.').next();
        if !is_namesake && schema.message_for_type(type_name).is_ok_and(|it| it != record.node) {
            return Err(unfit(format!("the record is a `{name}`, not a `{type_name}`")));
        }
        let _ = self.accepted_type.set(type_name);
        Ok(())
    }
}
