//! Works out whether a reader's messages read a writer's. Fields pair by number, so the wire format
//! reads almost anything as anything; each way in which that changes a value becomes a [`Guard`].
//! The decoder runs the guards, and the compatibility check reports the findings.

use std::collections::{HashMap, HashSet};

use prost_reflect::{MessageDescriptor, OneofDescriptor};

use super::{
    Side,
    guards::{Guard, MessageGuards, Test},
};
use crate::{
    Result,
    formats::findings::{Budget, Findings, Verdict},
    schema::protobuf::{Encoding, Layout, WireField, declaring_file},
    shape::{Enum, Field, Kind, NodeId, Record},
};

/// The guards of each pair of messages that a record can hold; the first is the record's own.
pub(crate) fn resolve(
    (writer, written): (Side<'_>, NodeId),
    (reader, read): (Side<'_>, NodeId),
) -> Result<(Vec<MessageGuards>, Findings)> {
    let mut resolver = Resolver::new(writer, reader);
    resolver.pair(written, read, String::new());
    resolver.run()
}

/// The findings about all the messages of two files, which pair by name.
pub(crate) fn compare_files(writer: Side<'_>, reader: Side<'_>) -> Result<Findings> {
    let mut resolver = Resolver::new(writer, reader);
    let nodes = |side: Side<'_>| {
        let layouts = side.schema.layouts.iter().zip(0..);
        let named = |(it, at): (&Option<Layout>, u32)| {
            Some((it.as_ref()?.descriptor.full_name().to_owned(), NodeId(at)))
        };
        layouts.filter_map(named).collect()
    };
    resolver.declared = Some([writer, reader].map(nodes));
    // The files themselves are the first pair.
    resolver.pair(NodeId::UNTYPED, NodeId::UNTYPED, String::new());
    let [written, read] = [writer, reader].map(|side| declaring_file(&side.schema.file));
    let (from, to) = (written.package_name(), read.package_name());
    if from != to {
        let reason = format!("the writer's package is `{from}` and the reader's `{to}`");
        resolver.report("", Verdict::Incompatible, &reason);
    }
    resolver.declarations(written.messages(), read.messages());
    resolver.guards.push(MessageGuards::default());
    Ok(resolver.run()?.1)
}

struct Resolver<'a> {
    writer: Side<'a>,
    reader: Side<'a>,
    /// The writer's and the reader's messages by full name, if nested declarations are compared.
    declared: Option<[HashMap<String, NodeId>; 2]>,
    pairs: Vec<(NodeId, NodeId)>,
    known: HashMap<(NodeId, NodeId), usize>,
    /// The result for each pair before the one that is being resolved.
    guards: Vec<MessageGuards>,
    findings: Findings,
    budget: Budget,
}

#[derive(Clone, Copy)]
struct Message<'a> {
    layout: &'a Layout,
    record: &'a Record,
}

impl<'a> Side<'a> {
    fn message(self, node: NodeId) -> Result<Message<'a>> {
        let record = self.shape.record(node);
        let record = record.ok_or_else(|| crate::error::invalid("the type is not a message"))?;
        Ok(Message { layout: self.schema.layout(node)?, record })
    }
}

impl<'a> Message<'a> {
    fn field(self, position: usize) -> (&'a Field, &'a WireField) {
        (&self.record.fields[position], &self.layout.fields[position])
    }

    /// Confluent's registry does not look at extensions.
    fn verdict_on(self, field: &WireField) -> Verdict {
        match self.layout.descriptor.get_field(field.number) {
            Some(_) => Verdict::Incompatible,
            None => Verdict::Tolerated,
        }
    }
}

impl<'a> Resolver<'a> {
    fn new(writer: Side<'a>, reader: Side<'a>) -> Self {
        let (declared, pairs, known, guards, findings, budget) = Default::default();
        Self { writer, reader, declared, pairs, known, guards, findings, budget }
    }

    fn run(mut self) -> Result<(Vec<MessageGuards>, Findings)> {
        while let Some(&(written, read)) = self.pairs.get(self.guards.len()) {
            let guards =
                self.messages(self.writer.message(written)?, self.reader.message(read)?)?;
            self.guards.push(guards);
        }
        Ok((self.guards, self.findings))
    }

    fn current(&self) -> usize {
        self.guards.len()
    }

    fn pair(&mut self, written: NodeId, read: NodeId, step: String) -> usize {
        let parent = self.current();
        *self.known.entry((written, read)).or_insert_with(|| {
            self.findings.meet(parent, step);
            self.pairs.push((written, read));
            self.pairs.len() - 1
        })
    }

    fn report(&mut self, name: &str, verdict: Verdict, reason: &str) {
        let step = if name.is_empty() { String::new() } else { format!(".{name}") };
        self.findings.report((self.current(), &step), verdict, reason);
    }

    fn declarations(
        &mut self,
        written: impl Iterator<Item = MessageDescriptor>,
        read: impl Iterator<Item = MessageDescriptor>,
    ) {
        let Some(declared) = self.declared.take() else { return };
        let read: HashMap<_, _> = read.map(|it| (it.name().to_owned(), it)).collect();
        for written in written.filter(|message| !message.is_map_entry()) {
            let Some(read) = read.get(written.name()) else {
                self.report(written.name(), Verdict::Incompatible, "the reader lacks the message");
                continue;
            };
            // An imported message that no field uses has no type here, and no record holds one.
            let nodes = declared[0].get(written.full_name()).zip(declared[1].get(read.full_name()));
            if let Some((&from, &to)) = nodes {
                self.pair(from, to, format!(".{}", written.name()));
            }
        }
        self.declared = Some(declared);
    }

    fn messages(&mut self, written: Message<'a>, read: Message<'a>) -> Result<MessageGuards> {
        let (from, to) = (&written.layout.descriptor, &read.layout.descriptor);
        let nested = from.child_messages().len() + to.child_messages().len();
        self.budget.spend(written.layout.fields.len() + read.layout.fields.len() + nested)?;
        let mut guards = MessageGuards::default();
        for (position, wire) in written.layout.fields.iter().enumerate() {
            let field = &written.record.fields[position];
            let target = read.layout.position(wire.number);
            let mut tests = Vec::new();
            if read.record.position(&field.name).is_some_and(|namesake| Some(namesake) != target) {
                self.findings.has_mismatch = true;
                let reason = "the reader has the field under another number".to_owned();
                tests.push((Test::Unset, Verdict::Tolerated, reason));
            } else if target.is_some_and(|target| read.record.fields[target].name != field.name) {
                self.findings.needs_decoder = true;
            }
            match target.map(|target| read.field(target)) {
                Some((Field { name, required, .. }, wanted)) => {
                    let holds_messages =
                        matches!(wire.encoding, Encoding::Message | Encoding::Group);
                    let labels = [(field.required, wire), (*required, wanted)].map(label);
                    if is_number(wire) && is_number(wanted) && labels[0] != labels[1] {
                        let [from, to] = labels;
                        let reason = format!("the writer's number is {from} and the reader's {to}");
                        self.report(name, read.verdict_on(wanted), &reason);
                    }
                    if holds_messages && wire.encoding == wanted.encoding {
                        let pair = self.pair(wire.item, wanted.item, format!(".{name}"));
                        guards.nested.push((position, pair));
                    }
                    tests.extend(self.field(name, (wire, wanted), read.verdict_on(wanted))?);
                }
                None => {
                    self.findings.note_dropped(self.current(), &field.name);
                    if field.required {
                        let reason = "the reader lacks a field that the writer requires";
                        self.report(&field.name, written.verdict_on(wire), reason);
                    }
                }
            }
            for (test, verdict, reason) in tests {
                self.report(&field.name, verdict, &reason);
                guards.own.push(Guard { position, test, reason });
            }
        }
        for (field, wire) in read.record.fields.iter().zip(&read.layout.fields) {
            if written.layout.position(wire.number).is_none() {
                self.findings.note_unfilled(self.current(), &field.name);
                if field.required {
                    let reason = "the reader requires a field that the writer lacks";
                    self.report(&field.name, read.verdict_on(wire), reason);
                }
            }
        }
        self.joined_oneofs(written, to, &mut guards);
        self.shrunk_oneofs(from, to);
        self.declarations(from.child_messages(), to.child_messages());
        Ok(guards)
    }

    /// What a value of the writer's must pass to be read as the reader's field of its number.
    /// `refusal` is the verdict where the registry refuses the change.
    fn field(
        &mut self,
        name: &str,
        (written, wanted): (&WireField, &WireField),
        refusal: Verdict,
    ) -> Result<Vec<(Test, Verdict, String)>> {
        let (from, to) = (type_name(self.writer, written), type_name(self.reader, wanted));
        let cannot_read = || format!("the writer's `{from}` cannot be read as `{to}`");
        if family(written.encoding) != family(wanted.encoding) || written.is_map != wanted.is_map {
            return Ok(vec![(Test::Unset, refusal, cannot_read())]);
        }
        let mut tests = Vec::new();
        if written.repeated && !wanted.repeated {
            // A reader of one number takes a packed list for damage.
            let test = if written.packed { Test::Unset } else { Test::AtMostOneItem };
            let reason = "the writer's field is repeated, and the reader's is not";
            tests.push((test, Verdict::Tolerated, reason.into()));
        }
        let kinds = (&self.writer.shape[written.item].kind, &self.reader.shape[wanted.item].kind);
        match kinds {
            (Kind::Record(_), Kind::Record(_)) if !written.is_map => {
                let messages =
                    (self.writer.message(written.item)?, self.reader.message(wanted.item)?);
                if messages.0.layout.local_name != messages.1.layout.local_name {
                    self.report(name, refusal, &cannot_read());
                }
            }
            (Kind::Enum(written), Kind::Enum(wanted)) => {
                self.budget.spend(written.symbols.len() + wanted.symbols.len())?;
                let moved = moved_symbols(written, wanted);
                if !moved.is_empty() {
                    self.findings.has_mismatch = true;
                    let reason = "the reader's enum has a symbol under another number";
                    tests.push((Test::NotAmong(moved), Verdict::Tolerated, reason.into()));
                }
            }
            (Kind::String, Kind::Bytes) => self.findings.needs_decoder = true,
            (Kind::Bytes, Kind::String) => {
                self.findings.needs_decoder = true;
                self.report(name, Verdict::Tolerated, "bytes that are not UTF-8 are no `string`");
            }
            (held, room) => {
                if let Some((held, room)) = range(held).zip(range(room))
                    && !(room.contains(held.start()) && room.contains(held.end()))
                {
                    let reason = format!("the reader's `{to}` cannot hold every `{from}`");
                    tests.push((Test::Within(room), Verdict::Tolerated, reason));
                }
            }
        }
        Ok(tests)
    }

    /// The writer may set one field from each of its own oneofs, and each field outside them. A
    /// reader that has two of those in one oneof would keep only the last.
    fn joined_oneofs(
        &mut self,
        written: Message<'_>,
        reader: &MessageDescriptor,
        guards: &mut MessageGuards,
    ) {
        for oneof in reader.oneofs().filter(is_declared) {
            let members: Vec<_> =
                oneof.fields().filter_map(|it| written.layout.position(it.number())).collect();
            let place = |&position: &usize| {
                written.layout.fields[position].rivals.iter().copied().fold(position, usize::min)
            };
            if members.iter().map(place).collect::<HashSet<_>>().len() > 1 {
                let reason = "the reader's oneof joins fields that the writer can set together";
                self.report(oneof.name(), Verdict::Incompatible, reason);
                let (position, test) = (members[0], Test::AtMostOneOf(members));
                guards.own.push(Guard { position, test, reason: reason.into() });
            }
        }
    }

    fn shrunk_oneofs(&mut self, writer: &MessageDescriptor, reader: &MessageDescriptor) {
        let kept: HashSet<_> = reader.oneofs().map(|oneof| oneof.name().to_owned()).collect();
        for oneof in writer.oneofs().filter(is_declared) {
            let gone: Vec<_> =
                oneof.fields().filter(|it| reader.get_field(it.number()).is_none()).collect();
            // A oneof may go as a whole.
            if kept.contains(oneof.name()) || gone.len() < oneof.fields().len() {
                let reason = format!("the reader lacks this field of the oneof `{}`", oneof.name());
                gone.iter().for_each(|it| self.report(it.name(), Verdict::Incompatible, &reason));
            }
        }
    }
}

fn is_declared(oneof: &OneofDescriptor) -> bool {
    !oneof.is_synthetic()
}

fn is_number(field: &WireField) -> bool {
    !matches!(family(field.encoding), Encoding::Bytes | Encoding::Message | Encoding::Group)
}

fn label((is_required, field): (bool, &WireField)) -> &'static str {
    match (is_required, field.repeated) {
        (true, _) => "required",
        (_, true) => "repeated",
        _ => "optional",
    }
}

/// The types of one family have the same bytes for a value that both can hold.
fn family(encoding: Encoding) -> Encoding {
    use Encoding::*;
    match encoding {
        Int32 | Int64 | UInt32 | UInt64 | Bool | Enum => Int64,
        SInt32 | SInt64 => SInt64,
        Fixed32 | SFixed32 => Fixed32,
        Fixed64 | SFixed64 => Fixed64,
        String | Bytes => Bytes,
        Float | Double | Message | Group => encoding,
    }
}

fn range(kind: &Kind) -> Option<std::ops::RangeInclusive<i128>> {
    Some(match kind {
        Kind::Bool => 0..=1,
        Kind::Int | Kind::Enum(_) => i32::MIN.into()..=i32::MAX.into(),
        Kind::Long => i64::MIN.into()..=i64::MAX.into(),
        Kind::UInt => 0..=u32::MAX.into(),
        Kind::ULong => 0..=u64::MAX.into(),
        _ => return None,
    })
}

/// The sorted numbers of the writer's symbols that the reader has under other numbers.
fn moved_symbols(written: &Enum, wanted: &Enum) -> Vec<i32> {
    let known: HashMap<_, _> = wanted.symbols.iter().map(|(name, number)| (name, number)).collect();
    let has_moved =
        |(name, number): &&(String, i32)| known.get(name).is_some_and(|it| *it != number);
    let mut moved: Vec<_> = written.symbols.iter().filter(has_moved).map(|it| it.1).collect();
    moved.sort_unstable();
    moved
}

fn type_name<'a>(side: Side<'a>, field: &WireField) -> &'a str {
    match field.encoding {
        _ if field.is_map => "map",
        Encoding::Group => "group",
        Encoding::Int32 => "int32",
        Encoding::Int64 => "int64",
        Encoding::UInt32 => "uint32",
        Encoding::UInt64 => "uint64",
        Encoding::SInt32 => "sint32",
        Encoding::SInt64 => "sint64",
        Encoding::Fixed32 => "fixed32",
        Encoding::Fixed64 => "fixed64",
        Encoding::SFixed32 => "sfixed32",
        Encoding::SFixed64 => "sfixed64",
        Encoding::Bool => "bool",
        _ => side.shape[field.item].kind.label(),
    }
}
