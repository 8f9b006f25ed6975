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
    // For any one type, the compiler works the answer out.
    #[inline(always)]
    fn holds<T: ?Sized, Json>() -> bool {
        macro_rules! is_one_of {
            ($($form:ty),*) => { $(typeid::of::<T>() == typeid::of::<$form>())||* };
        }
        is_one_of!(
            Json,
            &Json,
            &&Json,
            Option<Json>,
            Option<&Json>,
            &Option<Json>,
            Box<Json>,
            Rc<Json>,
            Arc<Json>
        )
    }
    holds::<T, Value>()
        || holds::<T, Vec<Value>>()
        || holds::<T, Map<String, Value>>()
        || holds::<T, HashMap<String, Value>>()
        || holds::<T, HashMap<&str, Value>>()
        || holds::<T, BTreeMap<String, Value>>()
        || holds::<T, BTreeMap<&str, Value>>()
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
