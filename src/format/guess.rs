//! Tells by their look the values that only the server's configuration names: those that operators
//! add to the combined format, and the headers that HAProxy captures.

use bstr::ByteSlice;

use super::address::parse_address;
use super::field::{Field, Unit};
use super::index::Line;
use super::names::{Name, Names};
use super::request::Request;
use super::search::{digits, find};
use super::value::{self, present};

/// Reads what follows the user agent: words, quoted or not, bare or as `key=value`.
#[derive(Default)]
pub struct Additions {
    /// The keys of the last line and their meanings, which spares looking them up.
    keys: Vec<(Vec<u8>, Name, Field)>,
}

impl Additions {
    const MAX_KEYS: usize = 32;

    pub fn read<'a>(
        &mut self,
        line: Line<'a, '_>,
        mut at: usize,
        request: &mut Request<'a>,
        names: &Names,
    ) {
        let (mut keys, mut duration_name) = (0, Name::MAX);
        while at < line.end && keys < Self::MAX_KEYS {
            at += 1;
            let mut key = None;
            let mut end = at;
            if line.byte(at) != b'"' {
                end = find(line.bytes, at, line.end, [b' ', b'=']);
                if end < line.end && line.byte(end) == b'=' {
                    key = Some(line.between(at, end));
                    at = end + 1;
                }
            }
            let value;
            if line.byte(at) == b'"' {
                end = find(line.bytes, at + 1, line.end, [b'"']);
                (value, at) = (line.between(at + 1, end), end + 1);
            } else {
                if key.is_some() || line.byte(end - 1) == b',' {
                    end = end_of_word(line, at);
                }
                (value, at) = (line.between(at, end), end);
            }
            let Some(key) = key else {
                word(value, request);
                continue;
            };
            match self.meaning(keys, key, names) {
                (_, Field::Host) if request.host.is_empty() => request.host = value::host(value),
                (_, Field::ForwardedFor) if request.forwarded_for.is_empty() => {
                    request.forwarded_for = present(value);
                }
                (_, Field::Cache) => request.cache = Some(value::cache(value)),
                (name, Field::Duration(unit)) if name < duration_name => {
                    duration_name = name;
                    request.server_micros = value::micros(value, unit).or(request.server_micros);
                }
                _ => {}
            }
            keys += 1;
        }
    }

    #[inline]
    fn meaning(&mut self, place: usize, key: &[u8], names: &Names) -> (Name, Field) {
        if self.keys.get(place).is_none_or(|(known, ..)| known != key) {
            let name = names.find(key);
            let field = name.map_or(Field::Ignored, |name| names.meaning(name, |_| false));
            self.keys.truncate(place);
            self.keys.push((key.to_vec(), name.unwrap_or(Name::MAX), field));
        }
        (self.keys[place].1, self.keys[place].2)
    }
}

/// A word ends at a space, but nginx writes lists unquoted: `a, b` and `a : b`.
#[inline(always)]
pub fn end_of_word(line: Line, start: usize) -> usize {
    let mut end = find(line.bytes, start, line.end, [b' ']);
    while end < line.end && (line.byte(end.wrapping_sub(1)) == b',' || line.byte(end + 1) == b':') {
        let next = match line.between(end.saturating_sub(1), end + 3) {
            [b',', ..] => end + 1,
            [_, b' ', b':', b' '] => end + 3,
            _ => break,
        };
        end = find(line.bytes, next, line.end, [b' ']);
    }
    end
}

/// Takes a word for a duration, a forwarded list, a cache status or a host. A whole number could
/// be a size or a time in any unit, and is left alone.
pub fn word<'a>(word: &'a [u8], request: &mut Request<'a>) {
    let whole = digits(word);
    match &word[whole..] {
        b"" | b"-" => {}
        [b'.', _, _, b'0'..=b'9'] | b"ms" if (1..=6).contains(&whole) => {
            request.server_micros =
                request.server_micros.or_else(|| value::micros(word, Unit::Seconds));
        }
        _ if request.forwarded_for.is_empty() && is_forwarded(word) => request.forwarded_for = word,
        _ if request.host.is_empty() && value::is_domain(word) => request.host = value::host(word),
        _ => request.cache = request.cache.or_else(|| value::cache_word(word)),
    }
}

/// Only the last entry is looked at, as the client can write what it likes before that. An address
/// with a port is more likely the upstream server's.
pub fn is_forwarded(list: &[u8]) -> bool {
    let last = last_entry(list);
    if !last.first().is_some_and(|&byte| byte.is_ascii_hexdigit() || byte == b':') {
        return false;
    }
    let colons = last.iter().filter(|&&byte| byte == b':').count();
    colons != 1 && (colons > 1 || last[0].is_ascii_digit()) && parse_address(last).is_some()
}

pub fn last_entry(list: &[u8]) -> &[u8] {
    list.rsplit(|&byte| byte == b',').next().unwrap_or(list).trim_ascii_start()
}

/// Reads `{request|headers} {response|headers} `.
pub fn captures<'a>(text: &'a [u8], request: &mut Request<'a>) {
    let (mut at, mut best) = (1, 0);
    let mut is_response = false;
    while at < text.len() {
        let end = find(text, at, text.len(), [b'|', b'}']);
        let header = &text[at..end];
        match agent_likeness(header) {
            _ if header.is_empty() => {}
            _ if is_response => request.cache = request.cache.or_else(|| value::cache_word(header)),
            likeness @ 3.. if likeness > best => {
                (request.user_agent, best) = (Some(header), likeness)
            }
            _ if header.starts_with(b"http://") || header.starts_with(b"https://") => {
                request.referer = header
            }
            _ if value::is_domain(header) => request.host = value::host(header),
            _ if is_forwarded(header) => request.forwarded_for = header,
            _ if value::cache_word(header).is_some() => request.cache = value::cache_word(header),
            likeness if likeness > best => (request.user_agent, best) = (Some(header), likeness),
            _ => {}
        }
        is_response |= text.get(end) == Some(&b'}');
        at = end + if text.get(end) == Some(&b'}') { "} {".len() } else { 1 };
    }
}

/// From 0, for what cannot be a user agent, to 3, for what can be nothing else.
fn agent_likeness(header: &[u8]) -> u8 {
    if header.starts_with(b"Mozilla/") {
        return 3;
    }
    let (product, rest) = header.split_at(find(header, 0, header.len(), [b'/', b'=', b',', b';']));
    match rest {
        _ if !product.first().is_some_and(u8::is_ascii_alphabetic) => 0,
        [b'/', b'0'..=b'9', ..] => 2,
        // Neither a media type, a cookie, nor a list of languages or encodings.
        _ if product.contains(&b' ') => 1,
        [] if product.len() > "en-US".len() && product.find_byte(b'.').is_none() => 1,
        _ => 0,
    }
}
