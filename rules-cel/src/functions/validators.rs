//! `isEmail` and the other checks of a string's form.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::{Function, method, strings::receiver};
use crate::runtime::{Attempt, Run, Val};

pub(super) const FUNCTIONS: &[Function] = &[
    method("isEmail", 1, |run, arguments| judge(run, arguments, is_email)),
    method("isHostname", 1, |run, arguments| judge(run, arguments, is_hostname)),
    method("isIpv4", 1, |run, arguments| judge(run, arguments, is_ipv4)),
    method("isIpv6", 1, |run, arguments| judge(run, arguments, is_ipv6)),
    method("isUri", 1, |run, arguments| judge(run, arguments, is_uri)),
    method("isUriRef", 1, |run, arguments| judge(run, arguments, is_uri_reference)),
    method("isUuid", 1, |run, arguments| judge(run, arguments, is_uuid)),
];

fn judge<'a>(run: &Run<'a>, arguments: &[Val<'a>], test: fn(&str) -> bool) -> Attempt<Val<'a>> {
    let text = receiver(run, arguments)?;
    Ok(Val::Bool(!text.is_empty() && test(text)))
}

fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let is_domain = match between(domain, '[', ']') {
        Some(address) => {
            is_ipv4(address) || is_ipv6(address.strip_prefix("IPv6:").unwrap_or(address))
        }
        None => domain.contains('.') && !domain.ends_with('.') && is_hostname(domain),
    };
    is_domain && local.len() <= 64 && is_local_part(local)
}

fn is_local_part(local: &str) -> bool {
    if let Some(quoted) = between(local, '"', '"') {
        let mut letters = quoted.chars();
        while let Some(letter) = letters.next() {
            let meant = if letter == '\\' { letters.next() } else { Some(letter) };
            if letter == '"' || meant.is_none_or(char::is_control) {
                return false;
            }
        }
        return true;
    }
    let is_plain = |letter| is_letter_or(letter, "!#$%&'*+-/=?^_`{|}~");
    local.split('.').all(|atom| !atom.is_empty() && atom.chars().all(is_plain))
}

fn is_hostname(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.chars().all(|letter| letter.is_alphanumeric() || letter == '-')
    };
    let is_number = |label: &str| label.bytes().all(|byte| byte.is_ascii_digit());
    name.len() <= 253
        && name.split('.').all(is_label)
        && !name.rsplit('.').next().is_some_and(is_number)
}

fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| match at {
        8 | 13 | 18 | 23 => byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

fn is_uri(text: &str) -> bool {
    split_scheme(text).is_some() && is_uri_reference(text)
}

/// RFC 3986, with letters outside ASCII allowed.
fn is_uri_reference(text: &str) -> bool {
    let rest = match split_scheme(text) {
        Some((scheme, rest)) => {
            let is_scheme = scheme.starts_with(|letter: char| letter.is_ascii_alphabetic())
                && scheme.chars().all(|letter| letter.is_ascii() && is_letter_or(letter, "+-."));
            if !is_scheme || rest.is_empty() || rest == "//" {
                return false;
            }
            rest
        }
        None => text,
    };
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest),
    };
    is_authority(authority)
        && is_escaped(path, ":@/")
        && is_escaped(query, ":@/?[]")
        && is_escaped(fragment, ":@/?[]")
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))
}

fn is_authority(authority: &str) -> bool {
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let with_port = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
    let (host, port) = with_port.unwrap_or((address, ""));
    is_escaped(user, ":")
        && between(host, '[', ']').map_or_else(|| is_escaped(host, ""), is_ipv6)
        && port.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether every character is allowed anywhere in a URI, is one of `also`, or is percent-encoded.
fn is_escaped(part: &str, also: &str) -> bool {
    let mut letters = part.chars();
    while let Some(letter) = letters.next() {
        let is_fine = match letter {
            '%' => letters.by_ref().take(2).filter(char::is_ascii_hexdigit).count() == 2,
            _ => is_letter_or(letter, "-._~!$&'()*+,;=") || also.contains(letter),
        };
        if !is_fine {
            return false;
        }
    }
    true
}

fn is_letter_or(letter: char, signs: &str) -> bool {
    if letter.is_ascii() {
        letter.is_ascii_alphanumeric() || signs.contains(letter)
    } else {
        !letter.is_control() && !letter.is_whitespace()
    }
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}
