//! `--verify` and what it needs.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::cli::outcome::usage;
use crate::crawler::Catalog;
use crate::verify::{Asns, Proxies, Proxy, Settings, Store, Verifier};

#[derive(Args)]
#[command(next_help_heading = "Knowing")]
pub struct VerifyOptions {
    /// Check each crawler's address against its operator's lists, then DNS
    #[arg(long)]
    verify: bool,

    /// Verify by this method alone; ranges uses no network
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    verify_with: Option<Method>,

    #[command(flatten)]
    pub store: StoreOptions,

    /// Ask this DNS server, not the system's
    #[arg(long, value_name = "IP[:PORT]", value_parser = parse_resolver)]
    resolver: Option<SocketAddr>,

    /// Read AS numbers from this GeoLite2, DB-IP or IPinfo .mmdb file
    #[arg(long, value_name = "FILE")]
    asn_db: Option<PathBuf>,
}

#[derive(Args)]
pub struct StoreOptions {
    /// Keep address lists in this folder [default: the user's data folder]
    #[arg(long, value_name = "DIR", help_heading = "Knowing")]
    ranges: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Method {
    Ranges,
    Dns,
}

impl VerifyOptions {
    pub fn is_on(&self) -> bool {
        self.verify || self.verify_with.is_some()
    }

    /// The flags that narrow or widen what `--verify` checks.
    pub fn methods(&self) -> Vec<String> {
        let method = self.verify_with.and_then(|method| method.to_possible_value());
        let method = method.map(|method| format!("--verify-with {}", method.get_name()));
        let asns = (self.is_on() && self.has_asns()).then(|| "--asn-db".to_owned());
        method.into_iter().chain(asns).collect()
    }

    pub fn has_asns(&self) -> bool {
        self.asn_db.is_some()
    }

    /// For a flag that implies `--verify`.
    pub fn switched_on(self, is_implied: bool) -> Self {
        Self { verify: self.verify || is_implied, ..self }
    }

    pub fn asns(&self) -> Result<Option<Arc<Asns>>> {
        self.asn_db.as_deref().map(|path| Asns::open(path).map(Arc::new)).transpose()
    }

    pub fn verifier(&self, catalog: &Catalog, asns: Option<Arc<Asns>>) -> Result<Option<Verifier>> {
        if !self.is_on() {
            return Ok(None);
        }
        let settings = Settings {
            store: self.store.open()?,
            uses_ranges: self.verify_with != Some(Method::Dns),
            uses_dns: self.verify_with != Some(Method::Ranges),
            resolver: self.resolver,
            asns,
        };
        Ok(Some(Verifier::new(settings, catalog)))
    }

    /// `trusted` holds the values of `--trusted-proxy`, each of which may be a list.
    pub fn proxies(&self, trusted: &[String], catalog: &Catalog) -> Result<Proxies> {
        let items = trusted.iter().flat_map(|value| value.split([',', ' ']));
        let proxies = items
            .filter(|item| !item.is_empty())
            .map(|item| Proxy::parse(item, catalog.lists()).map_err(usage))
            .collect::<Result<Vec<_>>>()?;
        Proxies::new(&proxies, catalog.lists(), || self.store.open())
    }
}

impl StoreOptions {
    pub fn open(&self) -> Result<Store> {
        Store::at(self.ranges.as_deref())
    }
}

fn parse_resolver(text: &str) -> Result<SocketAddr, &'static str> {
    let without_port = |_| text.trim_matches(['[', ']']).parse().map(|ip: IpAddr| (ip, 53).into());
    text.parse()
        .or_else(without_port)
        .map_err(|_| "expected an address, such as 192.0.2.53, 127.0.0.1:5353 or [::1]:5353")
}
