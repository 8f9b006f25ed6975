//! The order in JSON, by hand. It is read only as it is written: compact, with its members in order.

use benches::workload::{Customer, Item, Status, v1::Order};

use super::Rules;

const STATUSES: [(Status, &str); 3] =
    [(Status::New, "NEW"), (Status::Paid, "PAID"), (Status::Shipped, "SHIPPED")];

pub fn write(order: &Order, rules: &mut Rules, out: &mut Vec<u8>) -> Option<()> {
    let customer = &order.customer;
    rules.check((&order.order_id, order.total_cents), &customer.email, &order.items)?;
    put_text(r#"{"order_id":""#, &order.order_id, out)?;
    put_int(r#"","created_at":"#, order.created_at, out);
    put(r#","status":""#, STATUSES[order.status as usize].1, out);
    put_int(r#"","customer":{"id":"#, customer.id, out);
    put_secret(r#","name":""#, &customer.name, rules, out)?;
    put_secret(r#"","email":""#, &customer.email, rules, out)?;
    customer.phone.iter().try_for_each(|phone| put_text(r#"","phone":""#, phone, out))?;
    put_text(r#"","country":""#, &customer.country, out)?;
    put_secret(r#""},"card_number":""#, &order.card_number, rules, out)?;
    out.extend_from_slice(br#"","items":["#);
    for (index, item) in order.items.iter().enumerate() {
        out.extend((index > 0).then_some(b','));
        put_text(r#"{"sku":""#, &item.sku, out)?;
        put_int(r#"","quantity":"#, item.quantity.into(), out);
        put_int(r#","price_cents":"#, item.price_cents, out);
        out.push(b'}');
    }
    put_int(r#"],"total_cents":"#, order.total_cents, out);
    put_text(r#","currency":""#, &order.currency, out)?;
    put(r#"","note":""#, rules.note_prefix, out);
    put_text("", &order.note, out)?;
    out.extend_from_slice(br#""}"#);
    Some(())
}

pub fn read(payload: &[u8], rules: &mut Rules) -> Option<Order> {
    let input = &mut str::from_utf8(payload).ok()?;
    let order = Order {
        order_id: text(r#"{"order_id":""#, input)?.to_owned(),
        created_at: int(r#"","created_at":"#, input)?,
        status: text(r#","status":""#, input)
            .and_then(|name| STATUSES.iter().find(|it| it.1 == name))?
            .0,
        customer: Customer {
            id: int(r#"","customer":{"id":"#, input)?,
            name: rules.open(text(r#","name":""#, input)?),
            email: rules.open(text(r#"","email":""#, input)?),
            phone: text(r#"","phone":""#, input).map(str::to_owned),
            country: text(r#"","country":""#, input)?.to_owned(),
        },
        card_number: rules.open(text(r#""},"card_number":""#, input)?),
        items: items(input)?,
        total_cents: int(r#"],"total_cents":"#, input)?,
        currency: text(r#","currency":""#, input)?.to_owned(),
        note: text(r#"","note":""#, input)?.to_owned(),
    };
    (*input == r#""}"#).then_some(order)
}

#[inline(always)]
fn items(input: &mut &str) -> Option<Vec<Item>> {
    *input = input.strip_prefix(r#"","items":["#)?;
    let mut items = Vec::new();
    while let Some(sku) = text(r#"{"sku":""#, input) {
        let quantity = int(r#"","quantity":"#, input)?.try_into().ok()?;
        items.push(Item {
            sku: sku.to_owned(),
            quantity,
            price_cents: int(r#","price_cents":"#, input)?,
        });
        *input = input.strip_prefix("},").or_else(|| input.strip_prefix('}'))?;
    }
    Some(items)
}

#[inline(always)]
fn put(before: &str, text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn put_int(before: &str, number: i64, out: &mut Vec<u8>) {
    put(before, itoa::Buffer::new().format(number), out);
}

/// It looks for characters to escape, and the order has none.
#[inline(always)]
fn put_text(before: &str, text: &str, out: &mut Vec<u8>) -> Option<()> {
    (!text.bytes().any(is_special)).then(|| put(before, text, out))
}

#[inline(always)]
fn put_secret(before: &str, text: &str, rules: &mut Rules, out: &mut Vec<u8>) -> Option<()> {
    // Base64 has nothing to escape.
    if rules.cipher.is_none() {
        put_text(before, text, out)
    } else {
        put(before, rules.seal(text), out);
        Some(())
    }
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    static SPECIAL: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 256 {
            table[byte] = byte < 0x20 || byte == b'"' as usize || byte == b'\\' as usize;
            byte += 1;
        }
        table
    };
    SPECIAL[usize::from(byte)]
}

#[inline(always)]
fn text<'a>(before: &str, input: &mut &'a str) -> Option<&'a str> {
    let rest = input.strip_prefix(before)?;
    let text;
    (text, *input) = rest.split_at(rest.bytes().position(is_special)?);
    Some(text)
}

#[inline(always)]
fn int(before: &str, input: &mut &str) -> Option<i64> {
    let rest = input.strip_prefix(before)?;
    let digits;
    (digits, *input) = rest.split_at(rest.bytes().position(|it| matches!(it, b',' | b'}'))?);
    digits.parse().ok()
}
