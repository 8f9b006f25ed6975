//! AES-GCM as nonce ‖ body ‖ tag, on either of two backends.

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

    #[inline(always)]
    pub fn seal(&self, aad: &[u8], plaintext: &[u8], out: &mut Vec<u8>) -> Result<()> {
        self.seal_with(nonce::next()?, aad, plaintext, out)
    }

    #[inline(always)]
    fn seal_with(
        &self,
        nonce: [u8; NONCE_LEN],
        aad: &[u8],
        plaintext: &[u8],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        out.extend_from_slice(&nonce);
        self.0.seal(nonce, aad, plaintext, out).ok_or_else(too_large)
    }

    #[inline]
    pub fn open(&self, aad: &[u8], sealed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let (nonce, rest) = sealed.split_first_chunk().ok_or_else(too_short)?;
        let (body, tag) = rest.split_last_chunk().ok_or_else(too_short)?;
        let start = out.len();
        out.extend_from_slice(body);
        self.0.open(*nonce, aad, &mut out[start..], tag).ok_or_else(not_authentic)
    }

    #[inline(always)]
    pub fn open_in_place<'a>(&self, sealed: &'a mut [u8]) -> Result<&'a [u8]> {
        let (nonce, rest) = sealed.split_first_chunk_mut().ok_or_else(too_short)?;
        let (body, tag) = rest.split_last_chunk_mut().ok_or_else(too_short)?;
        self.0.open(*nonce, &[], body, tag).ok_or_else(not_authentic)?;
        Ok(body)
    }
}

/// An implementation of the cipher itself.
pub trait Backend: Sized {
    fn new(key: &[u8]) -> Option<Self>;

    /// Appends body and tag to `out`.
    fn seal(
        &self,
        nonce: [u8; NONCE_LEN],
        aad: &[u8],
        plaintext: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<()>;

    fn open(
        &self,
        nonce: [u8; NONCE_LEN],
        aad: &[u8],
        body: &mut [u8],
        tag: &[u8; TAG_LEN],
    ) -> Option<()>;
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

        #[inline(always)]
        fn seal(
            &self,
            nonce: [u8; NONCE_LEN],
            aad: &[u8],
            plaintext: &[u8],
            out: &mut Vec<u8>,
        ) -> Option<()> {
            let nonce = Nonce::assume_unique_for_key(nonce);
            self.0.seal_out_of_place_append(nonce, Aad::from(aad), plaintext, &[], out).ok()
        }

        #[inline]
        fn open(
            &self,
            nonce: [u8; NONCE_LEN],
            aad: &[u8],
            body: &mut [u8],
            tag: &[u8; TAG_LEN],
        ) -> Option<()> {
            let nonce = Nonce::assume_unique_for_key(nonce);
            self.0.open_in_place_separate_tag(nonce, Aad::from(aad), tag, body).ok().map(drop)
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

        #[inline(always)]
        fn seal(
            &self,
            nonce: [u8; NONCE_LEN],
            aad: &[u8],
            plaintext: &[u8],
            out: &mut Vec<u8>,
        ) -> Option<()> {
            let start = out.len();
            out.extend_from_slice(plaintext);
            let (nonce, body) = (&nonce.into(), (&mut out[start..]).into());
            let tag = match self {
                Self::Aes128(key) => key.encrypt_inout_detached(nonce, aad, body),
                Self::Aes256(key) => key.encrypt_inout_detached(nonce, aad, body),
            };
            out.extend_from_slice(&tag.ok()?);
            Some(())
        }

        #[inline]
        fn open(
            &self,
            nonce: [u8; NONCE_LEN],
            aad: &[u8],
            body: &mut [u8],
            tag: &[u8; TAG_LEN],
        ) -> Option<()> {
            let (nonce, body, tag) = (&nonce.into(), body.into(), tag.into());
            match self {
                Self::Aes128(key) => key.decrypt_inout_detached(nonce, aad, body, tag).ok(),
                Self::Aes256(key) => key.decrypt_inout_detached(nonce, aad, body, tag).ok(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::{pure::Pure, *};
    use crate::cipher::hex;

    const MESSAGE: &str = "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c9595680953\
             2fcf0e2449a6b525b16aedf5aa0de657ba637b391aafd255";
    /// Key, nonce, plaintext, body and tag: cases 1 to 3 and 13 to 15 of the GCM specification.
    const VECTORS: [[&str; 4]; 6] = [
        [
            "00000000000000000000000000000000",
            "000000000000000000000000",
            "",
            "58e2fccefa7e3061367f1d57a4e7455a",
        ],
        [
            "00000000000000000000000000000000",
            "000000000000000000000000",
            "00000000000000000000000000000000",
            "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf",
        ],
        [
            "feffe9928665731c6d6a8f9467308308",
            "cafebabefacedbaddecaf888",
            MESSAGE,
            "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e21d514b25466931c\
             7d8f6a5aac84aa051ba30b396a0aac973d58e091473f59854d5c2af327cd64a62cf35abd2ba6fab4",
        ],
        [
            "0000000000000000000000000000000000000000000000000000000000000000",
            "000000000000000000000000",
            "",
            "530f8afbc74536b9a963b4f1c4cb738b",
        ],
        [
            "0000000000000000000000000000000000000000000000000000000000000000",
            "000000000000000000000000",
            "00000000000000000000000000000000",
            "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919",
        ],
        [
            "feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308",
            "cafebabefacedbaddecaf888",
            MESSAGE,
            "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa8cb08e48590dbb3d\
             a7b08b1056828838c5f61e6393ba7a0abcc9f662898015adb094dac5d93471bdec1a502270e3cc6c",
        ],
    ];

    fn sealed<B: Backend>(key: &[u8], nonce: [u8; NONCE_LEN], plaintext: &[u8]) -> Vec<u8> {
        let gcm = Gcm::<B>::on_backend(key).unwrap();
        let (mut sealed, mut opened) = (Vec::new(), Vec::new());
        gcm.seal_with(nonce, &[], plaintext, &mut sealed).unwrap();
        gcm.open(&[], &sealed, &mut opened).unwrap();
        assert_eq!(opened, plaintext);
        assert_eq!(gcm.open_in_place(&mut sealed.clone()).unwrap(), plaintext);
        sealed
    }

    #[test]
    fn both_backends_give_the_published_vectors() {
        for [key, nonce, plaintext, rest] in VECTORS.map(|vector| vector.map(hex)) {
            let expected = [&nonce[..], &rest].concat();
            let nonce = nonce.try_into().unwrap();
            assert_eq!(sealed::<Selected>(&key, nonce, &plaintext), expected);
            assert_eq!(sealed::<Pure>(&key, nonce, &plaintext), expected);
        }
    }

    #[cfg(feature = "aws-lc")]
    #[test]
    fn the_backends_agree_at_every_length() {
        let mut random = StdRng::seed_from_u64(5);
        for length in (0..300).chain([4095, 4096, 65_537]) {
            let (mut key, mut nonce) = (vec![0; 16 << (length % 2)], [0; NONCE_LEN]);
            let mut plaintext = vec![0; length];
            for bytes in [&mut key[..], &mut nonce, &mut plaintext] {
                random.fill_bytes(bytes);
            }
            let pure = sealed::<Pure>(&key, nonce, &plaintext);
            assert_eq!(sealed::<aws_lc::AwsLc>(&key, nonce, &plaintext), pure);
        }
    }

    #[test]
    fn both_backends_refuse_a_changed_bit_a_cut_and_a_key_of_another_size() {
        fn check<B: Backend>() {
            let mut key = [0; 32];
            StdRng::seed_from_u64(6).fill_bytes(&mut key);
            let good = sealed::<B>(&key, [1; NONCE_LEN], b"some plaintext");
            let gcm = Gcm::<B>::on_backend(&key).unwrap();
            for bit in 0..good.len() * 8 {
                let mut changed = good.clone();
                changed[bit / 8] ^= 1 << (bit % 8);
                assert!(gcm.open(&[], &changed, &mut Vec::new()).is_err());
                assert!(gcm.open_in_place(&mut changed).is_err());
                assert!(gcm.open(&[], &good[..bit / 8], &mut Vec::new()).is_err());
            }
            assert!([0, 15, 24, 64].iter().all(|&size| B::new(&vec![0; size]).is_none()));
        }
        check::<Selected>();
        check::<Pure>();
    }
}
