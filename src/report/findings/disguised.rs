//! `disguised`: traffic with browsers' user agents that behaves like a crawler.

use std::net::IpAddr;

use hashbrown::HashMap;
use ipnet::IpNet;

use super::{Cost, Evidence, Finding, Kind};
use crate::crawler::CrawlerId;
use crate::report::Facts;
use crate::report::browsers::{Browsers, Origin};
use crate::report::presets::Clue;
use crate::report::rows::{OTHER, Row};
use crate::report::sample::Pick;
use crate::report::words::{counted, distinct, quoted};
use crate::tally::{network, url};

/// A suspect asks for this many pages with no referrer, and this share of all browsers' requests.
const LEAST_PAGES: u64 = 300;
const LEAST_SHARE: f64 = 0.002;

/// From a network or an AS: this share of distinct URLs, and this few assets or referrers per page.
const DISTINCT_FROM_ORIGIN: f64 = 0.5;
const MOST_LIFELIKE: f64 = 0.1;

/// From a swarm: distinct URLs, a few requests per address, and addresses that do nothing else.
const DISTINCT_FROM_SWARM: f64 = 0.7;
const MOST_PER_ADDRESS: u64 = 4;
const LIFELESS_SHARE: f64 = 0.8;

/// A way to group the suspects, with a handicap: of two that cover the same, the narrower is told.
struct View {
    clue: Clue,
    dimension: &'static str,
    weight: f64,
}

const VIEWS: [View; 4] = [
    View { clue: Clue::BareByNetwork, dimension: "network", weight: 1.0 },
    View { clue: Clue::BareByTemplate, dimension: "template", weight: 0.8 },
    View { clue: Clue::BareByAsn, dimension: "asn", weight: 0.7 },
    View { clue: Clue::BareBySection, dimension: "section", weight: 0.6 },
];

struct Suspect<'a> {
    view: &'static View,
    row: Row<'a>,
    /// Its places in the sample.
    picks: Vec<usize>,
}

pub fn find(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let Some((clues, browsers)) =
        facts.clues.as_ref().and_then(|it| Some((it, it.browsers.as_ref()?)))
    else {
        return Vec::new();
    };
    let picks = clues.bare.picks();
    let least = LEAST_PAGES.max((LEAST_SHARE * browsers.requests as f64) as u64);
    let mut suspects = Vec::new();
    for view in &VIEWS {
        let busy = facts.clue(view.clue).take_while(|row| row.requests() >= least);
        let busy: Vec<Row> =
            busy.filter(|row| !["", OTHER].contains(&&*row.text(view.dimension))).collect();
        let mut sampled = HashMap::<String, Vec<usize>>::new();
        if !busy.is_empty() {
            for (at, pick) in picks.iter().enumerate() {
                sampled.entry(view.value(pick, facts)).or_default().push(at);
            }
        }
        for row in busy {
            let picks = sampled.remove(&*row.text(view.dimension)).unwrap_or_default();
            suspects.push(Suspect { view, row, picks });
        }
    }
    suspects.retain(|suspect| suspect.behaves_like_crawler(browsers, picks));

    // One scraper shows in several views. A finding must be mostly about requests not yet told of.
    let weight = |suspect: &Suspect| suspect.row.requests() as f64 * suspect.view.weight;
    suspects.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let mut is_told = vec![false; picks.len()];
    suspects.retain(|suspect| {
        let is_news =
            suspect.picks.iter().filter(|&&at| is_told[at]).count() * 2 <= suspect.picks.len();
        suspect.picks.iter().for_each(|&at| is_told[at] |= is_news);
        is_news
    });
    suspects.iter().map(|suspect| suspect.finding(facts, evidence)).collect()
}

impl View {
    /// As its table shows it.
    fn value(&self, pick: &Pick, facts: &Facts) -> String {
        let mut text = Vec::new();
        match self.clue {
            Clue::BareByNetwork => {
                return pick.ip.map(|ip| network(ip).to_string()).unwrap_or_default();
            }
            Clue::BareByAsn => {
                let number =
                    facts.context.asns.as_ref().zip(pick.ip).and_then(|(asns, ip)| asns.number(ip));
                return number.map(|number| number.to_string()).unwrap_or_default();
            }
            Clue::BareByTemplate => url::write_template(&pick.path, &mut text),
            _ => text.extend(url::section(&pick.path)),
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

impl Suspect<'_> {
    /// `None` for a swarm, which comes from everywhere.
    fn origin(&self) -> Option<Origin> {
        match self.view.clue {
            Clue::BareByAsn => Some(Origin::Asn(self.row.count("asn") as u32)),
            _ => Some(Origin::Network(self.row.text("network").parse::<IpNet>().ok()?.network())),
        }
    }

    fn behaves_like_crawler(&self, browsers: &Browsers, picks: &[Pick]) -> bool {
        let (pages, urls) = (self.row.requests() as f64, self.row.count("urls") as f64);
        if let Some(origin) = self.origin() {
            return urls >= DISTINCT_FROM_ORIGIN * pages
                && browsers.lifelike_from(origin) as f64 <= MOST_LIFELIKE * pages;
        }
        let addresses: Vec<IpAddr> = self.picks.iter().filter_map(|&at| picks[at].ip).collect();
        urls >= DISTINCT_FROM_SWARM * pages
            && self.row.count("ips") * MOST_PER_ADDRESS >= self.row.requests()
            && browsers.lifeless_share(&addresses) >= LIFELESS_SHARE
    }

    fn finding(&self, facts: &Facts, evidence: &Evidence) -> Finding {
        let (row, dimension) = (self.row, self.view.dimension);
        let value = row.text(dimension);
        let subject = if dimension == "asn" { format!("AS{value}") } else { value.to_string() };
        let mut place = quoted(&subject);
        if !row.text("asn_name").is_empty() {
            place += &format!(" ({})", quoted(&row.text("asn_name")));
        }
        let distinct = |column, noun| distinct(row.count(column), row.requests(), noun);
        let (pages, ips, urls) = (
            counted(row.requests(), "page"),
            distinct("ips", "address"),
            distinct("urls", "distinct URL"),
        );
        let (title, mut account, advice) = match self.origin() {
            Some(_) => (
                format!("Browsers from {place} may be a crawler"),
                format!(
                    "Browser traffic from {place} may be a crawler in disguise: {ips} fetched \
                     {pages} with no referrer ({urls}), and hardly any assets."
                ),
                "It gives no name for robots.txt to address. If it is not a proxy or a monitor of \
                 yours, only a rate limit or a block by address will work.",
            ),
            None => (
                format!("A swarm may be scraping {place}"),
                format!(
                    "Browser traffic on {place} may be a swarm in disguise: {pages} with no \
                     referrer ({urls}) went to {ips}, nearly all of which never loaded an asset."
                ),
                "Blocking addresses will not help, since each is hardly used again. Put these pages \
                 behind a cache, a challenge or a login.",
            ),
        };
        if row.count("status_4xx") * 2 > row.requests() {
            account += " Most got a 4xx, as a scan for weaknesses does.";
        }
        let scan = evidence.of(facts.name(CrawlerId::NONE)).with(dimension, &value);
        Finding {
            kind: Kind::Disguised,
            crawler: String::new(),
            subject,
            cost: Cost::of(&[row]),
            title,
            account,
            advice: advice.into(),
            command: scan.show("--by filetype --columns requests,ips,urls,bytes"),
        }
    }
}
