//! The types of a JSON Schema.

use std::collections::{BTreeSet, HashMap};

use kafka_contracts_serdes::{
    Format, Limits, Value,
    internal::{
        coverage::Coverage,
        schema::Subschema,
        shape::NodeId,
        support::{Printable, with_deep_stack},
    },
};

use super::model::{Body, Member, Model, Role, Scalar, Type};

/// Combining `allOf`s can multiply types. Past this many, the rest are JSON values.
const MOST_TYPES: usize = 50_000;

/// Gives the type of the contract's records.
pub(super) fn add(
    model: &mut Model,
    coverage: &Coverage,
    fallback_name: &str,
    label: &str,
) -> (usize, NodeId) {
    let schema = &coverage.loaded().schema;
    let name = schema.record_name(schema.root).unwrap_or(fallback_name);
    let mut walk =
        Walk { model, all: schema.json_subschemas(), label, known: HashMap::new(), depth: 0 };
    // A null record is a tombstone, which is no value of the type.
    let kind = match with_deep_stack(0, || Ok(walk.type_of(&[0], name))) {
        Ok(Type::Optional(inner)) => *inner,
        kind => kind.unwrap_or(Type::Scalar(Scalar::JsonValue)),
    };
    let root = model.root(kind, name, Format::Json);
    model.types[root].names.insert(0, name.to_owned());
    (root, schema.root)
}

struct Walk<'a> {
    model: &'a mut Model,
    all: &'a [Subschema],
    label: &'a str,
    /// By the subschemas that all apply. It is `None` while the type is being worked out.
    known: HashMap<BTreeSet<usize>, Option<Type>>,
    depth: usize,
}

/// Subschemas that all apply to one value.
struct Conjunction<'a> {
    /// Those that say something of its type. A bare `$ref` does not, so it shares its target's.
    key: BTreeSet<usize>,
    parts: Vec<&'a Subschema>,
}

impl<'a> Conjunction<'a> {
    fn of(all: &'a [Subschema], sources: &[usize]) -> Self {
        let (mut order, mut seen, mut next) =
            (sources.to_vec(), BTreeSet::from_iter(sources.iter().copied()), 0);
        while let Some(part) = order.get(next).map(|at| &all[*at]) {
            order.extend(part.references.iter().chain(&part.all_of).filter(|it| seen.insert(**it)));
            next += 1;
        }
        seen.retain(|at| {
            let part = &all[*at];
            let describes = part.children().count() > part.references.len() + part.all_of.len();
            describes
                || !part.types.is_empty()
                || !part.required.is_empty()
                || part.format.is_some()
        });
        Self { key: seen, parts: order.into_iter().map(|at| &all[at]).collect() }
    }

    fn find<T>(&self, get: impl Fn(&'a Subschema) -> Option<T>) -> Option<T> {
        self.parts.iter().copied().find_map(get)
    }

    /// The JSON types that the value can have, or none if the schema does not say.
    fn types(&self) -> Vec<&'a str> {
        let allows = |part: &&Subschema, name: &str| {
            part.types.is_empty()
                || part.types.iter().any(|it| it == name || it == "number" && name == "integer")
        };
        let mut types: Vec<_> =
            ["null", "boolean", "integer", "number", "string", "array", "object"].into();
        types.retain(|name| self.parts.iter().all(|part| allows(part, name)));
        if self.parts.iter().all(|part| part.types.is_empty()) {
            let has_members = |part: &&Subschema| {
                !part.properties.is_empty() || part.undeclared().next().is_some()
            };
            let implied = [
                ("object", self.parts.iter().any(has_members)),
                ("array", self.find(|it| it.items).is_some()),
            ];
            return implied.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        }
        let has_numbers = types.contains(&"number");
        types.retain(|name| !(has_numbers && *name == "integer"));
        types
    }

    /// Each declared property with its subschemas, in order.
    fn properties(&self) -> Vec<(&'a str, Vec<usize>)> {
        let (mut found, mut positions) = (Vec::<(&str, Vec<usize>)>::new(), HashMap::new());
        for (name, schema) in self.parts.iter().flat_map(|part| &part.properties) {
            let position = *positions.entry(name).or_insert(found.len());
            found.extend((position == found.len()).then(|| (&**name, Vec::new())));
            found[position].1.push(*schema);
        }
        found
    }

    fn required(&self) -> BTreeSet<&'a str> {
        self.parts.iter().flat_map(|part| &part.required).map(String::as_str).collect()
    }

    /// The strings that the value is one of, if the schema lists them.
    fn symbols(&self) -> Option<Vec<String>> {
        let constants = self.find(|it| Some(&it.constants).filter(|all| !all.is_empty()))?;
        let mut seen = BTreeSet::new();
        Some(
            constants
                .iter()
                .filter(|it| seen.insert(*it))
                .filter_map(|it| serde_json::from_str(it).ok())
                .collect(),
        )
    }
}

impl<'a> Walk<'a> {
    fn type_of(&mut self, sources: &[usize], name: &str) -> Type {
        let value = Conjunction::of(self.all, sources);
        match self.known.get(&value.key) {
            _ if value.key.is_empty() => return self.json_value(&value, "it has no type"),
            Some(Some(known)) => return known.clone(),
            Some(None) => return self.json_value(&value, "it holds itself outside any object"),
            None if self.depth > Limits::default().depth || self.known.len() > MOST_TYPES => {
                return self.json_value(&value, "the schema has too many types");
            }
            None => self.known.insert(value.key.clone(), None),
        };
        self.depth += 1;
        let kind = self.work_out(&value, name);
        self.depth -= 1;
        self.known.insert(value.key, Some(kind.clone()));
        kind
    }

    fn work_out(&mut self, value: &Conjunction<'a>, name: &str) -> Type {
        let choices: Vec<_> = value
            .parts
            .iter()
            .flat_map(|it| [&it.one_of, &it.any_of])
            .filter(|it| !it.is_empty())
            .collect();
        let (all_types, has_properties) = (value.types(), !value.properties().is_empty());
        let types: Vec<_> = all_types.iter().copied().filter(|it| *it != "null").collect();
        let is_nullable = types.len() < all_types.len();
        let is_scalar = matches!(types[..], ["boolean" | "integer" | "number" | "string"]);
        let kind = match (&choices[..], &types[..]) {
            ([branches], _) if !has_properties && !is_scalar => {
                return self.choice(value, branches, name);
            }
            ([_, _, ..], _) if !has_properties && !is_scalar => {
                return self.json_value(value, "several choices apply at once");
            }
            (_, []) if is_nullable => return Type::Scalar(Scalar::Unit),
            (_, []) => return self.json_value(value, "it has no type"),
            (_, [only]) => self.single(value, only, name, is_nullable),
            _ => {
                let position = self.declare(value, name, is_nullable);
                let variants = types.iter().map(|it| {
                    let part = Conjunction { key: BTreeSet::new(), parts: value.parts.clone() };
                    Member::new(
                        it,
                        self.single(&part, it, &format!("{name} {it}"), false),
                        Role::Branch(None),
                    )
                });
                let variants = variants.collect();
                self.model.types[position].body = Body::Choice(variants);
                Type::Named(position)
            }
        };
        if is_nullable { kind.optional() } else { kind }
    }

    fn single(
        &mut self,
        value: &Conjunction<'a>,
        json_type: &str,
        name: &str,
        is_nullable: bool,
    ) -> Type {
        // A mask may put any text in place of a tagged value.
        let format = value
            .find(|it| it.format.as_deref())
            .filter(|_| value.parts.iter().all(|it| it.tags.is_empty()));
        Type::Scalar(match (json_type, value.symbols(), format) {
            ("boolean", ..) => Scalar::Bool,
            ("integer", ..) => Scalar::I64,
            ("number", ..) => Scalar::F64,
            ("string", Some(symbols), _) if !symbols.is_empty() => {
                let position = self.declare(value, name, is_nullable);
                self.model.types[position].body =
                    Body::Symbols(symbols.into_iter().zip(0..).collect());
                return Type::Named(position);
            }
            ("string", _, Some("uuid")) => Scalar::Uuid,
            ("string", _, Some("date")) => Scalar::JsonDate,
            ("string", _, Some("date-time")) => Scalar::JsonDateTime,
            ("string", ..) => Scalar::String,
            ("array", ..) if value.parts.iter().any(|it| !it.prefix_items.is_empty()) => {
                return Type::List(self.json_value(value, "its items have a schema each").into());
            }
            ("array", ..) => {
                let items: Vec<_> = value.parts.iter().filter_map(|it| it.items).collect();
                return Type::List(self.type_or_any(value, &items, &format!("{name} item")).into());
            }
            _ => return self.object(value, name, is_nullable),
        })
    }

    fn object(&mut self, value: &Conjunction<'a>, name: &str, is_nullable: bool) -> Type {
        let (properties, required) = (value.properties(), value.required());
        let others: Vec<_> = value
            .parts
            .iter()
            .flat_map(|it| it.undeclared())
            .filter(|it| !self.all[*it].is_false)
            .collect();
        // A branch or a condition may declare more properties, and a required one needs no schema.
        let has_branches = value
            .parts
            .iter()
            .any(|it| it.in_place().count() > it.references.len() + it.all_of.len());
        let has_more =
            has_branches || required.iter().any(|name| properties.iter().all(|it| it.0 != *name));
        let other_type = |walk: &mut Self, name: &str| match others[..] {
            [only] if !has_more => walk.type_of(&[only], &format!("{name} value")),
            _ => walk.json_value(value, "the properties that it does not name have no one type"),
        };
        let is_closed = value
            .parts
            .iter()
            .any(|it| it.additional_properties.is_some_and(|at| self.all[at].is_false));
        if properties.is_empty() && !(is_closed && others.is_empty()) && self.depth > 1 {
            return Type::Map(Scalar::String, other_type(self, name).into());
        }
        let position = self.declare(value, name, is_nullable);
        let owner = self.model.types[position].names[0].clone();
        let mut members = Vec::new();
        for (property, sources) in &properties {
            let own = Conjunction::of(self.all, sources);
            if own.parts.iter().any(|it| it.is_false) {
                continue;
            }
            let (kind, default) = (
                self.type_of(sources, &format!("{owner} {property}")),
                own.find(|it| it.default.clone()),
            );
            let member = match required.contains(property) {
                true => {
                    Member { default, ..Member::new(property, kind, Role::Field(members.len())) }
                }
                // Elsewhere a null says what the property's absence does.
                false if has_branches || !matches!(default, None | Some(Value::Null)) => Member {
                    default: default.or(Some(Value::Null)),
                    ..Member::new(property, Type::Optional(kind.into()), Role::OptionalProperty)
                },
                false => Member {
                    default: default.or(Some(Value::Null)),
                    ..Member::new(property, kind.optional(), Role::OptionalProperty)
                },
            };
            let (doc, is_deprecated) = (
                own.find(|it| it.description.clone()),
                own.parts.iter().any(|it| it.is_deprecated),
            );
            members.push(Member { doc, is_deprecated, ..member });
        }
        if has_more || !others.is_empty() || properties.is_empty() && !is_closed {
            let kind = Type::Map(Scalar::String, other_type(self, &owner).into());
            members.push(Member {
                default: Some(Value::Map(Vec::new())),
                ..Member::new("other_properties", kind, Role::OtherProperties)
            });
        }
        self.model.types[position].body = Body::Struct(members);
        Type::Named(position)
    }

    fn choice(&mut self, value: &Conjunction<'a>, branches: &[usize], name: &str) -> Type {
        let all = branches.iter().map(|&branch| (branch, Conjunction::of(self.all, &[branch])));
        let (nulls, others): (Vec<_>, Vec<_>) = all.partition(|(_, it)| it.types() == ["null"]);
        let is_nullable =
            !nulls.is_empty() || others.iter().any(|(_, it)| it.types().contains(&"null"));
        let is_one_of = value.parts.iter().any(|it| it.one_of == branches);
        let are_distinct = || {
            others.iter().enumerate().all(|(at, (_, one))| {
                others[..at].iter().all(|(_, other)| self.are_distinct(one, other, is_one_of))
            })
        };
        let kind = match &others[..] {
            [] => return Type::Scalar(Scalar::Unit),
            [(only, _)] => self.type_of(&[*only], name),
            _ if !are_distinct() => {
                return self.json_value(
                    value,
                    "neither their types nor a string constant tell its branches apart",
                );
            }
            _ => {
                let position = self.declare(value, name, is_nullable);
                let variants = others.iter().map(|(branch, it)| {
                    let constant = || {
                        it.properties().iter().find_map(|(_, of)| {
                            Conjunction::of(self.all, of)
                                .symbols()
                                .filter(|it| it.len() == 1)?
                                .pop()
                        })
                    };
                    let label =
                        own_name(it).or_else(constant).unwrap_or_else(|| it.types().join(" or "));
                    Member::new(
                        &label,
                        self.type_of(&[*branch], &format!("{name} {label}")),
                        Role::Branch(None),
                    )
                });
                let variants = variants.collect();
                self.model.types[position].body = Body::Choice(variants);
                Type::Named(position)
            }
        };
        if is_nullable { kind.optional() } else { kind }
    }

    /// Whether serde can tell from a value which of two branches it is, as it tries each in turn.
    fn are_distinct(
        &self,
        one: &Conjunction<'a>,
        other: &Conjunction<'a>,
        is_one_of: bool,
    ) -> bool {
        let types = |value: &Conjunction<'a>| -> BTreeSet<_> {
            value
                .types()
                .into_iter()
                .map(|it| if it == "integer" { "number" } else { it })
                .filter(|it| *it != "null")
                .collect()
        };
        let differ = |one: &Conjunction<'_>, other: &Conjunction<'_>| {
            one.symbols().zip(other.symbols()).is_some_and(|(own, theirs)| {
                !own.is_empty() && !theirs.is_empty() && own.iter().all(|it| !theirs.contains(it))
            })
        };
        let (own, theirs) = (types(one), types(other));
        if own.is_empty() || theirs.is_empty() || own.is_disjoint(&theirs) {
            return !own.is_empty() && !theirs.is_empty();
        }
        if own != theirs || own.len() > 1 || !own.contains("object") {
            return own == theirs && own.len() == 1 && differ(one, other);
        }
        let property = |value: &Conjunction<'a>, name: &str| {
            value
                .properties()
                .into_iter()
                .find(|it| it.0 == name)
                .map(|it| Conjunction::of(self.all, &it.1))
        };
        let needs_more = |one: &Conjunction<'a>, other| {
            one.required()
                .iter()
                .any(|it| property(one, it).is_some() && property(other, it).is_none())
        };
        let has_discriminator = one.required().intersection(&other.required()).any(|name| {
            property(one, name)
                .zip(property(other, name))
                .is_some_and(|(own, theirs)| differ(&own, &theirs))
        });
        // A value may have the properties of both branches of an `anyOf`, and a variant would lose some.
        has_discriminator || is_one_of && needs_more(one, other) && needs_more(other, one)
    }

    fn type_or_any(&mut self, holder: &Conjunction<'a>, sources: &[usize], name: &str) -> Type {
        if sources.is_empty() {
            self.json_value(holder, "its items have no type")
        } else {
            self.type_of(sources, name)
        }
    }

    /// From here on, what is inside the value can refer to its type.
    fn declare(&mut self, value: &Conjunction<'a>, name: &str, is_nullable: bool) -> usize {
        let own = own_name(value).filter(|_| !value.key.is_empty());
        let position =
            self.model.declare(own.into_iter().chain([name.to_owned()]).collect(), Format::Json);
        let described = value.key.iter().map(|at| &self.all[*at]);
        let definition = &mut self.model.types[position];
        definition.docs = Vec::from_iter(described.clone().find_map(|it| it.description.clone()));
        definition.is_deprecated = described.clone().any(|it| it.is_deprecated);
        if !value.key.is_empty() {
            let kind = Type::Named(position);
            self.known
                .insert(value.key.clone(), Some(if is_nullable { kind.optional() } else { kind }));
        }
        position
    }

    fn json_value(&mut self, value: &Conjunction<'a>, reason: &str) -> Type {
        let location =
            value.parts.first().map_or("", |it| it.location.trim_start_matches("json-schema:///"));
        self.model.notes.push(
            Printable(format_args!("{}: `{location}` gets a JSON value, as {reason}", self.label))
                .to_string(),
        );
        Type::Scalar(Scalar::JsonValue)
    }
}

/// Its title, or its name among the definitions.
fn own_name(value: &Conjunction<'_>) -> Option<String> {
    value.find(|part| part.title.clone()).or_else(|| {
        value.find(|part| {
            let (holder, name) = part.location.rsplit_once('/')?;
            (holder.ends_with("/definitions") || holder.ends_with("/$defs"))
                .then(|| name.replace("%20", " "))
        })
    })
}
