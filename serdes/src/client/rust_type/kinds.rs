//! Whether the kind of value that a Rust type asks for is one that a schema's type can give.

use serde::Deserialize;

use crate::{
    Format, Logical,
    record::type_probe::{Request, ask},
    shape::{Kind, NodeId, Shape},
};

/// What the Rust type is, if it can take no value of any of `nodes`. A type of the program's own is
/// given the benefit of the doubt.
pub(super) fn misfit(request: Request, shape: &Shape, nodes: &[NodeId]) -> Option<&'static str> {
    macro_rules! is_one_of {
        ($($type:ty),*) => { $(request == ask(&|probe| drop(<$type>::deserialize(probe)), &[]))||* };
    }
    use Kind::*;
    let (name, suits): (_, fn(&Kind) -> bool) = match request {
        Request::Struct(..) | Request::Map(_) => {
            ("a struct or a map", |it| matches!(it, Record(_) | Map { .. }))
        }
        Request::List(_) => {
            ("a list", |it| matches!(it, Array(_) | Bytes | Fixed { .. } | Record(_)))
        }
        _ if is_one_of!(std::string::String, &str) => {
            ("a string", |it| matches!(it, String | Enum(_) | Bytes | Fixed { .. }))
        }
        _ if is_one_of!(bool) => ("a boolean", |it| matches!(it, Bool)),
        _ if is_one_of!(i8, i16, i32, i64, u8, u16, u32, u64) => {
            ("an integer", |it| matches!(it, Int | Long | UInt | ULong))
        }
        _ if is_one_of!(f32, f64) => {
            ("a float", |it| matches!(it, Int | Long | UInt | ULong | Float | Double))
        }
        _ => return None,
    };
    let may_suit = |node: &NodeId| match (&shape[*node].kind, shape[*node].logical) {
        (Any, _) | (_, Some(Logical::Decimal { .. })) => true,
        // A JSON number may always be whole, and Protobuf's well-known types have other forms.
        (Double, _) if shape.format == Format::Json && name == "an integer" => true,
        (Record(record), _) if record.name.full.starts_with("google.protobuf.") => true,
        (kind, _) => suits(kind),
    };
    (!nodes.iter().any(may_suit)).then_some(name)
}
