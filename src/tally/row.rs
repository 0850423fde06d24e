//! What is counted for one key. Adding and merging commute, so order never shows in a result.

use std::net::IpAddr;

use super::Hit;
use super::distinct::Distinct;
use super::minutes::Minutes;
use crate::format::Cache;
use crate::robots::Access;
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
    pub fn add(&mut self, hit: &Hit) {
        let request = hit.request;
        let status = request.status.unwrap_or(0);
        let class = usize::from(status / 100).wrapping_sub(2);
        let is_spoofed = hit.verdict == Verdict::Spoofed;
        let is_disallowed = hit.access == Some(Access::Disallowed);
        self.requests += 1;
        self.bytes = self.bytes.saturating_add(request.bytes.unwrap_or(0));
        self.server_micros = self.server_micros.saturating_add(request.server_micros.unwrap_or(0));
        self.by_status_class[class % 4] += u64::from(class < 4);
        self.status_429 += u64::from(status == 429);
        self.first_seen = self.first_seen.min(request.time);
        self.last_seen = self.last_seen.max(request.time);
        self.cache_misses += u64::from(request.cache.is_some_and(Cache::reached_origin));
        self.verified += u64::from(hit.verdict == Verdict::Verified);
        self.spoofed += u64::from(is_spoofed);
        self.disallowed += u64::from(is_disallowed);
        self.disallowed_spoofed += u64::from(is_disallowed & is_spoofed);
        self.logged.merge(Logged {
            bytes: request.bytes.is_some(),
            server_time: request.server_micros.is_some(),
            status: request.status.is_some(),
            cache: request.cache.is_some(),
        });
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
    pub fn add(&mut self, hit: &Hit, wanted: &Wanted) {
        self.counts.add(hit);
        if wanted.any() {
            self.detail.get_or_insert_default().add(hit, wanted);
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
    fn add(&mut self, hit: &Hit, wanted: &Wanted) {
        if wanted.ips && !hit.client.is_empty() {
            let fingerprint = match hit.ip {
                Some(IpAddr::V4(ip)) => Distinct::fingerprint(&ip.octets()),
                Some(IpAddr::V6(ip)) => Distinct::fingerprint(&ip.octets()),
                None => Distinct::fingerprint(hit.client),
            };
            self.ips.insert(fingerprint, wanted.distinct_limit);
        }
        if wanted.urls && !hit.request.url.is_empty() {
            // The same path on two sites is two URLs.
            let host = hit.request.host.iter().map(u8::to_ascii_lowercase);
            let host =
                host.fold(0_u64, |hash, byte| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte));
            self.urls.insert(Distinct::fingerprint(hit.request.url) ^ host, wanted.distinct_limit);
        }
        if wanted.minutes {
            self.minutes.count(hit.request.time);
        }
    }

    pub fn memory(&self) -> usize {
        size_of::<Self>() + self.ips.memory() + self.urls.memory() + self.minutes.memory()
    }
}
