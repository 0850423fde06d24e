//! One crawler's busiest paths or networks, in little room and with a bound on what was lost.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Default)]
pub struct Tops {
    /// The most requests that a key without a row may have had.
    pub floor: u64,
    hasher: RandomState,
    rows: HashTable<Row>,
    keys: Vec<u8>,
}

struct Row {
    /// Stands for the key: among so few, and under a random seed, no two have the same.
    hash: u64,
    key: Range<u32>,
    requests: u64,
    /// The part of the floor that arose while this key had its row, and so cost it nothing.
    credit: u64,
}

pub struct Top<'a> {
    pub key: &'a [u8],
    pub requests: u64,
    /// How many more it may have had.
    pub error: u64,
}

impl Row {
    fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.key.start as usize..self.key.end as usize]
    }

    /// By how much it may be above the floor.
    fn lead(&self) -> u64 {
        self.requests.saturating_sub(self.credit)
    }
}

impl Tops {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn add(&mut self, key: &[u8], requests: u64, credit: u64) {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        let hash = hasher.finish();
        if let Some(row) = self.rows.find_mut(hash, |row| row.hash == hash) {
            (row.requests, row.credit) = (row.requests + requests, row.credit + credit);
        } else {
            self.insert(hash, key, requests, credit);
        }
    }

    #[inline]
    fn insert(&mut self, hash: u64, key: &[u8], requests: u64, credit: u64) {
        let start = self.keys.len() as u32;
        self.keys.extend_from_slice(key);
        let row = Row { hash, key: start..self.keys.len() as u32, requests, credit };
        self.rows.insert_unique(hash, row, |row| row.hash);
    }

    pub fn merge(&mut self, other: &Self) {
        self.floor += other.floor;
        other.rows.iter().for_each(|row| self.add(row.key(&other.keys), row.requests, row.credit));
    }

    /// Keeps at most `room` rows. Equal rows all stay or all go, so no order of arrival shows.
    pub fn trim(&mut self, room: usize) {
        if self.len() <= room {
            return;
        }
        let mut leads: Vec<u64> = self.rows.iter().map(Row::lead).collect();
        let cutoff = *leads.select_nth_unstable_by(room, |a, b| b.cmp(a)).1;
        self.floor += cutoff;
        let kept: Vec<Row> = self.rows.drain().filter(|row| row.lead() > cutoff).collect();
        let fresh = Vec::with_capacity(self.keys.len());
        let keys = std::mem::replace(&mut self.keys, fresh);
        for row in kept {
            self.insert(row.hash, row.key(&keys), row.requests, row.credit + cutoff);
        }
    }

    /// Whether these can be some of the requests of `whole`, given all that it may have lost.
    pub fn fit_within(&self, whole: &Self) -> bool {
        let theirs = whole.list();
        let most = |key| match theirs.binary_search_by_key(&key, |top| top.key) {
            Ok(at) => theirs[at].requests + theirs[at].error,
            Err(_) => whole.floor,
        };
        self.list().iter().all(|ours| ours.requests <= most(ours.key))
    }

    /// In the order of their keys.
    pub fn list(&self) -> Vec<Top<'_>> {
        let top = |row: &Row| Top {
            key: row.key(&self.keys),
            requests: row.requests,
            error: self.floor.saturating_sub(row.credit),
        };
        let mut tops: Vec<_> = self.rows.iter().map(top).collect();
        tops.sort_unstable_by_key(|top| top.key);
        tops
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn true_counts_stay_within_the_bounds_through_trims_and_merges() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut all, mut truth) = (Tops::default(), [0; 256]);
        let mut exact = Tops::default();
        for _ in 0..30 {
            let mut tops = Tops::default();
            for _ in 0..rng.usize(1..8) {
                for _ in 0..rng.usize(..200) {
                    let key = 255_f64.powf(rng.f64()) as u8;
                    truth[usize::from(key)] += 1;
                    tops.add(&[key], 1, 0);
                    exact.add(&[key], 1, 0);
                }
                tops.trim(20);
            }
            all.merge(&tops);
            all.trim(30);
            assert!(exact.fit_within(&all) && all.fit_within(&exact));
        }
        for (key, count) in (0..=255).zip(truth) {
            let top = all.list().into_iter().find(|top| top.key == [key]);
            let (least, error) = top.map_or((0, all.floor), |top| (top.requests, top.error));
            assert!((least..=least + error).contains(&count), "{key}: {count}, {least}+{error}");
        }
        assert!(all.list()[0].requests * 10 >= truth[1] * 9 && all.floor < truth[1] / 2);
    }
}
