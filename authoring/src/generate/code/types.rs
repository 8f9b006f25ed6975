//! The Rust type of a member, and the adapter that gives it its schema's form.

use kafka_contracts_serdes::internal::TimeUnit;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::Printer;
use crate::generate::model::{Body, Role, Scalar, Type};

impl Printer<'_> {
    /// `holder` is the type that has it as a member, unless a list or a map lies between them.
    pub(super) fn rust_type(&self, kind: &Type, holder: Option<usize>) -> TokenStream {
        match kind {
            Type::Scalar(scalar) => self.scalar(*scalar),
            Type::Named(position) => {
                let (name, boxed) = (&self.names[*position], self.std("boxed", "Box"));
                if self.is_boxed(*position, holder) {
                    quote! { #boxed<#name> }
                } else {
                    quote! { #name }
                }
            }
            Type::Optional(inner) => {
                let (option, inner) = (self.std("option", "Option"), self.rust_type(inner, holder));
                quote! { #option<#inner> }
            }
            Type::List(item) => {
                let (vec, item) = (self.std("vec", "Vec"), self.rust_type(item, None));
                quote! { #vec<#item> }
            }
            Type::Map(key, value) => {
                let (key, value) = (self.scalar(*key), self.rust_type(value, None));
                quote! { ::std::collections::BTreeMap<#key, #value> }
            }
        }
    }

    /// A oneof needs no box, since its variants get one.
    pub(super) fn is_boxed(&self, position: usize, holder: Option<usize>) -> bool {
        holder.is_some_and(|holder| self.cycles[holder] == self.cycles[position])
            && !self.is_oneof(position)
    }

    pub(super) fn is_oneof(&self, position: usize) -> bool {
        matches!(&self.model.types[position].body, Body::Choice(all) if all.iter().any(|it| matches!(it.role, Role::Field(_))))
    }

    fn scalar(&self, scalar: Scalar) -> TokenStream {
        match scalar {
            Scalar::Unit => quote! { () },
            Scalar::Bool => quote! { bool },
            Scalar::I32 => quote! { i32 },
            Scalar::I64 => quote! { i64 },
            Scalar::U32 => quote! { u32 },
            Scalar::U64 => quote! { u64 },
            Scalar::F32 => quote! { f32 },
            Scalar::F64 => quote! { f64 },
            Scalar::String => self.std("string", "String"),
            Scalar::Bytes => {
                let vec = self.std("vec", "Vec");
                quote! { #vec<u8> }
            }
            Scalar::Fixed(size) => {
                let size = Literal::usize_unsuffixed(size);
                quote! { [u8; #size] }
            }
            Scalar::Uuid => quote! { typed::Uuid },
            Scalar::Decimal(_) => quote! { typed::Decimal },
            Scalar::BigDecimal | Scalar::ProtobufDecimal => quote! { typed::BigDecimal },
            Scalar::Date | Scalar::JsonDate => quote! { typed::NaiveDate },
            Scalar::Time(_) => quote! { typed::NaiveTime },
            Scalar::Timestamp(_) | Scalar::ProtobufTimestamp => {
                quote! { typed::DateTime<typed::Utc> }
            }
            Scalar::LocalTimestamp(_) => quote! { typed::NaiveDateTime },
            Scalar::ProtobufDuration => quote! { typed::TimeDelta },
            Scalar::JsonDateTime => quote! { typed::DateTime<typed::FixedOffset> },
            Scalar::JsonValue => quote! { typed::JsonValue },
        }
    }
}

pub(super) fn per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Millis => 1_000,
        TimeUnit::Micros => 1_000_000,
        TimeUnit::Nanos => 1_000_000_000,
    }
}

/// The `serde_with` adapter for a type whose own serde form is not the schema's.
pub(super) fn adapter(kind: &Type) -> Option<String> {
    Some(match kind {
        Type::Scalar(Scalar::Bytes | Scalar::Fixed(_)) => "support::Bytes".into(),
        // Another crate's features can change the serde form of these.
        Type::Scalar(Scalar::Uuid | Scalar::Decimal(_) | Scalar::BigDecimal) => {
            "support::DisplayFromStr".into()
        }
        Type::Scalar(Scalar::Date) => "support::Days".into(),
        Type::Scalar(
            Scalar::Time(unit) | Scalar::Timestamp(unit) | Scalar::LocalTimestamp(unit),
        ) => {
            format!("support::Ticks<{}>", per_second(*unit))
        }
        Type::Scalar(
            Scalar::ProtobufTimestamp | Scalar::ProtobufDuration | Scalar::ProtobufDecimal,
        ) => "support::Message".into(),
        Type::Scalar(_) | Type::Named(_) => return None,
        Type::Optional(inner)
            if matches!(**inner, Type::Optional(_) | Type::Scalar(Scalar::JsonValue)) =>
        {
            format!("support::Present<{}>", adapter(inner).as_deref().unwrap_or("support::Same"))
        }
        Type::Optional(inner) => format!("::std::option::Option<{}>", adapter(inner)?),
        Type::List(item) => format!("::std::vec::Vec<{}>", adapter(item)?),
        Type::Map(_, value) => {
            format!("::std::collections::BTreeMap<support::Same, {}>", adapter(value)?)
        }
    })
}

/// The attribute that applies an adapter.
pub(super) fn with(adapter: Option<String>) -> Option<TokenStream> {
    let path = format!("support::As::<{}>", adapter?);
    Some(quote! { #[serde(with = #path)] })
}
