//! The messages of `google.protobuf` whose JSON is not an object of their fields.

use prost::Message;
use prost_reflect::{DescriptorPool, MessageDescriptor};
use prost_types::{Duration, FieldMask, Timestamp};

use crate::{Result, error::unfit, schema::protobuf::ANY};

pub(super) const EMPTY: &str = "google.protobuf.Empty";
pub(super) const NULL_VALUE: &str = "google.protobuf.NullValue";

/// The message that the type URL of an `Any` names. The well-known ones need no import.
pub(super) fn type_at(pool: &DescriptorPool, url: &str) -> Option<MessageDescriptor> {
    let name = url.rsplit('/').next()?;
    let well_known = || {
        DescriptorPool::global()
            .get_message_by_name(name)
            .filter(|it| name_of(it).is_some() && name != ANY)
    };
    pool.get_message_by_name(name).or_else(well_known)
}

/// The simple name of such a message.
pub(super) fn name_of(message: &MessageDescriptor) -> Option<&str> {
    const NAMES: &str = "Any Timestamp Duration FieldMask Struct Value ListValue BoolValue BytesValue \
        DoubleValue FloatValue Int32Value Int64Value StringValue UInt32Value UInt64Value";
    let name = message.full_name().strip_prefix("google.protobuf.")?;
    NAMES.split(' ').any(|known| known == name).then_some(name)
}

/// Appends the fields of a `Timestamp`, a `Duration` or a `FieldMask`, each of which is a string.
pub(super) fn append(name: &str, text: &str, out: &mut Vec<u8>) -> Result<()> {
    /// From the year 1 to the year 9999, and ten thousand years.
    const TIMESTAMPS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
    const LONGEST_DURATION: u64 = 315_576_000_000;
    match name {
        "Timestamp" => (chrono::DateTime::parse_from_rfc3339(text).ok())
            .map(|it| Timestamp {
                seconds: it.timestamp(),
                nanos: it.timestamp_subsec_nanos() as i32,
            })
            .filter(|it| TIMESTAMPS.contains(&it.seconds) && it.nanos < 1_000_000_000)
            .filter(|_| text.split(|it: char| !it.is_ascii_digit()).all(|digits| digits.len() <= 9))
            .ok_or_else(|| unfit("expected an RFC 3339 timestamp, in nanoseconds at most and without a leap second"))?
            .encode_raw(out),
        "Duration" => (text.parse::<Duration>().ok())
            .filter(|it| it.seconds.unsigned_abs() <= LONGEST_DURATION)
            .ok_or_else(|| unfit("expected a duration such as `1.5s`"))?
            .encode_raw(out),
        _ if text.contains('_') => return Err(unfit("expected a field mask in lowerCamelCase")),
        _ => {
            let snake_case = |it: char| match it.is_ascii_uppercase() {
                true => format!("_{}", it.to_ascii_lowercase()),
                false => it.to_string(),
            };
            let paths =
                text.split_terminator(',').map(|path| path.chars().map(snake_case).collect());
            FieldMask { paths: paths.collect() }.encode_raw(out);
        }
    }
    Ok(())
}
