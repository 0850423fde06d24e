//! Finds every line end and every *mark* (a quote, say, or a separator) in one pass of vector
//! instructions, so that a matcher steps from mark to mark and never looks at the bytes between.

use super::search::{equal, window};

/// The two bytes that are marks.
pub type Marks = [u8; 2];

/// Small enough that the text is still in the first-level cache when it is parsed.
const CHUNK: usize = 8 << 10;

#[derive(Clone, Copy)]
pub struct Line<'a, 'index> {
    /// The line and what surrounds it, which lets a search read a whole vector at its end.
    pub bytes: &'a [u8],
    pub start: usize,
    /// Before the line end, CRLF included.
    pub end: usize,
    /// Places in `bytes`, ascending.
    pub marks: &'index [u32],
}

impl<'a> Line<'a, '_> {
    pub fn unmarked(text: &'a [u8]) -> Self {
        Self { bytes: text, start: 0, end: text.len(), marks: &[] }
    }

    #[inline(always)]
    pub fn text(&self) -> &'a [u8] {
        self.between(self.start, self.end)
    }

    #[inline(always)]
    pub fn between(&self, start: usize, end: usize) -> &'a [u8] {
        self.bytes.get(start..end).unwrap_or_default()
    }

    /// Zero outside the text.
    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }
}

/// The vectors only grow; `ends[..lines]` and the marks that those count are current.
#[derive(Default)]
pub struct Index {
    marks: Vec<u32>,
    ends: Vec<End>,
    lines: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct End {
    at: u32,
    marks_before: u32,
}

impl Index {
    /// Indexes the first lines of `bytes`, at least one, and returns their length. `None` if the
    /// first is longer than `limit`.
    pub fn advance(&mut self, bytes: &[u8], marks: Marks, limit: usize) -> Option<usize> {
        let mut length = bytes.len().min(CHUNK);
        let mut count = self.fill(&bytes[..length], marks);
        if let Some(last) = self.ends[..self.lines].last() {
            return Some(last.at as usize + 1);
        }
        if length < bytes.len() {
            length = memchr::memchr(b'\n', bytes).unwrap_or(bytes.len());
            if length > limit {
                return None;
            }
            count = self.fill(&bytes[..length], marks);
        }
        self.ends[0] = End { at: length as u32, marks_before: count as u32 };
        self.lines = 1;
        Some(bytes.len().min(length + 1))
    }

    /// The lines that `advance` found in the same `bytes`.
    #[inline(always)]
    pub fn lines<'a>(&self, bytes: &'a [u8]) -> impl Iterator<Item = Line<'a, '_>> {
        let (mut next, mut first_mark) = (0, 0);
        self.ends[..self.lines].iter().map(move |&End { at, marks_before }| {
            let (start, at, last_mark) = (next, at as usize, marks_before as usize);
            let marks = &self.marks[first_mark..last_mark];
            (next, first_mark) = (at + 1, last_mark);
            let is_crlf = at > start && bytes.get(at - 1) == Some(&b'\r');
            Line { bytes, start, end: at - usize::from(is_crlf), marks }
        })
    }

    /// All of `text` as one line, whatever it holds.
    pub fn whole<'a>(&mut self, text: &'a [u8], marks: Marks) -> Line<'a, '_> {
        let count = self.fill(text, marks);
        Line { marks: &self.marks[..count], ..Line::unmarked(text) }
    }

    /// Returns the number of marks.
    fn fill(&mut self, text: &[u8], marks: Marks) -> usize {
        #[cfg(target_arch = "x86_64")]
        if let Some(count) = x86::fill(self, text, marks) {
            return count;
        }
        self.fill_portably(text, marks)
    }

    fn fill_portably(&mut self, text: &[u8], [one, other]: Marks) -> usize {
        self.fill_with(text, list_bits, |group| {
            let quarters = group.as_chunks().0.iter().rev();
            quarters.fold((0, 0), |(marks, ends), quarter| {
                let found = equal(quarter, one) | equal(quarter, other);
                (marks << 16 | u64::from(found), ends << 16 | u64::from(equal(quarter, b'\n')))
            })
        })
    }

    /// `masks` gives the bits of the marks and of the line ends in 64 bytes, and `list` writes the
    /// places of a mask's bits.
    #[inline(always)]
    fn fill_with(
        &mut self,
        text: &[u8],
        list: impl Fn(u64, u32, &mut [u32; 64]),
        masks: impl Fn(&[u8; 64]) -> (u64, u64),
    ) -> usize {
        let room = text.len() + 64;
        if self.marks.len() < room {
            self.marks.resize(room, 0);
            self.ends.resize(room, End::default());
        }
        let (all_marks, all_ends) = (self.marks.as_mut_slice(), self.ends.as_mut_slice());
        let (mut count, mut lines) = (0, 0);
        for at in (0..text.len()).step_by(64) {
            let padded;
            let (marks, mut ends) = masks(match text[at..].first_chunk() {
                Some(group) => group,
                None => {
                    padded = window(text, at);
                    &padded
                }
            });
            list(marks, at as u32, all_marks[count..].first_chunk_mut().expect("room was made"));
            // Writing an end whether or not there is one spares a branch that cannot be predicted.
            loop {
                let before = ends.wrapping_sub(1) & !ends;
                all_ends[lines] = End {
                    at: at as u32 + ends.trailing_zeros(),
                    marks_before: count as u32 + (marks & before).count_ones(),
                };
                lines += usize::from(ends != 0);
                ends &= ends.wrapping_sub(1);
                if ends == 0 {
                    break;
                }
            }
            count += marks.count_ones() as usize;
        }
        self.lines = lines;
        count
    }
}

/// Writes six places at a time, wanted or not, as six nearly always suffice.
#[inline(always)]
fn list_bits(mut bits: u64, base: u32, places: &mut [u32; 64]) {
    for batch in places.chunks_mut(6) {
        for place in batch {
            *place = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{Index, Marks, list_bits};

    pub fn fill(index: &mut Index, text: &[u8], marks: Marks) -> Option<usize> {
        // SAFETY: the processor has the features.
        has_avx2().then(|| unsafe { fill_avx2(index, text, marks) })
    }

    fn has_avx2() -> bool {
        is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn fill_avx2(index: &mut Index, text: &[u8], [one, other]: Marks) -> usize {
        let equal = |half, byte: u8| _mm256_cmpeq_epi8(half, _mm256_set1_epi8(byte as i8));
        let bits = |half| u64::from(_mm256_movemask_epi8(half) as u32);
        let marks = |half| bits(_mm256_or_si256(equal(half, one), equal(half, other)));
        let ends = |half| bits(equal(half, b'\n'));
        index.fill_with(text, list_bits, |group| {
            // SAFETY: any 64 bytes are two vectors.
            let [low, high] = unsafe { std::mem::transmute::<[u8; 64], [__m256i; 2]>(*group) };
            (marks(low) | marks(high) << 32, ends(low) | ends(high) << 32)
        })
    }
}
