//! Turns a selection of traffic into deny rules, and says what they would have stopped.
//!
//! A `survey` tallies the selected requests and all requests in one pass. Rules come from the
//! first tally, by `addresses`, `agents` or `tokens`; their `effect` comes from holding them
//! against the second; and `syntax` writes both down.

mod addresses;
mod agents;
mod effect;
mod guard;
mod pattern;
mod survey;
mod syntax;
mod tokens;

use anyhow::{Result, ensure};
use ipnet::IpNet;

pub use guard::{Guard, Protected};
pub use survey::{Presets, Survey, Surveyor};
pub use syntax::Syntax;

use crate::output::readable;
use crate::pipeline::Pipeline;
use crate::tally::{Dimension, Selection};
use effect::Effect;
use pattern::Pattern;

/// What one rule names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Ip,
    Network,
    Crawler,
    UserAgent,
}

impl Basis {
    /// Unless one is asked for, the narrowest that the conditions call for: a rule for a crawler's
    /// name would stop the real one along with its impostors.
    pub fn choose(asked: Option<Self>, syntax: Syntax, selection: &Selection) -> Result<Self> {
        use Dimension::*;
        let has = |wanted: &[Dimension]| selection.dimensions().any(|it| wanted.contains(&it));
        let is_of_browsers = selection.all
            && (!has(&[Crawler, Operator, Category])
                || selection
                    .values(Dimension::Crawler)
                    .any(|name| name.eq_ignore_ascii_case("(none)")));
        let basis = match asked {
            Some(basis) => basis,
            None if has(&[Verdict, Ip]) => Self::Ip,
            None if has(&[Network, Asn]) => Self::Network,
            None if syntax == Syntax::Cidr => Self::Ip,
            None if has(&[UserAgent, Variant]) => Self::UserAgent,
            None if is_of_browsers => Self::Ip,
            None => Self::Crawler,
        };
        ensure!(
            syntax != Syntax::Cidr || basis.is_address(),
            "--as cidr lists addresses: use --by ip or --by network"
        );
        ensure!(
            syntax != Syntax::Robots || basis == Self::Crawler,
            "robots.txt can only name crawlers, and would turn away the real ones while impostors \
             ignore it. For this selection use --as cidr, nginx or apache"
        );
        Ok(basis)
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Ip | Self::Network)
    }
}

enum Rules {
    Networks(Vec<IpNet>),
    Agents(Vec<Pattern>),
    /// Of robots.txt.
    Tokens(Vec<String>),
}

pub struct Blocklist {
    rules: Rules,
    effect: Effect,
    pub warnings: Vec<String>,
}

impl Blocklist {
    pub fn new(survey: &Survey, syntax: Syntax, guard: &Guard, pipeline: &Pipeline) -> Self {
        let catalog = &pipeline.context.catalog;
        let mut blocklist = match syntax {
            Syntax::Robots => tokens::block(survey, catalog),
            _ if survey.basis.is_address() => addresses::block(survey, guard, pipeline),
            _ => agents::block(survey, catalog),
        };
        blocklist.warnings.extend(blocklist.effect.search_warning(pipeline));
        blocklist
    }
}

/// `1 rule`, `1,200 rules`.
fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", readable::count(number), if number == 1 { one } else { many })
}
