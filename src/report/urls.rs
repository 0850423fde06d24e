//! What a path says about the request for it.

use memchr::{memchr2, memmem};

use crate::tally::url;

/// A path with this many segments is deep.
pub const DEEP: usize = 8;
/// No site is meant to go down this far.
const BOTTOMLESS: usize = 14;
/// Java servers put this in the path of every link for a client without cookies.
pub const SESSION: &str = ";jsessionid=";

/// The path, and whether it holds a session id. One search answers both for nearly every URL.
#[inline]
pub fn path_and_session(url: &[u8]) -> (&[u8], bool) {
    match memchr2(b'?', b';', url) {
        Some(at) if url[at] == b';' => {
            let path = url::path(url);
            (path, memmem::find(&path[at..], SESSION.as_bytes()).is_some())
        }
        end => (&url[..end.unwrap_or(url.len())], false),
    }
}

/// Whether a browser fetches it to show a page, as opposed to its being the page.
pub fn is_asset(path: &[u8]) -> bool {
    const ASSETS: &[&str] = &[
        "js", "css", "png", "jpg", "jpeg", "webp", "svg", "gif", "ico", "avif", "woff2", "woff",
        "ttf", "otf", "eot", "mjs", "map", "wasm", "mp4", "webm", "m4s", "m3u8", "ts", "mp3",
    ];
    let filetype = url::filetype(path);
    ASSETS.iter().any(|asset| filetype.eq_ignore_ascii_case(asset.as_bytes()))
}

#[inline]
pub fn is_deep(path: &[u8]) -> bool {
    path.iter().filter(|&&byte| byte == b'/').count() >= DEEP
}

/// Whether a deep path looks like links that lead to ever more links: a word comes twice in it.
pub fn is_looping(path: &[u8]) -> bool {
    let segments: Vec<_> = path.split(|&byte| byte == b'/').skip(1).take(BOTTOMLESS).collect();
    let is_repeated_word = |(at, segment): (usize, &&[u8])| {
        segment.iter().any(u8::is_ascii_alphabetic) && segments[..at].contains(segment)
    };
    segments.len() == BOTTOMLESS || segments.iter().enumerate().any(is_repeated_word)
}
