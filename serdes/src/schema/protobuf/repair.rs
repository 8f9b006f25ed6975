//! Makes a parsed file compile that Confluent's registry stores and `protoc` refuses.
//!
//! The registry keeps options as text, without looking for their definitions. Only Confluent's and
//! protovalidate's options bear on a record, so the others can go.

use std::collections::{HashMap, HashSet};

use prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, UninterpretedOption,
};

use super::{builtin::PROTOVALIDATE, protovalidate::PACKAGE};
use crate::support::is_near_miss;

const META_FILE: &str = "confluent/meta.proto";
const META_NUMBER: i32 = 1088;
const META_OPTIONS: [&str; 5] =
    ["file_meta", "message_meta", "field_meta", "enum_meta", "enum_value_meta"];
/// The options of Protobuf itself that bear on a record or a generated type.
const STANDARD_OPTIONS: [&str; 5] =
    ["allow_alias", "deprecated", "map_entry", "message_set_wire_format", "packed"];
/// Sets a field's name apart from a similar one. No declared name has it.
const RENAMED: char = '#';

/// The name that the schema's text gives to the field that a descriptor calls `name`.
pub fn declared_name(name: &str) -> &str {
    name.split(RENAMED).next().unwrap_or(name)
}

/// `prost-reflect` decides whether a field is packed before it reads the options that are text.
pub(super) fn interpret_packed(file: &mut FileDescriptorProto) {
    let interpret = |field: &mut FieldDescriptorProto| {
        let Some(options) = &mut field.options else { return };
        options.uninterpreted_option.retain(|option| {
            let is_packed = matches!(&option.name[..], [name] if !name.is_extension && name.name_part == "packed");
            let value = option.identifier_value().parse().ok().filter(|_| is_packed);
            options.packed = value.or(options.packed);
            value.is_none()
        });
    };
    file.extension.iter_mut().for_each(interpret);
    each_message(&mut file.message_type, &mut |message| {
        message.field.iter_mut().chain(&mut message.extension).for_each(interpret);
    });
}

/// The names under which a file declares an option with the number of Confluent's.
pub(super) fn own_meta_options(file: &FileDescriptorProto) -> Vec<String> {
    let (mut extensions, mut messages) =
        (Vec::from_iter(&file.extension), Vec::from_iter(&file.message_type));
    while let Some(message) = messages.pop() {
        extensions.extend(&message.extension);
        messages.extend(&message.nested_type);
    }
    extensions
        .iter()
        .filter(|it| it.number() == META_NUMBER)
        .map(|it| it.name().to_owned())
        .collect()
}

/// `own_meta` has the [`own_meta_options`] of every file of the schema.
pub(super) fn repair(file: &mut FileDescriptorProto, own_meta: &[String], keeps_constraints: bool) {
    let (mut uses_meta, mut uses_constraints) = (false, false);
    each_option_list(file, &mut |options| {
        let is_standard = |option: &UninterpretedOption| matches!(&option.name[..], [it] if STANDARD_OPTIONS.contains(&&*it.name_part));
        let is_constraint = |option: &UninterpretedOption| {
            keeps_constraints
                && option
                    .name
                    .first()
                    .is_some_and(|it| it.name_part.trim_start_matches('.').starts_with(PACKAGE))
        };
        uses_constraints |= options.iter().any(is_constraint);
        options.retain(|it| is_standard(it) || is_constraint(it) || may_hold_tags(it, own_meta));
        for name in options.iter_mut().filter_map(|option| option.name.first_mut()) {
            let full = name.name_part.trim_start_matches('.');
            if full.strip_prefix("confluent.").is_some_and(|it| META_OPTIONS.contains(&it)) {
                // Inside the package `io.confluent`, it would mean `io.confluent.field_meta`.
                (name.name_part, uses_meta) = (format!(".{full}"), true);
            }
        }
    });
    drop_repeated_imports(file);
    let is_imported = file.dependency.iter().any(|path| path == META_FILE);
    if uses_meta && !is_imported && own_meta.is_empty() {
        file.dependency.push(META_FILE.to_owned());
    }
    if uses_constraints && !file.dependency.iter().any(|path| path == PROTOVALIDATE) {
        file.dependency.push(PROTOVALIDATE.to_owned());
    }
    each_message(&mut file.message_type, &mut |message| tell_apart(&mut message.field));
}

/// An option that is nearly one of Confluent's stays, and fails the schema, since to drop it would
/// leave a field in clear that was meant to be tagged.
fn may_hold_tags(option: &UninterpretedOption, own_meta: &[String]) -> bool {
    let words = || option.name.iter().flat_map(|part| part.name_part.split('.'));
    let is_near = |known: &str| words().any(|word| word == known || is_near_miss(word, known));
    let says = |word: &str| is_near(word) || option.aggregate_value().contains(word);
    is_near("confluent")
        || words()
            .any(|word| META_OPTIONS.contains(&word) || own_meta.iter().any(|own| own == word))
        || META_OPTIONS.into_iter().any(is_near) && (says("tags") || says("rules"))
        || matches!(&option.name[..], [only] if only.name_part == "tags")
}

fn drop_repeated_imports(file: &mut FileDescriptorProto) {
    let all = std::mem::take(&mut file.dependency);
    let mut positions = HashMap::new();
    for path in &all {
        positions.entry(path).or_insert_with(|| {
            file.dependency.push(path.clone());
            file.dependency.len() as i32 - 1
        });
    }
    for index in file.public_dependency.iter_mut().chain(&mut file.weak_dependency) {
        *index = all.get(*index as usize).map_or(*index, |path| positions[path]);
    }
}

/// Fields whose JSON names collide go by their declared names. `prost-reflect` also refuses names
/// that differ only in case and underscores, so those get a suffix that [`declared_name`] removes.
fn tell_apart(fields: &mut [FieldDescriptorProto]) {
    let json_name = |field: &FieldDescriptorProto| {
        let mut parts = field.name().split('_');
        let capitalized = |part: &str| {
            part.get(..1).unwrap_or_default().to_uppercase() + part.get(1..).unwrap_or_default()
        };
        let camel_case = parts.next().unwrap_or_default().to_owned()
            + &parts.map(capitalized).collect::<String>();
        field.json_name.clone().unwrap_or(camel_case)
    };
    let mut uses = HashMap::<_, usize>::new();
    fields.iter().for_each(|field| *uses.entry(json_name(field)).or_default() += 1);
    let (mut exact, mut folded) = (HashSet::new(), HashSet::new());
    for field in fields {
        let (name, json_name) = (field.name().to_owned(), json_name(field));
        field.json_name = Some(if uses[&json_name] > 1 { name.clone() } else { json_name });
        // A name that is declared twice is left for the compiler to refuse.
        if !folded.insert(name.replace('_', "").to_lowercase()) & exact.insert(name.clone()) {
            field.name = Some(format!("{name}{RENAMED}{}", field.number()));
        }
    }
}

fn each_message(messages: &mut [DescriptorProto], visit: &mut dyn FnMut(&mut DescriptorProto)) {
    for message in messages {
        visit(message);
        each_message(&mut message.nested_type, visit);
    }
}

fn each_option_list(
    file: &mut FileDescriptorProto,
    visit: &mut dyn FnMut(&mut Vec<UninterpretedOption>),
) {
    // Each kind of element has an options type of its own.
    macro_rules! options_of {
        ($($elements:expr),*) => {{$(
            for element in $elements {
                element.options.iter_mut().for_each(|it| visit(&mut it.uninterpreted_option));
            }
        )*}};
    }
    options_of!([&mut *file], &mut file.extension, &mut file.enum_type, &mut file.service);
    options_of!(file.enum_type.iter_mut().flat_map(|it| &mut it.value));
    options_of!(file.service.iter_mut().flat_map(|it| &mut it.method));
    each_message(&mut file.message_type, &mut |message| {
        options_of!(
            [&mut *message],
            &mut message.field,
            &mut message.extension,
            &mut message.oneof_decl
        );
        options_of!(&mut message.extension_range, &mut message.enum_type);
        options_of!(message.enum_type.iter_mut().flat_map(|it| &mut it.value));
    });
}
