//! Keeps a many-valued table in bounded memory.
//!
//! When a table outgrows its room, each crawler keeps its busiest rows and the rest are folded into
//! its `(other)` row, so totals still add up. A key that then comes back may already have had some
//! requests: at most as many as the busiest row that was folded. That is its `requests_error`.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::groups::Groups;
use super::key;
use super::row::{Row, Wanted};

/// A bounded table with no more keys than this is exact and whole.
pub const EXACT_KEYS: usize = 50_000;
/// Long keys count as several, or a log of huge URLs could fill the memory with few rows.
const KEY_BYTES: usize = 512;

/// For each owner, which is the value of the first dimension: the most requests that one of its
/// keys without a row may have had.
#[derive(Default)]
pub struct Floors(HashMap<Vec<u8>, u64>);

/// Once a table has folded, most new keys never come again, and giving each a row only to fold it
/// is most of the work. So a key's first few requests go straight to `(other)`.
#[derive(Default)]
pub struct Door {
    hasher: RandomState,
    /// Requests turned away, by hash. Keys that share a count only get in sooner.
    knocks: Vec<u8>,
}

impl Door {
    const KNOCKS: u8 = 7;
    const COUNTS: usize = 1 << 17;

    /// Starts the counts afresh, and allows in the floors for all that may be turned away.
    pub fn close(&mut self, floors: &mut Floors) {
        self.knocks = vec![0; Self::COUNTS];
        floors.0.values_mut().for_each(|floor| *floor += u64::from(Self::KNOCKS));
    }

    /// Only for the keys of an owner that has a floor.
    #[inline]
    pub fn turns_away(&mut self, key: &[u8]) -> bool {
        let count = self.knocks.get_mut(self.hasher.hash_one(key) as usize % Self::COUNTS);
        count.filter(|count| **count < Self::KNOCKS).map(|count| *count += 1).is_some()
    }
}

impl Floors {
    #[inline]
    pub fn under(&self, key: &[u8]) -> u64 {
        if self.0.is_empty() { 0 } else { self.0.get(owner(key)).copied().unwrap_or(0) }
    }

    pub fn has_folded(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(owner, floor)| *self.0.entry(owner).or_default() += floor);
    }
}

pub fn owner(key: &[u8]) -> &[u8] {
    key::value(key, 0).unwrap_or_default()
}

pub fn is_other(key: &[u8]) -> bool {
    key::values(key).any(|value| value.is_none())
}

/// Writes the key of the `(other)` row that `key` is folded into.
pub fn write_other(key: &[u8], other: &mut Vec<u8>) {
    other.clear();
    key::values(key)
        .enumerate()
        .for_each(|(at, value)| key::push(value.filter(|_| at == 0), other));
}

/// How much of a bounded table's room a key takes.
pub fn weight(key: &[u8]) -> usize {
    1 + key.len() / KEY_BYTES
}

/// Folds all but about `room` rows. Every owner keeps the same number, or all that it has.
pub fn fold(groups: &mut Groups, floors: &mut Floors, room: usize, wanted: &Wanted) {
    let is_kept = choose(groups, room);
    let mut is_kept = is_kept.into_iter();
    let mut folded: HashMap<Vec<u8>, (Vec<u8>, u64, Row)> = HashMap::new();
    std::mem::take(groups).drain(|key, mut row| {
        if is_kept.next() == Some(true) {
            groups.row(key, || row);
            return;
        }
        let (_, floor, other) = folded.entry_ref(owner(key)).or_insert_with(|| {
            let mut other = Vec::new();
            write_other(key, &mut other);
            (other, 0, Row::default())
        });
        let error = std::mem::take(&mut row.error);
        if !is_other(key) {
            *floor = (row.counts.requests + error).max(*floor);
        }
        other.merge(row, wanted);
    });
    for (owner, (key, floor, other)) in folded {
        groups.row(&key, || other);
        let known = floors.0.entry(owner).or_default();
        *known = floor.max(*known);
    }
}

/// For each row, whether it stays.
fn choose(groups: &Groups, mut room: usize) -> Vec<bool> {
    let mut by_owner: HashMap<&[u8], Vec<(Reverse<u64>, usize)>> = HashMap::new();
    for (position, (key, row)) in groups.iter().enumerate().filter(|(_, (key, _))| !is_other(key)) {
        let most = row.counts.requests + row.error;
        by_owner.entry(owner(key)).or_default().push((Reverse(most), position));
    }
    // What an owner with few rows leaves of its share goes to those with more.
    let mut owners: Vec<_> = by_owner.into_iter().collect();
    owners.sort_unstable_by_key(|(_, rows)| Reverse(rows.len()));
    let mut is_kept = vec![false; groups.len()];
    while let Some((_, mut rows)) = owners.pop() {
        let mut share = room / (owners.len() + 1);
        if share < rows.len() {
            // Equal rows all stay or all go, so that the order of arrival does not choose.
            let (cutoff, _) = *rows.select_nth_unstable(share).1;
            rows.retain(|&(most, _)| most < cutoff);
        }
        for (_, position) in rows {
            let weight = weight(groups.get(position).0);
            if weight <= share {
                (share, room) = (share - weight, room - weight);
                is_kept[position] = true;
            }
        }
    }
    is_kept
}

/// Gives each `(other)` row its error: it holds whatever the named rows are short of.
pub fn settle(groups: &mut Groups) {
    let mut errors: HashMap<Vec<u8>, u64> = HashMap::new();
    for (key, row) in groups.iter().filter(|(key, _)| !is_other(key)) {
        *errors.entry_ref(owner(key)).or_default() += row.error;
    }
    for (key, row) in groups.iter_mut().filter(|(key, _)| is_other(key)) {
        row.error = errors.get(owner(key)).map_or(0, |&error| error.min(row.counts.requests));
    }
}
