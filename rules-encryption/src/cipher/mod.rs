//! The ciphers, in the byte layouts of Confluent's clients.

mod gcm;
mod nonce;

use kafka_contracts_serdes::{Error, ErrorKind, Result, Secret};

use gcm::Gcm;

/// Encrypts with AES-GCM under a key of 16 or 32 bytes, giving nonce ‖ body ‖ tag.
pub fn seal(key: &[u8], plaintext: &[u8]) -> Result<Vec<u8>> {
    let mut sealed = Vec::new();
    Gcm::new(key)?.seal(plaintext, &mut sealed)?;
    Ok(sealed)
}

/// Decrypts what [`seal`] returned.
pub fn open(key: &[u8], sealed: &[u8]) -> Result<Secret> {
    let mut buffer = zeroize::Zeroizing::new(sealed.to_vec());
    Ok(Gcm::new(key)?.open(&mut buffer)?.to_vec().into())
}

#[cold]
fn failure(message: &str) -> Error {
    Error::new(ErrorKind::Encryption, message)
}

#[cold]
fn too_short() -> Error {
    failure("the value is too short to be ciphertext")
}

#[cold]
fn not_authentic() -> Error {
    failure("the ciphertext was damaged, or made with another key")
}
