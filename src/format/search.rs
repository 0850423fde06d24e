//! Searches within a field, where the call to a library's `memchr` would cost more than the search.

/// The `N` bytes from `at` on, padded with zeros past the end.
#[inline(always)]
pub fn window<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn padded<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0))
    }
    match bytes.get(at..at + N).and_then(<[u8]>::first_chunk) {
        Some(window) => *window,
        None => padded(bytes, at),
    }
}

/// The place of the first of `needles` in `bytes[from..end]`, or else `end`.
#[inline(always)]
pub fn find<const N: usize>(bytes: &[u8], from: usize, end: usize, needles: [u8; N]) -> usize {
    let mut at = from;
    loop {
        let window = window(bytes, at);
        let found = needles.iter().fold(0, |found, &needle| found | equal(&window, needle));
        if found != 0 {
            return end.min(at + found.trailing_zeros() as usize);
        }
        at += window.len();
        if at >= end {
            return end;
        }
    }
}

/// How many digits `text` starts with.
#[inline]
pub fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// Whether `text` starts with `shape`, in which `0` stands for any digit.
#[inline]
pub fn starts_like<const N: usize>(text: &[u8], shape: &[u8; N]) -> bool {
    let fits = |(&byte, &wanted): (&u8, &u8)| {
        if wanted == b'0' { byte.is_ascii_digit() } else { byte == wanted }
    };
    text.first_chunk::<N>().is_some_and(|start| start.iter().zip(shape).all(fits))
}

/// One bit for each byte of `window` that equals `needle`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn equal(window: &[u8; 16], needle: u8) -> u32 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    // SAFETY: every x86-64 processor has SSE2, and the load reads exactly the window.
    unsafe {
        let window = _mm_loadu_si128(window.as_ptr().cast());
        _mm_movemask_epi8(_mm_cmpeq_epi8(window, _mm_set1_epi8(needle as i8))) as u32
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub use equal_by_arithmetic as equal;

/// [`equal`] for any processor, eight bytes at a time.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub fn equal_by_arithmetic(window: &[u8; 16], needle: u8) -> u32 {
    const LOW_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    const GATHER_HIGH_BITS: u64 = 0x0002_0408_1020_4081;
    let half = |word: u64| {
        let difference = word ^ u64::from_le_bytes([needle; 8]);
        let is_zero = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
        (is_zero.wrapping_mul(GATHER_HIGH_BITS) >> 56) as u32
    };
    let both = u128::from_le_bytes(*window);
    half(both as u64) | half((both >> 64) as u64) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_and_portable_searches_agree_with_a_plain_loop() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let needle = rng.u8(1..);
            let near = [needle, needle ^ 0x80, needle ^ 1, 0, 0xff, 0x80, 0x7f, b'a'];
            let bytes: Vec<u8> = (0..rng.usize(..60)).map(|_| near[rng.usize(..8)]).collect();
            let end = rng.usize(..=bytes.len());
            let from = rng.usize(..=end);
            let first = (from..end).find(|&at| bytes[at] == needle).unwrap_or(end);
            assert_eq!(find(&bytes, from, end, [needle]), first);

            let window = window(&bytes, from);
            let bits: u32 = (0..16).map(|bit| u32::from(window[bit] == needle) << bit).sum();
            assert_eq!(equal(&window, needle), bits);
            assert_eq!(equal_by_arithmetic(&window, needle), bits);
        }
    }
}
