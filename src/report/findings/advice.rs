//! What works on a crawler, by the catalog and by what it did.

use super::offenders::LEAST_REQUESTS;
use crate::crawler::{Crawler, Obedience};
use crate::report::Facts;
use crate::report::rows::Row;
use crate::report::words::listed;
use crate::robots::blocking_token;

pub fn entry<'a>(facts: &'a Facts, name: &str) -> &'a Crawler {
    let catalog = &facts.context.catalog;
    catalog.get(catalog.intern(name))
}

/// How to get fewer requests from it.
pub fn to_slow(facts: &Facts, name: &str) -> String {
    let crawler = entry(facts, name);
    let mut ways = throttles(crawler);
    let obeys = heeds_robots(facts, crawler);
    if obeys {
        ways.insert(0, "robots.txt".into());
    }
    let ignored = if crawler.robots.honours_crawl_delay == Some(false) {
        ", but not Crawl-delay"
    } else {
        ""
    };
    match &ways[..] {
        [] => {
            format!("{}, so only a block or a rate limit is sure to work.", stance(facts, crawler))
        }
        _ if obeys => format!("It heeds {}{ignored}.", listed(&ways)),
        _ => format!("{}, but heeds {}.", stance(facts, crawler), listed(&ways)),
    }
}

/// How to keep it out of what these `Disallow` lines cover.
pub fn to_keep_out(facts: &Facts, name: &str, patterns: &[String]) -> String {
    let crawler = entry(facts, name);
    let lines: Vec<_> = patterns.iter().map(|it| format!("`Disallow: {it}`")).collect();
    let lines = listed(&lines);
    match blocking_token(crawler) {
        Some(_) if heeds_robots(facts, crawler) => {
            format!("It heeds robots.txt: add {lines} to the group that it reads.")
        }
        _ => format!(
            "In robots.txt, {lines} would close it. {}, so only a block is sure to work.",
            stance(facts, crawler)
        ),
    }
}

/// What is left when it has gone against robots.txt.
pub fn after_trespass(facts: &Facts, name: &str) -> String {
    let crawler = entry(facts, name);
    if crawler.robots.obedience != Obedience::Obeys {
        return format!("{}, so only a block is sure to work.", stance(facts, crawler));
    }
    let delay = crawler.robots.cache_hours.map(|hours| format!(" (it keeps a copy for {hours} h)"));
    let doubt =
        facts.table("verification").map_or(" and, with --verify, that it is genuine", |_| "");
    format!(
        "Its operator says that it heeds robots.txt, so check that the rule was in place by \
         then{}{doubt}. If so, only a block will work.",
        delay.unwrap_or_default()
    )
}

/// What is left when it has gone on through 429s.
pub fn after_refusals(facts: &Facts, name: &str) -> String {
    if entry(facts, name).backs_off {
        format!(
            "Its operator says that it does slow down, so check that it is genuine. {}",
            to_slow(facts, name)
        )
    } else {
        to_slow(facts, name)
    }
}

/// Its operator says so, and no `robots` finding says otherwise.
fn heeds_robots(facts: &Facts, crawler: &Crawler) -> bool {
    let trespasses =
        |row: Row| row.crawler() == crawler.name && row.count("disallowed") >= LEAST_REQUESTS;
    crawler.robots.obedience == Obedience::Obeys && !facts.rows("crawlers").any(trespasses)
}

fn stance(facts: &Facts, crawler: &Crawler) -> &'static str {
    match crawler.robots.obedience {
        Obedience::Obeys if heeds_robots(facts, crawler) => "It heeds robots.txt",
        Obedience::Obeys => "It has gone against robots.txt here",
        Obedience::Exempt => "It does not go by robots.txt",
        Obedience::Undocumented => "It is not known to heed robots.txt",
    }
}

fn throttles(crawler: &Crawler) -> Vec<String> {
    let delay = || match crawler.robots.crawl_delay_cap_seconds {
        Some(cap) => format!("Crawl-delay (up to {cap} s)"),
        None => "Crawl-delay".into(),
    };
    let delay = (crawler.robots.honours_crawl_delay == Some(true)).then(delay);
    let refusals = crawler.backs_off.then(|| "429 responses".into());
    [delay, refusals, crawler.rate_control.clone()].into_iter().flatten().collect()
}
