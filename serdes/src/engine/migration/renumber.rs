//! Migrates a Protobuf payload by giving its top-level fields the reader's numbers.

use crate::{
    Limits, Result, Value,
    formats::{
        avro::{Dialect, Origin},
        varint::{self, Input},
    },
    record::Tape,
    schema::{RecordType, protobuf::Encoding},
};

pub(in crate::engine) struct Renumbering {
    writer: RecordType,
    /// The reader's number for each of the writer's fields that it keeps.
    numbers: Vec<Option<u32>>,
    /// The fields that the rules add, encoded.
    constants: Vec<u8>,
}

impl Renumbering {
    pub fn new(writer: &RecordType, reader: &RecordType, origins: &[Origin]) -> Option<Self> {
        let (written, wanted) = (&writer.layout().ok()?.fields, &reader.layout().ok()?.fields);
        let names = reader.shape().record(reader.node)?.names();
        let (mut numbers, mut constants) = (vec![None; written.len()], Vec::new());
        for ((origin, field), name) in origins.iter().zip(wanted).zip(names) {
            match origin {
                Origin::Field(source) => {
                    // A oneof must stay whole: its members displace one another on the wire.
                    let rivals = field.rivals.iter().map(|&rival| match origins[rival] {
                        Origin::Field(source) => Some(source),
                        _ => None,
                    });
                    let mut rivals = rivals.collect::<Option<Vec<_>>>()?;
                    rivals.sort_unstable();
                    let mut before = written[*source].rivals.clone();
                    before.sort_unstable();
                    if rivals != before || field.encoding == Encoding::Group {
                        return None;
                    }
                    numbers[*source] = Some(field.number);
                }
                Origin::Constant(value) => constants.push((name.to_owned(), value.clone())),
                Origin::Default => {}
            }
        }
        let (mut tape, mut encoded) = (Tape::default(), Vec::new());
        let cell = tape.add_value(&Value::Map(constants), 0).ok()?;
        reader.append_message(&mut tape, cell, Dialect::JSON_FORM, &mut encoded).ok()?;
        Some(Self { writer: writer.clone(), numbers, constants: encoded })
    }

    /// Fields that keep their number are copied in runs.
    pub fn apply(&self, payload: &[u8], out: &mut Vec<u8>, limits: &Limits) -> Result<()> {
        let layout = self.writer.layout()?;
        let (mut input, mut copied) = (Input(payload), 0);
        while !input.0.is_empty() {
            let start = payload.len() - input.0.len();
            let (number, wire_type) = input.field_key()?;
            let value = payload.len() - input.0.len();
            input.skip_field(number, wire_type, limits.depth)?;
            let wanted = layout.position(number).and_then(|position| self.numbers[position]);
            if wanted != Some(number) {
                out.extend_from_slice(&payload[copied..start]);
                copied = payload.len() - input.0.len();
                if let Some(wanted) = wanted {
                    varint::write(u64::from(wanted) << 3 | u64::from(wire_type), out);
                    copied = value;
                }
            }
        }
        out.extend_from_slice(&payload[copied..]);
        out.extend_from_slice(&self.constants);
        Ok(())
    }
}
