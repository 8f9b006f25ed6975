//! A tagged value is encrypted, or the write fails.

mod copies;
#[cfg(feature = "authoring")]
mod explained;
mod java_reach;
mod masks;
mod places;
mod property;
mod references;
mod side_doors;
mod slips;
mod walks;

use kafka_contracts::{Contract, Error, ErrorKind};
use serde_json::Value as Json;

use crate::{
    generated::SECRET,
    support::{Topic, encrypt, shows},
};

/// Under an encryption rule, strings with [`SECRET`] are hidden, those with `public` are not, and
/// the value reads back as it was.
#[track_caller]
fn assert_hidden(contract: Contract, value: Json) {
    assert_hidden_in(&Topic::new(contract.with_rule(encrypt())), value);
}

#[track_caller]
fn assert_hidden_in(topic: &Topic, value: Json) {
    let record = topic.write(&value).unwrap();
    let wire = String::from_utf8_lossy(record.bytes().unwrap());
    assert!(!shows(&record, SECRET), "{wire}");
    assert_eq!(
        wire.matches("public").count(),
        value.to_string().matches("public").count(),
        "{wire}"
    );
    assert_eq!(topic.read(&record).unwrap(), value);
}

/// The encryption rule refuses the value at `path`.
#[track_caller]
fn assert_refused(contract: Contract, value: Json, path: &str) -> Error {
    let error = Topic::new(contract.with_rule(encrypt())).write(&value).unwrap_err();
    let found = (error.kind(), error.rule(), error.path());
    assert_eq!(found, (ErrorKind::Encryption, Some("encrypt"), Some(path)), "{error}");
    assert!(!format!("{error:?}").contains(SECRET));
    error
}
