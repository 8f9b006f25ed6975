//! The order in Avro, by hand.

use benches::workload::{Customer, Item, Status, v1::Order};

use super::{
    Rules,
    wire::{Input, put_varint},
};

pub fn write(order: &Order, rules: &mut Rules, out: &mut Vec<u8>) -> Option<()> {
    let customer = &order.customer;
    rules.check((&order.order_id, order.total_cents), &customer.email, &order.items)?;
    put_string(&order.order_id, out);
    put_long(order.created_at, out);
    put_long(order.status as i64, out);
    put_long(customer.id, out);
    put_string(rules.seal(&customer.name), out);
    put_string(rules.seal(&customer.email), out);
    put_long(customer.phone.is_some().into(), out);
    customer.phone.iter().for_each(|phone| put_string(phone, out));
    put_string(&customer.country, out);
    put_string(rules.seal(&order.card_number), out);
    if !order.items.is_empty() {
        put_long(order.items.len() as i64, out);
    }
    for item in &order.items {
        put_string(&item.sku, out);
        put_long(item.quantity.into(), out);
        put_long(item.price_cents, out);
    }
    out.push(0);
    put_long(order.total_cents, out);
    put_string(&order.currency, out);
    put_long((rules.note_prefix.len() + order.note.len()) as i64, out);
    out.extend_from_slice(rules.note_prefix.as_bytes());
    out.extend_from_slice(order.note.as_bytes());
    Some(())
}

pub fn read(payload: &[u8], rules: &mut Rules) -> Option<Order> {
    let input = &mut Input(payload);
    Some(Order {
        order_id: string(input)?.to_owned(),
        created_at: long(input)?,
        status: *[Status::New, Status::Paid, Status::Shipped].get(long(input)? as usize)?,
        customer: Customer {
            id: long(input)?,
            name: rules.open(string(input)?),
            email: rules.open(string(input)?),
            phone: if long(input)? == 0 { None } else { Some(string(input)?.to_owned()) },
            country: string(input)?.to_owned(),
        },
        card_number: rules.open(string(input)?),
        items: items(input)?,
        total_cents: long(input)?,
        currency: string(input)?.to_owned(),
        note: string(input)?.to_owned(),
    })
}

#[inline(always)]
fn items(input: &mut Input<'_>) -> Option<Vec<Item>> {
    let mut items = Vec::new();
    while let count @ 1.. = usize::try_from(long(input)?).ok()? {
        items.reserve_exact(count.min(input.0.len()));
        for _ in 0..count {
            let (sku, quantity) = (string(input)?.to_owned(), long(input)?.try_into().ok()?);
            items.push(Item { sku, quantity, price_cents: long(input)? });
        }
    }
    Some(items)
}

#[inline(always)]
fn put_long(number: i64, out: &mut Vec<u8>) {
    put_varint(((number << 1) ^ (number >> 63)) as u64, out);
}

#[inline(always)]
fn put_string(text: &str, out: &mut Vec<u8>) {
    put_long(text.len() as i64, out);
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn long(input: &mut Input<'_>) -> Option<i64> {
    input.varint().map(|number| (number >> 1) as i64 ^ -((number & 1) as i64))
}

#[inline(always)]
fn string<'a>(input: &mut Input<'a>) -> Option<&'a str> {
    let length = long(input)? as usize;
    str::from_utf8(input.take(length)?).ok()
}
