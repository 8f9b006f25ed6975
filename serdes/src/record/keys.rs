//! Quick tests on the keys of objects, which are mostly short.

/// One of 64 bits. Keys with different bits differ, and the keys of most objects have different bits.
#[inline(always)]
pub(crate) fn key_bit(key: &[u8]) -> u64 {
    let ends = key.first().zip(key.last()).map_or(0, |(&a, &z)| a as usize * 3 + z as usize);
    1 << ((key.len() * 7 + ends) % 64)
}

/// As `==`, with no call for keys of up to 16 bytes: their two ends overlap, and so are all of them.
#[inline(always)]
pub(crate) fn is_same_key(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn ends_agree<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            8..=16 => ends_agree::<8>(one, other),
            4..8 => ends_agree::<4>(one, other),
            2..4 => ends_agree::<2>(one, other),
            _ => one == other,
        }
}
