//! Which rules touch which field.

use kafka_contracts_authoring::explain;

use crate::support::{ENCRYPT, ORDER, condition, contract, domain_rules};

#[test]
fn rules_are_listed_in_the_order_that_they_run() {
    let rules = domain_rules(&[
        &condition("valid", "message.email.isEmail() && message.total > 0"),
        "{name: lower, type: CEL_FIELD, tags: PII, expr: value.lowerAscii()}",
        "{name: mark, type: CEL_FIELD, mode: READ, expr: \"name == 'note' ; value + '!'\"}",
        "{name: off, type: CEL_FIELD, disabled: true, expr: value}",
        ENCRYPT,
    ]);
    let explanation = explain(&contract(ORDER, &rules)).unwrap();
    let expected = "\
FIELD  TYPE           TAGS  ON WRITE                 ON READ
id     string
email  string         PII   valid > lower > encrypt  encrypt > lower
note   null | string                                 mark
total  long                 valid

write: valid > lower > encrypt
read: encrypt > mark > lower";
    assert_eq!(explanation.to_string(), expected);
    let encrypted: Vec<_> = explanation.fields.iter().map(|field| field.encrypted).collect();
    assert_eq!(encrypted, [false, true, false, false]);
}
