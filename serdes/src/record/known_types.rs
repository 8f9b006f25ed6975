//! The types of other crates that need more than serde's data model gives them. Serde has no marker
//! for them, so they are known by their `TypeId`, or by that of the visitor which they send.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
    sync::Arc,
};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::type_probe::{Request, ask};

/// Whether `T` is a `serde_json::Value`, or a pointer to one or a collection of them.
#[inline]
pub(crate) fn is_json_value<T: ?Sized>() -> bool {
    macro_rules! holds_one_of {
        ($($json:ty),*) => {[$(
            typeid::of::<$json>(), typeid::of::<&$json>(), typeid::of::<&&$json>(),
            typeid::of::<Option<$json>>(), typeid::of::<Option<&$json>>(),
            typeid::of::<&Option<$json>>(), typeid::of::<Box<$json>>(),
            typeid::of::<Rc<$json>>(), typeid::of::<Arc<$json>>(),
        )*].contains(&typeid::of::<T>())};
    }
    holds_one_of!(Value, Vec<Value>, Map<String, Value>, HashMap<String, Value>, HashMap<&str, Value>, BTreeMap<String, Value>, BTreeMap<&str, Value>)
}

/// Whether `V` is the visitor of `serde_json::Value`, which has no bytes and takes them as base64.
pub(super) fn visits_json_value<V>() -> bool {
    is_visitor_of::<V, Value>()
}

/// Whether `V` is the visitor of a decimal type, which must get a number's digits and not an `f64`.
pub(super) fn visits_decimal<V>() -> bool {
    is_visitor_of::<V, rust_decimal::Decimal>() || is_visitor_of::<V, bigdecimal::BigDecimal>()
}

fn is_visitor_of<V, T: for<'de> Deserialize<'de>>() -> bool {
    ask(&|probe| drop(T::deserialize(probe)), &[]) == Request::Any(typeid::of::<V>())
}
