//! The addresses that must not be listed unless the user says so.

use std::collections::BTreeSet;
use std::net::Ipv6Addr;

use anyhow::Result;
use ipnet::IpNet;

use crate::crawler::{Catalog, Category, Crawler};
use crate::verify::{Archive, Networks, Proxies, Store, ever_used_by_cdns, private_networks};

/// Where NAT64 puts the whole of IPv4.
const TRANSLATED: IpNet =
    IpNet::new_assert(std::net::IpAddr::V6(Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0)), 96);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protected {
    Search,
    Private,
    Proxy,
}

/// The default protects nothing, which suits rules that list no addresses.
#[derive(Default)]
pub struct Guard {
    /// What search engines publish, whether or not the logs show them there.
    search: Networks,
    /// The domains of search engines' reverse DNS names.
    pub(super) search_suffixes: Vec<String>,
    private: Networks,
    trusted: Proxies,
    cdns: Networks,
    waived: Vec<Protected>,
}

impl Guard {
    pub fn new(
        catalog: &Catalog,
        store: &Store,
        trusted: &Proxies,
        waived: Vec<Protected>,
    ) -> Result<Self> {
        let engines = catalog.entries().filter(|(_, crawler)| is_search_engine(crawler));
        let proofs: Vec<_> = engines.map(|(_, crawler)| &crawler.proofs).collect();
        let read = |ids: BTreeSet<&String>| {
            ids.iter().filter_map(|id| store.read(id).transpose()).collect::<Result<Vec<_>>>()
        };
        let lists = read(proofs.iter().flat_map(|proofs| &proofs.lists).collect())?;
        let documented = proofs.iter().flat_map(|proofs| proofs.networks.iter().copied());
        let suffixes: BTreeSet<_> = proofs.iter().flat_map(|proofs| proofs.dns.clone()).collect();
        let cdns = catalog.lists().iter().filter(|list| list.proxy.is_some());
        Ok(Self {
            search: lists.iter().flat_map(Archive::ever_listed).chain(documented).collect(),
            search_suffixes: suffixes.into_iter().collect(),
            private: private_networks().collect(),
            trusted: trusted.clone(),
            cdns: ever_used_by_cdns(&read(cdns.map(|list| &list.id).collect())?),
            waived,
        })
    }

    /// Why `network` may not be listed. `verified` holds the search engines that the logs show.
    pub(super) fn objection(&self, network: IpNet, verified: &Networks) -> Option<Protected> {
        let is_proxy = self.trusted.overlaps(network)
            || self.cdns.overlaps(network)
            || network.contains(&TRANSLATED);
        let objections = [
            (Protected::Search, self.search.overlaps(network) || verified.overlaps(network)),
            (Protected::Private, self.private.overlaps(network)),
            (Protected::Proxy, is_proxy),
        ];
        let stands = |(kind, holds): &(Protected, bool)| *holds && !self.waived.contains(kind);
        objections.into_iter().find(stands).map(|(kind, _)| kind)
    }
}

pub fn is_search_engine(crawler: &Crawler) -> bool {
    crawler.category == Some(Category::Search)
}
