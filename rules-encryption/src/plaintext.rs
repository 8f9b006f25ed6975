//! Tells a value that a writer left in clear from damaged ciphertext.
//!
//! Ciphertext is random bytes of a least length, in base64 where it is a string. A value counts as
//! plaintext only if no small change to such bytes explains it.

/// So many characters or bytes of a ciphertext may have been changed or cut off.
const DAMAGE: usize = 2;
/// With fewer characters, a mix of upper and lower case says nothing.
const SHORTEST_RANDOM_TEXT: usize = 20;

/// What every ciphertext of a rule has.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The bytes that the cipher adds to a value.
    pub overhead: usize,
    /// Whether a zero and a key version come first.
    pub has_version: bool,
}

/// How unlikely it must be that random bytes look like the value.
#[derive(Clone, Copy)]
pub enum Doubt {
    /// No key was tried, so the value may be a whole ciphertext: one in 2^36.
    Untried,
    /// The key did not open it, so it would have to be damaged as well: one in 2^20.
    NotAuthentic,
}

impl Layout {
    pub fn is_clear_text(self, text: &str, doubt: Doubt) -> bool {
        let count = |class: fn(&char) -> bool| text.chars().filter(class).count();
        let length = text.chars().count();
        let foreign = length - count(is_base64);
        // What is not base64 would have to be damaged ciphertext, whether or not a key was tried.
        let doubt = if foreign > 0 { Doubt::NotAuthentic } else { doubt };
        // Ciphertext stays recognisable when it is cut in half, wrapped or made safe for URLs.
        let looks_random = length >= SHORTEST_RANDOM_TEXT
            && foreign - count(|it| matches!(it, '-' | '_' | '\r' | '\n')) <= DAMAGE
            && count(char::is_ascii_uppercase).min(count(char::is_ascii_lowercase)) >= length / 6;
        let is_short = length + DAMAGE < (self.overhead * 4).div_ceil(3);
        let lacks_version =
            self.has_version && text.chars().take(4).filter(|it| *it != 'A').count() > DAMAGE;
        !looks_random && (is_short || foreign > DAMAGE || lacks_version)
            || self.has_narrow_alphabet(text, doubt)
    }

    pub fn is_clear_bytes(self, bytes: &[u8], doubt: Doubt) -> bool {
        let is_readable = |it: char| !it.is_control() || it.is_ascii_whitespace();
        // Each figure is the logarithm of the chance that a random byte continues such a text.
        let bits_per_byte = match str::from_utf8(bytes) {
            Ok(text) if !text.chars().all(is_readable) => 0.0,
            Ok(text) if text.is_ascii() => 1.37,
            Ok(_) => 1.1,
            Err(_) => 0.0,
        };
        bytes.len() + DAMAGE < self.overhead
            || self.has_version && !bytes.iter().take(DAMAGE + 1).any(|byte| *byte == 0)
            || doubt.is_removed_by(bytes.len(), bits_per_byte)
    }

    /// Whether the text uses too few of base64's 64 characters to be random.
    fn has_narrow_alphabet(self, text: &str, doubt: Doubt) -> bool {
        type Class = fn(&u8) -> bool;
        let alphabets: [(f64, Class); 7] = [
            (10.0, u8::is_ascii_digit),
            (16.0, |it| it.is_ascii_hexdigit() && !it.is_ascii_uppercase()),
            (22.0, u8::is_ascii_hexdigit),
            (26.0, |it| !it.is_ascii_uppercase() && !it.is_ascii_digit()),
            (26.0, |it| !it.is_ascii_lowercase() && !it.is_ascii_digit()),
            (36.0, |it| !it.is_ascii_uppercase()),
            (36.0, |it| !it.is_ascii_lowercase()),
        ];
        // The key version takes seven characters, which are not random.
        let rest = text.bytes().skip(if self.has_version { 7 } else { 0 });
        let symbols = rest.filter(u8::is_ascii_alphanumeric);
        let length = symbols.clone().count().saturating_sub(DAMAGE);
        alphabets.iter().any(|(size, class)| {
            symbols.clone().all(|it| class(&it))
                && doubt.is_removed_by(length, (62.0 / size).log2())
        })
    }
}

impl Doubt {
    fn is_removed_by(self, symbols: usize, bits_each: f64) -> bool {
        let needed = match self {
            Self::Untried => 36.0,
            Self::NotAuthentic => 20.0,
        };
        symbols as f64 * bits_each >= needed
    }
}

fn is_base64(character: &char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '+' | '/' | '=')
}

#[cfg(test)]
mod tests {
    use base64_simd::STANDARD;
    use rand::{Rng, RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    const GCM: Layout = Layout { overhead: 28, has_version: false };
    const SIV: Layout = Layout { overhead: 16, has_version: false };
    const ROTATING: Layout = Layout { overhead: 33, has_version: true };

    #[test]
    fn usual_values_are_plaintext_without_a_key() {
        for layout in [GCM, SIV, ROTATING] {
            for text in [
                "",
                "Alice",
                "https://example.com/users/12345678901234567890/profile",
                "900-11-2233",
                "4111111111111111111111111111111111111111",
                "3f2b8c1e-7a4d-4e0b-9c55-0d1e2f3a4b5c",
                "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
                "firstname.lastname@mail.department.example.com",
                "Flat 4B, 12 Main Street, New York NY 10001, USA",
                "東京都千代田区千代田一丁目一番一号東京都千代田区千代田一丁目一番一号東京都千代田区",
            ] {
                assert!(layout.is_clear_text(text, Doubt::Untried), "{text}");
            }
            for bytes in [&b""[..], &[0, 200, 7], b"a note that is longer than any overhead"] {
                assert!(layout.is_clear_bytes(bytes, Doubt::Untried), "{bytes:?}");
            }
        }
    }

    #[test]
    fn a_short_text_in_bytes_is_plaintext_only_once_the_key_has_refused_it() {
        let verdicts = [Doubt::Untried, Doubt::NotAuthentic];
        assert_eq!(
            verdicts.map(|it| SIV.is_clear_bytes(b"ann.lee@example.com", it)),
            [false, true]
        );
    }

    #[test]
    fn slightly_damaged_ciphertext_is_never_plaintext() {
        let mut random = StdRng::seed_from_u64(7);
        for (layout, extra) in (0..6000).map(|it| ([GCM, SIV, ROTATING][it % 3], it / 3 % 20)) {
            let mut bytes = vec![0; layout.overhead + extra];
            random.fill_bytes(&mut bytes);
            if layout.has_version {
                bytes[..5].copy_from_slice(&[0, 0, 0, 0, 1]);
            }
            let text = STANDARD.encode_to_string(&bytes);
            let (mut changed_text, mut changed_bytes) = (text.clone(), bytes.clone());
            for stray in ["!", " "] {
                let at = random.random_range(0..text.len());
                changed_text.replace_range(at..=at, stray);
                changed_bytes[random.random_range(0..bytes.len())] = b'x';
            }
            let bare = text.trim_end_matches('=');
            for text in [&text, &changed_text, &bare[2..], &bare[..bare.len() - 2]] {
                assert!(!layout.is_clear_text(text, Doubt::NotAuthentic), "{text}");
            }
            for bytes in [&bytes, &changed_bytes, &bytes[2..], &bytes[..bytes.len() - 2]] {
                assert!(!layout.is_clear_bytes(bytes, Doubt::NotAuthentic), "{bytes:?}");
            }
        }
    }

    #[test]
    fn random_base64_is_ambiguous_in_any_spelling() {
        for text in ["q7Zr0KpX3mBv9TnWc2LdYh", "q7Zr-KpX3m_v9TnWc2-dYh5G_sJe8RfUa1NiOo4EwQ"] {
            assert!(!GCM.is_clear_text(text, Doubt::NotAuthentic), "{text}");
        }
    }
}
