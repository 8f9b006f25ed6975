//! The top-level fields of a record as the columns of a table.

use std::collections::HashMap;

use kafka_contracts_serdes::{
    Direction, Error, ErrorKind, Format, Phase, Result, RuleKind,
    internal::{
        Logical,
        coverage::Mask,
        shape::{Field, Kind, NodeId, Shape},
    },
    rules::Protection,
};

use super::{sql, subschemas::Subschemas};
use crate::{
    ContractFile,
    listing::{ListedField, Rules, roots},
    odcs::Notes,
};

/// A contract's record, seen as a row.
pub(super) struct Table<'a> {
    pub shape: &'a Shape,
    pub root: NodeId,
    /// What a JSON Schema says of the whole record.
    pub subschemas: Subschemas<'a>,
    /// The record's fields at any depth.
    pub fields: Vec<&'a ListedField<'a>>,
    pub columns: Vec<Column<'a>>,
    /// The domain rules by their numbers, in the order in which a record meets them on its way to
    /// the table. `None` stands for the validation of the schema, between the write and the read.
    steps: Vec<Option<usize>>,
}

pub(super) struct Column<'a> {
    pub listed: &'a ListedField<'a>,
    pub field: &'a Field,
    /// Its type without the branch for null.
    pub node: NodeId,
    pub subschemas: Subschemas<'a>,
    pub value_type: Type,
    pub null: Null,
    /// Whether a rule encrypts, seals or masks it or anything in it.
    pub is_protected: bool,
    /// The last step at which a transform may change it, and that rule's name.
    last_change: Option<(usize, &'a str)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Bool,
    Integer,
    /// A JSON number, which is never NaN.
    Number,
    Float,
    Double,
    Decimal,
    Text,
    /// Text that a rule sees otherwise than the table has it: a Protobuf enum or an Avro UUID.
    Code,
    Date,
    Time,
    Timestamp,
    /// Bytes and structures, which each loader stores in its own way.
    Other,
}

/// What a null in a column was in the record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Null {
    /// The column is required.
    Never,
    Value,
    /// A JSON property that was left out.
    Absent,
    /// Either of those, or a proto2 field with a default of its own.
    Ambiguous,
    /// An unset Protobuf field, which reads as zero.
    Unset,
    /// A Protobuf field without presence. Some loaders store its zero, and others a null.
    Zero,
}

impl<'a> Table<'a> {
    pub fn new(
        file: &'a ContractFile,
        all: &'a [ListedField<'a>],
        rules: &'a Rules<'a>,
        notes: &mut Notes,
    ) -> Result<Self> {
        let schema = file.schema()?;
        let (shape, roots) = (&schema.shape, roots(schema));
        for name in roots.iter().skip(1).filter_map(|root| schema.record_name(*root)) {
            notes.add(name, "the table holds only the first message that no other uses");
        }
        let root = shape.unless_null(roots.first().copied().unwrap_or(schema.root));
        let record = shape.record(root).ok_or_else(|| {
            let message = "the schema's top level is not one record, so it has no columns";
            Error::new(ErrorKind::InvalidContract, message)
        })?;
        let document = schema.json_documents().first().map(|(_, document)| document);
        let subschemas = document.map(|it| Subschemas::of(it, [it])).unwrap_or_default();
        let running = |direction| rules.coverage.running(Phase::Domain, direction).into_iter();
        let steps = running(Direction::Write).map(Some).chain([None]);
        let steps = steps.chain(running(Direction::Read).map(Some)).collect();
        let mut table =
            Self { shape, root, subschemas, fields: Vec::new(), columns: Vec::new(), steps };

        // `datacontract` finds a column by its name in any case.
        let mut spellings = HashMap::<_, usize>::new();
        for field in &record.fields {
            *spellings.entry(field.name.to_lowercase()).or_default() += 1;
        }
        for family in all.chunk_by(|_, next| next.parent.is_some()) {
            let listed = &family[0];
            if shape.format == Format::Protobuf && listed.via != record.name.full {
                continue;
            }
            table.fields.extend(family);
            let Some(field) = listed.field else { continue };
            if !sql::is_usable_name(&field.name)
                || spellings.get(&field.name.to_lowercase()) != Some(&1)
            {
                notes.add(&listed.path, "`datacontract` cannot find a column by this name");
                continue;
            }
            let declared = table.subschemas.get("properties").filter_map(|it| it.get(&field.name));
            let subschemas = document.map(|it| Subschemas::of(it, declared)).unwrap_or_default();
            let is_protected = family.iter().any(|field| is_protected(field, rules));
            let node = match shape.branches(&field.node) {
                [only] => *only,
                _ => shape.unless_null(field.node),
            };
            table.columns.push(Column {
                value_type: value_type(shape, node, &subschemas, is_protected),
                null: null(shape, field, node, &subschemas),
                last_change: table.last_change(listed, rules),
                listed,
                field,
                node,
                subschemas,
                is_protected,
            });
        }
        Ok(table)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name() == name)
    }

    /// The column called `name`, or why there is no such column to check.
    pub fn column(&self, name: &str) -> Result<&Column<'a>, String> {
        let column = self.position(name).map(|at| &self.columns[at]);
        column.ok_or_else(|| format!("`{name}` is no column of its own"))
    }

    /// The step at which the domain rule with this number runs in `direction`, if it does.
    pub fn step_of(&self, number: usize, direction: Direction) -> Option<usize> {
        let mut steps = (0..self.steps.len()).filter(|step| self.steps[*step] == Some(number));
        steps.find(|step| (*step > self.validation_step()) == (direction == Direction::Read))
    }

    /// The step at which the schema's constraints and inline rules are checked.
    pub fn validation_step(&self) -> usize {
        self.steps.iter().position(Option::is_none).unwrap_or_default()
    }

    fn last_change(
        &self,
        field: &ListedField<'_>,
        rules: &'a Rules<'a>,
    ) -> Option<(usize, &'a str)> {
        self.steps.iter().enumerate().rev().find_map(|(step, number)| {
            let (number, covered) = number.map(|it| (it, &rules.coverage.rules()[it]))?;
            let reaches = !covered.is_field_rule() || rules.selects(number, field);
            (covered.rule.kind != RuleKind::Condition && !covered.encrypts() && reaches)
                .then_some((step, covered.rule.name.as_str()))
        })
    }
}

impl Column<'_> {
    pub fn name(&self) -> &str {
        &self.field.name
    }

    pub fn sql(&self) -> String {
        sql::identifier(self.name())
    }

    /// Fails with the reason if no check may look at its content.
    pub fn readable(&self) -> Result<(), String> {
        match self.is_protected {
            true => Err(format!("`{}` is protected, so its content is not checked", self.name())),
            false => Ok(()),
        }
    }

    /// Fails with the reason unless the table has the value that the record had at `step`.
    pub fn readable_at(&self, step: usize) -> Result<(), String> {
        self.readable()?;
        match self.last_change.filter(|(change, _)| *change > step) {
            Some((_, rule)) => Err(format!("rule `{rule}` may change `{}` later", self.name())),
            None => Ok(()),
        }
    }
}

/// Rules that are switched off count too, since they say that the value is secret. An encrypted
/// payload does not, since nobody can fill a table from it without decrypting it.
fn is_protected(field: &ListedField<'_>, rules: &Rules<'_>) -> bool {
    let is_selected = rules.coverage.rules().iter().enumerate().any(|(number, rule)| {
        let holds_seal = rule.rule.params.get("seal.into") == Some(&field.path);
        matches!(rule.protection, Some(Protection::EncryptsFields | Protection::Masks))
            && (holds_seal || rules.selects(number, field))
    });
    let mut shields = field.places.iter().filter_map(|place| rules.coverage.shield(place));
    is_selected || shields.any(|it| it.is_encrypted || it.on_write.max(it.on_read) != Mask::None)
}

/// The outline of a JSON Schema also has the types that only some branches state.
fn states_type(shape: &Shape, subschemas: &Subschemas<'_>) -> bool {
    let states = |(key, _): &(&str, _)| ["type", "enum", "const"].contains(key);
    shape.format != Format::Json || subschemas.keywords.iter().any(states)
}

fn value_type(shape: &Shape, node: NodeId, json: &Subschemas<'_>, is_protected: bool) -> Type {
    let format = json.get("format").find_map(|format| format.as_str());
    match (&shape[node].kind, shape[node].logical, format) {
        _ if !states_type(shape, json) => Type::Other,
        (_, Some(Logical::Decimal { .. }), _) | (Kind::String, _, Some("date" | "date-time"))
            if is_protected =>
        {
            Type::Other
        }
        (_, Some(Logical::Decimal { .. }), _) => Type::Decimal,
        (_, Some(Logical::Uuid), _) => Type::Code,
        (_, Some(Logical::Date), _) | (Kind::String, _, Some("date")) => Type::Date,
        (_, Some(Logical::Time(_)), _) => Type::Time,
        (_, Some(_), _) | (Kind::String, _, Some("date-time")) => Type::Timestamp,
        (Kind::Bool, ..) => Type::Bool,
        (Kind::Int | Kind::Long | Kind::UInt | Kind::ULong, ..) => Type::Integer,
        (Kind::Double, ..) if shape.format == Format::Json => Type::Number,
        (Kind::Double, ..) => Type::Double,
        (Kind::Float, ..) => Type::Float,
        (Kind::Enum(_), ..) if shape.format == Format::Protobuf => Type::Code,
        (Kind::String | Kind::Enum(_), ..) => Type::Text,
        (Kind::Record(it), ..) if it.name.full == "google.protobuf.Timestamp" => Type::Timestamp,
        _ => Type::Other,
    }
}

fn null(shape: &Shape, field: &Field, node: NodeId, json: &Subschemas<'_>) -> Null {
    let is_nullable = shape.null_branch(field.node).is_some()
        || matches!(shape[node].kind, Kind::Null | Kind::Any)
        || !states_type(shape, json);
    match &field.protobuf {
        Some(_) if field.required => Null::Never,
        Some(_) if shape[node].unset.is_some() => Null::Ambiguous,
        Some(protobuf) if protobuf.has_presence => Null::Unset,
        Some(_) => Null::Zero,
        None => match (shape.format == Format::Json && !field.required, is_nullable) {
            (false, false) => Null::Never,
            (false, true) => Null::Value,
            (true, false) => Null::Absent,
            (true, true) => Null::Ambiguous,
        },
    }
}
