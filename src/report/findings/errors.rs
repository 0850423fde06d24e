//! `errors`: a crawler that gets many 5xx, keeps going through 429s, or cannot get robots.txt.

use super::{Cost, Evidence, Finding, Kind, advice};
use crate::output::readable;
use crate::report::Facts;
use crate::report::presets::Clue;
use crate::report::rows::{Row, group, sum};
use crate::report::words::{counted, quoted, share};
use crate::tally::Cell;

/// A crawler must get this many, and either this share overall or that share in some hours.
const LEAST_ERRORS: u64 = 50;
const OVERALL_SHARE: f64 = 0.05;
const HOURLY_SHARE: f64 = 0.2;
/// An hour with fewer errors is never a bad one.
const LEAST_IN_HOUR: u64 = 10;
/// A crawler that is still refused after this long has not slowed down.
const PATIENCE_SECONDS: i64 = 5 * 60;

const LEAST_ROBOTS_ERRORS: u64 = 3;
const ROBOTS_SHARE: f64 = 0.1;

pub fn find(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let mut findings = Vec::new();
    let refusals = facts.rows("status").filter(|row| row.count("status") == 429);
    let refusals = group(refusals, Row::crawler);
    let totals = facts.totals();
    for (crawler, hours) in group(facts.rows("hourly"), Row::crawler) {
        let Some(&total) = totals.get(&crawler) else { continue };
        let name = quoted(&crawler);
        let finding = |subject: &str, title, account, advice| {
            let column = format!("status_{subject}");
            let shaping = format!("--by hour --columns requests,{column} --sort {column} --top 24");
            Finding {
                kind: Kind::Errors,
                crawler: crawler.to_string(),
                subject: subject.into(),
                cost: Cost::part(total, total.count(&column)),
                title,
                account,
                advice,
                command: evidence.of(&crawler).show(&shaping),
            }
        };
        if let Some(extent) = extent(total, &hours, "status_5xx") {
            findings.push(finding(
                "5xx",
                format!("{name} got {}", counted(total.count("status_5xx"), "server error")),
                format!("{name} got a 5xx for {extent}"),
                format!(
                    "Fix what fails, or if its load is the cause, slow it. {}",
                    advice::to_slow(facts, &crawler)
                ),
            ));
        }
        let lasted = refusals.get(&crawler).map_or(0, |rows| seconds_spanned(rows[0]));
        if let Some(extent) =
            extent(total, &hours, "status_429").filter(|_| lasted >= PATIENCE_SECONDS)
        {
            findings.push(finding(
                "429",
                format!("{name} keeps going through 429s"),
                format!(
                    "{name} kept coming for {} although it got a 429 for {extent}",
                    readable::seconds(lasted as f64)
                ),
                advice::after_refusals(facts, &crawler),
            ));
        }
    }
    for (crawler, rows) in group(facts.clue(Clue::RobotsTxt), Row::crawler) {
        findings.extend(failed_robots_txt(&crawler, &rows, evidence));
    }
    findings
}

/// How many requests failed and when, if that is too many.
fn extent(total: Row, hours: &[Row], column: &str) -> Option<String> {
    let is_bad = |hour: &&Row| {
        let errors = hour.count(column);
        errors >= LEAST_IN_HOUR && surely_over(errors, hour.requests(), HOURLY_SHARE)
    };
    let bad_hours: Vec<Row> = hours.iter().filter(is_bad).copied().collect();
    let (errors, requests) = (total.count(column), total.requests());
    let is_chronic = errors >= LEAST_ERRORS && surely_over(errors, requests, OVERALL_SHARE);
    if !is_chronic && sum(&bad_hours, column) < LEAST_ERRORS {
        return None;
    }
    let worst = hours.iter().rev().max_by_key(|hour| hour.count(column))?;
    Some(format!(
        "{} ({} of its total). The worst hour was from {:.16}, with {} of {}.",
        counted(errors, "request"),
        share(errors, requests),
        worst.text("hour"),
        worst.readable(column),
        worst.readable("requests"),
    ))
}

fn failed_robots_txt(crawler: &str, rows: &[Row], evidence: &Evidence) -> Option<Finding> {
    // Any other 4xx means that there are no rules, which is an answer (RFC 9309, 2.3.1.3).
    let is_failure = |row: &&Row| matches!(row.count("status"), 429 | 500..600);
    let failures: Vec<Row> = rows.iter().filter(is_failure).copied().collect();
    let (cost, requests) = (Cost::of(&failures), sum(rows, "requests"));
    if cost.requests < LEAST_ROBOTS_ERRORS || !surely_over(cost.requests, requests, ROBOTS_SHARE) {
        return None;
    }
    let name = quoted(crawler);
    Some(Finding {
        kind: Kind::Errors,
        crawler: crawler.into(),
        subject: "/robots.txt".into(),
        cost,
        title: format!("{name} cannot get robots.txt"),
        account: format!(
            "{name} got an error for {} of its {} for /robots.txt, most often {}, the last at {:.16}.",
            readable::count(cost.requests),
            counted(requests, "request"),
            failures[0].text("status"),
            failures.iter().map(|row| row.text("last_seen")).max()?,
        ),
        advice:
            "A crawler that heeds robots.txt may stop crawling the site while that lasts, or go \
                 by an old copy. Serve the file statically, outside any rate limit."
                .into(),
        command: evidence.of(crawler).and("path=/robots.txt").show("--by status"),
    })
}

fn seconds_spanned(row: Row) -> i64 {
    match (row.cell("first_seen"), row.cell("last_seen")) {
        (Cell::Time(first), Cell::Time(last)) => last.duration_since(first).as_secs(),
        _ => 0,
    }
}

/// Whether `errors` is over this share of `requests` by three standard deviations, so not by chance.
fn surely_over(errors: u64, requests: u64, share: f64) -> bool {
    let expected = requests as f64 * share;
    errors as f64 >= expected + 3.0 * (expected * (1.0 - share)).sqrt()
}
