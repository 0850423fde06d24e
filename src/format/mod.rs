//! Recognises the format of a log and parses its records into requests.

mod address;
mod request;

use anyhow::Result;
use bstr::ByteSlice;

pub use address::parse_address;
pub use request::{Cache, Content, Record, Request};

pub struct Options;

impl Options {
    pub fn new(log_format: Option<&str>, fields: &[String], _: jiff::tz::TimeZone) -> Result<Self> {
        anyhow::ensure!(log_format.is_none() && fields.is_empty(), "only combined is read so far");
        Ok(Self)
    }
}

pub fn detect(head: &[u8], _: &Options) -> Result<Framer> {
    Ok(Framer { is_combined: head.lines().any(|line| combined(line).is_some()) })
}

pub struct Framer {
    is_combined: bool,
}

impl Framer {
    pub fn format_name(&self) -> Option<&str> {
        self.is_combined.then_some("combined")
    }

    pub fn missing_user_agent(&self) -> Option<String> {
        None
    }

    pub fn user_agent_setting(&self) -> &str {
        "log the User-Agent header"
    }

    pub fn cut(&mut self, bytes: &[u8], is_last: bool) -> (usize, Layout) {
        let whole_lines = || memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1);
        (if is_last { bytes.len() } else { whole_lines() }, Layout {})
    }
}

#[derive(Clone)]
pub struct Layout {}

pub struct Parser {}

impl Parser {
    pub fn new(_: &Options) -> Self {
        Self {}
    }

    pub fn parse(&mut self, _: &Layout, block: &[u8], mut visit: impl FnMut(Record<'_>)) {
        for raw in block.lines() {
            let request = combined(raw);
            let content = match &request {
                Some(request) => Content::Request(request),
                None if raw.is_empty() => Content::Skipped,
                None => Content::Unreadable("not in a known format"),
            };
            visit(Record { raw, lines: 1, content });
        }
    }
}

fn combined(line: &[u8]) -> Option<Request<'_>> {
    let parts: Vec<_> = line.split_str("\"").collect();
    let (client, _) = parts[0].split_once_str(" ")?;
    let (_, time) = parts[0].split_once_str("[")?;
    let time = jiff::Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z] ", time).ok()?.as_second();
    let (method, target) = parts.get(1)?.split_once_str(" ").unwrap_or_default();
    let (status, bytes) = parts.get(2)?.trim().split_once_str(" ")?;
    let present =
        |index: usize| parts.get(index).map(|&part| if part == b"-" { b"" } else { part });
    Some(Request {
        time,
        client,
        method,
        url: target.rsplit_once_str(" ").map_or(target, |(url, _)| url),
        status: Some(status.to_str().ok()?.parse().ok()?),
        bytes: Some(bytes.to_str().ok()?.parse().unwrap_or(0)),
        referer: present(3)?,
        user_agent: Some(present(5)?),
        ..Request::default()
    })
}
