//! The decimals of Avro and Protobuf, which the JSON form holds as bytes.

use bigdecimal::{BigDecimal, num_bigint::BigInt};
use jsonata_core::value::JValue;
use kafka_contracts_serdes::Provenance;

use super::{
    Answer, Failure, Run,
    numbers::{MOST_DIGITS, plain_digits},
};

impl Run {
    /// The number that `value` stands for, if it is an Avro decimal or a `confluent.type.Decimal`.
    pub(super) fn stored_decimal(&self, value: &JValue) -> Answer<Option<BigDecimal>> {
        let Some((text, scale)) = self.unscaled_and_scale(value) else { return Ok(None) };
        if text.len() > 2 * MOST_DIGITS {
            return Err(Failure::Inexact);
        }
        self.meter.spend(40 + 4 * text.len() as u64, 4 * text.len() as u64)?;
        let unscaled = match value {
            JValue::String(_) => Some(text.chars().map(|byte| byte as u8).collect()),
            _ => base64_simd::STANDARD.decode_to_vec(text).ok(),
        };
        Ok(unscaled.map(|bytes| BigDecimal::new(BigInt::from_signed_bytes_be(&bytes), scale)))
    }

    /// A number with which arithmetic is exact.
    pub(super) fn decimal_number(&self, number: &BigDecimal) -> Answer {
        let digits = plain_digits(number)?;
        self.meter.spend(20 + digits.len() as u64, 64 + digits.len() as u64)?;
        Ok(self.numbers.keep_decimal(digits))
    }

    fn unscaled_and_scale<'v>(&self, value: &'v JValue) -> Option<(&'v str, i64)> {
        match value {
            JValue::String(text) => match self.bytes.borrow().get(&text.as_ptr())?.provenance? {
                Provenance::Decimal { scale } => Some((text, scale.into())),
                _ => None,
            },
            JValue::Object(members)
                if members.len() == 2 + usize::from(members.contains_key("precision")) =>
            {
                let scale = members.get("scale")?.as_f64().filter(|scale| scale.fract() == 0.0)?;
                Some((members.get("value")?.as_str()?, (scale as i32).into()))
            }
            _ => None,
        }
    }
}
