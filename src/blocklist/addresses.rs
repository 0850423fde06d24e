//! Rules by address or network.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::effect::Effect;
use super::guard::{Guard, Protected, is_search_engine};
use super::survey::{Line, Survey};
use super::{Basis, Blocklist, Rules, counted};
use crate::crawler::Method;
use crate::pipeline::Pipeline;
use crate::tally::network;
use crate::verify::{Networks, Verdict, some_of, untranslated};

pub fn block(survey: &Survey, guard: &Guard, pipeline: &Pipeline) -> Blocklist {
    let search_engines = verified_search_engines(survey, guard, pipeline);
    let mut listed = BTreeSet::new();
    let mut spared = BTreeMap::<Protected, BTreeSet<IpNet>>::new();
    for ip in survey.selected.iter().filter_map(|line| line.ip()) {
        let candidate = if survey.basis == Basis::Network { network(ip) } else { ip.into() };
        let objection = |network| guard.objection(network, &search_engines);
        match objection(candidate).or_else(|| objection(untranslated(ip).into())) {
            Some(kind) => spared.entry(kind).or_default().insert(candidate),
            None => listed.insert(candidate),
        };
    }

    let set: Networks = listed.iter().copied().collect();
    let is_stopped = |line: &Line| line.network().is_some_and(|network| set.overlaps(network));
    let mut warnings: Vec<_> = spared.iter().map(|(&kind, it)| spared_warning(kind, it)).collect();
    warnings.extend(unconfirmed_warning(survey.selected.iter().filter(is_stopped), pipeline));
    Blocklist {
        rules: Rules::Networks(IpNet::aggregate(&listed.into_iter().collect())),
        effect: Effect::measure(survey, is_stopped),
        warnings,
    }
}

impl Line {
    /// `None` for a host name.
    fn ip(&self) -> Option<IpAddr> {
        self.subject.parse().ok()
    }

    fn network(&self) -> Option<IpNet> {
        self.ip().map(IpNet::from).or_else(|| self.subject.parse().ok())
    }
}

/// Those verified in any request, selected or not, and those whose name is a search engine's
/// whatever they claimed to be.
fn verified_search_engines(survey: &Survey, guard: &Guard, pipeline: &Pipeline) -> Networks {
    let Some(verifier) = &pipeline.verifier else { return Networks::default() };
    let is_verified = |line: &Line| {
        line.verdict == Verdict::Verified
            && is_search_engine(pipeline.context.catalog.get(line.crawler))
    };
    let verified = survey.all.iter().filter(is_verified).filter_map(|line| line.network());
    let selected = survey.selected.iter().filter_map(|line| line.ip());
    let named =
        selected.filter(|&ip| verifier.has_name_under(ip, &guard.search_suffixes) == Some(true));
    verified.chain(named.map(IpNet::from)).collect()
}

fn spared_warning(kind: Protected, networks: &BTreeSet<IpNet>) -> String {
    let (whose, word) = match kind {
        Protected::Search => ("a search engine's", "search"),
        Protected::Private => ("private", "private"),
        Protected::Proxy => ("a proxy's or a CDN's", "proxy"),
    };
    let networks: Vec<_> = networks.iter().map(ToString::to_string).collect();
    format!("left out as {whose}: {}. `--include {word}` lists such addresses", some_of(&networks))
}

/// A list can lag behind its crawler, so a miss in it is weaker evidence than a no from DNS.
fn unconfirmed_warning(stopped: impl Iterator<Item = Line>, pipeline: &Pipeline) -> Option<String> {
    let (verifier, catalog) = (pipeline.verifier.as_ref()?, &pipeline.context.catalog);
    let (mut confirmed, mut unconfirmed) = (BTreeSet::new(), Vec::new());
    for line in stopped.filter(|line| line.verdict == Verdict::Spoofed) {
        let (Some(ip), crawler) = (line.ip(), catalog.get(line.crawler)) else { continue };
        let proofs = &crawler.proofs;
        let can_convict = proofs.has_names_for(ip) && !proofs.inconclusive.contains(&Method::Dns);
        if can_convict && verifier.has_name_under(ip, &proofs.dns) == Some(false) {
            confirmed.insert(ip);
        } else {
            unconfirmed.push((ip, crawler.name.clone()));
        }
    }
    let (ips, crawlers): (BTreeSet<_>, BTreeSet<_>) =
        unconfirmed.into_iter().filter(|(ip, _)| !confirmed.contains(ip)).unzip();
    (!ips.is_empty()).then(|| {
        format!(
            "DNS did not confirm the list miss of {} posing as {}. A list can lag behind its \
             crawler: update the lists before you block, and renew the rules often",
            counted(ips.len() as u64, "address", "addresses"),
            some_of(&Vec::from_iter(crawlers)),
        )
    })
}
