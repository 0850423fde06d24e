//! Reads single values: numbers, cache statuses, hosts and URLs.

use bstr::ByteSlice;

use super::address::is_port;
use super::field::Unit;
use super::request::Cache;
use super::search::{digits, find};

/// The value, or nothing for `-`.
#[inline(always)]
pub fn present(value: &[u8]) -> &[u8] {
    &value[..if value == b"-" { 0 } else { value.len() }]
}

/// One to nineteen digits.
#[inline(always)]
pub fn number(text: &[u8]) -> Option<u64> {
    if !(1..=19).contains(&text.len()) {
        return None;
    }
    text.iter()
        .try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0')))
}

/// The number of one to seven digits that `window` starts with, and its length. Without a loop,
/// whose end the processor could not foresee.
#[inline(always)]
pub fn short_number(window: [u8; 8]) -> Option<(u64, usize)> {
    let values = u64::from_le_bytes(window) ^ 0x3030_3030_3030_3030;
    let others = (values | values.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080;
    let length = others.trailing_zeros() as usize / 8;
    if !(1..8).contains(&length) {
        return None;
    }
    let ones = values << (64 - 8 * length);
    let hundreds = (ones.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let myriads = (hundreds.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((myriads.wrapping_mul(10_000 << 32 | 1) >> 32, length))
}

/// Zero if no response was sent.
#[inline]
pub fn status(text: &[u8]) -> Option<u16> {
    match text {
        b"" | b"-" | b"-1" => Some(0),
        _ => size(text)
            .filter(|&code| code == 0 || (100..1000).contains(&code))
            .map(|code| code as u16),
    }
}

#[inline]
pub fn size(text: &[u8]) -> Option<u64> {
    number(text).or_else(|| dressed_size(text))
}

/// `-`, HAProxy's `+5120`, and a spreadsheet's `5,120`, `5 120` or `5120.00`.
#[cold]
fn dressed_size(text: &[u8]) -> Option<u64> {
    if matches!(text, b"" | b"-" | b"-1") {
        return Some(0);
    }
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let (first, mut rest) = text.split_at(digits(text));
    let mut size = number(first)?;
    while !rest.is_empty() {
        let separators = [",", ".", " ", "'", "\u{a0}", "\u{202f}", "\u{2019}"];
        let group = separators.iter().find_map(|sign| rest.strip_prefix(sign.as_bytes()))?;
        (_, rest) = group.split_at(digits(group));
        let value = number(&group[..group.len() - rest.len()])?;
        if group.len() - rest.len() == 3 && first.len() <= 3 {
            size = size.checked_mul(1000)?.checked_add(value)?;
        } else if value != 0 || !rest.is_empty() {
            return None;
        }
    }
    Some(size)
}

/// A duration in microseconds. A list, as nginx writes after a retry, gives its sum.
#[inline]
pub fn micros(text: &[u8], unit: Unit) -> Option<u64> {
    let digit = |byte: u8| u64::from(byte - b'0');
    match (text, unit) {
        (
            &[s @ b'0'..=b'9', b'.', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'],
            Unit::Seconds | Unit::ByDecimals,
        ) => Some((digit(s) * 1000 + digit(a) * 100 + digit(b) * 10 + digit(c)) * 1000),
        ([] | [b'-', ..], _) => None,
        _ => any_micros(text, unit),
    }
}

fn any_micros(text: &[u8], unit: Unit) -> Option<u64> {
    let mut rest = text.strip_prefix(b"+").unwrap_or(text);
    let mut nanos = 0u64;
    while !rest.is_empty() {
        let (term, after) = duration_term(rest, unit)?;
        nanos = nanos.checked_add(term)?;
        rest = &after[after.iter().take_while(|byte| b", :-".contains(byte)).count()..];
    }
    Some(nanos.checked_add(500)? / 1000)
}

/// Reads a number and its unit, if it has one, as nanoseconds.
fn duration_term(text: &[u8], unit: Unit) -> Option<(u64, &[u8])> {
    const SECOND: u64 = 1_000_000_000;
    let (whole, rest) = text.split_at(digits(text));
    let (decimals, rest) = match rest {
        [b'.' | b',', after @ ..] if digits(after) > 0 => after.split_at(digits(after)),
        _ => (&b""[..], rest),
    };
    let (exponent, rest) = match rest {
        [b'e' | b'E', b'-', after @ ..] => {
            (number(&after[..digits(after)])?, &after[digits(after)..])
        }
        _ => (0, rest),
    };
    let letters = rest.trim_ascii_start();
    let length =
        letters.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte > 127).count();
    let (name, rest) = if length > 0 { letters.split_at(length) } else { (&b""[..], rest) };
    let scale = match (name, unit) {
        (b"m", _) => 60 * SECOND,
        (b"s", _) | (b"", Unit::Seconds) => SECOND,
        (b"", Unit::ByDecimals) if !decimals.is_empty() => SECOND,
        (b"ms", _) | (b"", Unit::Millis | Unit::ByDecimals) => 1_000_000,
        (b"us" | b"\xc2\xb5s", _) | (b"", Unit::Micros) => 1000,
        (b"ns", _) | (b"", Unit::Nanos) => 1,
        _ => return None,
    };
    let mut nanos = number(whole)?.checked_mul(scale)?;
    let mut place = scale;
    for digit in decimals {
        place /= 10;
        nanos = nanos.checked_add(place * u64::from(digit & 0xf))?;
    }
    Some(((0..exponent.min(20)).fold(nanos, |nanos, _| nanos / 10), rest))
}

/// The words for a cache status that mean nothing else.
pub fn cache_word(word: &[u8]) -> Option<Cache> {
    let mut upper = [0; 16];
    let upper = upper.get_mut(..word.len())?;
    upper.iter_mut().zip(word).for_each(|(upper, byte)| *upper = byte.to_ascii_uppercase());
    Some(match &*upper {
        b"HIT" | b"STALE" | b"UPDATING" | b"REVALIDATED" | b"REFRESHHIT" | b"ORIGINSHIELDHIT" => {
            Cache::Hit
        }
        b"MISS" | b"EXPIRED" | b"HITMISS" => Cache::Miss,
        b"BYPASS" | b"PASS" | b"PIPE" | b"HITPASS" | b"DYNAMIC" | b"NOSTORE" | b"NOCACHE"
        | b"NOCONFIG" => Cache::Bypass,
        _ => return None,
    })
}

/// Also `TCP_HIT`, `HIT-CLUSTER`, `Miss from cloudfront`, and a flag that says whether it was a hit.
pub fn cache(text: &[u8]) -> Cache {
    // Of a chain of caches, as in `MISS, HIT`, the last is the nearest to the client.
    let in_words = || text.rsplit(|byte| !byte.is_ascii_alphabetic()).find_map(cache_word);
    match text {
        b"1" | b"true" => Cache::Hit,
        b"0" | b"false" => Cache::Miss,
        _ => cache_word(text).or_else(in_words).unwrap_or(Cache::Unmarked),
    }
}

/// The host without its port. nginx's catch-all name `_` is no host.
#[inline]
pub fn host(text: &[u8]) -> &[u8] {
    let port = text.iter().rev().take(6).take_while(|byte| byte.is_ascii_digit()).count();
    match &text[..text.len() - port] {
        [name @ .., b':']
            if name.ends_with(b"]") || find(name, 0, name.len(), [b':']) == name.len() =>
        {
            name
        }
        b"-" | b"_" if port == 0 => b"",
        _ => text,
    }
}

pub fn without_port(client: &[u8]) -> &[u8] {
    match client.iter().rposition(|&byte| byte == b':') {
        Some(colon) if is_port(&client[colon + 1..]) => &client[..colon],
        _ => client,
    }
}

/// Whether `text` is a domain name, with or without a port.
pub fn is_domain(text: &[u8]) -> bool {
    let name = host(text);
    let name = name.strip_suffix(b".").unwrap_or(name);
    let top = name.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() | matches!(byte, b'.' | b'-' | b'_');
    name == b"localhost"
        || top >= 2 && name[..name.len() - top].ends_with(b".") && name.iter().all(is_allowed)
}

/// The method and target of a request line. Junk, such as a TLS greeting, has neither.
#[inline(always)]
pub fn request_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (method, rest) = if line.starts_with(b"GET ") {
        (&line[..3], &line[4..])
    } else {
        let length = line
            .iter()
            .take_while(|&&byte| byte.is_ascii_alphabetic() || byte == b'-' || byte == b'_')
            .count();
        (line.get(..length).filter(|_| length > 1)?, line[length..].strip_prefix(b" ")?)
    };
    Some(match rest {
        [target @ .., b' ', b'H', b'T', b'T', b'P', b'/', _, _, _]
        | [target @ .., b' ', b'H', b'T', b'T', b'P', b'/', _] => (method, target),
        _ => (method, rest),
    })
}

/// The host and the rest of `https://example.com/a`, or of `example.com/a`.
pub fn split_url(url: &[u8]) -> Option<(&[u8], &[u8])> {
    let scheme = url.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let after_scheme = url[scheme..].strip_prefix(b"://");
    let rest = after_scheme.unwrap_or(url);
    let (authority, rest) = rest.split_at(find(rest, 0, rest.len(), [b'/', b'?']));
    let name = authority.rsplit_once_str("@").map_or(authority, |(_user, name)| name);
    (after_scheme.is_some() || rest.starts_with(b"/") && is_domain(name))
        .then(|| (host(name), rest))
}
