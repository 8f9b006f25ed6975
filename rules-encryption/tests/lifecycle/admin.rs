//! Listing, rotating and rewrapping.

use kafka_contracts_serdes::{
    Algorithm, DekId, ErrorKind, Kek, internal::support::runtime::block_on,
};

use crate::{client::*, fakes::*};

fn id() -> DekId {
    DekId::new("kek", SUBJECT, Algorithm::Aes256Gcm)
}

#[test]
fn a_rotation_reaches_this_writer_at_once_and_others_within_the_cache_expiry() {
    let services = Services::default();
    let (here, there) =
        (Client::new(&services, &[]), Client::new(&services, &[("cache.expiry.secs", "1")]));
    assert_eq!(block_on(here.keyring.rotate(&id())).unwrap_err().kind(), ErrorKind::NotFound);
    let writers = [here.writer(&rotating()), there.writer(&rotating())];
    assert!(writers.iter().all(|writer| version_of(&writer.bytes(b"x").unwrap()) == 1));
    assert_eq!(block_on(here.keyring.rotate(&id())).unwrap().version, 2);
    assert_eq!(version_of(&writers[0].bytes(b"x").unwrap()), 2);
    eventually(|| writers[1].version_in_use() == 2);
}

#[test]
fn after_a_rewrap_the_old_master_key_is_not_needed() {
    let services = Services::default();
    let client = Client::new(&services, &[]);
    let sealed = client.writer(&rotating()).text("secret").unwrap();
    block_on(client.keyring.rotate(&id())).unwrap();
    services.state().newest_generation = 1;
    assert_eq!(block_on(client.keyring.rewrap(&id())).unwrap().len(), 2);
    services.state().oldest_generation = 1;
    assert_eq!(Client::new(&services, &[]).reader(&rotating()).text(&sealed).unwrap(), "secret");
}

#[test]
fn a_rewrap_that_would_not_unwrap_is_not_stored() {
    let services = Services::default();
    let client = Client::new(&services, &[]);
    services.state().newest_generation = 2;
    client.writer(&rule()).text("secret").unwrap();
    services.state().newest_generation = 1;
    services.state().oldest_generation = 2;
    assert!(block_on(client.keyring.rewrap(&id())).is_err());
    assert_eq!(services.calls("rewrap_dek"), 0);
}

#[test]
fn listing_finds_every_algorithm_and_version_and_shows_no_key() {
    let services = Services::default();
    let mut kek = Kek::new("shared", "fake-kms", "main");
    kek.shared = true;
    services.state().keks.insert((None, "shared".into()), kek);
    let client = Client::new(&services, &[]);
    let siv = rule().with_param("encrypt.dek.algorithm", "AES256_SIV");
    for rule in [rule(), siv, rule().with_param("encrypt.kek.name", "shared")] {
        client.writer(&rule).text("x").unwrap();
    }
    block_on(client.keyring.rotate(&id())).unwrap();

    let keks = block_on(client.keyring.keks()).unwrap();
    assert_eq!(keks.iter().map(|kek| &*kek.name).collect::<Vec<_>>(), ["kek", "shared"]);
    let deks = block_on(client.keyring.deks("kek", None)).unwrap();
    let listed: Vec<_> = deks.iter().map(|dek| (dek.id.algorithm.as_str(), dek.version)).collect();
    assert_eq!(listed, [("AES256_GCM", 1), ("AES256_GCM", 2), ("AES256_SIV", 1)]);
    let of =
        |subject: &str| block_on(client.keyring.deks("shared", Some(&subject.into()))).unwrap();
    assert!(of(SUBJECT)[0].unwrapped.is_none());
    assert!(of("another-value").is_empty());
}

#[test]
fn a_rewrap_does_not_put_off_an_expiry() {
    let services = Services::default();
    services.state().rewrap_resets_age = true;
    let client = Client::new(&services, &[]);
    let sealed = client.writer(&rotating()).bytes(b"secret").unwrap();
    services.age_keys(DAY_MS * 3 / 4);
    assert_eq!(block_on(client.keyring.rewrap(&id())).unwrap().len(), 2);
    services.age_keys(DAY_MS / 2);
    let later = Client::new(&services, &[]);
    assert_eq!(version_of(&later.writer(&rotating()).bytes(b"x").unwrap()), 2);
    assert_eq!(later.reader(&rotating()).bytes(&sealed).unwrap(), b"secret");
}
