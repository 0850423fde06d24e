//! Takes in requests that an earlier run has counted. One hit stands for all that are like it.

use super::Tally;
use crate::tally::row::{Counts, Row};
use crate::tally::sample::Sample;
use crate::tally::{Distinct, Hit, Sum, bound, key};

impl Tally {
    /// `error` is how many more requests like these there may have been.
    #[inline]
    pub fn add_sum(&mut self, hit: &Hit, sum: &Sum, error: u64) {
        let counts = self.counts(hit, sum);
        let row = self.row(hit);
        row.counts.merge(&counts);
        row.error += error;
    }

    /// Adds to the `(other)` row, for requests whose many-valued dimensions were not kept.
    pub fn add_other(&mut self, hit: &Hit, sum: &Sum, error: u64) {
        let counts = self.counts(hit, sum);
        let key = self.keys.only(hit, &self.context);
        let values = key::values(key).zip(&self.query.dimensions);
        let kept = values.map(|(value, dimension)| value.filter(|_| !dimension.is_many_valued()));
        let row = self.groups.row(&key::join(kept), Row::default);
        row.counts.merge(&counts);
        row.error += error;
    }

    /// Takes minutes since the epoch, each with its requests.
    pub fn add_minutes(&mut self, hit: &Hit, minutes: impl Iterator<Item = (u32, u32)>) {
        let known = &mut self.row(hit).detail.get_or_insert_default().minutes;
        minutes.for_each(|(minute, requests)| known.add(minute, requests));
    }

    pub fn add_addresses(&mut self, hit: &Hit, addresses: &Distinct) {
        let limit = self.query.wanted.distinct_limit;
        self.row(hit).detail.get_or_insert_default().ips.merge(addresses, limit);
    }

    #[inline]
    fn counts(&self, hit: &Hit, sum: &Sum) -> Counts {
        let &Sum { requests, bytes, server_micros, first_seen, last_seen } = sum;
        let mut one = Counts::default();
        one.add(&Sample::new(hit, &self.query.wanted));
        Counts {
            requests,
            bytes,
            server_micros,
            by_status_class: one.by_status_class.map(|count| count * requests),
            status_429: one.status_429 * requests,
            first_seen,
            last_seen,
            cache_misses: one.cache_misses * requests,
            verified: one.verified * requests,
            spoofed: one.spoofed * requests,
            disallowed: one.disallowed * requests,
            disallowed_spoofed: one.disallowed_spoofed * requests,
            logged: one.logged,
        }
    }

    #[inline]
    fn row(&mut self, hit: &Hit) -> &mut Row {
        let key = self.keys.only(hit, &self.context);
        self.meter.hits_since_details += 1;
        self.groups.row(key, || {
            self.load += bound::weight(key);
            Row::default()
        })
    }
}
