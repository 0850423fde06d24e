//! Remembers where real browsers are, in under a megabyte however many there are.
//!
//! A browser fetches a page's assets and says which page sent it. Clients that do so are marked in
//! fixed tables, by hash. A collision can only make a crawler look more like a browser.

use std::net::IpAddr;

use super::urls;
use crate::format::Address;
use crate::tally::{Hit, url};
use crate::verify::Asns;

// Both tables must stay in a core's own cache, so only one address in eight is followed.
const ADDRESS_BITS: u32 = 21;
const THINNING_BITS: u32 = 3;
const ORIGIN_BITS: u32 = 15;
const BATCH: usize = 256;

pub struct Browsers {
    /// All requests with a browser's user agent.
    pub requests: u64,
    /// Those that were for an asset or had a referrer.
    pub lifelike: u64,
    /// One bit for each followed address that made a lifelike request.
    addresses: Vec<u64>,
    /// Lifelike requests by origin.
    origins: Vec<u32>,
    /// Addresses yet to be marked. One at a time, each would wait for memory in turn.
    pending: Vec<Address>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conduct {
    /// A page, asked for with no referrer.
    Bare,
    Other,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// The /24 or /48 around this address.
    Network(IpAddr),
    Asn(u32),
}

impl Browsers {
    pub fn new() -> Self {
        let (addresses, origins) = (vec![0; (1 << ADDRESS_BITS) / 64], vec![0; 1 << ORIGIN_BITS]);
        Self { requests: 0, lifelike: 0, addresses, origins, pending: Vec::new() }
    }

    #[inline]
    pub fn watch(&mut self, hit: &Hit, asns: Option<&Asns>) -> Conduct {
        let request = hit.request;
        let claims_browser = request.user_agent.is_some_and(|agent| agent.starts_with(b"Mozilla/"));
        let Some(address) = hit.address.filter(|_| claims_browser) else { return Conduct::Other };
        self.requests += 1;
        if request.referer.is_empty() && !urls::is_asset(url::path(request.url)) {
            return if request.method == b"GET" { Conduct::Bare } else { Conduct::Other };
        }
        self.lifelike += 1;
        self.pending.push(address);
        if self.pending.len() == BATCH {
            self.mark_pending();
        }
        if let Some(asn) = asns.and_then(|asns| asns.number(address.ip())) {
            count(&mut self.origins, Origin::Asn(asn));
        }
        Conduct::Other
    }

    fn mark_pending(&mut self) {
        for bit in self.pending.iter().filter_map(|address| address_bit(address.ip())) {
            self.addresses[bit / 64] |= 1 << (bit % 64);
        }
        for address in self.pending.drain(..) {
            count(&mut self.origins, Origin::Network(address.ip()));
        }
    }

    /// Only what has been merged in can be asked about.
    pub fn merge(&mut self, mut other: Self) {
        other.mark_pending();
        self.requests += other.requests;
        self.lifelike += other.lifelike;
        self.addresses.iter_mut().zip(&other.addresses).for_each(|(ours, theirs)| *ours |= theirs);
        for (ours, &theirs) in self.origins.iter_mut().zip(&other.origins) {
            *ours = ours.saturating_add(theirs);
        }
    }

    /// At most this many lifelike requests came from there.
    pub fn lifelike_from(&self, origin: Origin) -> u64 {
        self.origins[origin.slot()].into()
    }

    /// About what share of these addresses never made a lifelike request.
    pub fn lifeless_share(&self, addresses: &[IpAddr]) -> f64 {
        let is_unmarked = |bit: &usize| self.addresses[bit / 64] >> (bit % 64) & 1 == 0;
        let bits: Vec<usize> = addresses.iter().copied().filter_map(address_bit).collect();
        let unmarked = bits.iter().copied().filter(is_unmarked).count();
        // The fuller the table, the more addresses are marked by a collision alone.
        let free: u32 = self.addresses.iter().map(|word| word.count_zeros()).sum();
        let free_share = f64::from(free.max(1)) / f64::from(1 << ADDRESS_BITS);
        unmarked as f64 / bits.len().max(1) as f64 / free_share
    }
}

impl Origin {
    #[inline]
    fn slot(self) -> usize {
        let number = match self {
            Self::Network(IpAddr::V4(ip)) => u64::from(ip.to_bits() >> 8),
            Self::Network(IpAddr::V6(ip)) => (ip.to_bits() >> 80) as u64,
            Self::Asn(number) => !u64::from(number),
        };
        scatter(number, ORIGIN_BITS)
    }
}

#[inline]
fn count(origins: &mut [u32], origin: Origin) {
    let count = &mut origins[origin.slot()];
    *count = count.saturating_add(1);
}

/// `None` if the address is not followed.
#[inline]
fn address_bit(ip: IpAddr) -> Option<usize> {
    let number = match ip {
        IpAddr::V4(ip) => u64::from(ip.to_bits()),
        // A device changes the lower half of its address at will.
        IpAddr::V6(ip) => (ip.to_bits() >> 64) as u64,
    };
    Some(scatter(number, ADDRESS_BITS + THINNING_BITS)).filter(|bit| bit >> ADDRESS_BITS == 0)
}

#[inline]
fn scatter(number: u64, bits: u32) -> usize {
    // Fibonacci hashing: the top bits of the product depend on all of the number's.
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize
}
