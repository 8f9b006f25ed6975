//! Host names, addresses and URIs, as protovalidate defines them. All are ASCII.

use std::net::{IpAddr, Ipv6Addr};

/// The "valid email address" of HTML's standard.
pub(super) fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(local, domain)| {
        !local.is_empty()
            && local
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || b".!#$%&'*+/=?^_`{|}~-".contains(&it))
            && domain.split('.').all(is_label)
    })
}

pub(super) fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    name.len() <= 253
        && name.split('.').all(is_label)
        && !name.rsplit('.').next().is_some_and(is_digits)
}

fn is_label(label: &str) -> bool {
    (1..=63).contains(&label.len())
        && label.trim_matches('-') == label
        && label.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|it| it.is_ascii_digit())
}

/// An IPv6 address may name a zone after `%`.
pub(super) fn is_ip(text: &str, version: i64) -> bool {
    match text.split_once('%') {
        Some((address, zone)) => {
            !zone.is_empty() && address.parse::<Ipv6Addr>().is_ok() && matches!(version, 0 | 6)
        }
        None => address(text, version).is_some(),
    }
}

fn address(text: &str, version: i64) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|it: &IpAddr| version == 0 || version == if it.is_ipv4() { 4 } else { 6 })
}

/// If it is strict, no bit after the prefix may be set.
pub(super) fn is_ip_prefix(text: &str, version: i64, is_strict: bool) -> bool {
    let Some((start, length)) = text.split_once('/') else { return false };
    let (bits, width) = match address(start, version) {
        Some(IpAddr::V4(address)) => (u128::from(address.to_bits()) << 96, 32),
        Some(IpAddr::V6(address)) => (address.to_bits(), 128),
        None => return false,
    };
    number(length)
        .is_some_and(|it| it <= width && !(is_strict && bits.checked_shl(it).unwrap_or(0) != 0))
}

/// Digits with no sign and no zero in front.
fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| is_digits(text) && (text == "0" || !text.starts_with('0')))
}

pub(super) fn is_host_and_port(text: &str, needs_port: bool) -> bool {
    let (host, port) = without_port(text);
    let is_host = match bracketed(host) {
        Some(address) => is_ip(address, 6),
        None => is_hostname(host) || is_ip(host, 4),
    };
    is_host && port.map_or(!needs_port, |it| number(it).is_some_and(|it| it <= 65_535))
}

fn without_port(text: &str) -> (&str, Option<&str>) {
    let with_port = text.rsplit_once(':').filter(|_| !text.ends_with(']'));
    with_port.map_or((text, None), |(host, port)| (host, Some(port)))
}

fn bracketed(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

/// RFC 3986, with the IPv6 zones of RFC 6874.
pub(super) fn is_uri(text: &str, may_be_relative: bool) -> bool {
    let is_scheme = |it: &str| {
        it.starts_with(|first: char| first.is_ascii_alphabetic())
            && it.bytes().all(|it| it.is_ascii_alphanumeric() || b"+-.".contains(&it))
    };
    let rest = match text.split_once(':').filter(|(start, _)| !start.contains(['/', '?', '#'])) {
        Some((scheme, rest)) if is_scheme(scheme) => rest,
        None if may_be_relative => text,
        _ => return false,
    };
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) =
        rest.strip_prefix("//").map_or(("", rest), |it| it.split_once('/').unwrap_or((it, "")));
    is_authority(authority)
        && [path, query, fragment].iter().all(|part| is_escaped(part, b"!$&'()*+,;=:@/?"))
}

fn is_authority(authority: &str) -> bool {
    let (user, rest) = authority.split_once('@').unwrap_or(("", authority));
    let (host, port) = without_port(rest);
    let is_text = |part: &str, also| {
        is_escaped(part, also) && percent_encoding::percent_decode_str(part).decode_utf8().is_ok()
    };
    let is_host = match bracketed(host) {
        None => is_text(host, b"!$&'()*+,;="),
        Some(literal) => match (
            literal.strip_prefix(['v', 'V']).and_then(|it| it.split_once('.')),
            literal.split_once("%25"),
        ) {
            (Some((version, future)), _) => {
                !version.is_empty()
                    && version.bytes().all(|it| it.is_ascii_hexdigit())
                    && !future.is_empty()
                    && !future.contains('%')
                    && is_escaped(future, b"!$&'()*+,;=:")
            }
            (_, Some((start, zone))) => {
                address(start, 6).is_some() && !zone.is_empty() && is_text(zone, b"")
            }
            _ => address(literal, 6).is_some(),
        },
    };
    is_host && is_escaped(user, b"!$&'()*+,;=:") && port.is_none_or(is_digits)
}

/// Whether every byte is unreserved, one of `also`, or percent-encoded.
fn is_escaped(part: &str, also: &[u8]) -> bool {
    let mut bytes = part.bytes();
    while let Some(byte) = bytes.next() {
        let is_fine = match byte {
            b'%' => bytes.by_ref().take(2).filter(u8::is_ascii_hexdigit).count() == 2,
            _ => byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || also.contains(&byte),
        };
        if !is_fine {
            return false;
        }
    }
    true
}
