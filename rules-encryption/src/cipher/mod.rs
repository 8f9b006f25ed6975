//! The ciphers, in the byte layouts of Confluent's clients.

mod gcm;
mod nonce;
mod siv;

use hkdf::Hkdf;
use kafka_contracts_serdes::{Algorithm, Error, ErrorKind, Result, Secret};
use sha2::Sha256;
use zeroize::Zeroizing;

pub(crate) use self::nonce::fill_from_os;
use self::{gcm::Gcm, siv::Siv};

/// The crate that does AES-GCM in this build.
pub const GCM_BACKEND: &str = if cfg!(feature = "aws-lc") { "aws-lc-rs" } else { "aes-gcm" };

/// Encrypts with AES-GCM under a key of 16 or 32 bytes, giving nonce ‖ body ‖ tag.
pub fn seal(key: &[u8], plaintext: &[u8]) -> Result<Vec<u8>> {
    let mut sealed = Vec::new();
    Gcm::new(key)?.seal(&[], plaintext, &mut sealed)?;
    Ok(sealed)
}

/// Decrypts what [`seal`] returned.
pub fn open(key: &[u8], sealed: &[u8]) -> Result<Secret> {
    let mut plaintext = Zeroizing::new(Vec::new());
    Gcm::new(key)?.open(&[], sealed, &mut plaintext)?;
    Ok(std::mem::take(&mut *plaintext).into())
}

/// A data encryption key, ready for use.
pub(crate) enum Cipher {
    Gcm(Gcm),
    Siv(Siv),
}

impl Cipher {
    /// A new random key as it is wrapped and stored: Tink's `AesGcmKey` or `AesSivKey` message.
    pub fn generate(algorithm: Algorithm) -> Result<Secret> {
        let (field, length) = tink_layout(algorithm)?;
        let mut message = Zeroizing::new(vec![0; 2 + usize::from(length)]);
        message[..2].copy_from_slice(&[field, length]);
        fill_from_os(&mut message[2..])?;
        Ok(std::mem::take(&mut *message).into())
    }

    /// Reads such a message. As in Java, its length decides between AES-128 and AES-256.
    pub fn new(algorithm: Algorithm, dek: &Secret) -> Result<Self> {
        const VERSION_ZERO: &[u8] = &[0x08, 0x00];
        let (expected, _) = tink_layout(algorithm)?;
        match dek.expose().strip_prefix(VERSION_ZERO).unwrap_or(dek.expose()) {
            [field, length, key @ ..]
                if *field == expected && usize::from(*length) == key.len() =>
            {
                Self::of_bytes(algorithm, key)
            }
            _ => Err(failure(&format!("the stored key is not an {algorithm} key"))),
        }
    }

    /// The cipher whose key HKDF-SHA256 derives from `secret` and the algorithm's name.
    pub fn derived(algorithm: Algorithm, secret: &[u8]) -> Result<Self> {
        let mut key = Zeroizing::new(vec![0; tink_layout(algorithm)?.1.into()]);
        let derived =
            Hkdf::<Sha256>::new(None, secret).expand(algorithm.as_str().as_bytes(), &mut key);
        derived.map_err(|_| too_large())?;
        Self::of_bytes(algorithm, &key)
    }

    fn of_bytes(algorithm: Algorithm, key: &[u8]) -> Result<Self> {
        match algorithm {
            Algorithm::Aes256Siv => Siv::new(key).map(Self::Siv),
            _ => Gcm::new(key).map(Self::Gcm),
        }
    }

    /// How many bytes longer a ciphertext is than its value.
    pub fn overhead(algorithm: Algorithm) -> usize {
        if algorithm == Algorithm::Aes256Siv { 16 } else { 28 }
    }

    /// Appends the ciphertext to `out`. It opens only with the same associated data, `aad`.
    #[inline(always)]
    pub fn seal(&self, aad: &[u8], plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Gcm(gcm) => gcm.seal(aad, plaintext, out),
            Self::Siv(siv) => siv.seal(aad, plaintext, out),
        }
    }

    /// Appends the plaintext to `out`.
    #[inline]
    pub fn open(&self, aad: &[u8], sealed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        match self {
            Self::Gcm(gcm) => gcm.open(aad, sealed, out),
            Self::Siv(siv) => siv.open(aad, sealed, out),
        }
    }

    /// Returns the part of `sealed` that then holds the plaintext.
    #[inline(always)]
    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        match self {
            Self::Gcm(gcm) => gcm.open_in_place(sealed),
            Self::Siv(siv) => siv.open_in_place(sealed),
        }
    }
}

/// The Protobuf tag and the length of the key's bytes in Tink's message.
fn tink_layout(algorithm: Algorithm) -> Result<(u8, u8)> {
    match algorithm {
        Algorithm::Aes128Gcm => Ok((0x1a, 16)),
        Algorithm::Aes256Gcm => Ok((0x1a, 32)),
        Algorithm::Aes256Siv => Ok((0x12, 64)),
        other => Err(Error::new(ErrorKind::Unsupported, format!("there is no cipher for {other}"))),
    }
}

#[cold]
pub(crate) fn failure(message: &str) -> Error {
    Error::new(ErrorKind::Encryption, message)
}

#[cold]
pub(crate) fn too_short() -> Error {
    failure("the value is too short to be ciphertext")
}

#[cold]
fn too_large() -> Error {
    failure("the value is too large to encrypt")
}

#[cold]
fn not_authentic() -> Error {
    failure("the value was altered, or made with another key")
}

#[cfg(test)]
fn hex(digits: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}
