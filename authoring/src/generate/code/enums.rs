//! Unions, oneofs and enums.

use std::collections::HashSet;

use kafka_contracts_serdes::Format;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::{
    Printer, label, member_attributes, shown,
    types::{adapter, with},
};
use crate::generate::model::Member;

impl Printer<'_> {
    pub(super) fn choice(&self, position: usize, members: &[Member]) -> TokenStream {
        let (name, variants, (derive, serde)) =
            (&self.names[position], &self.members[position], self.derive_serde(position));
        let untagged = (self.model.types[position].format == Format::Json)
            .then(|| quote! { #[serde(untagged)] });
        let declared = members.iter().zip(variants).map(|(member, variant)| {
            let (head, label, with) =
                (member_attributes(member), &member.name, with(adapter(&member.kind)));
            let kind = self.rust_type(&member.kind, Some(position));
            quote! { #head #[serde(rename = #label)] #variant(#with #kind) }
        });
        let (labels, values) = (
            variants.iter().map(label),
            members.iter().map(|member| shown(member, quote! { value })),
        );
        let debug = self.impl_debug(position, &quote! {
            match *self { #(Self::#variants(ref value) => f.debug_tuple(#labels).field(#values).finish()),* }
        });
        quote! {
            #[derive(Clone, PartialEq)]
            #derive
            #untagged
            pub enum #name { #(#declared),* }
            #debug #serde
        }
    }

    pub(super) fn symbols(&self, position: usize, symbols: &[(String, i32)]) -> TokenStream {
        let (name, variants) = (&self.names[position], &self.members[position]);
        let (derived, debug) = match self.model.types[position].is_secret {
            true => (None, Some(self.impl_debug(position, &TokenStream::new()))),
            false => (Some(quote! { Debug, }), None),
        };
        let traits = quote! { #derived Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash };
        if self.model.types[position].format != Format::Protobuf {
            let ((derive, serde), symbols) =
                (self.derive_serde(position), symbols.iter().map(|it| &it.0));
            return quote! {
                #[derive(#traits)]
                #derive
                pub enum #name { #(#[serde(rename = #symbols)] #variants),* }
                #debug #serde
            };
        }
        let table = symbols.iter().map(|(symbol, number)| {
            let number = Literal::i32_unsuffixed(*number);
            quote! { (#symbol, #number) }
        });
        // Of several names for one number, the first is the variant.
        let mut seen = HashSet::new();
        let distinct = symbols.iter().zip(variants).filter(|((_, number), _)| seen.insert(*number));
        let (numbers, variants): (Vec<_>, Vec<_>) = distinct
            .map(|((_, number), variant)| (Literal::i32_unsuffixed(*number), variant))
            .unzip();
        let write = quote! { support::serialize_enum((*self).into(), Self::SYMBOLS, serializer) };
        let read =
            quote! { support::deserialize_enum(Self::SYMBOLS, deserializer).map(Self::from) };
        let serde = self.impl_serde(position, &write, &read);
        quote! {
            #[derive(#traits, Default)]
            pub enum #name {
                #[default]
                #(#variants,)*
                /// A number that this version of the schema has no name for.
                Unrecognized(i32),
            }

            impl #name {
                const SYMBOLS: &[(&str, i32)] = &[#(#table),*];
            }

            impl ::std::convert::From<i32> for #name {
                fn from(number: i32) -> Self {
                    match number { #(#numbers => Self::#variants,)* _ => Self::Unrecognized(number) }
                }
            }

            impl ::std::convert::From<#name> for i32 {
                fn from(value: #name) -> Self {
                    match value { #(#name::#variants => #numbers,)* #name::Unrecognized(number) => number }
                }
            }
            #debug #serde
        }
    }
}
