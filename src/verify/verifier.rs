//! What the threads of a run share: the lists, the resolver, and the counts behind its warnings.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::asn::Asns;
use super::cdn;
use super::checker::Checker;
use super::dns::{Dns, Suffixes};
use super::evidence::Doubt;
use super::lists::{Archive, REACH_DAYS, Store};
use super::networks::{Networks, is_private, untranslated};
use super::proxies::Proxies;
use super::warnings::{Totals, some_of};
use super::{DAY, now};
use crate::crawler::{Catalog, CrawlerId, Proofs};

pub struct Settings {
    pub store: Store,
    /// Published lists, documented networks and AS numbers: all that needs no network.
    pub uses_ranges: bool,
    pub uses_dns: bool,
    /// The system's if `None`.
    pub resolver: Option<SocketAddr>,
    pub asns: Option<Arc<Asns>>,
}

pub struct Verifier {
    store: Store,
    pub(super) uses_ranges: bool,
    pub(super) dns: Option<Dns>,
    /// Today's DNS says little about a request before this time.
    pub(super) year_ago: i64,
    asns: Option<Arc<Asns>>,
    /// By crawler id: whether its operator documents any method.
    has_proofs: Vec<bool>,
    lists: BTreeMap<String, List>,
    cdns: OnceLock<Networks>,
    trusted: Proxies,
    pub(super) totals: Mutex<Totals>,
}

struct List {
    is_cdn: bool,
    /// Read when it is first needed.
    archive: OnceLock<Result<Option<Archive>>>,
}

impl Verifier {
    pub fn new(settings: Settings, catalog: &Catalog) -> Self {
        let Settings { store, uses_ranges, uses_dns, resolver, asns } = settings;
        let mut has_proofs = Vec::new();
        let mut suffixes = cdn::DNS_SUFFIXES.map(str::to_owned).to_vec();
        for (CrawlerId(id), crawler) in catalog.entries() {
            let Proofs { lists, networks, dns, asns, .. } = &crawler.proofs;
            has_proofs.resize(has_proofs.len().max(id as usize + 1), false);
            has_proofs[id as usize] = lists.len() + networks.len() + dns.len() + asns.len() > 0;
            suffixes.extend_from_slice(dns);
        }
        suffixes.sort_unstable();
        suffixes.dedup();
        let lists = catalog.lists().iter().map(|list| {
            (list.id.clone(), List { is_cdn: list.proxy.is_some(), archive: OnceLock::new() })
        });
        let cache_path = store.folder().join("dns-cache.json");
        Self {
            store,
            uses_ranges,
            dns: uses_dns.then(|| Dns::new(resolver, Suffixes(suffixes), cache_path)),
            year_ago: now() - 365 * DAY,
            asns: asns.filter(|_| uses_ranges),
            has_proofs,
            lists: lists.collect(),
            cdns: OnceLock::new(),
            trusted: Proxies::default(),
            totals: Mutex::default(),
        }
    }

    /// Keeps a trusted proxy from being called an impostor where the log names nobody beyond it.
    pub fn behind(self, proxies: &Proxies) -> Self {
        Self { trusted: proxies.clone(), ..self }
    }

    pub fn checker<'a>(&'a self, catalog: &'a Catalog) -> Checker<'a> {
        Checker::new(self, catalog)
    }

    /// Whether an address has a confirmed name under one of `suffixes`, if DNS has said so or said
    /// no in this run. It asks nothing.
    pub fn has_name_under(&self, ip: IpAddr, suffixes: &[String]) -> Option<bool> {
        self.dns.as_ref()?.known(untranslated(ip))?.prove(suffixes).ok()
    }

    /// Saves the DNS cache and returns the run's warnings. Drop the checkers first.
    pub fn finish(&self) -> Vec<String> {
        let update = self.store.update_command();
        let is_store_empty = self.uses_ranges && !self.lists.keys().any(|id| self.store.has(id));
        let mut warnings = Vec::new();
        if is_store_empty {
            let folder = self.store.folder().display();
            warnings.push(format!("there are no address lists in {folder}: `{update}` gets them"));
        }
        let mut stale = Vec::new();
        for (id, list) in &self.lists {
            match list.archive.get() {
                Some(Err(error)) => warnings.push(format!("{error:#}")),
                Some(Ok(Some(archive))) if !list.is_cdn && archive.age_days() > REACH_DAYS => {
                    stale.push(format!("{id} ({} days old)", archive.age_days()));
                }
                _ => {}
            }
        }
        if !stale.is_empty() {
            warnings.push(format!("stale address lists: {}. Run `{update}`", some_of(&stale)));
        }
        warnings.extend(self.totals.lock().unwrap().warnings(&update, is_store_empty));
        warnings.extend(self.dns.iter().flat_map(Dns::finish));
        warnings
    }

    /// Why requests are unknown where nothing went wrong. Drop the checkers first.
    pub fn note(&self) -> Option<String> {
        self.totals.lock().unwrap().note()
    }

    #[inline]
    pub(super) fn can_check(&self, CrawlerId(id): CrawlerId) -> bool {
        self.has_proofs.get(id as usize) == Some(&true)
    }

    /// A crawler's list, if lists are in use and it can be read.
    pub(super) fn archive(&self, id: &str) -> Option<&Archive> {
        self.uses_ranges.then(|| self.read(id))?
    }

    fn read(&self, id: &str) -> Option<&Archive> {
        self.lists.get(id)?.archive.get_or_init(|| self.store.read(id)).as_ref().ok()?.as_ref()
    }

    pub(super) fn asn(&self, ip: IpAddr) -> Option<u32> {
        self.asns.as_ref()?.number(ip)
    }

    pub(super) fn doubt_as_proxy(&self, ip: IpAddr) -> Option<Doubt> {
        if self.trusted.contains(ip) {
            return Some(Doubt::TrustedProxy);
        }
        let cdns = self.cdns.get_or_init(|| {
            let ids = self.lists.iter().filter(|(_, list)| list.is_cdn).map(|(id, _)| id);
            cdn::ever_used_by_cdns(ids.filter_map(|id| self.read(id)))
        });
        (is_private(ip) || cdns.contains(ip)).then_some(Doubt::Proxy)
    }
}
