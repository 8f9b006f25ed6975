//! AES-SIV (RFC 5297) as IV ‖ body.

use aes_gcm::aes::Aes256Enc;
use aes_siv::{KeyInit, siv::CmacSiv};
use kafka_contracts_serdes::Result;
use zeroize::Zeroizing;

use super::{failure, not_authentic, too_large, too_short};

const IV_LEN: usize = 16;
/// Tink passes its empty associated data as one component, which differs from passing none.
const HEADERS: [&[u8]; 1] = [&[]];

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

    pub fn seal(&self, plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.reserve(IV_LEN + plaintext.len());
        out.extend_from_slice(&[0; IV_LEN]);
        out.extend_from_slice(plaintext);
        let (iv, body) = out[start..].split_at_mut(IV_LEN);
        let tag = self.expand().encrypt_inout_detached(HEADERS, body.into());
        iv.copy_from_slice(&tag.map_err(|_| too_large())?);
        Ok(())
    }

    pub fn open(&self, sealed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (iv, body) = sealed.split_first_chunk().ok_or_else(too_short)?;
        let start = out.len();
        out.extend_from_slice(body);
        self.decrypt(iv, &mut out[start..])
    }

    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        let (iv, body) = sealed.split_first_chunk_mut().ok_or_else(too_short)?;
        self.decrypt(iv, body)?;
        Ok(body)
    }

    fn decrypt(&self, iv: &[u8; IV_LEN], body: &mut [u8]) -> Result<()> {
        let opened = self.expand().decrypt_inout_detached(HEADERS, body.into(), iv.into());
        opened.map_err(|_| not_authentic())
    }

    /// The crate's cipher needs `&mut` and is not `Clone`, so each value gets its own. SIV only
    /// runs AES forwards, and `Aes256Enc` spares it the inverse key schedule.
    fn expand(&self) -> CmacSiv<Aes256Enc> {
        CmacSiv::new((&**self.0).into())
    }
}
