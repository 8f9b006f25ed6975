//! The names and signatures of JSONata's built-in functions.

use std::sync::LazyLock;

use super::Signature;

#[rustfmt::skip]
const DECLARATIONS: [(Family, &str); 6] = [
    (Family::Collection, "distinct<x> each<o-f> filter<af> keys<x-> lookup<x-s> map<af> \
        merge<a<o>> reduce<afj?> reverse<a> shuffle<a> sift<o-f> single<af?> sort<af?> spread<x->"),
    (Family::Math, "abs<n-> ceil<n-> floor<n-> power<n-n> round<n-n?> sqrt<n->"),
    (Family::Picture, "formatBase<n-n?> formatInteger<n-s> formatNumber<n-so?> \
        fromMillis<n-s?s?> parseInteger<s-s> toMillis<s-s?>"),
    (Family::Search, "contains<s-(sf)> match<s-fn?> replace<s-(sf)(sf)n?> split<s-(sf)n?>"),
    (Family::Text, "base64decode<s-> base64encode<s-> decodeUrl<s-> decodeUrlComponent<s-> \
        encodeUrl<s-> encodeUrlComponent<s-> length<s-> lowercase<s-> pad<s-ns?> \
        substring<s-nn?> substringAfter<s-s> substringBefore<s-s> trim<s-> uppercase<s->"),
    (Family::Other, "append<xx> assert<bs?> average<a<n>> boolean<x-> count<a> error<s?> \
        eval<sx?> exists<x> join<a<s>s?> max<a<n>> millis<> min<a<n>> not<x-> now<s?s?> \
        number<(nsbo)-> random<> string<x-b?> sum<a<n>> type<x> zip<a+>"),
];

static LIBRARY: LazyLock<Vec<Builtin>> = LazyLock::new(|| {
    let each = |(family, all): (_, &'static str)| all.split(' ').map(move |it| (family, it));
    DECLARATIONS.into_iter().flat_map(each).filter_map(Builtin::new).collect()
});

/// Which part of the evaluator has a function.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Collection,
    Math,
    Picture,
    Search,
    Text,
    Other,
}

/// A function of JSONata's library.
pub(crate) struct Builtin {
    pub name: &'static str,
    pub family: Family,
    pub signature: Signature,
    /// The arguments that it needs, counting one that the context may stand for.
    pub required: usize,
    /// The arguments that it takes as a callback.
    pub arity: usize,
}

impl Builtin {
    fn new((family, declaration): (Family, &'static str)) -> Option<Self> {
        let (name, signature) = declaration.split_once('<')?;
        let signature = Signature::parse(signature).ok()?;
        let required = signature.parameters.iter().filter(|it| !it.is_optional).count();
        let arity = match name {
            "string" => 1,
            "zip" => 2,
            _ => signature.parameters.len(),
        };
        Some(Self { name, family, signature, required, arity })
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
