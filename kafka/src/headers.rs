//! Copies a record's headers out of librdkafka.
//!
//! Any producer can send a name that is not UTF-8, and rdkafka's own accessor panics on one.

#![allow(unsafe_code, reason = "rdkafka has no safe way to read such a header")]

use std::{ffi::CStr, ptr, slice};

use kafka_contracts_serdes::Header;
use rdkafka::{
    bindings::{rd_kafka_header_get_all, rd_kafka_message_headers},
    message::BorrowedMessage,
    types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR,
};

/// In a name, each sequence that is not UTF-8 becomes U+FFFD, as in Java's consumer.
pub(crate) fn of(message: &BorrowedMessage<'_>) -> Vec<Header> {
    let mut headers = ptr::null_mut();
    // SAFETY: The pointer is valid while the message is borrowed.
    if unsafe { rd_kafka_message_headers(message.ptr(), &mut headers) } != NO_ERROR {
        return Vec::new();
    }
    let header = |index| {
        let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
        // SAFETY: After a success, `name` is a C string and `value` is null or has `size` bytes.
        // The message owns both, and the list.
        unsafe {
            let status = rd_kafka_header_get_all(headers, index, &mut name, &mut value, &mut size);
            (status == NO_ERROR).then(|| {
                let name = CStr::from_ptr(name).to_string_lossy();
                match value.is_null() {
                    true => Header::null(name),
                    false => Header::new(name, slice::from_raw_parts(value.cast::<u8>(), size)),
                }
            })
        }
    };
    (0..).map_while(header).collect()
}
