//! The ciphers with nothing around them but the nonce and base64.

use std::hint::black_box;

use aes_gcm::{AeadInOut, Aes128Gcm, Aes256Gcm, KeyInit};
use aes_siv::siv::Aes256Siv;
use aws_lc_rs::aead::{AES_128_GCM, AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use base64_simd::STANDARD;
use kafka_contracts::kms::Algorithm;
use rand::{Rng, rngs::StdRng};

const KEY_BYTE: u8 = 7;

/// A cipher called directly, with reused buffers and the same wire format.
pub struct Bare {
    pub backend: &'static str,
    cipher: BareCipher,
    random: StdRng,
    bytes: Vec<u8>,
    /// The last result.
    pub text: String,
}

enum BareCipher {
    AwsLc(LessSafeKey),
    Gcm128(Box<Aes128Gcm>),
    Gcm256(Box<Aes256Gcm>),
    Siv(Box<Aes256Siv>),
}

impl Bare {
    pub fn all(algorithm: Algorithm) -> Vec<Self> {
        let key = key_of(algorithm);
        let aws_lc = |of| BareCipher::AwsLc(LessSafeKey::new(UnboundKey::new(of, &key).unwrap()));
        let ciphers = match algorithm {
            Algorithm::Aes128Gcm => vec![
                ("aws-lc-rs", aws_lc(&AES_128_GCM)),
                ("aes-gcm", BareCipher::Gcm128(Aes128Gcm::new_from_slice(&key).unwrap().into())),
            ],
            Algorithm::Aes256Gcm => vec![
                ("aws-lc-rs", aws_lc(&AES_256_GCM)),
                ("aes-gcm", BareCipher::Gcm256(Aes256Gcm::new_from_slice(&key).unwrap().into())),
            ],
            _ => {
                vec![("aes-siv", BareCipher::Siv(Aes256Siv::new_from_slice(&key).unwrap().into()))]
            }
        };
        let ready = |(backend, cipher)| {
            let (bytes, text) = Default::default();
            Self { backend, cipher, random: rand::make_rng(), bytes, text }
        };
        ciphers.into_iter().map(ready).collect()
    }

    /// AES-256-GCM under `key`.
    pub fn aws_lc(key: &[u8]) -> Self {
        let cipher =
            BareCipher::AwsLc(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key).unwrap()));
        Self { cipher, ..Self::all(Algorithm::Aes256Gcm).remove(0) }
    }

    pub fn seal(&mut self, plain: &str) {
        let (plain, bytes, mut nonce) = (black_box(plain.as_bytes()), &mut self.bytes, [0; 12]);
        bytes.clear();
        if !matches!(self.cipher, BareCipher::Siv(_)) {
            self.random.fill_bytes(&mut nonce);
            bytes.extend_from_slice(&nonce);
        }
        match &mut self.cipher {
            BareCipher::AwsLc(key) => {
                let nonce = Nonce::assume_unique_for_key(nonce);
                key.seal_out_of_place_append(nonce, Aad::empty(), plain, &[], bytes).unwrap();
            }
            BareCipher::Gcm128(key) => seal_after_nonce(&**key, plain, bytes),
            BareCipher::Gcm256(key) => seal_after_nonce(&**key, plain, bytes),
            BareCipher::Siv(key) => {
                bytes.extend_from_slice(&[0; 16]);
                bytes.extend_from_slice(plain);
                let iv = key.encrypt_inout_detached([b""], (&mut bytes[16..]).into()).unwrap();
                bytes[..16].copy_from_slice(&iv);
            }
        }
        self.text.clear();
        STANDARD.encode_append(bytes, black_box(&mut self.text));
    }

    pub fn open(&mut self, sealed: &str) {
        let mut text = std::mem::take(&mut self.text);
        self.decrypt(sealed).clone_into(black_box(&mut text));
        self.text = text;
    }

    #[inline]
    pub fn decrypt(&mut self, sealed: &str) -> &str {
        let bytes = &mut self.bytes;
        bytes.clear();
        STANDARD.decode_append(black_box(sealed), bytes).unwrap();
        let plain = match &mut self.cipher {
            BareCipher::AwsLc(key) => {
                let (nonce, rest) = bytes.split_first_chunk_mut().unwrap();
                key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), rest).unwrap()
            }
            BareCipher::Gcm128(key) => open_after_nonce(&**key, bytes),
            BareCipher::Gcm256(key) => open_after_nonce(&**key, bytes),
            BareCipher::Siv(key) => {
                let (iv, body) = bytes.split_first_chunk_mut::<16>().unwrap();
                key.decrypt_inout_detached([b""], body.into(), &(*iv).into()).unwrap();
                body
            }
        };
        str::from_utf8(plain).unwrap()
    }
}

fn seal_after_nonce(key: &impl AeadInOut, plain: &[u8], bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(plain);
    let (nonce, body) = bytes.split_at_mut(12);
    let tag = key.encrypt_inout_detached((&*nonce).try_into().unwrap(), &[], body.into());
    bytes.extend_from_slice(&tag.unwrap());
}

fn open_after_nonce<'a>(key: &impl AeadInOut, bytes: &'a mut [u8]) -> &'a mut [u8] {
    let (nonce, rest) = bytes.split_at_mut(12);
    let (body, tag) = rest.split_at_mut(rest.len() - 16);
    let (nonce, tag) = ((&*nonce).try_into().unwrap(), (&*tag).try_into().unwrap());
    key.decrypt_inout_detached(nonce, &[], body.into(), tag).unwrap();
    body
}

pub fn key_of(algorithm: Algorithm) -> Vec<u8> {
    let length = match algorithm {
        Algorithm::Aes128Gcm => 16,
        Algorithm::Aes256Gcm => 32,
        _ => 64,
    };
    vec![KEY_BYTE; length]
}
