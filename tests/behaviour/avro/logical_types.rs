use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use kafka_contracts::ErrorKind;
use rust_decimal::Decimal;
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::round_trip;
use crate::support::{
    Topic,
    schemas::{avro, payload},
};

fn logical(base: &str, name: &str) -> Json {
    json!({"type": base, "logicalType": name})
}

fn decimal(precision: u32, scale: u32) -> Json {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
}

#[test]
fn a_decimal_is_its_unscaled_value_in_twos_complement() {
    let cases: [(&str, &[u8]); 6] = [
        ("0", &[0]),
        ("1.27", &[0x7f]),
        ("1.28", &[0, 0x80]),
        ("-1.28", &[0x80]),
        ("-1.29", &[0xff, 0x7f]),
        ("1.5000", &[0, 0x96]),
    ];
    for (text, bytes) in cases {
        assert_eq!(round_trip(&decimal(9, 2), &text.parse::<Decimal>().unwrap()), bytes);
    }
    let fixed =
        json!({"type": "fixed", "name": "D", "size": 3, "logicalType": "decimal", "precision": 6});
    assert_eq!(round_trip(&json!(["null", fixed]), &Decimal::from(-2)), [2, 0xff, 0xff, 0xfe]);
}

#[test]
fn a_decimal_whose_top_bit_is_set_stays_positive() {
    assert_eq!(round_trip(&decimal(29, 0), &Decimal::MAX), [&[0][..], &[0xff; 12]].concat());
    let wide = json!(format!("-{}.{}", "9".repeat(40), "1".repeat(20)));
    assert_eq!(Topic::new(avro(decimal(60, 20))).round_trip(&wide).unwrap(), wide);
}

#[test]
fn a_decimal_is_never_rounded() {
    let topic = Topic::new(avro(decimal(4, 2)));
    for misfit in [json!("1.234"), json!("100"), json!(0.001), json!("1e400000"), json!("one")] {
        assert_eq!(topic.write(&misfit).unwrap_err().kind(), ErrorKind::InvalidValue);
    }
    assert_eq!(topic.round_trip(&json!(99.9)).unwrap(), json!("99.90"));
}

#[test]
fn a_uuid_is_a_string_or_sixteen_bytes() {
    let uuid = Uuid::from_u128(0x0123_4567_89ab_cdef_0123_4567_89ab_cdef);
    assert_eq!(&round_trip(&logical("string", "uuid"), &uuid)[1..], uuid.to_string().as_bytes());
    let fixed = json!({"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"});
    assert_eq!(round_trip(&fixed, &uuid), uuid.as_bytes());
}

#[test]
fn dates_and_times_are_the_integers_of_their_units() {
    #[track_caller]
    fn check<T>(schema: Json, value: T, number: i64)
    where
        T: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug,
    {
        let topic = Topic::new(avro(json!(["null", schema])));
        let plain = topic.write(&json!(number)).unwrap();
        assert_eq!(round_trip(&json!(["null", schema]), &value), payload(&plain));
        assert_eq!(topic.read(&plain).unwrap(), json!(number));
    }
    let instant: DateTime<Utc> = "1969-12-31T23:59:58.250Z".parse().unwrap();
    check(logical("long", "timestamp-millis"), instant, -1_750);
    check(logical("long", "timestamp-micros"), instant, -1_750_000);
    check(logical("long", "timestamp-nanos"), instant, -1_750_000_000);
    check::<NaiveDateTime>(logical("long", "local-timestamp-millis"), instant.naive_utc(), -1_750);
    check::<NaiveDate>(logical("int", "date"), instant.date_naive(), -1);
    check::<NaiveTime>(logical("int", "time-millis"), instant.time(), 86_398_250);
    check::<NaiveTime>(logical("long", "time-micros"), instant.time(), 86_398_250_000);
    let system = SystemTime::UNIX_EPOCH + Duration::from_millis(1_766_640_000_001);
    check(logical("long", "timestamp-millis"), system, 1_766_640_000_001);
}

#[test]
fn an_unknown_or_misplaced_logical_type_is_its_underlying_type() {
    assert_eq!(round_trip(&logical("int", "no-such-type"), &1), [2]);
    assert_eq!(round_trip(&logical("string", "date"), &"a".to_owned()), b"\x02a");
}
