//! Guesses at what is personal data, from tags, field names and sample values.

use std::net::IpAddr;

const TAGS: &[&str] = &[
    "pii",
    "phi",
    "pci",
    "spi",
    "gdpr",
    "personal",
    "sensitive",
    "private",
    "confidential",
    "secret",
];

/// A field is personal if its name ends in one of these runs of words.
const NAMES: &[&str] = &[
    "email",
    "mail",
    "phone",
    "telephone",
    "mobile",
    "msisdn",
    "fax",
    "ssn",
    "passport",
    "iban",
    "password",
    "dob",
    "birthdate",
    "birthday",
    "surname",
    "firstname",
    "lastname",
    "fullname",
    "username",
    "street",
    "address",
    "postcode",
    "zip",
    "zipcode",
    "ip",
    "cvv",
    "cvc",
    "pan",
    "first name",
    "last name",
    "full name",
    "middle name",
    "given name",
    "family name",
    "maiden name",
    "user name",
    "customer name",
    "holder name",
    "birth date",
    "of birth",
    "card number",
    "credit card",
    "account number",
    "phone number",
    "mobile number",
    "passport number",
    "security number",
    "license number",
    "licence number",
    "national id",
    "tax id",
    "postal code",
    "zip code",
    "address line1",
    "address line2",
];

/// A `name` is personal inside one of these.
const PEOPLE: &[&str] = &[
    "customer",
    "user",
    "person",
    "patient",
    "employee",
    "contact",
    "member",
    "buyer",
    "recipient",
    "passenger",
    "guest",
    "holder",
];

pub fn is_personal_tag(tag: &str) -> bool {
    words(tag).split(' ').any(|word| TAGS.contains(&word))
}

/// Whether a field called `name`, inside a record or field called `holder`, sounds personal.
pub fn is_personal_name(name: &str, holder: &str) -> bool {
    let ends_in = |text: &str, endings: &[&str]| {
        let text = format!(" {}", words(text));
        let forms = [&*text, text.trim_end_matches('s'), text.trim_end_matches("es")];
        endings.iter().any(|ending| forms.iter().any(|form| form.ends_with(&format!(" {ending}"))))
    };
    ends_in(name, NAMES) || words(name) == "name" && ends_in(holder, PEOPLE)
}

/// Whether text has the form of an email address, a phone, card, bank account or US social
/// security number, or an IP address.
pub fn is_personal_value(text: &str) -> bool {
    let compact = text.replace([' ', '-', '(', ')'], "");
    let is_digits = |text: &str, lengths: std::ops::RangeInclusive<usize>| {
        lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
    };
    let is_email = text.split_once('@').is_some_and(|(user, host)| {
        !user.is_empty() && host.contains('.') && !text.contains([' ', '/'])
    });
    let is_phone = compact.strip_prefix('+').is_some_and(|number| is_digits(number, 8..=15));
    let is_card =
        is_digits(&compact, 14..=19) && !compact.starts_with('1') && passes_luhn(&compact);
    let is_ssn = is_digits(&compact, 9..=9) && text.split('-').map(str::len).eq([3, 2, 4]);
    is_email || is_phone || is_card || is_ssn || is_iban(&compact) || text.parse::<IpAddr>().is_ok()
}

fn passes_luhn(digits: &str) -> bool {
    let values = digits.bytes().rev().map(|digit| u32::from(digit - b'0')).enumerate();
    let weighted = values.map(|(at, it)| if at % 2 == 1 { it * 2 / 10 + it * 2 % 10 } else { it });
    weighted.sum::<u32>().is_multiple_of(10)
}

fn is_iban(text: &str) -> bool {
    let has_country = text.bytes().take(2).all(|byte| byte.is_ascii_uppercase());
    if !(15..=34).contains(&text.len()) || !text.is_ascii() || !has_country {
        return false;
    }
    let mut rotated = text[4..].chars().chain(text[..4].chars());
    let remainder = rotated.try_fold(0, |rest, character| {
        let value = character.to_digit(36)?;
        Some((rest * if value > 9 { 100 } else { 10 } + value) % 97)
    });
    remainder == Some(1)
}

/// `billingEmail` and `BILLING_EMAIL` as `billing email`.
fn words(name: &str) -> String {
    let mut spaced = String::new();
    let mut after_lower = false;
    for character in name.chars() {
        if character.is_uppercase() && after_lower {
            spaced.push(' ');
        }
        after_lower = character.is_lowercase();
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    spaced.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}
