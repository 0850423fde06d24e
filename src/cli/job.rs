//! One pass over the logs, as every command that reads them sets it up.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, bail};

use super::options::knowing::KnowOptions;
use super::options::reading::ReadOptions;
use super::options::selecting::SelectOptions;
use super::options::writing::spare_inputs;
use super::progress::Progress;
use super::review::Review;
use crate::input::Found;
use crate::pipeline::{Observer, Pipeline, Scanned, Sink, Tallies};
use crate::tally::{Budget, Query, Tally};

pub struct Job {
    pub pipeline: Pipeline,
    pub found: Found,
    rejects: Option<PathBuf>,
    is_strict: bool,
    is_quiet: bool,
    started: Instant,
}

impl Job {
    pub fn new(
        reading: &ReadOptions,
        knowing: &KnowOptions,
        selecting: &SelectOptions,
        is_quiet: bool,
    ) -> Result<Self> {
        let started = Instant::now();
        let format = reading.format()?;
        let selection = selecting.selection(knowing.features())?;
        spare_inputs(reading.rejects.as_deref(), &reading.logs)?;
        let found = reading.discover()?;
        if found.logs.is_empty() && found.missing.is_empty() {
            bail!("there is no file to read: the folder is empty, or nothing matches --glob");
        }
        reading.start_threads()?;

        let context = knowing.context(selecting.zone())?;
        let proxies = knowing.verify.proxies(&reading.trusted_proxy, &context.catalog)?;
        let verifier = knowing.verify.verifier(&context.catalog, context.asns.clone())?;
        let verifier = verifier.map(|verifier| verifier.behind(&proxies));
        let sites = knowing.robots.load()?;
        let pipeline = Pipeline { format, context, proxies, verifier, sites, selection };
        let (rejects, is_strict) = (reading.rejects.clone(), reading.strict);
        Ok(Self { pipeline, found, rejects, is_strict, is_quiet, started })
    }

    /// Fails if no log could be read. The review is for after the result has been written.
    pub fn run<S: Sink>(&self, new_sink: impl Fn() -> S + Sync) -> Result<(Vec<S>, Review)> {
        // A bar would tear through rows that are printed as they come.
        let has_room = !(S::is_ordered() && std::io::stdout().is_terminal());
        self.run_with(has_room, |observer| self.pipeline.run(&self.found.logs, observer, new_sink))
    }

    /// The same for a `pass` that runs the pipeline itself.
    pub fn run_with<T>(
        &self,
        has_room_for_bar: bool,
        pass: impl FnOnce(&dyn Observer) -> Result<(T, Scanned)>,
    ) -> Result<(T, Review)> {
        let shows_bar = !self.is_quiet && has_room_for_bar;
        let progress = Progress::new(&self.found.logs, self.rejects.as_deref(), shows_bar)?;
        let (result, scanned) = pass(&progress)?;
        progress.finish()?;

        let mut review = Review::new(scanned, self.started, self.is_quiet);
        review.check_files(&self.found.missing)?;
        review.check_lines(self.is_strict, self.rejects.as_deref());
        review.check_selection(&self.pipeline.context, &self.pipeline.selection)?;
        review.check_stages(&self.pipeline);
        Ok((result, review))
    }

    /// One merged tally for each query.
    pub fn tally(&self, queries: &[Arc<Query>], budget: &Budget) -> Result<(Vec<Tally>, Review)> {
        let (sinks, review) = self.run(|| Tallies::new(queries, &self.pipeline.context, budget))?;
        Ok((Tallies::merge(sinks), review))
    }
}
