//! What one hit adds to its row, in a form that outlives the hit.

use super::Hit;
use super::distinct::Distinct;
use super::row::{Logged, Wanted};
use crate::format::Cache;
use crate::robots::Access;
use crate::verify::Verdict;

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: i64,
    pub bytes: u64,
    pub server_micros: u64,
    pub status: u16,
    pub is_cache_miss: bool,
    pub is_disallowed: bool,
    pub verdict: Verdict,
    pub logged: Logged,
    /// Fingerprints, where they are wanted and the log has the field.
    pub ip: Option<u64>,
    pub url: Option<u64>,
}

impl Sample {
    #[inline(always)]
    pub fn new(hit: &Hit, wanted: &Wanted) -> Self {
        let request = hit.request;
        Self {
            time: request.time,
            bytes: request.bytes.unwrap_or(0),
            server_micros: request.server_micros.unwrap_or(0),
            status: request.status.unwrap_or(0),
            is_cache_miss: request.cache.is_some_and(Cache::reached_origin),
            is_disallowed: hit.access == Some(Access::Disallowed),
            verdict: hit.verdict,
            logged: Logged {
                bytes: request.bytes.is_some(),
                server_time: request.server_micros.is_some(),
                status: request.status.is_some(),
                cache: request.cache.is_some(),
            },
            ip: (wanted.ips && !hit.client.is_empty()).then(|| hit.address_fingerprint()),
            url: (wanted.urls && !request.url.is_empty()).then(|| url_fingerprint(hit)),
        }
    }
}

/// The same path on two sites is two URLs.
fn url_fingerprint(hit: &Hit) -> u64 {
    let host = hit.request.host.iter().map(u8::to_ascii_lowercase);
    let host = host.fold(0_u64, |hash, byte| hash.wrapping_mul(0x100_0000_01b3) ^ u64::from(byte));
    Distinct::fingerprint(hit.request.url) ^ host
}
