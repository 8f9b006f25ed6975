//! The names and signatures of JSONata's built-in functions.

use std::sync::LazyLock;

use super::Signature;

const SIGNATURES: &str = "abs<n-> append<xx> assert<bs?> average<a<n>> base64decode<s-> \
    base64encode<s-> boolean<x-> ceil<n-> contains<s-(sf)> count<a> decodeUrl<s-> \
    decodeUrlComponent<s-> distinct<x> each<o-f> encodeUrl<s-> encodeUrlComponent<s-> error<s?> \
    eval<sx?> exists<x> filter<af> floor<n-> formatBase<n-n?> formatInteger<n-s> \
    formatNumber<n-so?> fromMillis<n-s?s?> join<a<s>s?> keys<x-> length<s-> lookup<x-s> \
    lowercase<s-> map<af> match<s-fn?> max<a<n>> merge<a<o>> millis<> min<a<n>> not<x-> now<s?s?> \
    number<(nsbo)-> pad<s-ns?> parseInteger<s-s> power<n-n> random<> reduce<afj?> \
    replace<s-(sf)(sf)n?> reverse<a> round<n-n?> shuffle<a> sift<o-f> single<af?> sort<af?> \
    split<s-(sf)n?> spread<x-> sqrt<n-> string<x-b?> substring<s-nn?> substringAfter<s-s> \
    substringBefore<s-s> sum<a<n>> toMillis<s-s?> trim<s-> type<x> uppercase<s-> zip<a+>";

static LIBRARY: LazyLock<Vec<Builtin>> =
    LazyLock::new(|| SIGNATURES.split(' ').filter_map(Builtin::new).collect());

/// A function of JSONata's library.
pub(crate) struct Builtin {
    pub name: &'static str,
    pub signature: Signature,
    /// The arguments that it needs, counting one that the context may stand for.
    pub required: usize,
    /// The arguments that it takes as a callback.
    pub arity: usize,
}

impl Builtin {
    fn new(declaration: &'static str) -> Option<Self> {
        let (name, signature) = declaration.split_at(declaration.find('<')?);
        let signature = Signature::parse(signature).ok()?;
        let required = signature.parameters.iter().filter(|it| !it.is_optional).count();
        let arity = match name {
            "string" => 1,
            "zip" => 2,
            _ => signature.parameters.len(),
        };
        Some(Self { name, signature, required, arity })
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        LIBRARY.iter().find(|builtin| builtin.name == name)
    }

    pub fn names<'a>() -> impl Iterator<Item = &'a str> {
        LIBRARY.iter().map(|builtin| builtin.name)
    }

    /// Whether the context stands for the first argument when a call leaves that out.
    pub fn takes_context(&self) -> bool {
        self.signature.parameters.first().is_some_and(|first| first.takes_context)
    }
}
