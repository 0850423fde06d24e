//! A fair sample of requests in bounded memory, for what no table can say: where the requests of
//! one stretch of time came from, or how the addresses on one page behaved elsewhere.
//!
//! Each request draws a lot from its own contents, so the same ones are picked whatever the order
//! and the number of threads.

use std::net::IpAddr;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::crawler::CrawlerId;
use crate::tally::{Hit, url};
use crate::verify::Verdict;

const MOST_PICKS: usize = 32_768;
const LONGEST_PATH: usize = 256;

#[derive(Default)]
pub struct Sample {
    /// One request in `2^halvings` is picked.
    halvings: u32,
    picks: Vec<Pick>,
}

pub struct Pick {
    /// How many halvings it survives.
    luck: u32,
    pub crawler: CrawlerId,
    pub time: i64,
    pub ip: Option<IpAddr>,
    pub path: Box<[u8]>,
    pub is_spoofed: bool,
}

impl Sample {
    #[inline]
    pub fn offer(&mut self, hit: &Hit) {
        let request = hit.request;
        let seed = xxh3_64_with_seed(hit.client, request.time as u64);
        let luck = xxh3_64_with_seed(request.url, seed).trailing_zeros();
        if luck >= self.halvings {
            let path = url::path(request.url);
            self.picks.push(Pick {
                luck,
                crawler: hit.identity.crawler,
                time: request.time,
                ip: hit.ip(),
                path: path[..path.len().min(LONGEST_PATH)].into(),
                is_spoofed: hit.verdict == Verdict::Spoofed,
            });
            self.thin();
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        self.halvings = self.halvings.max(other.halvings);
        self.picks.append(&mut other.picks);
        self.picks.retain(|pick| pick.luck >= self.halvings);
        self.thin();
    }

    fn thin(&mut self) {
        while self.picks.len() > MOST_PICKS {
            self.halvings += 1;
            self.picks.retain(|pick| pick.luck >= self.halvings);
        }
    }

    /// In no particular order.
    pub fn picks(&self) -> &[Pick] {
        &self.picks
    }
}
