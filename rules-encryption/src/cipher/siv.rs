//! AES-SIV (RFC 5297) as IV ‖ body.

use aes_gcm::aes::Aes256Enc;
use aes_siv::{KeyInit, siv::CmacSiv};
use kafka_contracts_serdes::Result;
use zeroize::Zeroizing;

use super::{failure, not_authentic, too_large, too_short};

const IV_LEN: usize = 16;

/// As in Tink, the associated data is one component even when it is empty, which differs from none.
pub struct Siv(Box<Zeroizing<[u8; 64]>>);

impl Siv {
    pub fn new(key: &[u8]) -> Result<Self> {
        let mut stored = Box::new(Zeroizing::new([0; 64]));
        if key.len() != stored.len() {
            return Err(failure("an AES-SIV key must have 64 bytes"));
        }
        stored.copy_from_slice(key);
        Ok(Self(stored))
    }

    pub fn seal(&self, aad: &[u8], plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.reserve(IV_LEN + plaintext.len());
        out.extend_from_slice(&[0; IV_LEN]);
        out.extend_from_slice(plaintext);
        let (iv, body) = out[start..].split_at_mut(IV_LEN);
        let tag = self.expand().encrypt_inout_detached([aad], body.into());
        iv.copy_from_slice(&tag.map_err(|_| too_large())?);
        Ok(())
    }

    pub fn open(&self, aad: &[u8], sealed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (iv, body) = sealed.split_first_chunk().ok_or_else(too_short)?;
        let start = out.len();
        out.extend_from_slice(body);
        self.decrypt(iv, aad, &mut out[start..])
    }

    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        let (iv, body) = sealed.split_first_chunk_mut().ok_or_else(too_short)?;
        self.decrypt(iv, &[], body)?;
        Ok(body)
    }

    fn decrypt(&self, iv: &[u8; IV_LEN], aad: &[u8], body: &mut [u8]) -> Result<()> {
        let opened = self.expand().decrypt_inout_detached([aad], body.into(), iv.into());
        opened.map_err(|_| not_authentic())
    }

    /// The crate's cipher needs `&mut` and is not `Clone`, so each value gets its own. SIV only
    /// runs AES forwards, and `Aes256Enc` spares it the inverse key schedule.
    fn expand(&self) -> CmacSiv<Aes256Enc> {
        CmacSiv::new((&**self.0).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cipher::hex;

    /// The vectors of RFC 5297 have other keys and headers than Tink's, so these are from OpenSSL.
    #[test]
    fn ciphertexts_equal_those_of_openssl_with_one_empty_header() {
        let vectors = [
            ("", "6ff5b8ef53fc365606cd3ea047374885"),
            ("hello world", "1dce5df7ac48c6edaeb5ed516c5b9e9c47ed1b1c3e3fffe6d55bff"),
            (
                "0123456789abcdef",
                "8ba03311101c886db60895317baa3c19da4ec84035679393050180b7899f3fdd",
            ),
            (
                "more than two blocks of plain text",
                "2e094e30cc7c77dff0091fb3770e6d257761184716123e1dcf063b6b41b71a03285f064e31a22a78\
             8dca7bc1704231884ce9",
            ),
        ];
        let siv = Siv::new(&Vec::from_iter(0..64)).unwrap();
        for (plaintext, expected) in vectors {
            let (mut sealed, mut opened) = (Vec::new(), Vec::new());
            siv.seal(&[], plaintext.as_bytes(), &mut sealed).unwrap();
            assert_eq!(sealed, hex(expected));
            siv.open(&[], &sealed, &mut opened).unwrap();
            assert_eq!(opened, plaintext.as_bytes());
            sealed[0] ^= 1;
            assert!(siv.open_in_place(&mut sealed).is_err());
        }
    }
}
