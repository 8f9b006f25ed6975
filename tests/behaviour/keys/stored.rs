//! Keys and records that version 0.1 wrote. Registries and topics keep them, so they must always read.

use base64_simd::STANDARD;
use serde_json::json;

use super::*;
use crate::support::Topic;

#[test]
fn records_and_wrapped_keys_of_version_0_1_still_read() {
    let [avro, protobuf, json] = people();
    let vectors = [
        (
            avro.clone(),
            encrypt(),
            "AES128_GCM",
            "1ul9axbM6t9w6qdNQSC7KlZ8yoYJRIx04LewKC3vYBxyndmy7jvTQVi18T1cBg==",
            "AAAAAAEOaG40TE4vTTJjMUowRkl2d0lPYzlWQXAvRmxlNXY2WlFhUWc0eVk4NnNO\
             a1N4QjFBZHJBVFYKaGVsbG8=",
        ),
        (
            protobuf,
            rotating(),
            "AES256_GCM",
            "Oe1asf+zcTjpARdngdSKKyuam02wEvNVjyjqMNaydtydfcEofqL43qq1ospSone+8ullHAuDvyizngHWchQ=",
            "AAAAAAEACAcSPEFBQUFBQUdNYUpHNmpLNFAyeFlSUmdYNDdNdGp1M2I2QlA3SC8z\
             Y1NRSGt4MjAyTGtMbnQwUS9YdFg0PRoFaGVsbG8=",
        ),
        (
            json,
            encrypt(),
            "AES256_SIV",
            "Fn8dYjS7E6qOLw9Bm/XNpYXGiKz5LZHmWwJfXUdLheQ9/X0rOIEn48/hziwh4HGw\
             +NTxm72bOf7qiIu88dk55KTDwNYThDCq5H+qoPFg6KBUfcbksHvMbJ+QJUQmYg==",
            "AAAAAAF7ImlkIjo3LCJzc24iOiJueDNPTWNUaTRTNXpObEVLNkt6ckZSZlV1RVBJ\
             S1d0NE1tRDEiLCJub3RlIjoiaGVsbG8ifQ==",
        ),
        (
            avro,
            encrypt_payload(),
            "AES256_GCM",
            "tvD/v22mxw+QUBRKWlWmIOTUJSyCnVbCB8CFmfS9GO1CQwfMaJo+vfdfvzoUMeY55BfSp/L78Tf3nzm4E58=",
            "AAAAAAEVPTqONmY40bWalqnhlf3ag91/6d1lDvGum1ZVgy48yzSRckjsbSEpu9EgeGgvGw==",
        ),
    ];
    for (contract, rule, algorithm, wrapped, record) in vectors {
        let topic =
            Topic::new(contract.with_rule(rule.with_param("encrypt.dek.algorithm", algorithm)));
        let keys = json!({
            "keks": [{"name": "kek", "kmsType": "local-kms", "kmsKeyId": "key"}],
            "deks": [{"kekName": "kek", "subject": SUBJECT, "version": 1, "algorithm": algorithm,
                      "encryptedKeyMaterial": wrapped}],
        });
        topic.registry.import(&keys.to_string()).unwrap();
        assert_eq!(topic.read(&STANDARD.decode_to_vec(record).unwrap()).unwrap(), person());
    }
}
