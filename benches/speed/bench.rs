//! Times runs in turn, and checks the answer of every one.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::dns::DnsServer;
use crate::inputs::{self, Logs};
use crate::jobs::{Answer, Program, Run, Task};
use crate::peers::Peer;
use crate::process::{self, Usage};
use crate::props;
use crate::truth::Question;

pub struct Bench {
    pub binary: PathBuf,
    pub cache: PathBuf,
    pub usual_lines: u64,
    pub repeats: usize,
    /// A run that has taken this long in all is not repeated.
    pub patience: Duration,
}

pub struct Sample {
    pub usage: Usage,
    /// The total of the table, which has been checked.
    pub requests: u64,
    pub dns_queries: usize,
    /// What it left in files, not counting folders' contents.
    pub stored_bytes: u64,
}

/// All the repeats of one run.
pub struct Series {
    pub run: Run,
    pub logs: Logs,
    pub samples: Result<Vec<Sample>>,
    spent: Duration,
}

impl Bench {
    /// Takes turns, so that whatever else the machine does falls on all the runs alike.
    pub fn compare(&self, runs: &[Run]) -> Result<Vec<Series>> {
        fs::create_dir_all(&self.cache)?;
        props::write_mirror(&self.cache.join("mirror"))?;
        fs::write(self.cache.join("robots.txt"), props::robots_txt())?;
        let mut all: Vec<Series> = Vec::new();
        for &run in runs {
            let logs = run.input.provide(&self.cache, self.usual_lines)?;
            if all.iter().all(|earlier| earlier.logs.files != logs.files) {
                logs.warm()?;
            }
            all.push(Series { run, logs, samples: Ok(Vec::new()), spent: Duration::ZERO });
        }
        for _ in 0..self.repeats {
            for series in all.iter_mut().filter(|series| series.spent <= self.patience) {
                let Ok(samples) = &mut series.samples else { continue };
                let started = Instant::now();
                match self.sample(series.run, &series.logs) {
                    Ok(sample) => samples.push(sample),
                    Err(error) => series.samples = Err(error),
                }
                series.spent += started.elapsed();
            }
        }
        Ok(all)
    }

    fn sample(&self, run: Run, logs: &Logs) -> Result<Sample> {
        inputs::empty(&self.home())?;
        match run.program {
            Program::Peer(peer, question) => self.sample_peer(peer, question, logs),
            Program::Crawlstat(task) => {
                let traffic = run.input.traffic(self.usual_lines);
                let resolver =
                    task.command.contains("RESOLVER").then(|| props::slow_resolver(traffic));
                self.sample_task(task, logs, resolver.as_ref())
            }
        }
    }

    fn sample_peer(&self, peer: Peer, question: Question, logs: &Logs) -> Result<Sample> {
        let (mut usage, last_words) = self.execute(peer.command(question, logs))?;
        if peer.times_itself() {
            usage.seconds = last_words.parse().context("it did not give its time")?;
        }
        peer.check(&self.printed(), question, logs)?;
        Ok(Sample { usage, requests: 0, dns_queries: 0, stored_bytes: 0 })
    }

    fn sample_task(&self, task: Task, logs: &Logs, resolver: Option<&DnsServer>) -> Result<Sample> {
        let crawlstat = |words| self.execute(self.crawlstat(words, logs, resolver));
        let queries = || resolver.map_or(0, DnsServer::queries);
        task.before.map(crawlstat).transpose()?;
        let earlier_queries = queries();
        let (usage, _) = crawlstat(task.command)?;
        let dns_queries = queries() - earlier_queries;

        let table = match task.answer {
            Answer::Printed => self.printed(),
            Answer::File(name) => self.home().join(name),
            Answer::Queried(command) => crawlstat(command).map(|_| self.printed())?,
        };
        let requests = logs.truth.check(&table, task.question, task.extra)?;
        let entries = fs::read_dir(self.home())?.filter_map(|entry| entry.ok()?.metadata().ok());
        let stored_bytes = entries.filter(fs::Metadata::is_file).map(|file| file.len()).sum();
        Ok(Sample { usage, requests, dns_queries, stored_bytes })
    }

    fn crawlstat(&self, words: &str, logs: &Logs, resolver: Option<&DnsServer>) -> Command {
        let mut command = Command::new(&self.binary);
        for word in words.split(' ') {
            match (word, resolver) {
                ("LOG", _) => command.args(&logs.files),
                ("RESOLVER", Some(resolver)) => command.arg(resolver.address.to_string()),
                _ => command.arg(word),
            };
        }
        // The user's own address lists and DNS answers are neither used nor touched.
        for variable in ["HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "APPDATA", "LOCALAPPDATA"] {
            command.env(variable, self.home());
        }
        command
    }

    /// What a command that succeeded used, and its last line on standard error.
    fn execute(&self, command: Command) -> Result<(Usage, String)> {
        let (messages, report) = (self.cache.join("stderr"), self.cache.join("usage"));
        let mut command = process::metered(&command, &report)?;
        command.current_dir(self.home()).stdin(Stdio::null());
        command.stdout(File::create(self.printed())?).stderr(File::create(&messages)?);
        let has_started = command.status()?.success();
        let messages = fs::read_to_string(messages)?;
        ensure!(has_started, "cannot start it: {}", messages.trim());
        let usage: Usage = serde_json::from_slice(&fs::read(report)?)?;
        ensure!(usage.succeeded, "it failed: {}", messages.trim());
        Ok((usage, messages.lines().last().unwrap_or_default().to_owned()))
    }

    fn home(&self) -> PathBuf {
        self.cache.join("home")
    }

    fn printed(&self) -> PathBuf {
        self.cache.join("stdout")
    }
}

impl Series {
    /// None if the run failed, or the platform does not give the figure.
    pub fn median(&self, figure: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        let samples = self.samples.as_ref().ok()?;
        let mut figures = samples.iter().map(figure).collect::<Option<Vec<_>>>()?;
        figures.sort_by(f64::total_cmp);
        Some(figures.get(figures.len() / 2)?.midpoint(figures[(figures.len() - 1) / 2]))
    }

    pub fn most(&self, figure: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        self.samples.as_ref().ok()?.iter().filter_map(figure).reduce(f64::max)
    }

    pub fn seconds(&self) -> Option<f64> {
        self.median(|sample| Some(sample.usage.seconds))
    }

    /// Whether the page cache failed to hold the log, which makes the time the disk's.
    pub fn was_cold(&self) -> bool {
        let size: u64 = self.logs.files.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
        self.median(|sample| sample.usage.disk_bytes).is_some_and(|read| read > size as f64 / 50.0)
    }

    pub fn peak_bytes(&self) -> Option<f64> {
        self.most(|sample| sample.usage.peak_bytes)
    }
}
