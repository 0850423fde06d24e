//! One file on its way from the pipeline into a history.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::history::QUARTER;
use crate::history::collector::Leaf;
use crate::history::register::{Entry, Register};
use crate::history::sheet::{Depth, Sheet, total};
use crate::history::source::{Source, trace_start};
use crate::history::trace::{Trace, Tracer};
use crate::history::update::{Sheets, Update, sheet_of};
use crate::input::Log;
use crate::pipeline::{Account, Standing};
use crate::tally::Sum;
use crate::verify::Verdict;

/// How much of a file is read again to see that it is still the same log.
const RECHECKED_BYTES: u64 = 16 << 10;

pub struct Reading<'a> {
    pub source: Source<'a>,
    /// The id of the log that it goes on from, if it is not read whole.
    pub base: Option<i64>,
    pub is_retry: bool,
    tracer: Arc<Tracer>,
}

pub struct Counted<'a> {
    pub reading: Reading<'a>,
    pub trace: Trace,
    pub leaves: Vec<Leaf>,
    unreadable: u64,
    /// The base's sheets for the days of the leaves.
    earlier: Sheets,
}

impl<'a> Reading<'a> {
    pub fn new(source: Source<'a>, base: Option<i64>, is_retry: bool, known: &Register) -> Self {
        Self { source, base, is_retry, tracer: Tracer::new(&known.ends) }
    }

    pub fn excerpt(&self, register: &Register) -> Log {
        let start = self.base.map_or(0, |id| register.entries[&id].trace.length);
        self.source.excerpt(start, &self.tracer)
    }

    /// The trace of what was read, unless the file turned into another log meanwhile.
    pub fn review(&self, account: &mut Account, register: &Register) -> Option<Trace> {
        let trace = Trace { is_damaged: account.damage.is_some(), ..self.tracer.trace() };
        let base = self.base.map(|id| &register.entries[&id].trace);
        let goes_on = base.map(|base| base.begins(&trace) == Some(true));
        // A known log stays one whatever its new lines are, and half a line cannot be judged yet.
        let is_excused = goes_on.unwrap_or(trace.length == 0 && self.tracer.has_leftover());
        if is_excused {
            account.standing = Standing::Read;
        }
        (goes_on != Some(false) && self.is_still_the_same(&trace)).then_some(trace)
    }

    /// After copytruncate in mid-read, the trace is of the start of one log and the end of the next.
    fn is_still_the_same(&self, trace: &Trace) -> bool {
        let source = &self.source;
        if !source.is_file() || source.is_archive() {
            return true;
        }
        let begins_alike = || {
            let start = trace_start(source.log, trace.length.min(RECHECKED_BYTES));
            start.is_some_and(|start| start.begins(trace) != Some(false))
        };
        !trace.is_damaged && (source.has_held_still() || begins_alike())
    }
}

impl<'a> Counted<'a> {
    pub fn new(reading: Reading<'a>, trace: Trace, leaves: Vec<Leaf>, account: &Account) -> Self {
        Self {
            reading,
            trace,
            leaves,
            unreadable: account.lines.unreadable,
            earlier: Sheets::new(),
        }
    }

    pub fn has_leftover(&self) -> bool {
        self.reading.tracer.has_leftover()
    }

    pub fn fetch_earlier(&mut self, update: &Update) -> Result<()> {
        let Some(id) = self.reading.base else { return Ok(()) };
        for &Leaf { day, .. } in &self.leaves {
            self.earlier.extend(sheet_of(update.db, id, day)?.map(|sheet| (day, sheet)));
        }
        Ok(())
    }

    /// The log's entry, and the sheets of the days that have new requests.
    pub fn assemble(&self, register: &Register, options: i64) -> Result<(Entry, Sheets)> {
        let mut entry = Entry::new(self.reading.source.log.name.clone(), self.trace.clone());
        if let Some(id) = self.reading.base {
            let base = register.entries[&id].clone();
            entry.trace.cuts.extend(base.trace.cuts);
            entry = Entry { name: entry.name, trace: entry.trace, ..base };
        }
        entry.options.insert(options);
        entry.unreadable += self.unreadable;

        let mut by_day: BTreeMap<i64, Vec<&Leaf>> = BTreeMap::new();
        self.leaves.iter().for_each(|leaf| by_day.entry(leaf.day).or_default().push(leaf));
        let days = by_day.par_iter().map(|(&day, leaves)| Ok((day, self.join(day, leaves)?)));
        let mut sheets = Sheets::new();
        for (day, (sheet, new, doubts)) in days.collect::<Result<Vec<_>>>()? {
            entry.requests += new.requests;
            entry.first_seen = entry.first_seen.min(new.first_seen);
            entry.last_seen = entry.last_seen.max(new.last_seen);
            entry.doubts += doubts;
            entry.checksum = xxh3_64_with_seed(&sheet, entry.checksum);
            sheets.insert(day, sheet);
        }
        Ok((entry, sheets))
    }

    /// A day's packed sheet, the sum of its new requests, and how many of those lack a verdict.
    fn join(&self, day: i64, leaves: &[&Leaf]) -> Result<(Vec<u8>, Sum, u64)> {
        let mut sheet = Sheet::default();
        for leaf in leaves {
            sheet.absorb(Sheet::unpack(&leaf.sheet, day, Depth::Tops)?);
        }
        let is_doubt = |verdict| matches!(verdict, Verdict::Unknown | Verdict::Unchecked);
        let doubts = total(sheet.series().filter(|series| is_doubt(series.traits.verdict())));
        let new = sheet.total();
        if let Some(earlier) = self.earlier.get(&day) {
            sheet.absorb(Sheet::unpack(earlier, day, Depth::Tops)?);
        }
        sheet.settle(QUARTER);
        sheet.trim();
        Ok((sheet.pack(day), new, doubts.requests))
    }
}
