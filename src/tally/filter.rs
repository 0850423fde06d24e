//! Decides which requests are counted: `--since`, `--until`, `--all` and `--where`.

use std::net::IpAddr;
use std::ops::{Range, RangeInclusive};

use anyhow::{Context as _, Result, ensure};
use bstr::ByteSlice;
use hashbrown::HashMap;
use ipnet::IpNet;
use jiff::tz::TimeZone;

use super::dimension::{Extractor, address, number};
use super::{Condition, Context, Dimension, Features, Hit, Traffic, names};
use crate::format::without_port;

/// How many answers a thread remembers for one condition.
const REMEMBERED: usize = 4096;
/// 2026-03-02 14:00:00
const EXAMPLE_TIME: i64 = 1_772_460_000;

#[derive(Clone, Debug)]
pub struct Selection {
    pub window: Range<i64>,
    /// Whether traffic that names no crawler is counted too.
    pub all: bool,
    clauses: Vec<Clause>,
    is_widened: bool,
}

/// When a condition can be tested. Early ones spare the requests that they drop a DNS look-up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Named,
    Judged,
}

#[derive(Clone, Debug)]
struct Clause {
    dimension: Dimension,
    condition: Condition,
    /// What the listed values stand for, where that is more than their text.
    networks: Vec<IpNet>,
    numbers: Vec<RangeInclusive<u64>>,
}

impl Selection {
    pub fn new(
        window: Range<i64>,
        all: bool,
        conditions: &[Condition],
        features: Features,
    ) -> Result<Self> {
        let clauses = conditions.iter().map(|condition| Clause::new(condition, features));
        let clauses = clauses.collect::<Result<_>>()?;
        let mut selection = Self { window, all, clauses, is_widened: false };
        let asks_for_none = |clause: &Clause| {
            let is_listed =
                clause.condition.values().iter().any(|name| name.eq_ignore_ascii_case("(none)"));
            clause.dimension == Dimension::Crawler && is_listed && !clause.condition.is_negated
        };
        selection.all |= selection.clauses.iter().any(asks_for_none);
        Ok(selection)
    }

    /// Lets all requests in the window through, for a sink that tests the conditions itself.
    pub fn widen(&mut self) {
        (self.all, self.is_widened) = (true, true);
    }

    pub fn dimensions(&self) -> impl Iterator<Item = Dimension> {
        self.clauses.iter().map(|clause| clause.dimension)
    }

    /// The values of one dimension that the conditions name.
    pub fn values(&self, dimension: Dimension) -> impl Iterator<Item = &String> {
        let clauses = self.clauses.iter().filter(move |clause| clause.dimension == dimension);
        clauses.flat_map(|clause| clause.condition.values())
    }

    /// No traffic yet, over the selected time.
    pub fn traffic(&self) -> Traffic {
        let mut traffic = Traffic::new(self.window.clone());
        for clause in &self.clauses {
            if let Dimension::Time(period) = clause.dimension {
                traffic.periods.push((period, clause.condition.clone()));
            }
        }
        traffic
    }

    /// The conditions of one stage, for one thread.
    pub fn filter(&self, stage: Stage) -> Filter {
        let is_judged =
            |clause: &Clause| matches!(clause.dimension, Dimension::Verdict | Dimension::Robots);
        let clauses =
            self.clauses.iter().filter(|clause| is_judged(clause) == (stage == Stage::Judged));
        let tests = clauses
            .filter(|_| !self.is_widened)
            .map(|clause| (clause.clone(), Extractor::new(clause.dimension), HashMap::new()));
        Filter { tests: tests.collect(), value: Vec::new() }
    }
}

impl Clause {
    fn new(condition: &Condition, features: Features) -> Result<Self> {
        let dimension = features.dimension(condition.name())?;
        let (mut networks, mut numbers) = (Vec::new(), Vec::new());
        for value in condition.values().iter().filter(|value| !value.is_empty()) {
            match dimension {
                Dimension::Status => numbers.push(statuses(value)?),
                Dimension::Asn => {
                    let asn = value.trim_start_matches(['A', 'S', 'a', 's']).parse::<u64>().ok();
                    numbers.push(
                        asn.map(|asn| asn..=asn)
                            .with_context(|| format!("'{value}' is no AS number"))?,
                    );
                }
                // A client may also be logged as a host name, which is matched as text.
                Dimension::Ip | Dimension::Network => {
                    let single = || value.parse::<IpAddr>().ok().map(|ip| ip.to_canonical().into());
                    let network = value.parse::<IpNet>().ok().or_else(single);
                    let is_name = dimension == Dimension::Ip && !value.contains(['/', ':']);
                    ensure!(
                        network.is_some() || is_name,
                        "'{value}' is no address or network like 192.0.2.0/24"
                    );
                    networks.extend(network);
                }
                _ => {
                    if let Some(known) = dimension.values() {
                        let known = known.into_iter().map(|name| (name, name));
                        let name = names::find(dimension.name(), value, known)?;
                        ensure!(name.eq_ignore_ascii_case(value), "write '{value}' as '{name}'");
                    }
                }
            }
        }
        let asks_for_checks =
            condition.values().iter().any(|value| !value.eq_ignore_ascii_case("unchecked"));
        ensure!(
            dimension != Dimension::Verdict || features.verify || !asks_for_checks,
            "without --verify every verdict is 'unchecked': add --verify"
        );
        let mut condition = condition.clone();
        condition.respell(|value| as_shown(dimension, value))?;
        Ok(Self { dimension, condition, networks, numbers })
    }

    fn accepts_coded(&self, value: &[u8], context: &Context) -> bool {
        let within = |network: &IpNet| address(value).is_some_and(|ip| network.contains(&ip));
        let is_match = self.networks.iter().any(within)
            || self
                .numbers
                .iter()
                .any(|numbers| !value.is_empty() && numbers.contains(&number(value)))
            || self.networks.len() + self.numbers.len() < self.condition.values().len().max(1)
                && self
                    .condition
                    .matches(self.dimension.cell(value, context).to_string().as_bytes());
        is_match != self.condition.is_negated
    }
}

/// A value as a table would show it, from the ways in which people type it.
fn as_shown(dimension: Dimension, value: &str) -> Result<String> {
    Ok(match dimension {
        Dimension::Time(period) => period.typed_label(value).with_context(|| {
            let (name, example) = (dimension.name(), period.label(EXAMPLE_TIME, &TimeZone::UTC));
            format!("'{value}' is no {name} like '{example}'; {name}~REGEX matches a part of one")
        })?,
        Dimension::Section => format!("/{}", value.trim_matches('/')),
        Dimension::Filetype => value.trim_start_matches(['*', '.']).into(),
        Dimension::Host => without_port(value.as_bytes()).as_bstr().to_string(),
        _ => value.into(),
    })
}

/// `404`, or a class like `4xx`.
fn statuses(text: &str) -> Result<RangeInclusive<u64>> {
    let bound = |digit| text.replace(['x', 'X'], digit).parse::<u64>().ok();
    let range = bound("0").zip(bound("9")).map(|(lowest, highest)| lowest..=highest);
    range.with_context(|| format!("'{text}' is no status like 404 or 5xx"))
}

type Answers = HashMap<Vec<u8>, bool>;

pub struct Filter {
    tests: Vec<(Clause, Extractor, Answers)>,
    value: Vec<u8>,
}

impl Filter {
    #[inline]
    pub fn accepts(&mut self, hit: &Hit, context: &Context) -> bool {
        self.tests.is_empty() || self.passes_tests(hit, context)
    }

    fn passes_tests(&mut self, hit: &Hit, context: &Context) -> bool {
        let value = &mut self.value;
        self.tests.iter_mut().all(|(clause, extractor, answers)| {
            value.clear();
            extractor.write(hit, context, value);
            if !clause.dimension.is_coded() {
                return clause.condition.accepts(value);
            }
            if answers.len() >= REMEMBERED {
                answers.clear();
            }
            *answers.entry_ref(&value[..]).or_insert_with(|| clause.accepts_coded(value, context))
        })
    }
}
