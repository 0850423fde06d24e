//! Which logs to read, and how.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use globset::{Glob, GlobSet};
use jiff::tz::TimeZone;

use super::time::parse_zone;
use crate::cli::outcome::usage;
use crate::format;
use crate::input::{Found, MAX_THREADS, discover};

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadOptions {
    /// Log files, archives or folders; - or none for standard input
    #[arg(value_name = "LOG", help_heading = "Arguments")]
    pub logs: Vec<PathBuf>,

    /// In folders, read only the files that match, such as 'access.log*'; repeatable
    #[arg(long, value_name = "PATTERN")]
    glob: Vec<Glob>,

    /// A format's name, or the server's log_format or LogFormat line [default: recognised per file]
    #[arg(long, value_name = "NAME|TEMPLATE")]
    pub log_format: Option<String>,

    /// Take a field from this JSON key or CSV column, such as user_agent=ua; repeatable
    #[arg(long, value_name = "NAME=KEY")]
    pub field: Vec<String>,

    /// The time zone of logged times that have none [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    pub log_timezone: Option<TimeZone>,

    /// Take the client from X-Forwarded-For behind these proxies: networks, private, cloudflare,
    /// fastly or cloudfront; repeatable
    #[arg(long, value_name = "CIDR|NAME")]
    pub trusted_proxy: Vec<String>,

    /// Exit with 3 if any line is unreadable
    #[arg(long)]
    pub strict: bool,

    /// Save the unreadable lines as CSV, with file, line and reason
    #[arg(long, value_name = "FILE")]
    pub rejects: Option<PathBuf>,

    /// Use this many threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS as i64))]
    threads: Option<u16>,
}

impl ReadOptions {
    pub fn format(&self) -> Result<format::Options> {
        let zone = self.log_timezone.clone().unwrap_or(TimeZone::UTC);
        format::Options::new(self.log_format.as_deref(), &self.field, zone).map_err(usage)
    }

    pub fn discover(&self) -> Result<Found> {
        let globs = GlobSet::new(&self.glob).map_err(usage)?;
        if !self.logs.is_empty() {
            return Ok(discover(&self.logs, &globs));
        }
        if std::io::stdin().is_terminal() {
            return Err(usage("name a log file or a folder of logs, such as /var/log/nginx"));
        }
        Ok(discover(&["-".into()], &globs))
    }

    /// Must come before any parallel work.
    pub fn start_threads(&self) -> Result<()> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let threads = self.threads.map_or_else(cores, usize::from);
        Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?)
    }
}
