//! Finds the header of a CSV or TSV export, and the ends of its records.

use bstr::ByteSlice;

use super::MAX_LINE;
use super::columns::{Cells, Columns, Separator};
use super::field::Field;
use super::index::Index;
use super::names::Names;
use super::search::digits;
use super::wrapper::without_padding;

const SEPARATORS: &[u8] = b",\t;|";
/// How far down a header is looked for, below titles and notes.
const MAX_TITLE_LINES: usize = 20;
/// A quote that is still open after so many lines was never meant to be.
const MAX_RECORD_LINES: usize = 64;

pub struct Header {
    pub columns: Columns,
    pub separator: u8,
    /// The lines above it.
    pub titles: Vec<Vec<u8>>,
}

pub fn find_header(head: &[u8], names: &Names) -> Option<Header> {
    let mut titles = Vec::new();
    for line in head.lines().filter(|line| !is_empty_row(line)).take(MAX_TITLE_LINES) {
        let candidates =
            SEPARATORS.iter().filter_map(|&byte| Some((header(line, byte, names)?, byte)));
        if let Some((columns, separator)) =
            candidates.rev().max_by_key(|(columns, _)| columns.fields.len())
        {
            return Some(Header { columns, separator, titles });
        }
        titles.push(line.to_vec());
    }
    None
}

/// The columns that `line` names, if it is a header.
#[inline]
pub fn header(line: &[u8], separator: u8, names: &Names) -> Option<Columns> {
    if holds_time(line)
        || line.trim_ascii_start().starts_with(b"{")
        || line.trim_ascii_start().starts_with(b"#Fields")
    {
        return None;
    }
    let (mut index, mut cells) = (Index::default(), Cells::default());
    let line = index.whole(without_padding(line), [separator; 2]);
    cells.split(line, Separator::Byte(separator));
    let columns = Columns::new(&cells.texts(line), Separator::Byte(separator), names);
    let is_telling = |field: &Field| !matches!(field, Field::Level | Field::Unless(_));
    let has_line = columns.fields.iter().copied().any(|field| field == Field::Line);
    let has_agent =
        columns.fields.iter().copied().any(|field| matches!(field, Field::UserAgent(_)));
    let needed = if has_line {
        1
    } else if has_agent {
        2
    } else {
        3
    };
    (columns.fields.iter().copied().filter(is_telling).count() >= needed).then_some(columns)
}

/// Every row does, mostly near its start, and no header.
#[inline]
fn holds_time(line: &[u8]) -> bool {
    let mut at = 0;
    while let Some(start) = line[at..].iter().position(u8::is_ascii_digit) {
        let length = digits(&line[at + start..]);
        at += start + length;
        if length >= 5 || matches!(line[at..], [b':' | b'-' | b'/' | b'.', b'0'..=b'9', ..]) {
            return true;
        }
    }
    false
}

pub fn is_empty_row(line: &[u8]) -> bool {
    line.iter().all(|byte| SEPARATORS.contains(byte) || b" \"\r".contains(byte))
}

/// The length, with its line end, of the record whose first line has an odd number of quotes: of
/// several lines if the quote closes a cell, else of one. `None` if more bytes could change that.
pub fn record_length(bytes: &[u8], separator: u8, is_last: bool) -> Option<usize> {
    let is_final = is_last || bytes.len() > MAX_LINE;
    let first_line = bytes.lines_with_terminator().next()?.len();
    let (mut length, mut is_open) = (0, false);
    for line in bytes.lines_with_terminator().take(MAX_RECORD_LINES) {
        length += line.len();
        if length > MAX_LINE || !line.ends_with(b"\n") && !is_last {
            return (is_final && bytes[..first_line].ends_with(b"\n") || is_last)
                .then_some(first_line);
        }
        for quote in memchr::memchr_iter(b'"', line) {
            let beside = if is_open { line.get(quote + 1) } else { line[..quote].last() };
            if beside.is_some_and(|&byte| byte != separator && !b"\"\r\n".contains(&byte)) {
                return Some(first_line);
            }
            is_open = !is_open;
        }
        if !is_open {
            return Some(length);
        }
    }
    (is_last || length < bytes.len()).then_some(first_line)
}

#[inline]
pub fn has_open_quote(line: &[u8]) -> bool {
    memchr::memchr_iter(b'"', line).count() % 2 == 1
}
