//! Writes rules as a firewall, a server or a crawler reads them, under a dated summary.

use std::io::{self, Write};

use ipnet::IpNet;
use jiff::Timestamp;

use super::pattern::Pattern;
use super::{Blocklist, Rules};
use crate::pipeline::Pipeline;
use crate::tally::{Period, Traffic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Cidr,
    Nginx,
    Apache,
    Robots,
}

impl Blocklist {
    /// When the rules were made, from what, and what they would have stopped.
    pub fn summary(&self, traffic: &Traffic, pipeline: &Pipeline) -> Vec<String> {
        let (zone, period) = (&pipeline.context.zone, traffic.period());
        let today = Period::Day.label(Timestamp::now().as_second(), zone);
        let source = if traffic.requests == 0 {
            "no requests".to_owned()
        } else {
            let [first, last] =
                [period.start, period.end - 1].map(|it| Period::Second.label(it, zone));
            format!("the requests of {first} to {last}")
        };
        let mut summary = vec![format!("Written by crawlstat on {today} from {source}.")];
        summary.extend(self.effect.sentences(traffic, &pipeline.context.catalog));
        if matches!(self.rules, Rules::Networks(_)) && !pipeline.proxies.is_empty() {
            summary.push("These are clients behind a proxy: apply the rules there, or where their addresses are restored.".into());
        }
        summary
    }

    pub fn write(
        &self,
        syntax: Syntax,
        summary: &[String],
        out: &mut impl Write,
    ) -> io::Result<()> {
        for sentence in summary {
            writeln!(out, "# {}", sentence.replace(|character| !is_inert(character), "?"))?;
        }
        let rules: Vec<_> = match &self.rules {
            Rules::Networks(networks) => networks.iter().map(|it| syntax.for_network(it)).collect(),
            Rules::Agents(patterns) => patterns.iter().map(|it| syntax.for_agent(it)).collect(),
            // A group each, so that one can be taken out or edited alone.
            Rules::Tokens(tokens) => {
                tokens.iter().map(|it| format!("\nUser-agent: {it}\nDisallow: /")).collect()
            }
        };
        rules.iter().try_for_each(|rule| writeln!(out, "{rule}"))
    }
}

impl Syntax {
    fn for_network(self, network: &IpNet) -> String {
        match self {
            Self::Nginx => format!("deny {network};"),
            Self::Apache => apache_rule(&format!("-R '{network}'")),
            Self::Cidr | Self::Robots => network.to_string(),
        }
    }

    fn for_agent(self, pattern: &Pattern) -> String {
        match self {
            // `%{HTTP_USER_AGENT}` would add `Vary: User-Agent` to every answer, and defeat caches.
            Self::Apache => apache_rule(&format!("req_novary('User-Agent') =~ m#{pattern}#i")),
            _ => format!("if ($http_user_agent ~* \"{pattern}\") {{ return 403; }}"),
        }
    }
}

/// `Require not` needs a `Require all granted` beside it, which would open what a password guards.
fn apache_rule(condition: &str) -> String {
    format!("<If \"{condition}\">\n    Require all denied\n</If>")
}

/// Comments hold names that strangers chose, and Apache joins a line that ends in a backslash.
fn is_inert(character: char) -> bool {
    character.is_ascii_alphanumeric() || " -_.,:/()!%<>".contains(character)
}
