//! The functions on arrays and objects that the engine would run in quadratic time, or get wrong
//! for long numbers.

use std::{collections::HashSet, fmt::Write};

use jsonata_core::value::JValue;

use super::{
    Answer, Failure, Run, items,
    meter::{ITEM, MEMBER},
};

impl Run {
    pub(super) fn keys(&self, value: &JValue) -> Answer {
        let (mut keys, mut seen) = (Vec::new(), HashSet::new());
        for item in items(value) {
            self.meter.spend(1, 0)?;
            for key in item.as_object().into_iter().flat_map(|members| members.keys()) {
                self.meter.read_text(key.len())?;
                if seen.insert(key) {
                    self.meter.make_text(key.len() + MEMBER as usize)?;
                    keys.push(JValue::string(key.as_str()));
                }
            }
        }
        Ok(JValue::sequence(keys))
    }

    pub(super) fn distinct(&self, value: &JValue) -> Answer {
        let JValue::Array(all) = value else { return Ok(value.clone()) };
        let (mut kept, mut seen) = (Vec::new(), HashSet::new());
        for item in all {
            let mut identity = String::new();
            self.identify(item, &mut identity, 0)?;
            if seen.insert(identity) {
                kept.push(item.clone());
            }
        }
        Ok(if all.sequence { JValue::sequence(kept) } else { JValue::array(kept) })
    }

    /// `$sort` without a comparator.
    pub(super) fn sort(&self, value: &JValue) -> Answer {
        let mut sorted = items(value).to_vec();
        let comparisons = u64::from(sorted.len().max(2).ilog2());
        self.meter.spend(sorted.len() as u64 * comparisons, sorted.len() as u64 * 2 * ITEM)?;
        let numbers = || {
            sorted.iter().filter_map(|v| if let JValue::Number(n) = v { Some(*n) } else { None })
        };
        if sorted.iter().all(JValue::is_string) {
            self.meter.read_text(sorted.iter().filter_map(JValue::as_str).map(str::len).sum())?;
            sorted.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
        } else if numbers().count() < sorted.len() {
            return if sorted.len() == 1 {
                Ok(JValue::array(sorted))
            } else {
                Failure::code("D3070")
            };
        } else if numbers().all(|number| self.numbers.double(number).is_some()) {
            let key =
                |v: &JValue| if let JValue::Number(n) = v { self.numbers.double(*n) } else { None };
            sorted
                .sort_by(|a, b| key(a).unwrap_or_default().total_cmp(&key(b).unwrap_or_default()));
        } else {
            let keyed = numbers().map(|number| Ok((self.decimal(number)?, number)));
            let mut keyed = keyed.collect::<Answer<Vec<_>>>()?;
            keyed.sort_by(|a, b| a.0.cmp(&b.0));
            sorted = keyed.into_iter().map(|(_, number)| JValue::Number(number)).collect();
        }
        Ok(JValue::array(sorted))
    }

    /// Appends a text that equal values share.
    fn identify(&self, value: &JValue, text: &mut String, depth: usize) -> Answer<()> {
        self.meter.make(3, ITEM)?;
        // Writing to a string cannot fail.
        _ = match value {
            JValue::Number(number) => match self.numbers.double(*number) {
                Some(double) => write!(text, "{:e},", double + 0.0),
                None => write!(text, "#{},", self.decimal(*number)?.normalized()),
            },
            JValue::String(string) => {
                self.meter.make_text(string.len())?;
                write!(text, "{}'{string}", string.len())
            }
            JValue::Array(items) => {
                _ = write!(text, "{}[", items.len());
                return self.below(depth, |depth| {
                    items.iter().try_for_each(|item| self.identify(item, text, depth))
                });
            }
            JValue::Object(members) => {
                self.pay_copy(value)?;
                _ = write!(text, "{}{{", members.len());
                let mut members: Vec<_> = members.iter().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                return self.below(depth, |depth| {
                    members.into_iter().try_for_each(|(key, member)| {
                        _ = write!(text, "{}'{key}", key.len());
                        self.identify(member, text, depth)
                    })
                });
            }
            JValue::Lambda(function) => write!(text, "{:p},", *function),
            JValue::Bool(flag) => write!(text, "{flag},"),
            _ => write!(text, "null,"),
        };
        Ok(())
    }
}
