//! `--db`: one look into a history, in place of a pass over logs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use clap::Args;

use super::options::history::robots_digest;
use super::options::knowing::KnowOptions;
use super::options::reading::ReadOptions;
use super::options::selecting::SelectOptions;
use super::outcome::usage;
use super::review::Review;
use crate::history::{History, QUARTER, Question};
use crate::pipeline::{Clients, Scanned};
use crate::tally::{Budget, Context, Features, Period, Query, Selection, Tally};

#[derive(Args)]
pub struct RecallOptions {
    /// Read this history, made by `crawlstat ingest`, in place of logs
    #[arg(long, value_name = "FILE", help_heading = "Reading", conflicts_with_all = [
        "logs", "glob", "log_format", "field", "log_timezone", "trusted_proxy", "strict", "rejects",
    ])]
    pub db: Option<PathBuf>,
}

pub struct Recall {
    pub history: History,
    pub context: Arc<Context>,
    pub selection: Selection,
    /// For making queries: what the ingests and this run's options make available.
    pub features: Features,
    notes: Vec<String>,
    is_quiet: bool,
    started: Instant,
}

impl Recall {
    pub fn new(
        path: &Path,
        reading: &ReadOptions,
        knowing: &KnowOptions,
        selecting: &SelectOptions,
        is_quiet: bool,
    ) -> Result<Self> {
        let started = Instant::now();
        let history = History::open(path)?;
        let stored = history.features()?;
        check_knowing(&history, stored, knowing)?;
        // So that the refusal is the history's, rather than a call for --asn-db.
        let features = selecting.features(Features { asn: true, ..stored });
        let mut selection = selecting.selection(features)?;
        reading.start_threads()?;

        let mut catalog = knowing.catalog.load()?;
        if knowing.catalog.files().is_empty() {
            history.describe_crawlers(&mut catalog)?;
        }
        let context = Arc::new(Context { catalog, asns: None, zone: selecting.zone() });
        let notes = widen(&mut selection, selecting, &context);
        Ok(Self { history, context, selection, features, notes, is_quiet, started })
    }

    /// Fails with a usage error that gives the reason, if the history cannot answer.
    pub fn question(&self, query: &Query) -> Result<Question> {
        let days = self.history.days(&self.selection.window)?;
        Question::new(query, &self.selection, &self.context.zone, &days).map_err(usage)
    }

    /// One tally for each question. The review is for after the result has been written.
    pub fn tally(&self, questions: &[Question], budget: &Budget) -> Result<(Vec<Tally>, Review)> {
        let Self { history, context, selection, .. } = self;
        let (tallies, traffic) = history.answer(questions, selection, context, budget)?;
        let scanned = Scanned { accounts: Vec::new(), traffic, clients: Clients::default() };
        let mut review = Review::new(scanned, self.started, self.is_quiet);
        review.notes.extend_from_slice(&self.notes);
        review.warnings.extend(history.mixture(&selection.window)?);
        review.warnings.extend(context.catalog.strangers_note());
        review.check_selection(context, selection)?;
        Ok((tallies, review))
    }
}

/// Requests are judged when they are ingested. Options that say the same again do no harm.
fn check_knowing(history: &History, stored: Features, knowing: &KnowOptions) -> Result<()> {
    if knowing.verify.is_on() && !stored.verify {
        return Err(usage(
            "this history was ingested without --verify, and keeps no addresses to check",
        ));
    }
    let robots = robots_digest(&knowing.robots)?;
    let used = history.options(&(i64::MIN..i64::MAX))?;
    if knowing.robots.is_on() && used.iter().all(|options| options.robots != robots) {
        return Err(usage(
            "this history was not ingested with that --robots, and keeps no URLs to hold against it",
        ));
    }
    Ok(())
}

/// Moves bounds like `7d`, which nobody means to the second, out to the history's steps.
fn widen(selection: &mut Selection, selecting: &SelectOptions, context: &Context) -> Vec<String> {
    let window = &mut selection.window;
    let bounds = [("--since", &mut window.start, 0), ("--until", &mut window.end, QUARTER)];
    let mut notes = Vec::new();
    for ((flag, bound, step), is_relative) in bounds.into_iter().zip(selecting.relative_bounds()) {
        if is_relative && *bound % QUARTER != 0 {
            *bound += step - bound.rem_euclid(QUARTER);
            let time = Period::Second.label(*bound, &context.zone);
            notes.push(format!("a history keeps quarter hours, so {flag} is taken as {time}"));
        }
    }
    notes
}
