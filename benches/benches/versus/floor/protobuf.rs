//! The order in Protobuf, by hand.

use benches::workload::{Customer, Item, v1::proto::Order};

use super::{
    Rules,
    wire::{Input, put_varint},
};

pub fn write(order: &Order, rules: &mut Rules, out: &mut Vec<u8>) -> Option<()> {
    let customer = order.customer.as_ref()?;
    rules.check((&order.order_id, order.total_cents), &customer.email, &order.items)?;
    put_string(1, &order.order_id, out);
    put_int(2, order.created_at, out);
    put_int(3, order.status.into(), out);
    put_message(4, out, |out| {
        put_int(1, customer.id, out);
        put_string(2, rules.seal(&customer.name), out);
        put_string(3, rules.seal(&customer.email), out);
        customer.phone.iter().for_each(|phone| put_string(4, phone, out));
        put_string(5, &customer.country, out);
    });
    put_string(5, rules.seal(&order.card_number), out);
    for item in &order.items {
        put_message(6, out, |out| {
            put_string(1, &item.sku, out);
            put_int(2, item.quantity.into(), out);
            put_int(3, item.price_cents, out);
        });
    }
    put_int(7, order.total_cents, out);
    put_string(8, &order.currency, out);
    put_message(9, out, |out| {
        out.extend_from_slice(rules.note_prefix.as_bytes());
        out.extend_from_slice(order.note.as_bytes());
    });
    Some(())
}

pub fn read(payload: &[u8], rules: &mut Rules) -> Option<Order> {
    let (mut order, input) = (Order::default(), &mut Input(payload));
    while let Some(key) = input.0.split_off_first() {
        match key {
            0x0a => order.order_id = string(input)?.to_owned(),
            0x10 => order.created_at = input.varint()? as i64,
            0x18 => order.status = input.varint()? as i32,
            0x22 => order.customer = Some(customer(&mut Input(delimited(input)?), rules)?),
            0x2a => order.card_number = rules.open(string(input)?),
            0x32 => order.items.push(item(&mut Input(delimited(input)?))?),
            0x38 => order.total_cents = input.varint()? as i64,
            0x42 => order.currency = string(input)?.to_owned(),
            0x4a => order.note = string(input)?.to_owned(),
            _ => return None,
        }
    }
    Some(order)
}

#[inline(always)]
fn customer(input: &mut Input<'_>, rules: &mut Rules) -> Option<Customer> {
    let mut customer = Customer::default();
    while let Some(key) = input.0.split_off_first() {
        match key {
            0x08 => customer.id = input.varint()? as i64,
            0x12 => customer.name = rules.open(string(input)?),
            0x1a => customer.email = rules.open(string(input)?),
            0x22 => customer.phone = Some(string(input)?.to_owned()),
            0x2a => customer.country = string(input)?.to_owned(),
            _ => return None,
        }
    }
    Some(customer)
}

#[inline(always)]
fn item(input: &mut Input<'_>) -> Option<Item> {
    let mut item = Item::default();
    while let Some(key) = input.0.split_off_first() {
        match key {
            0x0a => item.sku = string(input)?.to_owned(),
            0x10 => item.quantity = input.varint()? as i32,
            0x18 => item.price_cents = input.varint()? as i64,
            _ => return None,
        }
    }
    Some(item)
}

#[inline(always)]
fn put_int(number: u8, value: i64, out: &mut Vec<u8>) {
    if value != 0 {
        out.push(number << 3);
        put_varint(value as u64, out);
    }
}

#[inline(always)]
fn put_string(number: u8, text: &str, out: &mut Vec<u8>) {
    if !text.is_empty() {
        out.push(number << 3 | 2);
        put_varint(text.len() as u64, out);
        out.extend_from_slice(text.as_bytes());
    }
}

/// The body must be shorter than 16 KiB, so that its length has at most two bytes.
#[inline(always)]
fn put_message(number: u8, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&[number << 3 | 2, 0]);
    let start = out.len();
    body(out);
    let length = out.len() - start;
    out[start - 1] = length as u8;
    if length >= 0x80 {
        out[start - 1] |= 0x80;
        out.insert(start, (length >> 7) as u8);
    }
}

#[inline(always)]
fn delimited<'a>(input: &mut Input<'a>) -> Option<&'a [u8]> {
    let length = input.varint()? as usize;
    input.take(length)
}

#[inline(always)]
fn string<'a>(input: &mut Input<'a>) -> Option<&'a str> {
    str::from_utf8(delimited(input)?).ok()
}
