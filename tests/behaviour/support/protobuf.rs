//! Protobuf without the library: descriptors for `prost-reflect`, and payloads as they are.

use kafka_contracts::{Contract, Format, FromProtobuf, Result};
use prost_reflect::DescriptorPool;
use protox::file::{File, FileResolver, GoogleFileResolver};

/// A proto3 file of the package `test`, in which `PII` stands for the option that tags a field.
pub fn proto3(body: &str) -> Contract {
    proto("proto3", body)
}

pub fn proto(syntax: &str, body: &str) -> Contract {
    let body = body.replace("[PII]", "[(confluent.field_meta).tags = 'PII']");
    let head = format!("syntax = '{syntax}'; package test; import 'confluent/meta.proto';");
    Contract::new(Format::Protobuf, format!("{head}\n{body}"))
}

pub fn compile(text: &str) -> DescriptorPool {
    struct Source(String);
    impl FileResolver for Source {
        fn open_file(&self, name: &str) -> Result<File, protox::Error> {
            match name {
                "main.proto" => File::from_source(name, &self.0),
                "confluent/meta.proto" => File::from_source(name, META),
                _ => GoogleFileResolver::new().open_file(name),
            }
        }
    }
    const META: &str = "syntax = 'proto3'; package confluent;
        import 'google/protobuf/descriptor.proto';
        message Meta { repeated string tags = 3; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }";
    let mut compiler = protox::Compiler::with_file_resolver(Source(text.to_owned()));
    compiler.open_file("main.proto").unwrap();
    compiler.descriptor_pool()
}

/// A message's full name, and its payload after the rules.
pub struct Payload(pub String, pub Vec<u8>);

impl FromProtobuf for Payload {
    fn from_protobuf(full_name: &str, payload: &[u8]) -> Result<Self> {
        Ok(Self(full_name.to_owned(), payload.to_vec()))
    }
}
