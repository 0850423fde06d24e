//! Rows by key, in flat arrays so that a new row costs no allocation of its own.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

use super::row::{Row, Wanted};
use crate::memory::{prefetch, reserve};

/// How many look-ups are begun together.
pub const BATCH: usize = 64;
/// This many rows stay in a core's own cache.
const CACHED_ROWS: usize = 2000;

#[derive(Default)]
pub struct Groups {
    /// Seeded at random, because strangers choose the keys.
    hasher: RandomState,
    index: HashTable<Slot>,
    keys: Vec<u8>,
    rows: Vec<(Range<usize>, Row)>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// Kept here so that the index grows without touching the keys.
    hash: u32,
    row: u32,
}

impl Slot {
    /// The table takes its position from a hash's low bits and its tag from the top ones.
    fn spread(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }
}

impl Groups {
    /// The row for `key`, made by `new` if there is none yet.
    #[inline(always)]
    pub fn row(&mut self, key: &[u8], new: impl FnOnce() -> Row) -> &mut Row {
        let hash = self.hash(key);
        let position = self.find(hash, key).unwrap_or_else(|| self.insert(hash, key, new()));
        &mut self.rows[position].1
    }

    /// Fetches the rows of a batch of keys from memory all at once, where looking them up one after
    /// another would wait for each in turn.
    #[inline]
    pub fn expect<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) {
        if self.len() <= CACHED_ROWS {
            return;
        }
        let mut likely = [0; BATCH];
        let count = likely.iter_mut().zip(keys).map(|(hash, key)| *hash = self.hash(key)).count();
        for entry in &mut likely[..count] {
            let slot = self.index.find(Slot::spread(*entry), |slot| slot.hash == *entry);
            *entry = slot.map_or(0, |slot| slot.row);
            self.prefetch_row(*entry as usize);
        }
        likely[..count].iter().for_each(|&position| self.prefetch_key(position as usize));
    }

    #[inline]
    pub fn prefetch_row(&self, position: usize) {
        prefetch(&self.rows[position]);
    }

    /// The row says where its key is, so it should be fetched first.
    #[inline]
    pub fn prefetch_key(&self, position: usize) {
        self.keys.get(self.rows[position].0.start).into_iter().for_each(prefetch);
    }

    #[inline]
    pub fn existing(&mut self, key: &[u8]) -> Option<&mut Row> {
        self.find(self.hash(key), key).map(|position| &mut self.rows[position].1)
    }

    pub fn position(&self, key: &[u8]) -> Option<usize> {
        self.find(self.hash(key), key)
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        hasher.finish() as u32
    }

    #[inline(always)]
    fn find(&self, hash: u32, key: &[u8]) -> Option<usize> {
        let mut slots = self.index.iter_hash(Slot::spread(hash));
        loop {
            let slot = slots.next()?;
            if slot.hash == hash && is_same(self.get(slot.row as usize).0, key) {
                return Some(slot.row as usize);
            }
        }
    }

    #[inline(never)]
    fn insert(&mut self, hash: u32, key: &[u8], row: Row) -> usize {
        let slot = Slot { hash, row: self.rows.len() as u32 };
        self.index.insert_unique(Slot::spread(hash), slot, |slot| Slot::spread(slot.hash));
        reserve(&mut self.rows, 1);
        reserve(&mut self.keys, key.len());
        self.rows.push((self.keys.len()..self.keys.len() + key.len(), row));
        self.keys.extend_from_slice(key);
        slot.row as usize
    }

    pub fn clear(&mut self) {
        self.index.clear();
        self.keys.clear();
        self.rows.clear();
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> (&[u8], &Row) {
        let (key, row) = &self.rows[position];
        (&self.keys[key.clone()], row)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Row)> {
        (0..self.len()).map(|position| self.get(position))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&[u8], &mut Row)> {
        self.rows.iter_mut().map(|(key, row)| (&self.keys[key.clone()], row))
    }

    /// Readies the rows' minutes for questions.
    pub fn settle(&mut self) {
        let details = self.rows.par_iter_mut().filter_map(|(_, row)| row.detail.as_mut());
        details.for_each(|detail| detail.minutes.settle());
    }

    /// Hands over every row, in the order of `iter`.
    pub fn drain(self, mut take: impl FnMut(&[u8], Row)) {
        self.rows.into_iter().for_each(|(key, row)| take(&self.keys[key], row));
    }

    /// Adds the rows of `other`. `new` makes the row for a key that is not here yet.
    pub fn merge(&mut self, mut other: Self, wanted: &Wanted, mut new: impl FnMut(&[u8]) -> Row) {
        for batch in other.rows.chunks_mut(BATCH) {
            self.expect(batch.iter().map(|(key, _)| &other.keys[key.clone()]));
            for (key, row) in batch {
                let key = &other.keys[key.clone()];
                self.row(key, || new(key)).merge(std::mem::take(row), wanted);
            }
        }
    }

    /// The bytes in use, leaving out the rows' details.
    pub fn memory(&self) -> usize {
        self.index.allocation_size() + self.keys.len() + size_of_val(&self.rows[..])
    }
}

/// Most keys are so short that a call of `memcmp` would cost more than comparing them.
#[inline(always)]
fn is_same(ours: &[u8], theirs: &[u8]) -> bool {
    fn ends<const N: usize>(key: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (key.first_chunk(), key.last_chunk())
    }
    ours.len() == theirs.len()
        && match ours.len() {
            8..16 => ends::<8>(ours) == ends(theirs),
            16..=32 => ends::<16>(ours) == ends(theirs),
            _ => ours == theirs,
        }
}
