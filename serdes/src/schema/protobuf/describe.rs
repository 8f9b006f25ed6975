//! Descriptors to a [`Shape`], and to the tables that the codec reads.

use std::collections::HashMap;

use prost::Message;
use prost_reflect::{
    Cardinality, DynamicMessage, EnumDescriptor, FieldDescriptor, FileDescriptor, Kind as Declared,
    MessageDescriptor, Value as Reflected,
};

use super::{
    ANY, Encoding, Layout, WireField, declared_name, is_builtin_import, protovalidate::Constraints,
};
use crate::{
    Contract, Format, Result, Value,
    error::invalid,
    shape::{Enum, Field, InlineRule, Kind, Name, Node, NodeId, ProtobufField, Record, Shape},
};

/// The shape and layouts of `messages` and all that they use, and the node of each of them.
pub(super) fn describe(
    messages: impl Iterator<Item = MessageDescriptor>,
    references: &[(String, Contract)],
) -> Result<(Shape, Vec<Option<Layout>>, Vec<NodeId>)> {
    let shape = Shape::new(Format::Protobuf);
    let references = references.iter().zip(0..).map(|((name, _), at)| (name.clone(), at)).collect();
    let mut describer = Describer {
        shape,
        references,
        file_tags: HashMap::new(),
        named: HashMap::new(),
        queue: Vec::new(),
    };
    let nodes = messages.map(|message| describer.message(message)).collect();
    let mut layouts = Vec::new();
    while let Some((id, descriptor)) = describer.queue.pop() {
        if descriptor.full_name() == ANY {
            // It may hold any message that the schema knows, with that message's tags.
            let known = descriptor.parent_pool().all_messages();
            for message in known.filter(|it| !is_builtin_import(it.parent_file().name())) {
                describer.message(message);
            }
        }
        let layout = describer.fill(id, descriptor)?;
        layouts.resize_with(describer.shape.nodes.len(), || None);
        layouts[id.0 as usize] = Some(layout);
    }
    Ok((describer.shape, layouts, nodes))
}

struct Describer {
    shape: Shape,
    /// The position of each reference, by the name of its file.
    references: HashMap<String, usize>,
    file_tags: HashMap<String, Vec<String>>,
    named: HashMap<String, NodeId>,
    queue: Vec<(NodeId, MessageDescriptor)>,
}

/// Fields and extensions have the same methods and no common trait.
macro_rules! describe_field {
    ($describer:expr, $field:expr, $name:expr, $unset:expr) => {{
        let field = $field;
        let meta = Meta::of(&field.options())?;
        let (encoding, item) = $describer.value_type(field.kind(), $unset)?;
        let node = match field.kind().as_message().filter(|_| field.is_map()) {
            Some(entry) => $describer.map_type(entry)?,
            None if field.is_list() => $describer.shape.add(Kind::Array(item)),
            None => item,
        };
        let (number, has_presence) = (field.number(), field.supports_presence());
        let json_name = field.json_name().to_owned();
        let described = Field {
            required: field.cardinality() == Cardinality::Required,
            tags: meta.tags.clone(),
            checks: meta.checks(),
            doc: meta.doc,
            is_deprecated: is_deprecated(&field.options()),
            protobuf: Some(ProtobufField {
                number,
                json_name,
                extension_name: None,
                has_presence,
                oneof: None,
            }),
            ..Field::new($name, node)
        };
        let wire = WireField {
            number,
            encoding: if field.is_group() { Encoding::Group } else { encoding },
            node,
            item,
            repeated: field.cardinality() == Cardinality::Repeated,
            packed: field.is_packed(),
            is_map: field.is_map(),
            has_presence,
            rivals: Vec::new(),
        };
        (described, wire)
    }};
}

impl Describer {
    fn message(&mut self, descriptor: MessageDescriptor) -> NodeId {
        *self.named.entry(descriptor.full_name().to_owned()).or_insert_with(|| {
            let id = self.shape.add(Kind::Any);
            self.queue.push((id, descriptor));
            id
        })
    }

    fn fill(&mut self, id: NodeId, descriptor: MessageDescriptor) -> Result<Layout> {
        let mut all = Vec::new();
        for field in descriptor.fields() {
            let (mut described, wire) =
                describe_field!(self, &field, declared_name(field.name()), custom_default(&field));
            if let Some(protobuf) = &mut described.protobuf {
                let oneof = field.containing_oneof().filter(|oneof| !oneof.is_synthetic());
                protobuf.oneof = oneof.map(|oneof| oneof.name().to_owned());
            }
            all.push((described, wire));
        }
        for extension in descriptor.extensions() {
            let (mut field, wire) = describe_field!(self, &extension, extension.json_name(), None);
            field.tags.extend(self.tags_of_file(&extension.parent_file())?);
            if let Some(protobuf) = &mut field.protobuf {
                protobuf.extension_name = Some(extension.full_name().to_owned());
            }
            all.push((field, wire));
        }
        all.sort_by_key(|(_, wire)| wire.number);
        let constraints = Constraints::of(&descriptor);
        for (number, checks) in constraints.of_fields {
            if let Ok(at) = all.binary_search_by_key(&number, |(_, wire)| wire.number) {
                all[at].0.checks.extend(checks);
            }
        }
        let (fields, wire): (Vec<_>, Vec<_>) = all.into_iter().unzip();

        let meta = Meta::of(&descriptor.options())?;
        let record = Record::new(Name::from(descriptor.full_name()), fields);
        let file = descriptor.parent_file();
        *self.shape.node_mut(id) = Node {
            checks: [meta.checks(), constraints.of_message].concat(),
            tags: [meta.tags, self.tags_of_file(&file)?].concat(),
            declared_in: self.references.get(file.name()).copied(),
            doc: meta.doc,
            is_deprecated: is_deprecated(&descriptor.options()),
            ..Node::new(Kind::Record(record))
        };

        let local_name = descriptor.full_name()[descriptor.package_name().len()..]
            .trim_start_matches('.')
            .to_owned();
        let mut layout = Layout { descriptor, local_name, fields: wire, by_number: Vec::new() };
        for oneof in layout.descriptor.clone().oneofs() {
            let members: Vec<_> =
                oneof.fields().filter_map(|it| layout.position(it.number())).collect();
            if members.len() > 2_000 {
                return Err(invalid(format!("the oneof `{}` has too many members", oneof.name())));
            }
            for &member in &members {
                layout.fields[member].rivals =
                    members.iter().copied().filter(|&it| it != member).collect();
            }
        }
        layout.index();
        Ok(layout)
    }

    /// A file's tags stand on every type and extension that it declares.
    fn tags_of_file(&mut self, file: &FileDescriptor) -> Result<Vec<String>> {
        if !self.file_tags.contains_key(file.name()) {
            self.file_tags.insert(file.name().to_owned(), Meta::of(&file.options())?.tags);
        }
        Ok(self.file_tags[file.name()].clone())
    }

    fn map_type(&mut self, entry: &MessageDescriptor) -> Result<NodeId> {
        let (_, key) = self.value_type(entry.map_entry_key_field().kind(), None)?;
        let (_, value) = self.value_type(entry.map_entry_value_field().kind(), None)?;
        Ok(self.shape.add(Kind::Map { key, value }))
    }

    fn value_type(
        &mut self,
        declared: Declared,
        unset: Option<Value>,
    ) -> Result<(Encoding, NodeId)> {
        let (encoding, kind) = match declared {
            Declared::Message(message) => return Ok((Encoding::Message, self.message(message))),
            Declared::Enum(symbols) => {
                return Ok((Encoding::Enum, self.enumeration(&symbols, unset)?));
            }
            Declared::Int32 => (Encoding::Int32, Kind::Int),
            Declared::Sint32 => (Encoding::SInt32, Kind::Int),
            Declared::Sfixed32 => (Encoding::SFixed32, Kind::Int),
            Declared::Int64 => (Encoding::Int64, Kind::Long),
            Declared::Sint64 => (Encoding::SInt64, Kind::Long),
            Declared::Sfixed64 => (Encoding::SFixed64, Kind::Long),
            Declared::Uint32 => (Encoding::UInt32, Kind::UInt),
            Declared::Fixed32 => (Encoding::Fixed32, Kind::UInt),
            Declared::Uint64 => (Encoding::UInt64, Kind::ULong),
            Declared::Fixed64 => (Encoding::Fixed64, Kind::ULong),
            Declared::Float => (Encoding::Float, Kind::Float),
            Declared::Double => (Encoding::Double, Kind::Double),
            Declared::Bool => (Encoding::Bool, Kind::Bool),
            Declared::String => (Encoding::String, Kind::String),
            Declared::Bytes => (Encoding::Bytes, Kind::Bytes),
        };
        Ok((encoding, self.shape.add(Node { unset, ..Node::new(kind) })))
    }

    fn enumeration(&mut self, descriptor: &EnumDescriptor, unset: Option<Value>) -> Result<NodeId> {
        let default = if let Some(Value::Int(number)) = unset { Some(number) } else { None };
        let key = format!("{} {default:?}", descriptor.full_name());
        if let Some(known) = self.named.get(&key) {
            return Ok(*known);
        }
        let file = descriptor.parent_file();
        let mut tags = [Meta::of(&descriptor.options())?.tags, self.tags_of_file(&file)?].concat();
        // Hiding one symbol and showing the others would give that one away.
        for value in descriptor.values() {
            tags.extend(Meta::of(&value.options())?.tags);
        }
        let values = &descriptor.enum_descriptor_proto().value;
        let symbols =
            values.iter().map(|value| (value.name().to_owned(), value.number())).collect();
        let symbols = Enum { name: descriptor.full_name().into(), symbols, default: None };
        let declared_in = self.references.get(file.name()).copied();
        let is_deprecated = is_deprecated(&descriptor.options());
        let id = self.shape.add(Node {
            unset,
            tags,
            declared_in,
            is_deprecated,
            ..Node::new(Kind::Enum(symbols))
        });
        self.named.insert(key, id);
        Ok(id)
    }
}

fn is_deprecated(options: &DynamicMessage) -> bool {
    options.get_field_by_name("deprecated").is_some_and(|it| it.as_bool() == Some(true))
}

fn custom_default(field: &FieldDescriptor) -> Option<Value> {
    field.field_descriptor_proto().default_value.as_ref()?;
    Some(match Reflected::default_value_for_field(field) {
        Reflected::Bool(flag) => Value::Bool(flag),
        Reflected::I32(number) | Reflected::EnumNumber(number) => Value::Int(number.into()),
        Reflected::I64(number) => Value::Int(number),
        Reflected::U32(number) => Value::UInt(number.into()),
        Reflected::U64(number) => Value::UInt(number),
        Reflected::F32(number) => Value::Double(number.into()),
        Reflected::F64(number) => Value::Double(number),
        Reflected::String(text) => Value::String(text),
        Reflected::Bytes(bytes) => Value::Bytes(bytes.into()),
        _ => return None,
    })
}

/// `confluent.Meta`, read by its extension number, so that it is found however it was imported.
#[derive(Clone, PartialEq, Message)]
struct Meta {
    #[prost(string, optional, tag = "1")]
    doc: Option<String>,
    #[prost(string, repeated, tag = "3")]
    tags: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    rules: Vec<MetaRule>,
}

#[derive(Clone, PartialEq, Message)]
struct MetaRule {
    #[prost(string, optional, tag = "1")]
    name: Option<String>,
    #[prost(string, optional, tag = "2")]
    doc: Option<String>,
    #[prost(string, optional, tag = "3")]
    expr: Option<String>,
    #[prost(string, optional, tag = "4")]
    sql: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
struct Options {
    #[prost(message, optional, tag = "1088")]
    meta: Option<Meta>,
}

impl Meta {
    fn of(options: &DynamicMessage) -> Result<Self> {
        let options = Options::decode(&options.encode_to_vec()[..]);
        let options = options.map_err(|_| invalid("option 1088 is not a `confluent.Meta`"))?;
        Ok(options.meta.unwrap_or_default())
    }

    fn checks(&self) -> Vec<InlineRule> {
        let rules = self.rules.iter().cloned();
        rules
            .map(|MetaRule { name, doc, expr, sql }| InlineRule {
                name,
                doc,
                expr,
                sql,
                constraint: None,
            })
            .collect()
    }
}
