//! Usual rules take nothing from the heap once they have seen a record.

use kafka_contracts_serdes::{
    Limits,
    internal::{FieldRefExt, ValueExt},
    rules::{CompiledRule, FieldOutcome, FieldRef, FieldType, Outcome, Output},
};
use serde_json::json;

use crate::support::{Trial, record};

#[track_caller]
fn assert_no_allocation(trial: Trial) {
    let order = record(json!({
        "order_id": "o-1", "total_cents": 1999, "note": " Leave at the door ", "at": 1_700_000_000,
        "customer": {"email": "ada@example.com"},
        "items": [{"quantity": 1, "price_cents": 999}, {"quantity": 2, "price_cents": 500}],
    }));
    let (rule, mut output) = (trial.compile(true).unwrap(), Output::default());
    let counted = order.view(Limits::default(), |order| {
        let mut run = || match &rule {
            CompiledRule::Message(rule) => assert!(matches!(rule.apply(order), Ok(Outcome::Pass))),
            CompiledRule::Field(rule) => {
                let note = FieldRef::new(order, "note", FieldType::String).unwrap();
                output.text.clear();
                assert!(matches!(rule.apply(&note, &mut output), Ok(FieldOutcome::Text)));
            }
            _ => panic!("CEL has no payload rules"),
        };
        run();
        allocation_counter::measure(run)
    });
    assert_eq!(counted.unwrap().count_total, 0, "{:?}", trial.rule.expr);
}

#[test]
fn conditions_do_not_allocate() {
    for expr in [
        "size(message.order_id) > 0 && message.total_cents >= 0",
        "message.customer.email.matches('^[^@ ]+@[^@ ]+$')",
        "message.items.all(i, i.quantity > 0 && i.price_cents >= 0)",
        "message.missing == 1 || message.customer.email.isEmail()",
        "message.items.map(i, i.quantity).filter(n, n > 1) == [2]",
        "message.order_id.split('-')[0] in ['o', 'p']",
        "timestamp.of(message.at, 'seconds') < now + duration('1h')",
        "decimals.gt(decimal(message.total_cents), decimal('0.5'))",
    ] {
        assert_no_allocation(Trial::condition(expr));
    }
}

#[test]
fn string_transforms_do_not_allocate() {
    for expr in ["name == 'note' ; 'web: ' + value", "value.trim().lowerAscii().replace(' ', '-')"]
    {
        assert_no_allocation(Trial::transform(expr).on_fields());
    }
}
