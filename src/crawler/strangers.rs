//! The names of crawlers that are in no catalog, in a table that a flood of names cannot outgrow.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};

use hashbrown::HashMap;

use super::{Crawler, CrawlerId};

/// Names that get a row on their first request.
pub const OPEN_PLACES: usize = 16_000;
/// With the reserve, which is for names that keep coming back after the open places are gone.
pub const PLACES: usize = 20_000;
/// The requests that earn a place in the reserve.
pub const PERSISTENCE: u32 = 16;

pub struct Strangers {
    first_id: usize,
    crawlers: LazyLock<Vec<OnceLock<Box<Crawler>>>>,
    ids: RwLock<HashMap<Box<str>, CrawlerId>>,
    overflowed: AtomicBool,
}

impl Strangers {
    pub fn new(first_id: usize) -> Self {
        let crawlers = LazyLock::new((|| vec![OnceLock::new(); PLACES]) as fn() -> _);
        Self { first_id, crawlers, ids: RwLock::default(), overflowed: AtomicBool::new(false) }
    }

    pub fn get(&self, id: CrawlerId) -> &Crawler {
        self.crawlers[id.0 as usize - self.first_id].get().expect("ids are given to stored names")
    }

    pub fn get_mut(&mut self, id: CrawlerId) -> &mut Crawler {
        let place = &mut LazyLock::force_mut(&mut self.crawlers)[id.0 as usize - self.first_id];
        place.get_mut().expect("ids are given to stored names")
    }

    /// `(other)` if there is no place for the name.
    pub fn admit(&self, name: &str, waiting: &mut WaitingList) -> CrawlerId {
        match self.admit_within(name, OPEN_PLACES) {
            CrawlerId::OTHER if waiting.has_persisted(name) => self.admit_from_reserve(name),
            id => id,
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        let ids = self.ids.read().unwrap_or_else(PoisonError::into_inner);
        ids.keys().any(|known| known.eq_ignore_ascii_case(name))
    }

    pub fn admit_from_reserve(&self, name: &str) -> CrawlerId {
        self.admit_within(name, PLACES)
    }

    fn admit_within(&self, name: &str, places: usize) -> CrawlerId {
        let settled = |ids: &HashMap<Box<str>, CrawlerId>| {
            ids.get(name).copied().or_else(|| (ids.len() >= places).then(|| self.turn_away()))
        };
        if let Some(id) = settled(&self.ids.read().unwrap_or_else(PoisonError::into_inner)) {
            return id;
        }
        let mut ids = self.ids.write().unwrap_or_else(PoisonError::into_inner);
        settled(&ids).unwrap_or_else(|| {
            let id = CrawlerId((self.first_id + ids.len()) as u32);
            self.crawlers[ids.len()].get_or_init(|| Box::new(Crawler::named(name)));
            ids.insert(name.into(), id);
            id
        })
    }

    fn turn_away(&self) -> CrawlerId {
        // In a flood, a store for every line would have the threads fight over this cache line.
        if !self.overflowed.load(Ordering::Relaxed) {
            self.overflowed.store(true, Ordering::Relaxed);
        }
        CrawlerId::OTHER
    }

    pub fn note(&self) -> Option<String> {
        self.overflowed.load(Ordering::Relaxed).then(|| {
            format!(
                "over {OPEN_PLACES} crawlers outside the catalog gave a name, so later names count \
                 as (other) unless they keep coming back. Their rows may lack their first requests \
                 and may differ between runs; the catalog's crawlers and the totals are exact"
            )
        })
    }
}

/// One thread's count of the names that were turned away. Names that share a slot wear each other
/// down, so those that come once never add up.
#[derive(Default)]
pub struct WaitingList {
    seed: foldhash::fast::RandomState,
    /// A name's hash and its lead over the others in that slot.
    slots: Vec<(u64, u32)>,
}

impl WaitingList {
    const SLOTS: usize = 1 << 14;

    fn has_persisted(&mut self, name: &str) -> bool {
        self.slots.resize(Self::SLOTS, (0, 0));
        let hash = self.seed.hash_one(name);
        let (holder, lead) = &mut self.slots[hash as usize % Self::SLOTS];
        if *lead == 0 {
            *holder = hash;
        }
        *lead = if *holder == hash { PERSISTENCE.min(*lead + 1) } else { *lead - 1 };
        *lead == PERSISTENCE
    }
}
