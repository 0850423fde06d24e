//! Walks the records of a block.

use std::sync::Arc;

use bstr::ByteSlice;

use super::draft::Draft;
use super::escape::{Arena, Escapes};
use super::field::Miss;
use super::framer::{Framing, Layout};
use super::index::{Index, Line, Marks};
use super::options::Options;
use super::reader::{Kind, Reader, Reading};
use super::request::{Content, Record};
use super::w3c::{self, Directives};
use super::{MAX_LINE, array, csv, template, wrapper};

/// One for each thread. What it remembers makes it faster, and never changes a result.
pub struct Parser {
    reader: Reader,
    index: Index,
    buffer: Vec<u8>,
}

/// Takes each record, with how it was read.
type Visit<'v> = &'v mut dyn FnMut(Record<'_>, Option<Reading>);

impl Parser {
    pub fn new(options: &Options) -> Self {
        Self { reader: Reader::new(options.0.clone()), index: Index::default(), buffer: Vec::new() }
    }

    /// Visits every record of a block that the framer cut, in order.
    pub fn parse(&mut self, layout: &Layout, block: &[u8], mut visit: impl FnMut(Record<'_>)) {
        self.begin(layout);
        let Some(usual) = layout
            .usual
            .filter(|usual| !usual.is_enveloped && !matches!(layout.framing, Framing::Array))
        else {
            return self.parse_any(layout, block, &mut |record, _| visit(record));
        };
        let marks = self.marks(usual.kind);
        let is_csv = matches!(layout.framing, Framing::Csv { .. });
        let mut index = std::mem::take(&mut self.index);
        let mut rest = block;
        while !rest.is_empty() {
            let Some(length) = index.advance(rest, marks, MAX_LINE) else {
                rest = &rest[self.any_record(layout, rest, &mut |record, _| visit(record))..];
                continue;
            };
            // The end of the last record that was not read the usual way.
            let mut done = 0;
            let mut is_calm = self.is_calm(layout);
            for line in index.lines(rest) {
                if line.start < done {
                    continue;
                }
                let raw = line.text();
                let is_plain = is_calm
                    && matches!(raw.first(), Some(b'!'..=b'~' | 0x1b))
                    && raw[0] != b'#'
                    && !(is_csv && csv::has_open_quote(raw));
                let start = if usual.has_prefix { unwrapped_start(line) } else { Some(line.start) };
                if is_plain && let Some(start) = start {
                    let mut draft = Draft::default();
                    if self.reader.read_as(usual.kind, Line { start, ..line }, &mut draft).is_ok() {
                        let request = draft.finish(&mut Arena::new(&mut self.buffer, raw));
                        visit(Record { raw, lines: 1, content: Content::Request(request) });
                        continue;
                    }
                }
                done = line.start
                    + self.any_record(layout, &rest[line.start..], &mut |record, _| visit(record));
                is_calm = self.is_calm(layout);
            }
            rest = &rest[length.max(done)..];
        }
        self.index = index;
    }

    pub(super) fn begin(&mut self, layout: &Layout) {
        self.reader.directives = layout.directives.clone();
        self.reader.memory.clock.habits = layout.habits;
        self.reader.preferred = match layout.usual {
            Some(Reading { kind: Kind::Text(format), .. }) => Some(format),
            _ => None,
        };
    }

    fn marks(&self, kind: Kind) -> Marks {
        match (kind, &self.reader.directives.columns) {
            (Kind::Text(_), _) => template::MARKS,
            (Kind::Columns, Some(columns)) => columns.separator.marks(),
            (Kind::Columns, None) => super::columns::Separator::Blank.marks(),
            (Kind::Json, _) => [0; 2],
        }
    }

    /// Outside any W3C section that a line of the usual format would have to end.
    fn is_calm(&self, layout: &Layout) -> bool {
        let Directives { columns, day } = &self.reader.directives;
        !matches!(layout.framing, Framing::Lines) || columns.is_none() && day.is_none()
    }

    fn parse_any(&mut self, layout: &Layout, mut rest: &[u8], visit: Visit) {
        while !rest.is_empty() {
            rest = &rest[self.any_record(layout, rest, visit)..];
        }
    }

    /// Visits the record that `rest` starts with, whatever its format, and returns its length.
    #[inline(never)]
    pub(super) fn any_record(&mut self, layout: &Layout, rest: &[u8], visit: Visit) -> usize {
        if matches!(layout.framing, Framing::Array) {
            return self.element(layout, rest, visit);
        }
        let first_line = rest.lines_with_terminator().next().unwrap_or(rest);
        let raw = without_line_end(first_line);
        match &layout.framing {
            _ if raw.len() > MAX_LINE => {
                visit(Record { raw, lines: 1, content: Miss::TooLong.content() }, None)
            }
            Framing::Csv { separator, titles } => {
                return self.row(rest, first_line, *separator, titles, visit);
            }
            _ if layout.runtimes.is_piece(raw) => return self.pieces(layout, rest, visit),
            _ => self.line(layout, raw, visit),
        }
        first_line.len()
    }

    fn line(&mut self, layout: &Layout, raw: &[u8], visit: Visit) {
        self.follow_directives(layout, raw);
        self.read(raw, raw, 1, visit);
    }

    fn follow_directives(&mut self, layout: &Layout, line: &[u8]) {
        let Reader { directives, formats, .. } = &mut self.reader;
        if matches!(layout.framing, Framing::Lines)
            && !w3c::continues_section(line.trim_ascii_end())
        {
            *directives = Directives::default();
        } else if formats.reads_w3c {
            directives.follow(line, &formats.names);
        }
    }

    fn read(&mut self, text: &[u8], raw: &[u8], lines: u32, visit: Visit) {
        let (mut draft, mut arena) = (Draft::default(), Arena::new(&mut self.buffer, text));
        let reading = self.reader.read_any(text, &mut draft, &mut arena);
        let content = match reading {
            Ok(_) => Content::Request(draft.finish(&mut arena)),
            Err(miss) => miss.content(),
        };
        visit(Record { raw, lines, content }, reading.ok());
    }

    fn element(&mut self, layout: &Layout, rest: &[u8], visit: Visit) -> usize {
        let array::Element { text, length } = array::element(rest, true).expect("nothing follows");
        let is_unended = layout.is_last && length == rest.len() && !rest.ends_with(b"\n");
        let text = &rest[text];
        self.read(text, text, count_line_ends(&rest[..length]) + u32::from(is_unended), visit);
        length
    }

    fn row(
        &mut self,
        rest: &[u8],
        first_line: &[u8],
        separator: u8,
        titles: &[Vec<u8>],
        visit: Visit,
    ) -> usize {
        let length = csv::has_open_quote(first_line)
            .then(|| csv::record_length(rest, separator, true))
            .flatten()
            .unwrap_or(first_line.len());
        let raw = without_line_end(&rest[..length]);
        let lines = count_line_ends(raw) + 1;
        let header = csv::header(raw.trim_ascii_end(), separator, &self.reader.formats.names);
        if header.is_some() || csv::is_empty_row(raw) || titles.iter().any(|title| title == raw) {
            self.reader.directives.columns =
                header.map(Arc::new).or(self.reader.directives.columns.take());
            visit(Record { raw, lines, content: Content::Skipped }, None);
        } else {
            self.read(raw, raw, lines, visit);
        }
        length
    }

    /// Joins the pieces of a line. Other streams' lines among them are visited first.
    fn pieces(&mut self, layout: &Layout, rest: &[u8], visit: Visit) -> usize {
        let run = &rest[..layout.runtimes.run_length(rest, true).unwrap_or(rest.len())];
        let (mut joined, mut lines, mut first) = (Vec::new(), 0, None);
        for line in run.lines() {
            match layout.runtimes.logged(line) {
                Some(logged)
                    if first.get_or_insert((logged.stream, logged.is_docker)).0
                        == logged.stream =>
                {
                    self.follow_directives(layout, line);
                    joined.extend_from_slice(logged.text);
                    lines += 1;
                }
                _ => self.line(layout, line, visit),
            }
        }
        let escapes = if first.is_some_and(|(_, is_docker)| is_docker) {
            Escapes::Backslash
        } else {
            Escapes::None
        };
        let mut buffer = Vec::new();
        let text = Arena::new(&mut buffer, &joined).unescape(&joined, escapes);
        self.read(text, without_line_end(run), lines, visit);
        run.len()
    }
}

/// Where the server's own line starts.
#[inline]
fn unwrapped_start(line: Line) -> Option<usize> {
    let inner = wrapper::innermost(line.text())?;
    // A piece of a line that a container runtime split.
    let is_piece = inner.starts_with(b"stdout P") || inner.starts_with(b"stderr P");
    (!is_piece && !inner.starts_with(b"#")).then(|| line.end - inner.len())
}

fn without_line_end(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

fn count_line_ends(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32
}
