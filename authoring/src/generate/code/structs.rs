//! Records, messages and objects.

use kafka_contracts_serdes::Format;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{
    Printer, derive_serde, label, member_attributes, shown,
    types::{adapter, with},
};
use crate::generate::model::{Member, Role};

impl Printer<'_> {
    pub(super) fn structure(&self, position: usize, members: &[Member]) -> TokenStream {
        let (name, fields) = (&self.names[position], &self.members[position]);
        let has_oneof = members.iter().any(|it| it.role == Role::Oneof);
        let (derive, serde) = match has_oneof {
            true => (TokenStream::new(), self.serde_with_oneofs(position, members)),
            false => self.derive_serde(position),
        };
        let declared = members.iter().zip(fields).map(|(member, field)| {
            let (head, kind) =
                (member_attributes(member), self.rust_type(&member.kind, Some(position)));
            let serde = (!has_oneof).then(|| self.serde_attributes(position, member, field));
            quote! { #head #serde pub #field: #kind }
        });
        let (title, labels) = (label(name), fields.iter().map(label));
        let values = members
            .iter()
            .zip(fields)
            .map(|(member, field)| shown(member, quote! { &self.#field }));
        // One long chain of calls would overflow the compiler's stack for a wide record.
        let debug = self.impl_debug(
            position,
            &quote! {
                let mut all = f.debug_struct(#title);
                #(all.field(#labels, #values);)*
                all.finish()
            },
        );
        let constructor = self.constructor(position, members);
        quote! {
            #[derive(Clone, PartialEq)]
            #derive
            pub struct #name { #(#declared),* }
            #constructor #debug #serde
        }
    }

    pub(super) fn wrapper(&self, position: usize, member: &Member) -> TokenStream {
        let (name, (derive, serde)) = (&self.names[position], self.derive_serde(position));
        let (with, kind) =
            (with(adapter(&member.kind)), self.rust_type(&member.kind, Some(position)));
        let (title, value) = (label(name), shown(member, quote! { &self.0 }));
        let debug =
            self.impl_debug(position, &quote! { f.debug_tuple(#title).field(#value).finish() });
        quote! {
            #[derive(Clone, PartialEq)]
            #derive
            #[serde(transparent)]
            pub struct #name(#with pub #kind);
            #debug #serde
        }
    }

    fn serde_attributes(&self, holder: usize, member: &Member, field: &Ident) -> TokenStream {
        let name = &member.name;
        let rename = (*name != label(field)).then(|| quote! { #[serde(rename = #name)] });
        let is_protobuf = self.model.types[holder].format == Format::Protobuf;
        let own = match member.role {
            Role::OtherProperties => quote! { #[serde(flatten)] },
            Role::OptionalProperty => {
                quote! { #rename #[serde(default, skip_serializing_if = "::std::option::Option::is_none")] }
            }
            _ if is_protobuf && member.default.is_some() => quote! { #rename #[serde(default)] },
            _ => quote! { #rename },
        };
        let with = with(adapter(&member.kind));
        quote! { #own #with }
    }

    /// On the wire and in JSON, the members of a oneof are optional fields of their message. So a
    /// message that has one goes through a private struct of all its fields.
    fn serde_with_oneofs(&self, position: usize, members: &[Member]) -> TokenStream {
        let (mut flat, mut built) = (Vec::new(), Vec::new());
        let slot = |member: &Member| {
            if let Role::Field(at) = member.role {
                (at, format_ident!("field_{at}"))
            } else {
                (0, format_ident!("field"))
            }
        };
        for (member, field) in members.iter().zip(&self.members[position]) {
            let Some(oneof) = member.kind.held_inline().filter(|_| member.role == Role::Oneof)
            else {
                let (at, slot) = slot(member);
                let (kind, adapter) =
                    (self.rust_type(&member.kind, Some(position)), adapter(&member.kind));
                built.push(quote! { #field: all.#slot });
                let borrowed = (quote! { &'a #kind }, adapter.as_ref().map(|it| format!("&{it}")));
                flat.push((at, slot, member, quote! { &self.#field }, borrowed, (kind, adapter)));
                continue;
            };
            let (choice, option, mut chosen) =
                (&self.names[oneof], self.std("option", "Option"), Vec::new());
            for (member, variant) in
                self.model.types[oneof].body.members().iter().zip(&self.members[oneof])
            {
                let (at, slot) = slot(member);
                let (kind, adapter) =
                    (self.rust_type(&member.kind, Some(oneof)), adapter(&member.kind));
                chosen.push(quote! { all.#slot.map(#choice::#variant) });
                let value = quote! { if let Some(#choice::#variant(it)) = &self.#field { Some(it) } else { None } };
                let borrowed = (
                    quote! { #option<&'a #kind> },
                    adapter.as_ref().map(|it| format!("::std::option::Option<&{it}>")),
                );
                let owned = (
                    quote! { #option<#kind> },
                    adapter.map(|it| format!("::std::option::Option<{it}>")),
                );
                flat.push((at, slot, member, value, borrowed, owned));
            }
            built.push(quote! { #field: support::only_one::<_, __D::Error>([#(#chosen),*])? });
        }
        flat.sort_by_key(|it| it.0);
        let (mut values, mut borrowed, mut owned) = (Vec::new(), Vec::new(), Vec::new());
        for (_, slot, member, value, (lent, lent_adapter), (kind, adapter)) in flat {
            let (name, lent_with, with) = (&member.name, with(lent_adapter), with(adapter));
            let default = member.default.is_some().then(|| quote! { #[serde(default)] });
            values.push(quote! { #slot: #value });
            borrowed.push(quote! { #[serde(rename = #name)] #lent_with #slot: #lent });
            owned.push(quote! { #[serde(rename = #name)] #default #with #slot: #kind });
        }
        let (serialize, deserialize) = (
            derive_serde(quote! { serde::Serialize }),
            derive_serde(quote! { serde::Deserialize }),
        );
        let title = label(&self.names[position]);
        let write = quote! {
            #serialize
            #[serde(rename = #title)]
            struct __Fields<'a> { #(#borrowed),* }
            serde::Serialize::serialize(&__Fields { #(#values),* }, serializer)
        };
        let read = quote! {
            #deserialize
            #[serde(rename = #title)]
            struct __Fields { #(#owned),* }
            let all: __Fields = serde::Deserialize::deserialize(deserializer)?;
            Ok(Self { #(#built),* })
        };
        self.impl_serde(position, &write, &read)
    }
}
