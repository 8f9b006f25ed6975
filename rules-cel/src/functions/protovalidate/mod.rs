//! The functions that protovalidate adds to CEL. Some have the name of one of Confluent's, and are
//! stricter or laxer than that.

mod addresses;

use addresses::{is_email, is_host_and_port, is_hostname, is_ip, is_ip_prefix, is_uri};

use super::{Function, global, method, strings::receiver};
use crate::runtime::{Attempt, Cause, Run, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    method("isEmail", 1, |run, it| Ok(Val::Bool(is_email(receiver(run, it)?)))),
    method("isHostname", 1, |run, it| Ok(Val::Bool(is_hostname(receiver(run, it)?)))),
    method("isUri", 1, |run, it| Ok(Val::Bool(is_uri(receiver(run, it)?, false)))),
    method("isUriRef", 1, |run, it| Ok(Val::Bool(is_uri(receiver(run, it)?, true)))),
    method("isIp", 1, |run, it| match version_and_flag(it)? {
        (version, None) => Ok(Val::Bool(is_ip(receiver(run, it)?, version))),
        _ => Err(Cause::Overload),
    })
    .or_up_to(2),
    method("isIpPrefix", 1, |run, it| {
        let (version, is_strict) = version_and_flag(it)?;
        Ok(Val::Bool(is_ip_prefix(receiver(run, it)?, version, is_strict == Some(true))))
    })
    .or_up_to(3),
    method("isHostAndPort", 2, |run, it| match it[1] {
        Val::Bool(needs_port) => Ok(Val::Bool(is_host_and_port(receiver(run, it)?, needs_port))),
        _ => Err(Cause::Overload),
    }),
    method("isNan", 1, |_, it| match *it {
        [Val::Double(number, _)] => Ok(Val::Bool(number.is_nan())),
        _ => Err(Cause::Overload),
    }),
    method("isInf", 1, |_, it| match *it {
        [Val::Double(number, _)] | [Val::Double(number, _), Val::Int(0)] => {
            Ok(Val::Bool(number.is_infinite()))
        }
        [Val::Double(number, _), Val::Int(sign)] => {
            Ok(Val::Bool(number.is_infinite() && (number > 0.0) == (sign > 0)))
        }
        _ => Err(Cause::Overload),
    })
    .or_up_to(2),
    method("contains", 2, |run, it| {
        in_text_or_bytes(run, it, |all, part| memchr::memmem::find(all, part).is_some())
    }),
    method("startsWith", 2, |run, it| in_text_or_bytes(run, it, <[u8]>::starts_with)),
    method("endsWith", 2, |run, it| in_text_or_bytes(run, it, <[u8]>::ends_with)),
    method("unique", 1, unique),
    global("getField", 2, |run, it| match *it {
        [Val::Map(message), name @ Val::Str(_)] => message.get(run, name)?.ok_or(Cause::NoSuchKey),
        _ => Err(Cause::Overload),
    }),
];

/// The optional arguments of the IP functions. Version 0 stands for either.
fn version_and_flag(arguments: &[Val<'_>]) -> Attempt<(i64, Option<bool>)> {
    match arguments[1..] {
        [] => Ok((0, None)),
        [Val::Int(version)] => Ok((version, None)),
        [Val::Bool(flag)] => Ok((0, Some(flag))),
        [Val::Int(version), Val::Bool(flag)] => Ok((version, Some(flag))),
        _ => Err(Cause::Overload),
    }
}

fn in_text_or_bytes<'a>(
    run: &Run<'a>,
    arguments: &[Val<'a>],
    test: fn(&[u8], &[u8]) -> bool,
) -> Attempt<Val<'a>> {
    let (all, part) = match *arguments {
        [Val::Str(all), Val::Str(part)] => (all.as_bytes(), part.as_bytes()),
        [Val::Bytes(all, _), Val::Bytes(part, _)] => (all, part),
        _ => return Err(Cause::Overload),
    };
    run.pay_to_scan(all.len() + part.len()).map(|()| Val::Bool(test(all, part)))
}

/// Sorts by a key that equal items share, so that a long list does not cost its square.
fn unique<'a>(run: &Run<'a>, arguments: &[Val<'a>]) -> Attempt<Val<'a>> {
    let Val::List(list) = arguments[0] else { return Err(Cause::Overload) };
    let mut keys = run.buffer(list.len())?;
    for item in list.iter(run) {
        let (number, bytes): (i128, &[u8]) = match item? {
            Val::Bool(flag) => (flag.into(), &[]),
            Val::Int(number) => (number.into(), &[]),
            Val::UInt(number) => (number.into(), &[]),
            // NaN equals nothing, and adding zero turns -0 into 0.
            Val::Double(number, _) if number.is_nan() => continue,
            Val::Double(number, _) => ((number + 0.0).to_bits().into(), &[]),
            Val::Timestamp(time) | Val::Duration(time) => (time.total_nanos(), &[]),
            Val::Str(text) => (0, text.as_bytes()),
            Val::Bytes(bytes, _) => (0, bytes),
            _ => return Err(Cause::Overload),
        };
        run.pay_to_scan(bytes.len())?;
        keys.push((number, bytes));
    }
    keys.sort_unstable();
    Ok(Val::Bool(keys.windows(2).all(|pair| pair[0] != pair[1])))
}
