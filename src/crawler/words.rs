//! Finds the words of a user agent, eight bytes at a time.

/// A run of ASCII letters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Word {
    pub start: usize,
    pub end: usize,
}

impl Word {
    /// The same for a word in any case: its letters if it has eight at most, and else a hash.
    #[inline]
    pub fn key(self, text: &[u8]) -> u64 {
        let lower = |start| eight_bytes(text, start) | every_byte(0x20);
        match self.len() {
            length @ ..=8 => lower(self.start) << (64 - 8 * length),
            length => {
                let tail = lower(self.end - 8).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                (lower(self.start) ^ tail).rotate_left(length as u32)
            }
        }
    }

    #[inline]
    pub fn key_of(word: &[u8]) -> u64 {
        Self { start: 0, end: word.len() }.key(word)
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }
}

pub struct Words<'a> {
    text: &'a [u8],
    /// Where the 64 bytes that `edges` describes begin.
    window: usize,
    /// A bit for each byte not yet visited at which a word starts, or before which one ends.
    edges: u64,
    ends_in_letter: bool,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut words = Self { text, window: 0, edges: 0, ends_in_letter: false };
        words.find_edges();
        words
    }

    fn find_edges(&mut self) {
        let mut letters = 0;
        for offset in (0..self.text.len().saturating_sub(self.window).min(64)).step_by(8) {
            letters |= letter_bits(eight_bytes(self.text, self.window + offset)) << offset;
        }
        self.edges = letters ^ (letters << 1 | u64::from(self.ends_in_letter));
        self.ends_in_letter = letters >> 63 == 1;
    }

    #[inline]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.window + 64 > self.text.len() {
                return None;
            }
            self.window += 64;
            self.find_edges();
        }
        let edge = self.window + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl Iterator for Words<'_> {
    type Item = Word;

    #[inline]
    fn next(&mut self) -> Option<Word> {
        Some(Word { start: self.next_edge()?, end: self.next_edge()? })
    }
}

/// Case does not matter, and IIS logs a space as a plus.
#[inline]
pub fn fold(byte: u8) -> u8 {
    if byte == b'+' { b' ' } else { byte.to_ascii_lowercase() }
}

const fn every_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Zeros stand in for bytes past the end.
#[inline]
fn eight_bytes(text: &[u8], start: usize) -> u64 {
    match (text[start..].first_chunk(), text.last_chunk()) {
        (Some(&bytes), _) => u64::from_le_bytes(bytes),
        (None, Some(&last)) => u64::from_le_bytes(last) >> (8 * (start + 8 - text.len())),
        (None, None) => text[start..].iter().rfold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    }
}

/// One bit for each of eight bytes, set for a letter.
#[inline]
fn letter_bits(bytes: u64) -> u64 {
    let lower = (bytes | every_byte(0x20)) & every_byte(0x7f);
    let from_a = lower + every_byte(0x80 - b'a');
    let past_z = lower + every_byte(0x7f - b'z');
    let top_bits = from_a & !past_z & !bytes & every_byte(0x80);
    top_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn words_and_keys_agree_with_a_plain_split(
            text in prop::collection::vec(prop_oneof![b'a'..=b'z', b'@'..=b'[', any::<u8>()], 0..200)
        ) {
            let expected: Vec<_> =
                text.split(|byte| !byte.is_ascii_alphabetic()).filter(|run| !run.is_empty()).collect();
            let found: Vec<_> = Words::new(&text).map(|word| &text[word.start..word.end]).collect();
            prop_assert_eq!(found, expected);
            for word in Words::new(&text) {
                let alone = text[word.start..word.end].to_ascii_uppercase();
                prop_assert_eq!(word.key(&text), Word::key_of(&alone));
            }
        }
    }
}
