//! A Protobuf descriptor as `.proto` text.
//!
//! Records name their type by its position, so messages are never reordered.

use std::collections::VecDeque;

use prost_reflect::{
    DynamicMessage, EnumDescriptor, ExtensionDescriptor, FieldDescriptor, FileDescriptor, Kind,
    MessageDescriptor, ServiceDescriptor, Syntax,
};
use prost_types::{
    FieldDescriptorProto,
    field_descriptor_proto::{Label, Type},
};

use super::{
    map_entries::Implied,
    options::{assignments, quoted},
};

const MAX_FIELD_NUMBER: i32 = (1 << 29) - 1;

/// `None` if the file holds something that the text would lose.
pub(super) fn print(file: &FileDescriptor, implied: &Implied, normalize: bool) -> Option<String> {
    let mut printer = Printer { file, implied, normalize, text: String::new(), depth: 0 };
    printer.file()?;
    Some(printer.text)
}

struct Printer<'a> {
    file: &'a FileDescriptor,
    implied: &'a Implied<'a>,
    normalize: bool,
    text: String,
    depth: usize,
}

/// The messages of one scope that are still to be printed, in order.
type Pending = VecDeque<MessageDescriptor>;

impl Printer<'_> {
    fn file(&mut self) -> Option<()> {
        let (file, proto) = (self.file, self.file.file_descriptor_proto());
        self.line(&format!("syntax = \"proto{}\";", if self.is_proto3() { 3 } else { 2 }));
        if !file.package_name().is_empty() {
            self.line(&format!("package {};", file.package_name()));
        }
        let mut imports: Vec<_> = proto.dependency.iter().zip(0..).collect();
        if self.normalize {
            imports.sort();
        }
        for (path, index) in imports {
            let public = if proto.public_dependency.contains(&index) { "public " } else { "" };
            let weak = if proto.weak_dependency.contains(&index) { "weak " } else { "" };
            self.line(&format!("import {public}{weak}{};", quoted(path.as_bytes())));
        }
        self.options(&file.options())?;
        let mut pending = file.messages().collect();
        self.extensions(file.extensions(), &mut pending)?;
        pending.iter().try_for_each(|message| self.message(message))?;
        file.enums().try_for_each(|enumeration| self.enumeration(&enumeration))?;
        file.services().try_for_each(|service| self.service(&service))
    }

    fn message(&mut self, message: &MessageDescriptor) -> Option<()> {
        self.block(&format!("message {}", message.name()), |printer| printer.body(message))
    }

    fn body(&mut self, message: &MessageDescriptor) -> Option<()> {
        let proto = message.descriptor_proto();
        self.options(&message.options())?;
        let reserved = proto.reserved_range.iter().map(|r| (r.start(), r.end().saturating_sub(1)));
        self.reserved(reserved, &proto.reserved_name, MAX_FIELD_NUMBER);
        for extensions in &proto.extension_range {
            if extensions.options.is_some() {
                return None;
            }
            let (first, last) = (extensions.start(), extensions.end().saturating_sub(1));
            self.line(&format!("extensions {};", range(first, last, MAX_FIELD_NUMBER)));
        }

        let mut fields = (proto.field.iter())
            .map(|field| message.get_field_by_name(field.name()))
            .collect::<Option<Vec<_>>>()?;
        if self.normalize {
            fields.sort_by_key(FieldDescriptor::number);
        }
        // `map<k, v>` puts its entry type last, so one that stands before a message is spelled out.
        let (implied, declared): (Pending, Pending) =
            message.child_messages().partition(|nested| self.implied.contains(nested));
        let (mut folded, mut pending) = (Vec::from(implied), declared);
        for position in (0..pending.len()).rev() {
            if is_plain_map_entry(&pending[position], &fields) {
                folded.extend(pending.remove(position));
            } else if !self.normalize {
                break;
            }
        }

        let mut oneofs = Vec::new();
        for field in &fields {
            match field.containing_oneof().filter(|oneof| !oneof.is_synthetic()) {
                None => self.own_field(field, &folded, &mut pending)?,
                Some(oneof) if oneofs.contains(&oneof) => {}
                Some(oneof) => {
                    let members =
                        || fields.iter().filter(|f| f.containing_oneof().as_ref() == Some(&oneof));
                    if let Some(group) = members().find(|member| member.is_group()) {
                        self.messages_before(group.kind().as_message()?, &mut pending)?;
                    }
                    self.block(&format!("oneof {}", oneof.name()), |printer| {
                        printer.options(&oneof.options())?;
                        members().try_for_each(|f| printer.own_field(f, &folded, &mut pending))
                    })?;
                    oneofs.push(oneof);
                }
            }
        }
        self.extensions(message.child_extensions(), &mut pending)?;
        pending.iter().try_for_each(|nested| self.message(nested))?;
        message.child_enums().try_for_each(|enumeration| self.enumeration(&enumeration))
    }

    fn own_field(
        &mut self,
        field: &FieldDescriptor,
        folded: &[MessageDescriptor],
        pending: &mut Pending,
    ) -> Option<()> {
        let (proto, kind) = (field.field_descriptor_proto(), field.kind());
        let mut options = Vec::new();
        if field.json_name() != camel_case(field.name(), false) {
            options.push(format!("json_name = {}", quoted(field.json_name().as_bytes())));
        }
        options.extend(self.assignments(&field.options())?);
        let Some(entry) = kind.as_message().filter(|entry| folded.contains(entry)) else {
            return self.field(proto, &kind, options, pending);
        };
        let (key, value) = (entry.get_field(1)?.kind(), entry.get_field(2)?.kind());
        let (key, value, options) = (type_name(&key), type_name(&value), bracketed(&options));
        self.line(&format!("map<{key}, {value}> {} = {}{options};", field.name(), field.number()));
        Some(())
    }

    fn field(
        &mut self,
        proto: &FieldDescriptorProto,
        kind: &Kind,
        mut options: Vec<String>,
        pending: &mut Pending,
    ) -> Option<()> {
        let label = match proto.label() {
            Label::Repeated => "repeated ",
            Label::Required => "required ",
            Label::Optional if proto.proto3_optional() => "optional ",
            Label::Optional if self.is_proto3() || proto.oneof_index.is_some() => "",
            Label::Optional => "optional ",
        };
        if let Some(default) = &proto.default_value {
            let default = match kind {
                Kind::String => quoted(default.as_bytes()),
                // A descriptor holds the default of a bytes field already escaped.
                Kind::Bytes => format!("\"{default}\""),
                _ => default.clone(),
            };
            options.insert(0, format!("default = {default}"));
        }
        let (number, options) = (proto.number(), bracketed(&options));
        if proto.r#type() != Type::Group {
            self.line(&format!("{label}{} {} = {number}{options};", type_name(kind), proto.name()));
            return Some(());
        }
        let group = kind.as_message()?;
        self.messages_before(group, pending)?;
        pending.pop_front();
        let head = format!("{label}group {} = {number}{options}", group.name());
        self.block(&head, |printer| printer.body(group))
    }

    /// A group declares its message where its field stands.
    fn messages_before(&mut self, group: &MessageDescriptor, pending: &mut Pending) -> Option<()> {
        let position = pending.iter().position(|message| message == group)?;
        pending.drain(..position).try_for_each(|message| self.message(&message))
    }

    fn extensions(
        &mut self,
        mut extensions: impl Iterator<Item = ExtensionDescriptor>,
        pending: &mut Pending,
    ) -> Option<()> {
        extensions.try_for_each(|extension| {
            let kind = extension.kind();
            if extension.is_group() {
                self.messages_before(kind.as_message()?, pending)?;
            }
            let options = self.assignments(&extension.options())?;
            let head = format!("extend .{}", extension.containing_message().full_name());
            let proto = extension.field_descriptor_proto();
            self.block(&head, |printer| printer.field(proto, &kind, options, pending))
        })
    }

    fn enumeration(&mut self, enumeration: &EnumDescriptor) -> Option<()> {
        let proto = enumeration.enum_descriptor_proto();
        self.block(&format!("enum {}", enumeration.name()), |printer| {
            printer.options(&enumeration.options())?;
            let reserved = proto.reserved_range.iter().map(|range| (range.start(), range.end()));
            printer.reserved(reserved, &proto.reserved_name, i32::MAX);
            for value in &proto.value {
                let options = enumeration.get_value_by_name(value.name())?.options();
                let options = bracketed(&printer.assignments(&options)?);
                printer.line(&format!("{} = {}{options};", value.name(), value.number()));
            }
            Some(())
        })
    }

    fn service(&mut self, service: &ServiceDescriptor) -> Option<()> {
        let stream = |streaming| if streaming { "stream " } else { "" };
        self.block(&format!("service {}", service.name()), |printer| {
            printer.options(&service.options())?;
            service.methods().try_for_each(|method| {
                let head = format!(
                    "rpc {}({}.{}) returns ({}.{})",
                    method.name(),
                    stream(method.is_client_streaming()),
                    method.input().full_name(),
                    stream(method.is_server_streaming()),
                    method.output().full_name(),
                );
                printer.block(&head, |printer| printer.options(&method.options()))
            })
        })
    }

    fn reserved(&mut self, ranges: impl Iterator<Item = (i32, i32)>, names: &[String], max: i32) {
        let ranges = ranges.map(|(first, last)| range(first, last, max));
        for item in ranges.chain(names.iter().map(|name| quoted(name.as_bytes()))) {
            self.line(&format!("reserved {item};"));
        }
    }

    fn options(&mut self, options: &DynamicMessage) -> Option<()> {
        for assignment in self.assignments(options)? {
            self.line(&format!("option {assignment};"));
        }
        Some(())
    }

    fn assignments(&self, options: &DynamicMessage) -> Option<Vec<String>> {
        assignments(options, self.file.package_name())
    }

    fn block(&mut self, head: &str, body: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        if self.depth == 0 {
            self.text.push('\n');
        }
        self.line(&format!("{head} {{"));
        self.depth += 1;
        body(self)?;
        self.depth -= 1;
        self.line("}");
        Some(())
    }

    fn line(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", self.depth).chain([line, "\n"]));
    }

    fn is_proto3(&self) -> bool {
        self.file.syntax() == Syntax::Proto3
    }
}

/// Whether `map<k, v>` on one of `fields` says all there is to say about `entry`.
fn is_plain_map_entry(entry: &MessageDescriptor, fields: &[FieldDescriptor]) -> bool {
    let declares = |field: &FieldDescriptor| {
        field.is_map()
            && field.kind().as_message() == Some(entry)
            && entry.name() == camel_case(field.name(), true) + "Entry"
    };
    entry.is_map_entry()
        && entry.options().extensions().next().is_none()
        && entry.fields().all(|field| field.options().extensions().next().is_none())
        && fields.iter().any(declares)
}

fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Message(message) => format!(".{}", message.full_name()),
        Kind::Enum(enumeration) => format!(".{}", enumeration.full_name()),
        // `Kind` prints a scalar as its keyword.
        scalar => format!("{scalar:?}"),
    }
}

fn camel_case(name: &str, mut upper: bool) -> String {
    let mut camel = String::new();
    for character in name.chars() {
        if character != '_' {
            camel.push(if upper { character.to_ascii_uppercase() } else { character });
        }
        upper = character == '_';
    }
    camel
}

fn bracketed(options: &[String]) -> String {
    if options.is_empty() { String::new() } else { format!(" [{}]", options.join(", ")) }
}

fn range(first: i32, last: i32, max: i32) -> String {
    match last {
        _ if last == first => first.to_string(),
        _ if last >= max => format!("{first} to max"),
        _ => format!("{first} to {last}"),
    }
}
