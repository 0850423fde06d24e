//! Finds the client behind the proxies that the user trusts.

use std::net::Ipv4Addr;

use anyhow::{Result, bail, ensure};
use ipnet::IpNet;

use super::cdn;
use super::lists::Store;
use super::networks::{Networks, parse_network, private_networks};
use crate::crawler::AddressList;
use crate::format::{Address, Request, parse_address};

/// One value of `--trusted-proxy`.
pub enum Proxy {
    Network(IpNet),
    Private,
    Cdn(String),
}

impl Proxy {
    pub fn parse(text: &str, lists: &[AddressList]) -> Result<Self> {
        let name = text.to_ascii_lowercase();
        let mut cdns: Vec<_> = lists.iter().filter_map(|list| list.proxy.as_deref()).collect();
        cdns.sort_unstable();
        cdns.dedup();
        match parse_network(text) {
            Some(network) => Ok(Self::Network(network)),
            None if name == "private" => Ok(Self::Private),
            None if cdns.contains(&name.as_str()) => Ok(Self::Cdn(name)),
            None => bail!(
                "--trusted-proxy takes an address, a CIDR, {} or private, not {text:?}",
                cdns.join(", ")
            ),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Proxies(Networks);

impl Proxies {
    /// `store` is called only if a CDN is named.
    pub fn new(
        proxies: &[Proxy],
        lists: &[AddressList],
        store: impl Fn() -> Result<Store>,
    ) -> Result<Self> {
        let mut networks = Vec::new();
        for proxy in proxies {
            match proxy {
                Proxy::Network(network) => networks.push(*network),
                Proxy::Private => networks.extend(private_networks()),
                Proxy::Cdn(name) => networks.extend(cdn_networks(name, lists, &store()?)?),
            }
        }
        Ok(Self(networks.into_iter().collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, address: impl Into<Address>) -> bool {
        self.0.contains(address)
    }

    pub fn overlaps(&self, network: IpNet) -> bool {
        self.0.overlaps(network)
    }

    /// The client's text and address: the right-most entry of `forwarded_for` and `client` that
    /// is not a trusted proxy, since all to its left are the client's own words. If every entry
    /// is trusted, the left-most.
    #[inline(always)]
    pub fn client<'a>(&self, request: &Request<'a>) -> (&'a [u8], Option<Address>) {
        match parse_address(request.client) {
            Some(ip) if self.is_empty() || !self.contains(ip) => (request.client, Some(ip)),
            _ => self.follow_hops(request),
        }
    }

    fn follow_hops<'a>(&self, request: &Request<'a>) -> (&'a [u8], Option<Address>) {
        let forwarded_for = if self.is_empty() { &[] } else { request.forwarded_for };
        let mut client = (&request.client[..0], None);
        for hop in hops_from_right(request.client).chain(hops_from_right(forwarded_for)) {
            client = (hop, parse_address(hop));
            // nginx logs a peer on a Unix socket this way, and it is as near as loopback.
            let local = hop.starts_with(b"unix:").then_some(Ipv4Addr::LOCALHOST.into());
            if !client.1.or(local).is_some_and(|ip| self.contains(ip)) {
                break;
            }
        }
        client
    }
}

/// IIS writes `+` for the space after a comma.
fn hops_from_right(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.rsplit(|byte| b", +\t".contains(byte)).filter(|hop| !matches!(*hop, [] | b"-"))
}

/// The newest copies alone: a network that a CDN has given up may be anybody's.
fn cdn_networks(name: &str, lists: &[AddressList], store: &Store) -> Result<Vec<IpNet>> {
    let mut networks = Vec::new();
    for list in lists.iter().filter(|list| list.proxy.as_deref() == Some(name)) {
        match store.read(&list.id)? {
            Some(archive) => networks.extend(archive.newest()),
            None => networks.extend(
                cdn::built_in().filter(|&(cdn, _)| cdn == name).map(|(_, network)| network),
            ),
        }
    }
    ensure!(
        !networks.is_empty(),
        "--trusted-proxy {name} needs its list of addresses: run `{}`",
        store.update_command()
    );
    Ok(networks)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Option<Address> {
        text.parse::<std::net::IpAddr>().ok().map(Address::from)
    }

    fn trusting(networks: &[&str]) -> Proxies {
        let proxies: Vec<_> =
            networks.iter().map(|text| Proxy::parse(text, &[]).unwrap()).collect();
        Proxies::new(&proxies, &[], || unreachable!()).unwrap()
    }

    #[test]
    fn the_client_is_the_right_most_untrusted_hop() {
        let proxies = trusting(&["private", "198.51.100.0/24"]);
        for (forwarded_for, client, text, ip) in [
            ("192.0.2.1", "10.0.0.1", "192.0.2.1", Some("192.0.2.1")),
            ("192.0.2.1, 203.0.113.9", "10.0.0.1", "203.0.113.9", Some("203.0.113.9")),
            ("192.0.2.1", "203.0.113.9", "203.0.113.9", Some("203.0.113.9")),
            ("192.0.2.1,198.51.100.4", "::ffff:10.0.0.1", "192.0.2.1", Some("192.0.2.1")),
            ("192.0.2.1:4711,+10.0.0.2", "10.0.0.1", "192.0.2.1:4711", Some("192.0.2.1")),
            ("[2001:db8::1]:443", "10.0.0.1", "[2001:db8::1]:443", Some("2001:db8::1")),
            ("", "192.0.2.1:80, 203.0.113.9, 10.0.0.1", "203.0.113.9", Some("203.0.113.9")),
            ("192.0.2.1, unknown", "10.0.0.1", "unknown", None),
            ("192.0.2.1", "proxy.example", "proxy.example", None),
            ("192.0.2.1", "unix:", "192.0.2.1", Some("192.0.2.1")),
            ("10.0.0.3, 10.0.0.2", "10.0.0.1", "10.0.0.3", Some("10.0.0.3")),
            ("", "10.0.0.1", "10.0.0.1", Some("10.0.0.1")),
            ("", "", "", None),
        ] {
            let (forwarded_for, client) = (forwarded_for.as_bytes(), client.as_bytes());
            let found = proxies.client(&Request { forwarded_for, client, ..Request::default() });
            assert_eq!(found, (text.as_bytes(), ip.and_then(address)), "{text}");
        }
    }

    #[test]
    fn with_no_trusted_proxy_forwarded_for_is_never_read() {
        for (client, expected) in [
            ("10.0.0.1", "10.0.0.1"),
            ("192.0.2.7, 10.0.0.1", "10.0.0.1"),
            ("192.0.2.7:80, 10.0.0.1", "10.0.0.1"),
            ("fe80::1%eth0, 10.0.0.1", "10.0.0.1"),
            ("[2001:db8::1]:80, 10.0.0.1", "10.0.0.1"),
            ("", ""),
        ] {
            let (forwarded_for, client) = (b"192.0.2.1", client.as_bytes());
            let request = Request { forwarded_for, client, ..Request::default() };
            assert_eq!(trusting(&[]).client(&request), (expected.as_bytes(), address(expected)));
        }
    }

    #[test]
    fn no_mutation_of_the_forged_part_changes_the_client() {
        let proxies = trusting(&["private"]);
        crate::mutation::run(&["192.0.2.1, 10.0.0.9", "[2001:db8::1]:80,+unix:"], |forged| {
            let forwarded_for = &[forged, b", 203.0.113.9"].concat();
            let request = Request { forwarded_for, client: b"10.0.0.1", ..Request::default() };
            assert_eq!(proxies.client(&request).0, b"203.0.113.9");
        });
    }
}
