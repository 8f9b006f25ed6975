//! Copies a record's headers out of librdkafka.
//!
//! Any producer can send a name that is not UTF-8, and rdkafka's own accessor panics on one.

#![allow(unsafe_code, reason = "rdkafka has no safe way to read such a header")]

use std::{ffi::CStr, ptr, slice};

use kafka_contracts_serdes::Header;
use rdkafka::{
    bindings::{rd_kafka_header_get_all, rd_kafka_headers_t, rd_kafka_message_headers},
    message::BorrowedMessage,
    types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR,
};

/// In a name, each sequence that is not UTF-8 becomes U+FFFD, as in Java's consumer.
pub(crate) fn of(message: &BorrowedMessage<'_>) -> Vec<Header> {
    let mut headers = ptr::null_mut();
    // SAFETY: The message owns the list, and is borrowed until the copy is made.
    unsafe {
        match rd_kafka_message_headers(message.ptr(), &mut headers) {
            NO_ERROR => copy(headers),
            _ => Vec::new(),
        }
    }
}

/// # Safety
///
/// `headers` is a list of librdkafka's that nothing changes or frees during the call.
unsafe fn copy(headers: *const rd_kafka_headers_t) -> Vec<Header> {
    let header = |index| {
        let (mut name, mut value, mut size) = (ptr::null(), ptr::null(), 0);
        // SAFETY: After a success, `name` is a C string and `value` is null or has `size` bytes.
        // The list owns both.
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

#[cfg(test)]
mod tests {
    use rdkafka::bindings::{rd_kafka_header_add, rd_kafka_headers_destroy, rd_kafka_headers_new};

    use super::*;

    #[test]
    fn a_name_that_is_not_utf8_is_kept_with_its_value_and_its_neighbours() {
        let given: [(&CStr, Option<&[u8]>); 3] =
            [(c"empty", Some(b"")), (c"a\xffb", Some(b"\x00\x01")), (c"null", None)];
        // SAFETY: librdkafka copies each name and value, and the list is freed after its last use.
        let copied = unsafe {
            let headers = rd_kafka_headers_new(3);
            for (name, value) in given {
                let (at, size) = value.map_or((ptr::null(), 0), |it| (it.as_ptr(), it.len()));
                rd_kafka_header_add(headers, name.as_ptr(), -1, at.cast(), size as isize);
            }
            let copied = copy(headers);
            rd_kafka_headers_destroy(headers);
            copied
        };
        let expected =
            [Header::new("empty", []), Header::new("a\u{fffd}b", [0, 1]), Header::null("null")];
        assert_eq!(copied, expected);
    }
}
