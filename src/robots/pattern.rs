//! Rules' paths and URLs in the one spelling in which they are compared (RFC 9309, 2.2.2).
//!
//! That spelling is ASCII, which leaves other bytes free to stand for a rule's `*` and `$`.

use memchr::memmem;
use percent_encoding::{percent_decode, percent_encode_byte};

/// Any run of bytes.
pub const STAR: u8 = 0xfe;
/// The end of the URL.
pub const END: u8 = 0xff;

/// Whether a URL with this byte may have to be respelled.
pub fn is_delicate(byte: u8) -> bool {
    !byte.is_ascii_graphic() || matches!(byte, b'%' | b'#')
}

/// A URL's path and query in the common spelling, followed by [`END`].
pub fn spell_url(url: &[u8], out: &mut Vec<u8>) {
    out.clear();
    respell(url, |byte| byte != b'%' && is_delicate(byte), out);
    out.push(END);
}

/// A rule's path in the common spelling. As for Google, a space in it matches nothing.
pub fn spell_rule(path: &[u8]) -> Vec<u8> {
    let unanchored = path.strip_suffix(b"$");
    let mut pattern = Vec::new();
    for piece in unanchored.unwrap_or(path).split(|&byte| byte == b'*') {
        respell(piece, |byte| !byte.is_ascii(), &mut pattern);
        pattern.push(STAR);
    }
    pattern.pop();
    pattern.extend(unanchored.map(|_| END));
    pattern
}

/// A path or part of a query as a rule must spell it to match that very text.
pub fn escape_path(path: &[u8]) -> String {
    let mut spelled = Vec::new();
    spell_url(path, &mut spelled);
    spelled.pop();
    String::from_utf8_lossy(&spelled).replace('*', "%2A").replace('$', "%24")
}

/// Decodes the escapes that change no meaning, and writes the others in upper case.
fn respell(mut text: &[u8], needs_escape: impl Fn(u8) -> bool, out: &mut Vec<u8>) {
    while let [first, rest @ ..] = text {
        let (byte, is_escaped) = match leading_escape(text) {
            Some(byte) => {
                text = &text[3..];
                // A rule has no other way to say a literal `*` or `$`.
                (byte, !byte.is_ascii_alphanumeric() && !b"-._~*$".contains(&byte))
            }
            None => {
                text = rest;
                (*first, needs_escape(*first))
            }
        };
        if is_escaped {
            out.extend_from_slice(percent_encode_byte(byte).as_bytes());
        } else {
            out.push(byte);
        }
    }
}

fn leading_escape(text: &[u8]) -> Option<u8> {
    match *text {
        [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
            percent_decode(&text[..3]).next()
        }
        _ => None,
    }
}

/// Whether a pattern matches the start of a URL, in time linear in both: taking the first place
/// for each piece leaves the most for those after it, so nothing is ever tried twice.
pub fn matches(pattern: &[u8], url: &[u8]) -> bool {
    let mut pieces = pattern.split(|&byte| byte == STAR);
    let rest = pieces.next().and_then(|prefix| url.strip_prefix(prefix));
    rest.and_then(|rest| {
        pieces.try_fold(rest, |rest, piece| Some(&rest[memmem::find(rest, piece)? + piece.len()..]))
    })
    .is_some()
}
