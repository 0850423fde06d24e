//! Reads rows whose columns a header names: CSV, TSV and the W3C format.

use super::draft::Draft;
use super::escape::Escapes;
use super::field::{Field, Miss, Outcome};
use super::index::{Line, Marks};
use super::names::Names;
use super::search::find;
use super::time::Clock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Byte(u8),
    /// Tabs if the row's first is one, and else runs of spaces.
    Blank,
}

impl Separator {
    pub fn marks(self) -> Marks {
        match self {
            Self::Byte(byte) => [byte; 2],
            Self::Blank => [b' ', b'\t'],
        }
    }
}

pub struct Columns {
    pub separator: Separator,
    /// The useful columns, best first.
    plan: Vec<(usize, Field)>,
    count: usize,
    /// A spreadsheet may leave out empty cells at the end of a row.
    fewest: usize,
}

/// The cells of one row, without their quotes.
#[derive(Default)]
pub struct Cells {
    spans: Vec<(u32, u32)>,
    has_doubled_quotes: bool,
}

impl Columns {
    pub fn new(header: &[&[u8]], separator: Separator, names: &Names) -> Self {
        let plan = names.plan(header);
        let fewest = match separator {
            Separator::Byte(_) => plan.iter().map(|&(place, _)| place).max().unwrap_or(0),
            Separator::Blank => header.len(),
        };
        Self { separator, plan, count: header.len(), fewest }
    }

    pub fn fields(&self) -> impl Iterator<Item = Field> {
        self.plan.iter().map(|&(_, field)| field)
    }

    /// A row without a date is of `day`. A row that holds another log's line is [`Miss::Skipped`],
    /// with that as the draft's `line`.
    #[inline]
    pub fn read<'a>(
        &self,
        line: Line<'a, '_>,
        day: Option<i32>,
        cells: &mut Cells,
        draft: &mut Draft<'a>,
        clock: &mut Clock,
    ) -> Outcome {
        cells.split(line, self.separator);
        let surplus = cells.spans.get(self.count..).unwrap_or_default();
        if cells.spans.len() < self.fewest || surplus.iter().any(|(start, end)| start != end) {
            return Err(Miss::Columns);
        }
        if cells.has_doubled_quotes {
            draft.escapes = Escapes::Doubled;
        }
        let mut time_miss = None;
        for &(place, field) in &self.plan {
            let (start, end) = cells.spans.get(place).copied().unwrap_or_default();
            let cell = line.between(start as usize, end as usize);
            let cell = if self.separator == Separator::Blank { cell } else { cell.trim_ascii() };
            match draft.offer(field, cell, clock) {
                Ok(()) => {}
                Err(miss @ (Miss::Time | Miss::DateOrder)) => time_miss = time_miss.or(Some(miss)),
                Err(miss) => return Err(miss),
            }
        }
        if !draft.line.is_empty() && !draft.is_request() {
            return Err(Miss::Skipped);
        }
        match time_miss {
            _ if draft.has_time => Ok(()),
            Some(miss) => Err(miss),
            None => draft.complete_time(day, clock),
        }
    }
}

impl Cells {
    /// `line` is marked at its separators.
    #[inline]
    pub fn split(&mut self, line: Line, separator: Separator) {
        self.spans.clear();
        self.has_doubled_quotes = false;
        let mut start = line.start;
        let mut marks = line.marks.iter().map(|&mark| mark as usize).chain([line.end]);
        let is_tabbed = separator == Separator::Blank
            && line
                .marks
                .iter()
                .find(|&&mark| mark as usize >= start)
                .is_some_and(|&mark| line.byte(mark as usize) == b'\t');
        let skips_empty = separator == Separator::Blank && !is_tabbed;
        while start <= line.end {
            let quote =
                start + usize::from(line.byte(start) == b' ' && separator != Separator::Blank);
            let quoted = (line.byte(quote) == b'"' && quote < line.end && !is_tabbed)
                .then(|| self.closing_quote(line, quote + 1));
            let from = quoted.unwrap_or(start);
            let is_separator = |&mark: &usize| {
                mark >= from && (!is_tabbed || mark == line.end || line.byte(mark) == b'\t')
            };
            let Some(end) = marks.find(is_separator) else { break };
            match quoted {
                Some(close) => self.spans.push((quote as u32 + 1, close as u32)),
                None if skips_empty && end == start => {}
                None => self.spans.push((start as u32, end as u32)),
            }
            start = end + 1;
        }
    }

    fn closing_quote(&mut self, line: Line, mut at: usize) -> usize {
        loop {
            at = find(line.bytes, at, line.end, [b'"']);
            if at + 1 >= line.end || line.byte(at + 1) != b'"' {
                return at;
            }
            (at, self.has_doubled_quotes) = (at + 2, true);
        }
    }

    pub fn texts<'a>(&self, line: Line<'a, '_>) -> Vec<&'a [u8]> {
        self.spans.iter().map(|&(start, end)| line.between(start as usize, end as usize)).collect()
    }
}
