//! Measures terminals and the text on them, where a character may take no column, one or two.

use std::borrow::Cow;

/// The columns of the terminal on standard output.
pub fn terminal_width() -> Option<usize> {
    comfy_table::Table::new().width().map(usize::from).filter(|&width| width > 0)
}

pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        return text.len();
    }
    usize::from(comfy_table::Table::new().add_row([text]).column_max_content_widths()[0])
}

/// Cuts `text` to at most `room` columns, and marks the cut.
pub fn shorten(text: &str, room: usize) -> Cow<'_, str> {
    if width(text) <= room {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", head(text, room.saturating_sub(1))))
}

/// Breaks `text` into lines of at most `room` columns, at spaces where it can.
pub fn wrap(mut text: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let mut line = head(text, room.max(2));
        if line.len() < text.len() && !text[line.len()..].starts_with(' ') {
            line = line.rsplit_once(' ').map_or(line, |(words, _)| words);
        }
        lines.push(line.trim_end());
        text = text[line.len().max(text.ceil_char_boundary(1))..].trim_start();
    }
    lines
}

/// The longest start of `text` that fits in `room` columns.
fn head(text: &str, room: usize) -> &str {
    // Marks take no room, but a flood of them on one letter is not worth measuring.
    let ends = text.char_indices().map(|(start, character)| start + character.len_utf8());
    let ends: Vec<_> = ends.take(room.saturating_mul(4)).collect();
    let fitting = ends.partition_point(|&end| width(&text[..end]) <= room);
    &text[..ends[..fitting].last().copied().unwrap_or(0)]
}
