//! What is counted for one key. Adding and merging commute, so order never shows in a result.

use super::distinct::Distinct;
use super::minutes::Minutes;
use super::sample::Sample;
use crate::verify::Verdict;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub counts: Counts,
    /// In a bounded table, how many requests this key may have had before it got its row.
    pub error: u64,
    pub detail: Option<Box<Detail>>,
}

/// The cheap measures, which every row has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub requests: u64,
    pub bytes: u64,
    pub server_micros: u64,
    /// 2xx to 5xx.
    pub by_status_class: [u64; 4],
    pub status_429: u64,
    pub first_seen: i64,
    pub last_seen: i64,
    pub cache_misses: u64,
    pub verified: u64,
    pub spoofed: u64,
    pub disallowed: u64,
    /// The part of `disallowed` that impostors made.
    pub disallowed_spoofed: u64,
    pub logged: Logged,
}

/// Which optional fields any of a row's requests had: a sum of none is empty, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Logged {
    pub bytes: bool,
    pub server_time: bool,
    pub status: bool,
    pub cache: bool,
}

/// The measures that cost memory, kept only when they are shown.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    pub ips: Distinct,
    pub urls: Distinct,
    pub minutes: Minutes,
}

/// Which parts of a [`Detail`] a query needs.
#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub ips: bool,
    pub urls: bool,
    pub minutes: bool,
    /// Distinct counts are exact up to this many.
    pub distinct_limit: usize,
}

impl Default for Counts {
    fn default() -> Self {
        Self {
            requests: 0,
            bytes: 0,
            server_micros: 0,
            by_status_class: [0; 4],
            status_429: 0,
            first_seen: i64::MAX,
            last_seen: i64::MIN,
            cache_misses: 0,
            verified: 0,
            spoofed: 0,
            disallowed: 0,
            disallowed_spoofed: 0,
            logged: Logged::default(),
        }
    }
}

impl Counts {
    /// Free of branches: statuses and verdicts come in no order that a processor could predict.
    #[inline]
    pub fn add(&mut self, sample: &Sample) {
        let class = usize::from(sample.status / 100).wrapping_sub(2);
        let is_spoofed = sample.verdict == Verdict::Spoofed;
        self.requests += 1;
        self.bytes = self.bytes.saturating_add(sample.bytes);
        self.server_micros = self.server_micros.saturating_add(sample.server_micros);
        self.by_status_class[class % 4] += u64::from(class < 4);
        self.status_429 += u64::from(sample.status == 429);
        self.first_seen = self.first_seen.min(sample.time);
        self.last_seen = self.last_seen.max(sample.time);
        self.cache_misses += u64::from(sample.is_cache_miss);
        self.verified += u64::from(sample.verdict == Verdict::Verified);
        self.spoofed += u64::from(is_spoofed);
        self.disallowed += u64::from(sample.is_disallowed);
        self.disallowed_spoofed += u64::from(sample.is_disallowed & is_spoofed);
        self.logged.merge(sample.logged);
    }

    pub fn merge(&mut self, other: &Self) {
        self.requests += other.requests;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.server_micros = self.server_micros.saturating_add(other.server_micros);
        for (ours, theirs) in self.by_status_class.iter_mut().zip(other.by_status_class) {
            *ours += theirs;
        }
        self.status_429 += other.status_429;
        self.first_seen = self.first_seen.min(other.first_seen);
        self.last_seen = self.last_seen.max(other.last_seen);
        self.cache_misses += other.cache_misses;
        self.verified += other.verified;
        self.spoofed += other.spoofed;
        self.disallowed += other.disallowed;
        self.disallowed_spoofed += other.disallowed_spoofed;
        self.logged.merge(other.logged);
    }
}

impl Logged {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.bytes |= other.bytes;
        self.server_time |= other.server_time;
        self.status |= other.status;
        self.cache |= other.cache;
    }
}

impl Wanted {
    pub fn any(&self) -> bool {
        self.ips | self.urls | self.minutes
    }
}

impl Row {
    #[inline]
    pub fn add(&mut self, sample: &Sample, wanted: &Wanted) {
        self.counts.add(sample);
        if wanted.any() {
            self.detail.get_or_insert_default().add(sample, wanted);
        }
    }

    pub fn merge(&mut self, other: Self, wanted: &Wanted) {
        self.counts.merge(&other.counts);
        self.error += other.error;
        match (&mut self.detail, other.detail) {
            (Some(ours), Some(theirs)) => {
                ours.ips.merge(&theirs.ips, wanted.distinct_limit);
                ours.urls.merge(&theirs.urls, wanted.distinct_limit);
                ours.minutes.merge(&theirs.minutes);
            }
            (None, theirs) => self.detail = theirs,
            (Some(_), None) => {}
        }
    }
}

impl Detail {
    #[inline]
    fn add(&mut self, sample: &Sample, wanted: &Wanted) {
        if let Some(ip) = sample.ip {
            self.ips.insert(ip, wanted.distinct_limit);
        }
        if let Some(url) = sample.url {
            self.urls.insert(url, wanted.distinct_limit);
        }
        if wanted.minutes {
            self.minutes.count(sample.time);
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.ips.memory() + self.urls.memory() + self.minutes.memory()
    }
}
