//! Confluent's rules for Protobuf: messages pair by name, and fields by number.

use std::{
    collections::{HashMap, HashSet},
    hash::{Hash, Hasher},
};

use kafka_contracts_serdes::schema::{Schema, declaring_file};
use prost_reflect::{Cardinality, FieldDescriptor, Kind, MessageDescriptor, OneofDescriptor};

use super::solver::{Demands, solve};

#[derive(Clone, PartialEq, Eq)]
enum Pair {
    Files,
    /// The reader's message and the writer's.
    Messages(MessageDescriptor, MessageDescriptor),
}

impl Hash for Pair {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Self::Messages(read, written) = self {
            (read.full_name(), written.full_name()).hash(state);
        }
    }
}

pub(super) fn problems(reader: &Schema, writer: &Schema) -> Vec<String> {
    let Some((reader, writer)) = reader.protobuf_file().zip(writer.protobuf_file()) else {
        return vec!["a schema is not Protobuf".to_owned()];
    };
    let (reader, writer) = (declaring_file(reader), declaring_file(writer));
    solve("", Pair::Files, |pair, demands| match pair {
        Pair::Files => {
            let (read, written) = (reader.package_name(), writer.package_name());
            if read != written {
                let reason =
                    format!("the writer's package is `{written}` and the reader's `{read}`");
                demands.fail("", reason);
            }
            messages(reader.messages(), writer.messages(), demands);
        }
        Pair::Messages(read, written) => {
            fields(read, written, demands);
            oneofs(read, written, demands);
            messages(read.child_messages(), written.child_messages(), demands);
        }
    })
}

fn messages(
    read: impl Iterator<Item = MessageDescriptor>,
    written: impl Iterator<Item = MessageDescriptor>,
    demands: &mut Demands<Pair>,
) {
    let mut read: HashMap<_, _> =
        read.map(|message| (message.name().to_owned(), message)).collect();
    demands.spend(read.len());
    for written in written.filter(|message| !message.is_map_entry()) {
        let step = format!(".{}", written.name());
        match read.remove(written.name()) {
            Some(read) => demands.require(step, Pair::Messages(read, written)),
            None => demands.fail(step, "the reader lacks the message"),
        }
    }
}

fn fields(reader: &MessageDescriptor, writer: &MessageDescriptor, demands: &mut Demands<Pair>) {
    demands.spend(reader.fields().len() + writer.fields().len());
    let step = |field: &FieldDescriptor| format!(".{}", field.name());
    let is_required = |field: &FieldDescriptor| field.cardinality() == Cardinality::Required;
    for read in reader.fields() {
        match writer.get_field(read.number()) {
            Some(written) => field(step(&read), &read, &written, demands),
            None if is_required(&read) => {
                demands.fail(step(&read), "the reader requires a field that the writer lacks");
            }
            None => {}
        }
    }
    for written in writer.fields().filter(|field| reader.get_field(field.number()).is_none()) {
        if is_required(&written) {
            demands.fail(step(&written), "the reader lacks a field that the writer requires");
        }
    }
}

fn field(
    step: String,
    read: &FieldDescriptor,
    written: &FieldDescriptor,
    demands: &mut Demands<Pair>,
) {
    let same_form = read.is_map() == written.is_map() && read.is_group() == written.is_group();
    match (read.kind(), written.kind()) {
        (Kind::Message(wanted), Kind::Message(given))
            if same_form && (read.is_map() || local_name(&wanted) == local_name(&given)) =>
        {
            demands.require(step, Pair::Messages(wanted, given));
        }
        (wanted, given) => match (encoding(&wanted), encoding(&given)) {
            (Some(Encoding::Text), Some(Encoding::Text)) => {}
            (Some(wanted), Some(given)) if wanted == given => {
                if read.cardinality() != written.cardinality() {
                    let (read, written) = (label(read), label(written));
                    let reason =
                        format!("the writer's number is {written} and the reader's {read}");
                    demands.fail(step, reason);
                }
            }
            _ => {
                let (read, written) = (type_name(read), type_name(written));
                demands.fail(step, format!("the writer's `{written}` cannot be read as `{read}`"));
            }
        },
    }
}

fn oneofs(reader: &MessageDescriptor, writer: &MessageDescriptor, demands: &mut Demands<Pair>) {
    let declared = |oneof: &OneofDescriptor| !oneof.is_synthetic();
    for oneof in reader.oneofs().filter(declared) {
        // The writer may set one field from each of these places, and the reader would keep one.
        let places: HashSet<_> = (oneof.fields().filter_map(|it| writer.get_field(it.number())))
            .map(|it| it.containing_oneof().map_or(it.name().into(), |o| o.name().to_owned()))
            .collect();
        if places.len() > 1 {
            let reason = "the reader's oneof joins fields that the writer can set together";
            demands.fail(format!(".{}", oneof.name()), reason);
        }
    }
    let kept: HashSet<_> = reader.oneofs().map(|oneof| oneof.name().to_owned()).collect();
    for oneof in writer.oneofs().filter(declared) {
        let is_gone = |field: &FieldDescriptor| reader.get_field(field.number()).is_none();
        // A oneof may go as a whole.
        if kept.contains(oneof.name()) || !oneof.fields().all(|field| is_gone(&field)) {
            for field in oneof.fields().filter(is_gone) {
                let reason = format!("the reader lacks this field of the oneof `{}`", oneof.name());
                demands.fail(format!(".{}", field.name()), reason);
            }
        }
    }
}

/// Scalar types of one encoding read one another.
#[derive(PartialEq)]
enum Encoding {
    Varint,
    Zigzag,
    Fixed32,
    Fixed64,
    Float,
    Double,
    Text,
}

fn encoding(kind: &Kind) -> Option<Encoding> {
    Some(match kind {
        Kind::Int32 | Kind::Int64 | Kind::Uint32 | Kind::Uint64 | Kind::Bool | Kind::Enum(_) => {
            Encoding::Varint
        }
        Kind::Sint32 | Kind::Sint64 => Encoding::Zigzag,
        Kind::Fixed32 | Kind::Sfixed32 => Encoding::Fixed32,
        Kind::Fixed64 | Kind::Sfixed64 => Encoding::Fixed64,
        Kind::Float => Encoding::Float,
        Kind::Double => Encoding::Double,
        Kind::String | Kind::Bytes => Encoding::Text,
        Kind::Message(_) => return None,
    })
}

/// The name within its package, as an imported type may move to another.
fn local_name(message: &MessageDescriptor) -> &str {
    message.full_name()[message.package_name().len()..].trim_start_matches('.')
}

fn type_name(field: &FieldDescriptor) -> String {
    match field.kind() {
        _ if field.is_map() => "map".to_owned(),
        kind if field.is_group() => format!("group {kind:?}"),
        kind => format!("{kind:?}"),
    }
}

fn label(field: &FieldDescriptor) -> &'static str {
    match field.cardinality() {
        Cardinality::Optional => "optional",
        Cardinality::Required => "required",
        Cardinality::Repeated => "repeated",
    }
}
