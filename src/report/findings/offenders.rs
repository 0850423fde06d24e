//! `spoofed` and `robots`: those who take a crawler's name, and crawlers that go where they may not.

use super::{Cost, Evidence, Finding, Kind, advice};
use crate::report::Facts;
use crate::report::presets::Clue;
use crate::report::rows::{OTHER, Row, group};
use crate::report::words::{counted, quoted, share};

/// Fewer requests than this are strays.
const LEAST_REQUESTS: u64 = 5;

pub fn find_impostors(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let networks = group(facts.clue(Clue::Impostors), Row::crawler);
    let finding = |total: Row| {
        let (crawler, requests) = (total.crawler(), total.count("spoofed"));
        let networks = networks.get(&crawler).map_or(&[][..], Vec::as_slice);
        let (subject, from) = leader(networks, "network", "from");
        let name = quoted(&crawler);
        let shaping = if facts.clues.is_some() { "--by network --top 20" } else { "--by day" };
        Finding {
            kind: Kind::Spoofed,
            subject,
            cost: cost(networks, total, requests),
            title: format!("Impostors are using the name {name}"),
            account: format!(
                "{} that claim to be {name} ({} of them) failed verification{from}.",
                counted(requests, "request"),
                share(requests, total.requests()),
            ),
            advice: "Only a block by address works, since a rule on the name would also stop the \
                     real one. `crawlstat blocklist` writes it."
                .into(),
            command: evidence.of(&crawler).and("verdict=spoofed").show(shaping),
            crawler: crawler.into(),
        }
    };
    facts.rows("crawlers").filter(|it| it.count("spoofed") >= LEAST_REQUESTS).map(finding).collect()
}

pub fn find_trespassers(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let sections = group(facts.clue(Clue::Offences), Row::crawler);
    let finding = |total: Row| {
        let crawler = total.crawler();
        // The table's own count takes in impostors when they are what was selected.
        let sections = sections.get(&crawler)?;
        let cost = Some(Cost::of(sections)).filter(|cost| cost.requests >= LEAST_REQUESTS)?;
        let (subject, within) = leader(sections, "section", "in");
        let name = quoted(&crawler);
        let mut scan = evidence.of(&crawler).and("robots=disallowed");
        let doubt = if facts.table("verification").is_some() {
            scan = scan.and("verdict!=spoofed");
            ""
        } else {
            " Some may be impostors', which --verify would leave out."
        };
        Some(Finding {
            kind: Kind::Robots,
            subject,
            cost,
            title: format!("{name} goes where robots.txt forbids"),
            account: format!(
                "{name} made {} ({} of its total) that robots.txt disallows{within}.{doubt}",
                counted(cost.requests, "request"),
                share(cost.requests, total.requests()),
            ),
            advice: advice::after_trespass(facts, &crawler),
            command: scan.show("--by section --top 20"),
            crawler: crawler.into(),
        })
    };
    facts.rows("crawlers").filter_map(finding).collect()
}

/// A history has no clues, and so only the crawler's mean cost.
fn cost(clues: &[Row], total: Row, requests: u64) -> Cost {
    if clues.is_empty() { Cost::part(total, requests) } else { Cost::of(clues) }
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
