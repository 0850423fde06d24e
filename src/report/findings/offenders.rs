//! `spoofed` and `robots`: those who take a crawler's name, and crawlers that go where they may not.

use super::{Cost, Evidence, Finding, Kind, advice};
use crate::report::Facts;
use crate::report::presets::Clue;
use crate::report::rows::{OTHER, Row, group};
use crate::report::words::{counted, quoted, share};

/// Fewer requests than this are strays.
pub const LEAST_REQUESTS: u64 = 5;

pub fn find_impostors(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let networks = group(facts.clue(Clue::Impostors), Row::crawler);
    let finding = |total: Row| {
        let crawler = total.crawler();
        let networks = networks.get(&crawler).map_or(&[][..], Vec::as_slice);
        let cost = cost(facts, networks, total, "spoofed")?;
        let (subject, from) = leader(networks, "network", "from");
        let name = quoted(&crawler);
        let scan = evidence.of(&crawler).and("verdict=spoofed");
        Some(Finding {
            kind: Kind::Spoofed,
            subject,
            cost,
            title: format!("Impostors are using the name {name}"),
            account: format!(
                "{} that claim to be {name} ({} of them) failed verification{from}.",
                counted(cost.requests, "request"),
                share(cost.requests, total.requests()),
            ),
            advice: format!(
                "Only a block by address works, since a rule on the name would also stop the real \
                 one. `crawlstat blocklist` writes it{}.",
                if facts.clues.is_some() { "" } else { " from the logs, not from a history" }
            ),
            command: scan.show(shaping(facts, "--by network --top 20")),
            crawler: crawler.into(),
        })
    };
    facts.rows("crawlers").filter_map(finding).collect()
}

pub fn find_trespassers(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let sections = group(facts.clue(Clue::Offences), Row::crawler);
    let finding = |total: Row| {
        let crawler = total.crawler();
        let sections = sections.get(&crawler).map_or(&[][..], Vec::as_slice);
        let cost = cost(facts, sections, total, "disallowed")?;
        let (subject, within) = leader(sections, "section", "in");
        let name = quoted(&crawler);
        let scan = evidence.of_genuine(&crawler, facts).and("robots=disallowed");
        Some(Finding {
            kind: Kind::Robots,
            subject,
            cost,
            title: format!("{name} goes where robots.txt forbids"),
            account: format!(
                "{name} made {} ({} of its total) that robots.txt disallows{within}.",
                counted(cost.requests, "request"),
                share(cost.requests, total.genuine_requests()),
            ),
            advice: advice::after_trespass(facts, &crawler),
            command: scan.show(shaping(facts, "--by section --top 20")),
            crawler: crawler.into(),
        })
    };
    facts.rows("crawlers").filter_map(finding).collect()
}

/// `None` for strays. A history has no clues, only the crawler's count in `column`.
fn cost(facts: &Facts, clues: &[Row], total: Row, column: &str) -> Option<Cost> {
    let cost = match facts.clues {
        Some(_) => Cost::of(clues),
        None => Cost::part(&[total], total.count(column)),
    };
    (cost.requests >= LEAST_REQUESTS).then_some(cost)
}

fn shaping(facts: &Facts, of_logs: &'static str) -> &'static str {
    if facts.clues.is_some() { of_logs } else { "--by day" }
}

/// The busiest value of `dimension`, and a clause that names it.
fn leader(rows: &[Row], dimension: &str, preposition: &str) -> (String, String) {
    let Some(first) = rows.iter().find(|row| row.text(dimension) != OTHER) else {
        return Default::default();
    };
    let value = first.text(dimension).into_owned();
    let count =
        if rows.len() == 1 { "all".into() } else { first.readable("requests") + " of them" };
    let clause = format!(", {count} {preposition} {}", quoted(&value));
    (value, clause)
}
