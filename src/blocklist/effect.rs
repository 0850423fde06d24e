//! What rules would have done to the logged requests, the ones that were not meant included.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::counted;
use super::guard::is_search_engine;
use super::survey::{Line, Load, Survey};
use crate::crawler::{Catalog, CrawlerId};
use crate::output::readable;
use crate::pipeline::Pipeline;
use crate::tally::Traffic;
use crate::verify::{Verdict, some_of};

#[derive(Default)]
pub struct Effect {
    stopped: Load,
    by_crawler: BTreeMap<CrawlerId, Stopped>,
    /// Selected requests that no rule stops.
    missed: u64,
}

/// One crawler's stopped requests.
#[derive(Default)]
struct Stopped {
    requests: u64,
    selected: u64,
    spoofed: u64,
}

impl Effect {
    pub fn measure(survey: &Survey, is_stopped: impl Fn(&Line) -> bool) -> Self {
        let mut effect = Self::default();
        for Line { crawler, verdict, load, .. } in survey.all.iter().filter(&is_stopped) {
            effect.stopped += load;
            let stopped = effect.by_crawler.entry(crawler).or_default();
            stopped.requests += load.requests;
            stopped.spoofed += if verdict == Verdict::Spoofed { load.requests } else { 0 };
        }
        for line in survey.selected.iter() {
            if is_stopped(&line) {
                effect.by_crawler.entry(line.crawler).or_default().selected += line.load.requests;
            } else {
                effect.missed += line.load.requests;
            }
        }
        effect
    }

    pub fn sentences(&self, traffic: &Traffic, catalog: &Catalog) -> Vec<String> {
        let Load { requests, bytes, server_seconds } = self.stopped;
        let share = readable::share(requests as f64 / traffic.requests.max(1) as f64);
        let mut load = format!("{} ({share} of all)", of_requests(requests));
        if traffic.bytes > 0 {
            load += &format!(", {}", readable::bytes(bytes));
        }
        if traffic.server_micros > 0 {
            load += &format!(", {} of server time", readable::seconds(server_seconds));
        }
        let browsers = self.by_crawler.get(&CrawlerId::NONE).map_or(0, |it| it.requests);
        let mut sentences = vec![
            format!("The rules would have stopped {load}."),
            "That is an upper bound: clients may come back under other names or addresses.".into(),
            format!("Browser traffic caught with them: {}.", of_requests(browsers)),
        ];
        let unselected = |id, it: &Stopped| {
            if id == CrawlerId::NONE { 0 } else { it.requests.saturating_sub(it.selected) }
        };
        if let Some(others) = self.among(catalog, unselected) {
            sentences.push(format!("Crawler traffic caught that was not selected: {others}."));
        }
        if self.missed > 0 {
            sentences.push(format!("Selected but not stopped: {}.", of_requests(self.missed)));
        }
        sentences
    }

    pub fn search_warning(&self, pipeline: &Pipeline) -> Option<String> {
        let catalog = &pipeline.context.catalog;
        let perhaps_real = self.among(catalog, |id, it| {
            if is_search_engine(catalog.get(id)) { it.requests - it.spoofed } else { 0 }
        })?;
        let remedy = match pipeline.verifier {
            Some(_) => "--where category!=search leaves them out of the selection",
            None => "--verify --where verdict=spoofed selects their impostors alone",
        };
        Some(format!("the rules stop search engines that may be real: {perhaps_real}. {remedy}"))
    }

    /// `12 requests (GPTBot, CCBot)`, busiest first, unless there are none.
    fn among(
        &self,
        catalog: &Catalog,
        requests: impl Fn(CrawlerId, &Stopped) -> u64,
    ) -> Option<String> {
        let counts =
            self.by_crawler.iter().map(|(&id, it)| (requests(id, it), &catalog.get(id).name));
        let mut counts: Vec<_> = counts.filter(|&(requests, _)| requests > 0).collect();
        counts.sort_by_key(|&(requests, name)| (Reverse(requests), name));
        let total: u64 = counts.iter().map(|(requests, _)| requests).sum();
        let names: Vec<_> = counts.into_iter().map(|(_, name)| name.clone()).collect();
        (total > 0).then(|| format!("{} ({})", of_requests(total), some_of(&names)))
    }
}

fn of_requests(number: u64) -> String {
    counted(number, "request", "requests")
}
