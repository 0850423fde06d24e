//! `scan`: one table from logs, or from a history.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;

use crate::cli::job::Job;
use crate::cli::options::knowing::KnowOptions;
use crate::cli::options::reading::ReadOptions;
use crate::cli::options::selecting::SelectOptions;
use crate::cli::options::shaping::ShapeOptions;
use crate::cli::options::writing::WriteOptions;
use crate::cli::outcome::{Exit, usage};
use crate::cli::recall::{Recall, RecallOptions};
use crate::cli::review::Review;
use crate::history::Question;
use crate::tally::{Query, Shape, Tally};

const EXAMPLES: &str = "\
Examples:
  crawlstat scan /var/log/nginx                             who came, how often, at what cost
  crawlstat scan access.log --since 15m --all --by ip --top 10    who is hammering us now
  crawlstat scan access.log --pivot day --output days.xlsx        a wide table to chart
  crawlstat scan access.log --where crawler=GPTBot --by section   what one crawler fetches
  crawlstat scan access.log --verify --by crawler,verdict         who is genuine
  crawlstat scan --db crawl.db --by crawler,month                 the long view, from a history";

const NAMES: &str = "\
Dimensions, for --by, --where and --pivot:
  who         crawler variant operator category user_agent
  when        month week day hour minute second
  from where  ip network asn verdict
  what        host method path url section template filetype params status cache robots file

Measures, for --columns and --sort:
  requests bytes server_seconds share status_2xx status_3xx status_4xx status_5xx status_429
  first_seen last_seen mean_interval_seconds requests_per_day cache_misses ips urls
  peak_per_minute peak_at visits visits_per_day verified spoofed disallowed over_limit";

/// Print one table: by default, each crawler with its requests, cost and frequency
#[derive(Args)]
#[command(after_help = EXAMPLES, after_long_help = format!("{NAMES}\n\n{EXAMPLES}"))]
pub struct Scan {
    #[command(flatten)]
    shaping: ShapeOptions,

    #[command(flatten)]
    selecting: SelectOptions,

    #[command(flatten)]
    reading: ReadOptions,

    #[command(flatten)]
    recalling: RecallOptions,

    #[command(flatten)]
    knowing: KnowOptions,

    #[command(flatten)]
    writing: WriteOptions,
}

impl Scan {
    pub fn run(self) -> Result<Exit> {
        let inputs = self.reading.logs.iter().chain(&self.recalling.db);
        let mut destination = self.writing.destination_apart_from(inputs)?;
        let (query, mut tallies, mut review) = match &self.recalling.db {
            Some(path) => self.ask_history(path)?,
            None => self.read_logs()?,
        };
        if let Some(column) = query.sorted_by() {
            destination.keep(column);
        }
        let table = tallies.remove(0).into_table(review.traffic())?;
        destination.write(&table)?;
        review.warnings.extend_from_slice(&table.notes);
        // Freeing millions of rows one by one would only delay the exit.
        std::mem::forget(table);
        Ok(review.conclude())
    }

    fn read_logs(&self) -> Result<(Arc<Query>, Vec<Tally>, Review)> {
        let features = self.selecting.features(self.knowing.features());
        let query = Arc::new(Query::new(&self.shaping.shape(), features).map_err(usage)?);
        let job = Job::new(&self.reading, &self.knowing, &self.selecting, self.writing.quiet)?;
        let (tallies, review) = job.tally(&[Arc::clone(&query)], &self.shaping.budget())?;
        Ok((query, tallies, review))
    }

    fn ask_history(&self, path: &Path) -> Result<(Arc<Query>, Vec<Tally>, Review)> {
        let recall =
            Recall::new(path, &self.reading, &self.knowing, &self.selecting, self.writing.quiet)?;
        let shape = self.shaping.shape();
        let mut query = Query::new(&shape, recall.features).map_err(usage)?;
        if query.dimensions.iter().copied().any(Question::is_bounded_by) {
            query =
                Query::new(&Shape { bounded: true, ..shape }, recall.features).map_err(usage)?;
        }
        let (tallies, review) =
            recall.tally(&[recall.question(&query)?], &self.shaping.budget())?;
        Ok((Arc::new(query), tallies, review))
    }
}
