//! `trap`: a path whose query parameters or depth yield endless distinct URLs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Cost, Evidence, Finding, Kind, advice};
use crate::output::readable;
use crate::report::presets::Clue;
use crate::report::rows::{OTHER, Row, group, sum};
use crate::report::words::{counted, distinct, listed, quoted, share};
use crate::report::{Facts, urls};
use crate::robots::escape_path;
use crate::tally::url;

/// A trap has this many URLs, most fetched once, and this share of the crawler's requests.
const LEAST_URLS: u64 = 200;
const LEAST_SHARE: f64 = 0.02;
/// So many URLs are a trap whatever else the crawler does.
const ENDLESS_URLS: u64 = 10_000;
/// A path with fewer variants is not part of one.
const LEAST_VARIANTS: u64 = 10;
/// One path stands for the trap if it has this share of its section's URLs.
const LEADING_SHARE: f64 = 0.8;
/// This share of a section's deep requests must go in circles.
const LOOPING_SHARE: f64 = 0.25;
/// How many parameters a finding names.
const MOST_KEYS: usize = 3;
const LONGEST_RULE: usize = 200;

/// These say which page is meant, so their many values are the site's real pages.
const NAMING_KEYS: &str = "p t f title name slug sku product item article post topic thread user \
                           url file path isbn doi";
/// These have few values, or go with a naming key.
const IDLE_KEYS: &str = "lang language locale hl route option view module controller main_page \
                         v ver version w h width height format amp";
/// These differ on every visit.
const SESSION_KEYS: &str = "sid sessid sessionid session_id phpsessid jsessionid oscsid zenid";

pub fn find(facts: &Facts, evidence: &Evidence) -> Vec<Finding> {
    let totals = facts.totals();
    let trap = |rows: &[Row], place: &str| {
        let crawler = rows[0].crawler().into_owned();
        let all = totals.get(&*crawler)?.genuine_requests();
        let (cost, urls) = (Cost::of(rows), sum(rows, "urls"));
        let is_large = urls >= LEAST_URLS && cost.requests as f64 >= LEAST_SHARE * all as f64;
        let is_trap = urls >= ENDLESS_URLS || is_large && urls * 2 >= cost.requests;
        is_trap.then(|| Trap { facts, evidence, crawler, place: place.into(), cost, urls, all })
    };
    let section =
        |row: Row| String::from_utf8_lossy(url::section(row.text("path").as_bytes())).into_owned();

    let mut findings = Vec::new();
    let queries = facts.clue(Clue::Queries).filter(|row| multiplies(&row.text("params")));
    for ((_, section), rows) in group(queries, |row| (row.crawler(), section(row))) {
        let mut paths = group(rows, |row| row.text("path"));
        paths.retain(|path, rows| path.starts_with('/') && sum(rows, "urls") >= LEAST_VARIANTS);
        let all: Vec<Row> = paths.values().flatten().copied().collect();
        let least = LEADING_SHARE * sum(&all, "urls") as f64;
        findings.extend(match paths.iter().find(|(_, rows)| sum(rows, "urls") as f64 >= least) {
            Some((path, rows)) => trap(rows, path).map(|trap| trap.by_query(rows, "path")),
            None if all.is_empty() => None,
            None => trap(&all, &section).map(|trap| trap.by_query(&all, "section")),
        });
    }

    let looping = group(facts.clue(Clue::Looping), |row| (row.crawler(), row.text("section")));
    for row in facts.clue(Clue::Deep).filter(|row| row.text("section") != OTHER) {
        let key = (row.crawler(), row.text("section"));
        let circles = looping.get(&key).map_or(0, |rows| sum(rows, "requests"));
        if circles as f64 >= LOOPING_SHARE * row.requests() as f64 {
            findings.extend(trap(&[row], &key.1).map(Trap::by_depth));
        }
    }
    findings
}

struct Trap<'a> {
    facts: &'a Facts,
    evidence: &'a Evidence,
    crawler: String,
    place: String,
    cost: Cost,
    urls: u64,
    /// The crawler's requests anywhere.
    all: u64,
}

impl Trap<'_> {
    /// `scope` is the dimension that the place is a value of.
    fn by_query(self, rows: &[Row], scope: &str) -> Finding {
        let keys = leading_keys(rows);
        let place = rule_for(&self.place);
        let mut start = if scope == "path" { vec![place] } else { vec![format!("{place}/*")] };
        if scope != "path" && rows.iter().any(|row| row.text("path") == self.place) {
            start.push(rule_for(&self.place));
        }
        // Where a query also names the page, only the keys that multiply it can be shut out.
        let names_pages = rows.iter().any(|row| row.text("params").split('&').any(is_naming));
        let ends = if names_pages && !keys.is_empty() {
            keys.iter().map(|key| format!("?*{}=", escape_path(key.as_bytes()))).collect()
        } else {
            vec!["?".to_owned()]
        };
        let pattern = |start| ends.iter().map(move |end| format!("{start}{end}"));
        let patterns: Vec<_> = start.iter().flat_map(pattern).collect();

        let cause = if keys.is_empty() { "their queries".into() } else { listed(&keys) };
        let scan = self.evidence.of_genuine(&self.crawler, self.facts).with(scope, &self.place);
        let command = scan.show("--by params --columns requests,urls,bytes --top 20");
        self.finding(&format!("that differ in {cause}"), &patterns, command)
    }

    fn by_depth(self) -> Finding {
        let pattern = rule_for(&self.place) + &"/*".repeat(urls::DEEP - 2) + "/";
        let scan = self.evidence.of_genuine(&self.crawler, self.facts).with("section", &self.place);
        let scan = scan.and(&format!("path~(/[^/]*){{{}}}", urls::DEEP));
        let command = scan.show("--by section --columns requests,urls,bytes");
        self.finding(&format!("that go {} or more levels deep", urls::DEEP), &[pattern], command)
    }

    fn finding(self, cause: &str, patterns: &[String], command: String) -> Finding {
        let (name, place) = (quoted(&self.crawler), quoted(&self.place));
        let time = match self.cost.server_seconds {
            0.0 => String::new(),
            seconds => format!(" and {} of server time", readable::seconds(seconds)),
        };
        Finding {
            kind: Kind::Trap,
            title: format!("{name} is lost in {place}"),
            account: format!(
                "{name} spent {} ({} of its total){time} on {place}, fetching {} {cause}.",
                counted(self.cost.requests, "request"),
                share(self.cost.requests, self.all),
                distinct(self.urls, self.cost.requests, "distinct URL"),
            ),
            advice: advice::to_keep_out(self.facts, &self.crawler, patterns),
            crawler: self.crawler,
            subject: self.place,
            cost: self.cost,
            command,
        }
    }
}

/// A path as a robots.txt rule, with `*` for what a sentence cannot hold or a table has lost.
fn rule_for(path: &str) -> String {
    let (start, rest) = path.split_at(path.floor_char_boundary(LONGEST_RULE));
    let pieces = start.split(['`', char::REPLACEMENT_CHARACTER]);
    let pieces = pieces.chain((!rest.is_empty()).then_some(""));
    pieces.map(|piece| escape_path(piece.as_bytes())).collect::<Vec<_>>().join("*")
}

/// Whether these keys make more URLs than there are pages.
fn multiplies(params: &str) -> bool {
    let keys = || params.split_terminator('&');
    let weight = |key| if is_one_of(key, SESSION_KEYS) { 2 } else { usize::from(is_variable(key)) };
    // Next to a key that names the page, one more could be a mere detail of each page.
    keys().map(weight).sum::<usize>() > usize::from(keys().any(is_naming))
}

fn is_naming(key: &str) -> bool {
    let is_id =
        key.as_bytes().last_chunk().is_some_and(|end: &[u8; 2]| end.eq_ignore_ascii_case(b"id"));
    (is_id || is_one_of(key, NAMING_KEYS)) && !is_one_of(key, SESSION_KEYS)
}

fn is_variable(key: &str) -> bool {
    !is_naming(key) && !is_one_of(key, IDLE_KEYS)
}

fn is_one_of(key: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(key))
}

/// The keys that most of the URLs have. One that is rare or odd may really be a value.
fn leading_keys(rows: &[Row]) -> Vec<String> {
    let is_name = |key: &&str| {
        key.len() <= 40
            && key.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-.[]%".contains(&it))
    };
    let mut urls = BTreeMap::<String, u64>::new();
    for row in rows {
        for key in row.text("params").split('&').filter(is_name).filter(|key| is_variable(key)) {
            *urls.entry(key.into()).or_default() += row.count("urls");
        }
    }
    let least = sum(rows, "urls") / 10;
    let mut keys: Vec<_> = urls.into_iter().filter(|&(_, urls)| urls > least).collect();
    keys.sort_by_key(|&(_, urls)| Reverse(urls));
    keys.into_iter().take(MOST_KEYS).map(|(key, _)| key).collect()
}
