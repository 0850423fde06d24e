//! Fills several tallies with one look-up for each hit.
//!
//! Hits are counted by all the tallies' dimensions at once. Whenever that has made enough rows to
//! crowd the cache, each row is passed on whole, so the tallies see a few rows for many hits.

use std::sync::Arc;

use super::Tally;
use crate::tally::dimension::time_value;
use crate::tally::row::Row;
use crate::tally::{Context, Dimension, Hit, Query, bound, key};

const MOST_JOINT_ROWS: usize = 1500;

pub struct Funnel {
    joint: Tally,
    tallies: Vec<Tally>,
}

impl Funnel {
    /// Several queries can share a funnel only if none has distinct counts, peaks or visits, and
    /// each has at most one time, of days or finer.
    pub fn new(queries: &[Arc<Query>], context: &Arc<Context>) -> Self {
        let tally = |query| Tally::new(query, context);
        if let [only] = queries {
            return Self { joint: tally(only), tallies: Vec::new() };
        }
        assert!(queries.iter().all(|query| !query.wanted.any()));
        let mut joint = Query::clone(&queries[0]);
        joint.folds = false;
        for &dimension in queries.iter().flat_map(|query| &query.dimensions) {
            match joint.dimensions.iter_mut().find(|known| is_alike(**known, dimension)) {
                // The finest time stands for the others, which keeps the key short.
                Some(Dimension::Time(known)) if let Dimension::Time(period) = dimension => {
                    *known = period.max(*known);
                }
                Some(_) => {}
                None => joint.dimensions.push(dimension),
            }
        }
        let joint = Tally::new(&Arc::new(joint), context);
        Self { joint, tallies: queries.iter().map(tally).collect() }
    }

    #[inline]
    pub fn add(&mut self, hit: &Hit) {
        self.joint.add(hit);
        if self.joint.load > MOST_JOINT_ROWS && !self.tallies.is_empty() {
            self.pour();
        }
    }

    /// One for each query.
    pub fn into_tallies(mut self) -> Vec<Tally> {
        if self.tallies.is_empty() {
            return vec![self.joint];
        }
        self.joint.count_batch();
        self.pour();
        self.tallies
    }

    #[cold]
    fn pour(&mut self) {
        let (joint, mut key) = (&mut self.joint, Vec::new());
        for tally in &mut self.tallies {
            let position =
                |wanted| joint.query.dimensions.iter().position(|&it| is_alike(it, wanted));
            let sources = tally.query.dimensions.iter().filter_map(|&it| Some((it, position(it)?)));
            let sources: Vec<_> = sources.collect();
            let mut span = 0..0;
            for (joint_key, row) in joint.groups.iter() {
                key.clear();
                for &(dimension, at) in &sources {
                    let Dimension::Time(period) = dimension else {
                        key::push(key::value(joint_key, at), &mut key);
                        continue;
                    };
                    if !span.contains(&row.counts.first_seen) {
                        span = period.around(row.counts.first_seen, &joint.context.zone);
                    }
                    key::push(Some(&time_value(span.start)), &mut key);
                }
                let new_row = || {
                    tally.load += bound::weight(&key);
                    Row { error: tally.floors.under(&key), ..Row::default() }
                };
                tally.groups.row(&key, new_row).counts.merge(&row.counts);
            }
            tally.fold_if_full();
        }
        joint.groups.clear();
        joint.load = 0;
    }
}

fn is_alike(one: Dimension, other: Dimension) -> bool {
    one == other || matches!((one, other), (Dimension::Time(_), Dimension::Time(_)))
}
