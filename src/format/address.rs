//! Client addresses, in every spelling that logs use.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The address without its port, brackets or zone, and IPv4 if it is mapped. `None` for a host name.
#[inline]
pub fn parse_address(text: &[u8]) -> Option<IpAddr> {
    parse_ipv4(text).map(IpAddr::V4).or_else(|| parse_ipv6(text))
}

/// Reads `192.0.2.1` or `192.0.2.1:443`, several times as fast as the standard library.
#[inline]
fn parse_ipv4(text: &[u8]) -> Option<Ipv4Addr> {
    let digit = |byte: u8| u32::from(byte - b'0');
    let (mut address, mut rest) = (0, text);
    for index in 0..4 {
        if index > 0 {
            rest = rest.strip_prefix(b".")?;
        }
        let (octet, length) = match *rest {
            [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
                (digit(a) * 100 + digit(b) * 10 + digit(c), 3)
            }
            [a @ b'0'..=b'9', b @ b'0'..=b'9', ..] => (digit(a) * 10 + digit(b), 2),
            [a @ b'0'..=b'9', ..] => (digit(a), 1),
            _ => return None,
        };
        address = address << 8 | u32::from(u8::try_from(octet).ok()?);
        rest = &rest[length..];
    }
    (rest.is_empty() || rest.strip_prefix(b":").is_some_and(is_port)).then(|| address.into())
}

fn parse_ipv6(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text).ok()?;
    let text = match text.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once(']')?.0,
        None => text,
    };
    let text = text.split_once('%').map_or(text, |(address, _zone)| address);
    let without_port = || {
        let (address, port) = text.rsplit_once(':')?;
        address.parse().ok().filter(|_| is_port(port.as_bytes()))
    };
    let address: Ipv6Addr = text.parse().ok().or_else(without_port)?;
    Some(address.to_canonical())
}

fn is_port(text: &[u8]) -> bool {
    (1..=5).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_canonical_address() {
        for (text, address) in [
            ("192.0.2.10", "192.0.2.10"),
            ("192.0.2.10:4431", "192.0.2.10"),
            ("::ffff:192.0.2.10", "192.0.2.10"),
            ("::ffff:192.0.2.10:4431", "192.0.2.10"),
            ("[2001:db8::10]:4431", "2001:db8::10"),
            ("[2001:db8::10]", "2001:db8::10"),
            ("2001:db8::10:4431", "2001:db8::10:4431"),
            ("2001:db8::10:54431", "2001:db8::10"),
            ("2001:DB8:0:0:0:0:0:10:443", "2001:db8::10"),
            ("fe80::1%3", "fe80::1"),
            ("[fe80::1%eth0]:80", "fe80::1"),
        ] {
            assert_eq!(parse_address(text.as_bytes()), Some(address.parse().unwrap()), "{text}");
        }
    }

    #[test]
    fn names_and_junk_are_not_addresses() {
        for text in ["", "-", "unix:", "1.2.3", "1.2.3.256", "1.2.3.4.example.com", "1.2.3.4:x"] {
            assert_eq!(parse_address(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn mutations_agree_with_the_standard_library() {
        crate::mutation::run(&["192.0.2.10", "2001:db8::10", "[::ffff:1.2.3.4]:80"], |text| {
            let ours = parse_address(text);
            if let Some(theirs) = str::from_utf8(text).ok().and_then(|t| t.parse::<IpAddr>().ok()) {
                assert_eq!(ours, Some(theirs.to_canonical()));
            }
        });
    }
}
