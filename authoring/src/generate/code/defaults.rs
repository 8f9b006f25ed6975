//! The schema's defaults as Rust expressions.

use kafka_contracts_serdes::{Format, Value};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{Printer, types::per_second};
use crate::generate::model::{Body, Member, Scalar, Type};

/// An Avro default can lead to others without end.
const DEEPEST: usize = 8;

impl Printer<'_> {
    /// `new` takes the fields that have no default. A type that has no such field gets `Default`.
    pub(super) fn constructor(&self, position: usize, members: &[Member]) -> TokenStream {
        let (name, mut parameters, mut fields) = (&self.names[position], Vec::new(), Vec::new());
        for (member, field) in members.iter().zip(&self.members[position]) {
            match self.default_of(position, member, 0) {
                Some(value) => fields.push(quote! { #field: #value }),
                None => {
                    let kind = self.rust_type(&member.kind, Some(position));
                    parameters.push(quote! { #field: #kind });
                    fields.push(quote! { #field });
                }
            }
        }
        if parameters.is_empty() {
            return quote! {
                impl ::std::default::Default for #name {
                    fn default() -> Self { Self { #(#fields),* } }
                }
            };
        }
        quote! {
            impl #name {
                /// A value whose other fields have their defaults.
                pub fn new(#(#parameters),*) -> Self { Self { #(#fields),* } }
            }
        }
    }

    fn default_of(&self, holder: usize, member: &Member, depth: usize) -> Option<TokenStream> {
        let (format, default) = (self.model.types[holder].format, member.default.as_ref()?);
        if format == Format::Protobuf {
            return Some(quote! { ::std::default::Default::default() });
        }
        let unset = || {
            matches!(member.kind, Type::Optional(_))
                .then(|| quote! { None })
                .filter(|_| format == Format::Json)
        };
        self.literal(&member.kind, default, (Some(holder), format), depth).or_else(unset)
    }

    /// `None` if `value` is not of the type.
    fn literal(
        &self,
        kind: &Type,
        value: &Value,
        (holder, format): (Option<usize>, Format),
        depth: usize,
    ) -> Option<TokenStream> {
        let inner = |kind, value| self.literal(kind, value, (None, format), depth + 1);
        Some(match (kind, value) {
            _ if depth > DEEPEST => return None,
            (Type::Optional(_), Value::Null) => quote! { None },
            (Type::Optional(kind), _) => {
                let value = self.literal(kind, value, (holder, format), depth)?;
                quote! { Some(#value) }
            }
            (Type::List(kind), Value::List(items)) => {
                let items =
                    items.iter().map(|item| inner(kind, item)).collect::<Option<Vec<_>>>()?;
                quote! { [#(#items),*].into() }
            }
            (Type::Map(_, kind), Value::Map(entries)) => {
                let (keys, values) =
                    (entries.iter().map(|it| &it.0), entries.iter().map(|it| inner(kind, &it.1)));
                let values = values.collect::<Option<Vec<_>>>()?;
                quote! { [#((#keys.to_owned(), #values)),*].into() }
            }
            (Type::Named(position), _) => {
                let (value, boxed) =
                    (self.named_literal(*position, value, depth + 1)?, self.std("boxed", "Box"));
                if self.is_boxed(*position, holder) {
                    quote! { #boxed::new(#value) }
                } else {
                    value
                }
            }
            (Type::Scalar(scalar), _) => scalar_literal(*scalar, value)?,
            _ => return None,
        })
    }

    fn named_literal(&self, position: usize, value: &Value, depth: usize) -> Option<TokenStream> {
        let (name, names, definition) =
            (&self.names[position], &self.members[position], &self.model.types[position]);
        let literal = |member: &Member, value| {
            self.literal(&member.kind, value, (Some(position), definition.format), depth)
        };
        match (&definition.body, value) {
            (Body::Symbols(symbols), Value::String(symbol)) => {
                let variant = &names[symbols.iter().position(|it| it.0 == *symbol)?];
                Some(quote! { #name::#variant })
            }
            (Body::Choice(members), _) => {
                members.iter().zip(names).find_map(|(member, variant)| {
                    literal(member, value).map(|value| quote! { #name::#variant(#value) })
                })
            }
            (Body::Struct(members), Value::Map(entries)) => {
                let values = members.iter().map(|member| {
                    match entries.iter().find(|it| it.0 == member.name) {
                        Some((_, value)) => literal(member, value),
                        None => self.default_of(position, member, depth),
                    }
                });
                let values = values.collect::<Option<Vec<_>>>()?;
                Some(quote! { #name { #(#names: #values),* } })
            }
            _ => None,
        }
    }
}

fn scalar_literal(scalar: Scalar, value: &Value) -> Option<TokenStream> {
    let integer = || if let Value::Int(number) = value { Some(*number) } else { None };
    let float = || match value {
        Value::Int(number) => Some(*number as f64),
        Value::Double(number) => Some(*number),
        Value::Number(digits) => digits.parse().ok(),
        _ => None,
    };
    let text = || if let Value::String(text) = value { Some(text) } else { None };
    // Avro gives bytes as the characters of Latin-1.
    let bytes = || text()?.chars().map(|it| u8::try_from(it).ok()).collect::<Option<Vec<_>>>();
    // From the year 1 to the year 9999, so that the generated sum cannot overflow.
    let since_1970 = |per_second: i64, step: i64| {
        let ticks = integer()?.checked_mul(step)?;
        let (seconds, nanos) = (
            ticks.div_euclid(per_second),
            ticks.rem_euclid(per_second) * (1_000_000_000 / per_second),
        );
        (-62_135_596_800..=253_402_300_799).contains(&seconds).then(|| {
            quote! { (typed::DateTime::UNIX_EPOCH + typed::TimeDelta::seconds(#seconds) + typed::TimeDelta::nanoseconds(#nanos)) }
        })
    };
    let token = |literal: Literal| Some(quote! { #literal });
    match (scalar, value) {
        (Scalar::Unit, Value::Null) => Some(quote! { () }),
        (Scalar::Bool, Value::Bool(flag)) => Some(quote! { #flag }),
        (Scalar::I32, _) => token(Literal::i32_unsuffixed(integer()?.try_into().ok()?)),
        (Scalar::I64, _) => token(Literal::i64_unsuffixed(integer()?)),
        (Scalar::F32, _) => {
            token(Literal::f32_suffixed(Some(float()? as f32).filter(|it| it.is_finite())?))
        }
        (Scalar::F64, _) => token(Literal::f64_suffixed(float().filter(|it| it.is_finite())?)),
        (Scalar::String, _) => text().map(|text| quote! { #text.to_owned() }),
        (Scalar::Bytes, _) => {
            bytes().map(|it| Literal::byte_string(&it)).map(|it| quote! { #it.to_vec() })
        }
        (Scalar::Fixed(size), _) => bytes()
            .filter(|it| it.len() == size)
            .map(|it| Literal::byte_string(&it))
            .map(|it| quote! { *#it }),
        (Scalar::Uuid, _) => {
            let digits = Some(text()?.replace('-', "")).filter(|it| it.len() == 32)?;
            u128::from_str_radix(&digits, 16)
                .ok()
                .map(|bits| quote! { typed::Uuid::from_u128(#bits) })
        }
        (Scalar::Decimal(scale), _) => {
            let bytes = bytes().filter(|it| it.len() <= 16)?;
            let sign = -i128::from(bytes.first().is_some_and(|first| *first >= 0x80));
            let digits = bytes.iter().fold(sign, |all, byte| all << 8 | i128::from(*byte));
            (digits.unsigned_abs() < 1 << 96)
                .then(|| quote! { typed::Decimal::from_i128_with_scale(#digits, #scale) })
        }
        (Scalar::Date, _) => since_1970(1, 86_400).map(|time| quote! { #time.date_naive() }),
        (Scalar::Time(unit), _) => {
            since_1970(per_second(unit), 1).map(|time| quote! { #time.time() })
        }
        (Scalar::Timestamp(unit), _) => since_1970(per_second(unit), 1),
        (Scalar::LocalTimestamp(unit), _) => {
            since_1970(per_second(unit), 1).map(|time| quote! { #time.naive_utc() })
        }
        _ => None,
    }
}
