//! Compiles a Protobuf file with its imports, without `protoc`.

use std::collections::HashMap;

use prost::Message;
use prost_reflect::{DescriptorPool, FileDescriptor, MessageDescriptor};
use prost_types::{FileDescriptorProto, source_code_info::Location};
use protox::file::{File, FileResolver};

use super::{
    DeclaredMessage, Places, ProtobufSchema, builtin, describe::describe, protovalidate, repair,
    syntax, text::descriptor_bytes,
};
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
        Ok(parse_file(ROOT_FILE, text, limits)?.file.file_descriptor_proto().dependency.clone())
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
        let files: Vec<_> = (texts.chain([(ROOT_FILE, text)]))
            .map(|(name, text)| parse_file(name, text, limits))
            .collect::<Result<_>>()?;
        let mut bad_constraint = None;
        let (pool, is_repaired) = match compile(&files, files.iter().map(|it| it.file.clone())) {
            Ok(pool) => (pool, files.iter().any(|it| it.is_repaired)),
            // A constraint that does not compile must stop writes, and leave records readable.
            Err(_) => {
                let pool = compile(&files, repaired(&files, true)).or_else(|error| {
                    bad_constraint = Some(protovalidate::invalid(error.message().to_owned()));
                    compile(&files, repaired(&files, false))
                });
                (pool?, true)
            }
        };
        let file = pool.get_file_by_name(ROOT_FILE).ok_or_else(|| invalid("the file is empty"))?;

        let declaring = declaring_file(&file);
        let places: HashMap<_, _> =
            files.iter().map(|it| (it.file.name().to_owned(), places_in(&it.file))).collect();
        let mut declared = Vec::new();
        let file_proto = declaring.file_descriptor_proto();
        let is_text = descriptor_bytes(text).is_none();
        let is_implied = |entry: &MessageDescriptor| {
            let has_place = |places: &Places| places.contains_key(entry.path());
            is_text && entry.is_map_entry() && !places.get(declaring.name()).is_some_and(has_place)
        };
        for (message, index) in declaring.messages().zip(0..file_proto.message_type.len() as i64) {
            list(message, vec![index], &is_implied, &mut declared);
        }
        let (mut shape, layouts, nodes) =
            describe(declared.iter().map(|(it, _)| it.clone()), references)?;
        for node in &nodes {
            shape.node_mut(*node).checks.extend(bad_constraint.clone());
        }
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
        let by_name = messages.iter().map(|it| (it.full_name.clone(), it.node)).collect();
        let root = messages.first().map_or(NodeId::UNTYPED, |first| first.node);
        let schema = Self { file, places, layouts, by_name, messages, map_entries, is_repaired };
        Ok(Schema::new(shape, root, Detail::Protobuf(schema)))
    }
}

/// Lists a message and those in it. In text, the entry types behind `map<k, v>` come after the
/// declared messages; a descriptor's are counted where they stand.
fn list(
    message: MessageDescriptor,
    path: Vec<i64>,
    is_implied: &dyn Fn(&MessageDescriptor) -> bool,
    all: &mut Vec<(MessageDescriptor, Vec<i64>)>,
) {
    let nested: Vec<_> = message.child_messages().filter(|it| !is_implied(it)).collect();
    all.push((message, path.clone()));
    for (nested, index) in nested.into_iter().zip(0..).filter(|(it, _)| !it.is_map_entry()) {
        list(nested, [&path[..], &[index]].concat(), is_implied, all);
    }
}

fn places_in(file: &File) -> Places {
    let locations =
        file.file_descriptor_proto().source_code_info.iter().flat_map(|it| &it.location);
    let comment = |it: &Location| it.leading_comments.clone().or(it.trailing_comments.clone());
    // A declaration's path is a list of pairs: a kind, and a position among those of that kind.
    locations.filter(|it| it.path.len() % 2 == 0).map(|it| (it.path.clone(), comment(it))).collect()
}

struct Parsed {
    file: File,
    is_text: bool,
    /// Whether its text had to be changed before it would parse.
    is_repaired: bool,
}

/// For each option, the compiler goes through all of a file's source locations. So it gets them only
/// to place an error. A descriptor has been through a compiler, which has left it no such options.
fn compile(parsed: &[Parsed], files: impl Iterator<Item = File>) -> Result<DescriptorPool> {
    let files: Vec<_> = files.collect();
    let bare = files.iter().zip(parsed).map(|(file, parsed)| match parsed.is_text {
        true => FileDescriptorProto { source_code_info: None, ..file.clone().into() }.into(),
        false => file.clone(),
    });
    link(bare).or_else(|_| link(files.into_iter()))
}

fn link(files: impl Iterator<Item = File>) -> Result<DescriptorPool> {
    let files = files.map(|file| (file.name().to_owned(), file)).collect();
    let mut compiler = protox::Compiler::with_file_resolver(Files(files));
    compiler.open_file(ROOT_FILE).map_err(explain)?;
    Ok(compiler.descriptor_pool())
}

fn repaired(files: &[Parsed], keeps_constraints: bool) -> impl Iterator<Item = File> {
    let own_meta: Vec<_> = (files.iter().filter(|it| it.file.name() != "confluent/meta.proto"))
        .flat_map(|it| repair::own_meta_options(it.file.file_descriptor_proto()))
        .collect();
    files.iter().map(move |Parsed { file, is_text, .. }| {
        // A descriptor has been through a compiler, and its options would not survive the change.
        if !is_text {
            return file.clone();
        }
        let mut proto = file.clone().into();
        repair::repair(&mut proto, &own_meta, keeps_constraints);
        proto.into()
    })
}

fn parse_file(name: &str, text: &str, limits: &Limits) -> Result<Parsed> {
    let text = text.trim_start_matches('\u{feff}');
    let Some(mut bytes) = descriptor_bytes(text) else {
        syntax::check(text, limits)?;
        let as_it_is = File::from_source(name, text);
        let is_repaired = as_it_is.is_err();
        let file = as_it_is.or_else(|_| File::from_source(name, &syntax::repair(text)));
        let mut proto = file.map_err(explain)?.into();
        repair::interpret_packed(&mut proto);
        return Ok(Parsed { file: proto.into(), is_text: true, is_repaired });
    };
    // The last name in a message wins, so this renames the file and leaves its options as they are.
    let renamed = FileDescriptorProto { name: Some(name.into()), ..Default::default() };
    bytes.extend(renamed.encode_to_vec());
    let file = File::decode_file_descriptor_proto(&bytes[..])
        .map_err(|_| invalid("the schema is neither .proto text nor a base64 descriptor"))?;
    if file.file_descriptor_proto().syntax() == "editions" {
        return Err(syntax::editions());
    }
    Ok(Parsed { file, is_text: false, is_repaired: false })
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
