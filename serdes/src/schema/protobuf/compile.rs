//! Compiles a Protobuf file with its imports, without `protoc`.

use std::{collections::HashMap, sync::OnceLock};

use prost::Message;
use prost_reflect::{FileDescriptor, MessageDescriptor};
use protox::file::{File, FileResolver};

use super::{DeclaredMessage, ProtobufSchema, builtin, describe::describe};
use crate::{
    Contract, Error, Limits, Result,
    error::invalid,
    schema::{Detail, Schema},
    shape::NodeId,
    support::with_deep_stack,
};

const ROOT_FILE: &str = "default";

/// The import paths of a Protobuf schema.
pub fn imports_of(text: &str, limits: &Limits) -> Result<Vec<String>> {
    with_deep_stack(text.len(), || {
        Ok(parse_file(ROOT_FILE, text, limits)?.file_descriptor_proto().dependency.clone())
    })
}

/// A file with nothing but one public import stands for that import.
pub fn declaring_file(file: &FileDescriptor) -> FileDescriptor {
    let mut declaring = file.clone();
    while declaring.messages().len() == 0 && declaring.public_dependencies().len() == 1 {
        let imported = declaring.public_dependencies().next();
        declaring = imported.unwrap_or(declaring);
    }
    declaring
}

impl ProtobufSchema {
    pub fn parse(text: &str, references: &[(String, Contract)], limits: &Limits) -> Result<Schema> {
        let texts = references.iter().map(|(name, contract)| (name.as_str(), &*contract.schema));
        let files = (texts.chain([(ROOT_FILE, text)]))
            .map(|(name, text)| Ok((name.to_owned(), parse_file(name, text, limits)?)))
            .collect::<Result<_>>()?;
        let mut compiler = protox::Compiler::with_file_resolver(Files(files));
        compiler.open_file(ROOT_FILE).map_err(explain)?;
        let pool = compiler.descriptor_pool();
        let file = pool.get_file_by_name(ROOT_FILE).ok_or_else(|| invalid("the file is empty"))?;

        let declaring = declaring_file(&file);
        let mut declared = Vec::new();
        let file_proto = declaring.file_descriptor_proto();
        let is_text = descriptor_bytes(text).is_none();
        for (message, index) in declaring.messages().zip(0..file_proto.message_type.len() as i64) {
            list(message, vec![index], is_text, &mut declared);
        }
        let (shape, layouts, nodes) =
            describe(declared.iter().map(|(it, _)| it.clone()), references)?;
        let nested = declared.iter().flat_map(|(message, _)| message.child_messages());
        let map_entries =
            nested.filter(|it| it.is_map_entry()).map(|it| it.full_name().to_owned()).collect();
        let messages: Vec<_> = (declared.into_iter().zip(nodes))
            .map(|((it, path), node)| DeclaredMessage {
                full_name: it.full_name().into(),
                node,
                path,
            })
            .collect();
        let root = messages.first().map_or(NodeId::UNTYPED, |first| first.node);
        let schema =
            Self { file, layouts, messages, map_entries, pool_keeping_zeros: OnceLock::new() };
        Ok(Schema::new(shape, root, Detail::Protobuf(schema)))
    }
}

/// Lists a message and those in it. In text, the entry types behind `map<k, v>` come after the
/// declared messages; a descriptor's are counted where they stand.
fn list(
    message: MessageDescriptor,
    path: Vec<i64>,
    is_text: bool,
    all: &mut Vec<(MessageDescriptor, Vec<i64>)>,
) {
    let counts = |nested: &MessageDescriptor| !(is_text && is_implied_entry(nested));
    let nested: Vec<_> = message.child_messages().filter(counts).collect();
    all.push((message, path.clone()));
    for (nested, index) in nested.into_iter().zip(0..).filter(|(it, _)| !it.is_map_entry()) {
        list(nested, [&path[..], &[index]].concat(), is_text, all);
    }
}

/// An entry type that the text spells out has a place in the source; an implied one has none.
fn is_implied_entry(message: &MessageDescriptor) -> bool {
    let file = message.parent_file();
    let mut locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|it| &it.location);
    message.is_map_entry() && !locations.any(|location| location.path == message.path())
}

/// The bytes of a schema that is a base64 descriptor. No `.proto` text is valid base64.
fn descriptor_bytes(text: &str) -> Option<Vec<u8>> {
    base64_simd::forgiving_decode_to_vec(text.as_bytes()).ok().filter(|bytes| !bytes.is_empty())
}

fn parse_file(name: &str, text: &str, limits: &Limits) -> Result<File> {
    let text = text.trim_start_matches('\u{feff}');
    let Some(mut bytes) = descriptor_bytes(text) else {
        check_nesting(text, limits)?;
        return File::from_source(name, text).map_err(explain);
    };
    // The last name in a message wins, so this renames the file and leaves its options as they are.
    let renamed =
        prost_types::FileDescriptorProto { name: Some(name.into()), ..Default::default() };
    bytes.extend(renamed.encode_to_vec());
    File::decode_file_descriptor_proto(&bytes[..])
        .map_err(|_| invalid("the schema is neither .proto text nor a base64 descriptor"))
}

/// The parser recurses into messages and option values without a limit of its own.
fn check_nesting(text: &str, limits: &Limits) -> Result<()> {
    let (mut rest, mut depth) = (text, 0usize);
    while let Some(at) = rest.find(['{', '}', '[', ']', '<', '>', '"', '\'', '/', '#']) {
        let (mark, after) = rest[at..].split_at(1);
        let skip_past = |end: &str| after.split_once(end).map_or("", |(_, rest)| rest);
        rest = after;
        match mark {
            "{" | "[" | "<" => depth += 1,
            "}" | "]" | ">" => depth = depth.saturating_sub(1),
            "/" if after.starts_with('*') => {
                rest = after[1..].split_once("*/").map_or("", |it| it.1)
            }
            "/" if !after.starts_with('/') => {}
            "/" | "#" => rest = skip_past("\n"),
            quote => {
                let mut escaped = false;
                let end = after.find(|next: char| {
                    let ends = next == '\n' || !escaped && quote.starts_with(next);
                    escaped = !escaped && next == '\\';
                    ends
                });
                rest = end.map_or("", |end| &after[end + 1..]);
            }
        }
        if depth > limits.depth {
            return Err(limits.too_deep());
        }
    }
    Ok(())
}

/// Its `Debug` form has the file, line and column.
fn explain(cause: protox::Error) -> Error {
    let place = format!("{cause:?}");
    let place = place.strip_prefix(ROOT_FILE).map_or(place.clone(), |rest| format!("schema{rest}"));
    let hint = if cause.is_file_not_found() { " among the contract's references" } else { "" };
    invalid(format!("the Protobuf schema is not valid: {place}{hint}"))
}

struct Files(HashMap<String, File>);

impl FileResolver for Files {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        self.0.get(name).cloned().map_or_else(|| builtin::open(name), Ok)
    }
}
