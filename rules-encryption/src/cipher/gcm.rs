//! AES-GCM as nonce ‖ body ‖ tag, with no associated data, on either of two backends.

use kafka_contracts_serdes::Result;

use super::{failure, nonce, not_authentic, too_large, too_short};

pub const NONCE_LEN: usize = 12;
const TAG_LEN: usize = 16;

#[cfg(feature = "aws-lc")]
type Selected = aws_lc::AwsLc;
#[cfg(not(feature = "aws-lc"))]
type Selected = pure::Pure;

/// An expanded key. Both backends wipe it when it is dropped.
pub struct Gcm<B = Selected>(B);

impl Gcm {
    pub fn new(key: &[u8]) -> Result<Self> {
        Self::on_backend(key)
    }
}

impl<B: Backend> Gcm<B> {
    fn on_backend(key: &[u8]) -> Result<Self> {
        B::new(key).map(Self).ok_or_else(|| failure("an AES-GCM key must have 16 or 32 bytes"))
    }

    #[inline]
    pub fn seal(&self, plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.seal_with(nonce::next()?, plaintext, out)
    }

    #[inline]
    fn seal_with(&self, nonce: [u8; NONCE_LEN], plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.reserve(NONCE_LEN + plaintext.len() + TAG_LEN);
        out.extend_from_slice(&nonce);
        self.0.seal(nonce, plaintext, out).ok_or_else(too_large)
    }

    #[inline]
    pub fn open(&self, sealed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (nonce, rest) = sealed.split_first_chunk().ok_or_else(too_short)?;
        let (body, tag) = rest.split_last_chunk().ok_or_else(too_short)?;
        let start = out.len();
        out.extend_from_slice(body);
        self.0.open(*nonce, &mut out[start..], tag).ok_or_else(not_authentic)
    }

    #[inline]
    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        let (nonce, rest) = sealed.split_first_chunk_mut().ok_or_else(too_short)?;
        let (body, tag) = rest.split_last_chunk_mut().ok_or_else(too_short)?;
        self.0.open(*nonce, body, tag).ok_or_else(not_authentic)?;
        Ok(body)
    }
}

/// An implementation of the cipher itself.
pub trait Backend: Sized {
    fn new(key: &[u8]) -> Option<Self>;

    /// Appends body and tag to `out`.
    fn seal(&self, nonce: [u8; NONCE_LEN], plaintext: &[u8], out: &mut Vec<u8>) -> Option<()>;

    fn open(&self, nonce: [u8; NONCE_LEN], body: &mut [u8], tag: &[u8; TAG_LEN]) -> Option<()>;
}

#[cfg(feature = "aws-lc")]
mod aws_lc {
    use aws_lc_rs::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

    use super::{Backend, NONCE_LEN, TAG_LEN};

    pub struct AwsLc(LessSafeKey);

    impl Backend for AwsLc {
        fn new(key: &[u8]) -> Option<Self> {
            let algorithm = if key.len() == 16 { &AES_128_GCM } else { &AES_256_GCM };
            UnboundKey::new(algorithm, key).ok().map(|key| Self(LessSafeKey::new(key)))
        }

        #[inline]
        fn seal(&self, nonce: [u8; NONCE_LEN], plaintext: &[u8], out: &mut Vec<u8>) -> Option<()> {
            let nonce = Nonce::assume_unique_for_key(nonce);
            self.0.seal_out_of_place_append(nonce, Aad::empty(), plaintext, &[], out).ok()
        }

        #[inline]
        fn open(&self, nonce: [u8; NONCE_LEN], body: &mut [u8], tag: &[u8; TAG_LEN]) -> Option<()> {
            let nonce = Nonce::assume_unique_for_key(nonce);
            self.0.open_in_place_separate_tag(nonce, Aad::empty(), tag, body).ok().map(drop)
        }
    }
}

#[cfg(any(test, not(feature = "aws-lc")))]
mod pure {
    use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};

    use super::{Backend, NONCE_LEN, TAG_LEN};

    pub enum Pure {
        Aes128(Box<Aes128Gcm>),
        Aes256(Box<Aes256Gcm>),
    }

    impl Backend for Pure {
        fn new(key: &[u8]) -> Option<Self> {
            Some(match key.len() {
                16 => Self::Aes128(Box::new(Aes128Gcm::new_from_slice(key).ok()?)),
                _ => Self::Aes256(Box::new(Aes256Gcm::new_from_slice(key).ok()?)),
            })
        }

        #[inline]
        fn seal(&self, nonce: [u8; NONCE_LEN], plaintext: &[u8], out: &mut Vec<u8>) -> Option<()> {
            let start = out.len();
            out.extend_from_slice(plaintext);
            let (nonce, body) = (&nonce.into(), (&mut out[start..]).into());
            let tag = match self {
                Self::Aes128(key) => key.encrypt_inout_detached(nonce, &[], body),
                Self::Aes256(key) => key.encrypt_inout_detached(nonce, &[], body),
            };
            out.extend_from_slice(&tag.ok()?);
            Some(())
        }

        #[inline]
        fn open(&self, nonce: [u8; NONCE_LEN], body: &mut [u8], tag: &[u8; TAG_LEN]) -> Option<()> {
            let (nonce, body, tag) = (&nonce.into(), body.into(), tag.into());
            match self {
                Self::Aes128(key) => key.decrypt_inout_detached(nonce, &[], body, tag).ok(),
                Self::Aes256(key) => key.decrypt_inout_detached(nonce, &[], body, tag).ok(),
            }
        }
    }
}
