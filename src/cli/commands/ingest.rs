//! `ingest`: adds what is new in logs to a history.

use anyhow::Result;
use clap::Args;

use crate::cli::job::Job;
use crate::cli::options::history::{HistoryOptions, record};
use crate::cli::options::knowing::KnowOptions;
use crate::cli::options::reading::ReadOptions;
use crate::cli::options::selecting::SelectOptions;
use crate::cli::outcome::Exit;
use crate::crawler::Catalog;
use crate::history;
use crate::output::readable;

const EXAMPLES: &str = "\
A log is known by its content, so no line is counted twice, however files grow or are renamed,
copied and compressed. Run it as often as you like, on the whole folder.

Examples:
  crawlstat ingest /var/log/nginx --db crawl.db      every night, from cron
  crawlstat scan --db crawl.db --by crawler,month    at any time, when the logs are long gone";

/// Add what is new in logs to a history, which scan and report read with --db
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Ingest {
    #[command(flatten)]
    history: HistoryOptions,

    /// Print no progress, summary or notes
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    reading: ReadOptions,

    #[command(flatten)]
    knowing: KnowOptions,
}

impl Ingest {
    pub fn run(self) -> Result<Exit> {
        let mut job =
            Job::new(&self.reading, &self.knowing, &SelectOptions::default(), self.quiet)?;
        job.pipeline.selection.all = true;
        let options = record(&self.reading, &self.knowing)?;
        let has_catalog = !self.knowing.catalog.files().is_empty();
        let built_in = has_catalog.then(|| Catalog::load(&[])).transpose()?;
        let writer = self.history.open()?;
        job.found.logs.retain(|log| !log.path.as_ref().is_some_and(|path| writer.owns(path)));

        let (ingested, mut review) = job.run_with(true, |observer| {
            let (pipeline, built_in) = (&job.pipeline, built_in.as_ref());
            let ingest = history::Ingest { pipeline, observer, options: &options, built_in };
            ingest.run(&writer, &job.found.logs)
        })?;
        review.warnings.extend(ingested.warnings);
        let (added, db) = (readable::count(ingested.requests), self.history.db.display());
        let waiting = if ingested.has_leftover { "; an unfinished last line waits" } else { "" };
        review.outcome = Some(format!("{added} new requests in {db}{waiting}"));
        Ok(review.conclude())
    }
}
