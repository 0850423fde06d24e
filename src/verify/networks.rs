//! Sets of networks, and the addresses that cannot be a crawler's own.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net};

use crate::format::Address;

/// Sorted, disjoint ranges of [`Address`]es.
#[derive(Clone, Debug, Default)]
pub struct Networks(Vec<(u128, u128)>);

impl Networks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, address: impl Into<Address>) -> bool {
        let bits = bits(address);
        self.meets(bits, bits)
    }

    pub fn overlaps(&self, network: IpNet) -> bool {
        self.meets(bits(network.network()), bits(network.broadcast()))
    }

    fn meets(&self, first: u128, last: u128) -> bool {
        let next = self.0.partition_point(|&(_, end)| end < first);
        self.0.get(next).is_some_and(|&(start, _)| start <= last)
    }
}

impl FromIterator<IpNet> for Networks {
    fn from_iter<I: IntoIterator<Item = IpNet>>(networks: I) -> Self {
        let range = |network: IpNet| (bits(network.network()), bits(network.broadcast()));
        let mut ranges: Vec<_> = networks.into_iter().map(range).collect();
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }
}

#[inline]
fn bits(address: impl Into<Address>) -> u128 {
    address.into().0
}

/// A CIDR or a bare address, without its host bits, and as IPv4 if it is IPv4-mapped.
pub fn parse_network(text: &str) -> Option<IpNet> {
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()?.trunc();
    match (network, network.addr().to_canonical()) {
        (IpNet::V6(_), IpAddr::V4(ip)) => {
            Ipv4Net::new(ip, network.prefix_len() - 96).ok().map(IpNet::V4)
        }
        _ => Some(network),
    }
}

/// Not routed on the internet. Cloudflare's pseudo IPv4 addresses are in 240.0.0.0/4.
const PRIVATE_V4: [(Ipv4Addr, u8); 8] = [
    (Ipv4Addr::new(0, 0, 0, 0), 8),
    (Ipv4Addr::new(10, 0, 0, 0), 8),
    (Ipv4Addr::new(100, 64, 0, 0), 10),
    (Ipv4Addr::new(127, 0, 0, 0), 8),
    (Ipv4Addr::new(169, 254, 0, 0), 16),
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(192, 168, 0, 0), 16),
    (Ipv4Addr::new(240, 0, 0, 0), 4),
];
const PRIVATE_V6: [(Ipv6Addr, u8); 3] = [
    (Ipv6Addr::UNSPECIFIED, 127),
    (Ipv6Addr::new(0xfc00, 0, 0, 0, 0, 0, 0, 0), 7),
    (Ipv6Addr::new(0xfe80, 0, 0, 0, 0, 0, 0, 0), 10),
];

pub fn private_networks() -> impl Iterator<Item = IpNet> {
    let v4 = PRIVATE_V4.map(|(ip, length)| IpNet::new_assert(ip.into(), length));
    let v6 = PRIVATE_V6.map(|(ip, length)| IpNet::new_assert(ip.into(), length));
    v4.into_iter().chain(v6)
}

/// Documentation ranges count as public. This runs for every request, so it is a few shifts.
#[inline]
pub fn is_private(address: impl Into<Address>) -> bool {
    match address.into().ip() {
        IpAddr::V4(ip) => PRIVATE_V4
            .iter()
            .any(|(start, length)| (ip.to_bits() ^ start.to_bits()) >> (32 - length) == 0),
        IpAddr::V6(ip) => PRIVATE_V6
            .iter()
            .any(|(start, length)| (ip.to_bits() ^ start.to_bits()) >> (128 - length) == 0),
    }
}

/// The IPv4 address inside a mapped one, or inside one that NAT64 made for an IPv6-only server.
pub fn untranslated(ip: IpAddr) -> IpAddr {
    match ip {
        IpAddr::V6(ip) if ip.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(ip.to_bits() as u32).into()
        }
        _ => ip.to_canonical(),
    }
}

/// The network that this address stands for if the log zeroes the ends of addresses for privacy.
pub fn anonymised(ip: IpAddr) -> Option<IpNet> {
    let lengths: &[u8] = if ip.is_ipv4() { &[16, 24] } else { &[32, 48, 64] };
    let mut networks = lengths.iter().map(|&length| IpNet::new_assert(ip, length));
    networks.find(|network| network.network() == ip)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn ip(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn networks_are_read_in_their_canonical_form() {
        for (text, expected) in [
            ("192.0.2.7", Some("192.0.2.7/32")),
            ("192.0.2.7/24", Some("192.0.2.0/24")),
            ("::ffff:192.0.2.0/120", Some("192.0.2.0/24")),
            ("::ffff:192.0.2.0/64", Some("::/64")),
            ("2001:DB8::1/32", Some("2001:db8::/32")),
            ("192.0.2.0/33", None),
            ("192.0.2", None),
        ] {
            assert_eq!(parse_network(text).map(|network| network.to_string()).as_deref(), expected);
        }
    }

    #[test]
    fn documentation_ranges_are_public() {
        for text in
            ["10.1.2.3", "172.31.255.255", "100.64.0.1", "::1", "fd00::1", "::ffff:10.0.0.1"]
        {
            assert!(is_private(ip(text)), "{text}");
        }
        for text in ["192.0.2.1", "198.51.100.1", "203.0.113.1", "2001:db8::1", "172.32.0.0"] {
            assert!(!is_private(ip(text)), "{text}");
        }
    }

    #[test]
    fn each_private_network_ends_where_it_should() {
        let set: Networks = private_networks().collect();
        for network in private_networks() {
            let (first, last) = (bits(network.network()), bits(network.broadcast()));
            for bits in [first.saturating_sub(1), first, last, last + 1] {
                let ip = Ipv6Addr::from_bits(bits);
                assert_eq!(is_private(ip), set.contains(ip), "{ip}");
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_set_holds_what_its_networks_hold(
            networks in prop::collection::vec((0..1024u32, 24..=32u8), 0..24),
        ) {
            let address = |bits| IpAddr::from(Ipv4Addr::from_bits(bits));
            let networks: Vec<_> =
                networks.iter().map(|&(bits, length)| IpNet::new_assert(address(bits), length)).collect();
            let set: Networks = networks.iter().copied().collect();
            for ip in (0..1030).map(address) {
                prop_assert_eq!(set.contains(ip), networks.iter().any(|network| network.contains(&ip)));
            }
        }
    }
}
