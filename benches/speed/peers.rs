//! The programs that crawlstat is compared with.

use std::cmp::Reverse;
use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::inputs::Logs;
use crate::truth::Question;
use crate::workload::CRAWLERS;

const FRAMES: &str = include_str!("../peers/frames.py");
const BY_DAY_AWK: &str = include_str!("../peers/by_day.awk");

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Polars,
    DuckDb,
    Awk,
    GoAccess,
    /// crawlstat's gzip decoder with nothing after it.
    Gunzip,
    Zstd,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Polars => "Polars",
            Self::DuckDb => "DuckDB",
            Self::Awk => "mawk",
            Self::GoAccess => "GoAccess",
            Self::Gunzip => "our decoder alone",
            Self::Zstd => "zstd -t",
        }
    }

    /// None if it is not installed.
    pub fn version(self) -> Option<String> {
        let mut command = self.program();
        match self {
            Self::Polars | Self::DuckDb => {
                command.args(["-c", &format!("print(__import__('{}').__version__)", self.module())])
            }
            Self::Awk => command.args(["-W", "version"]),
            Self::GoAccess | Self::Gunzip | Self::Zstd => command.arg("--version"),
        };
        let output = command.output().ok().filter(|output| output.status.success())?;
        let number = regex::Regex::new(r"\d+(\.\d+)+").expect("a valid expression");
        Some(number.find(&String::from_utf8_lossy(&output.stdout))?.as_str().to_owned())
    }

    pub fn command(self, question: Question, logs: &Logs) -> Command {
        let by = question.columns().last().expect("every question has a key");
        let mut command = self.program();
        match self {
            Self::Polars | Self::DuckDb => {
                command.args(["-c", FRAMES, self.module(), by, &names()])
            }
            Self::Awk => command.args(["-v", &format!("crawlers={}", names()), BY_DAY_AWK]),
            Self::GoAccess => command
                .args(["--no-global-config", "--no-progress", "--log-format=COMBINED"])
                .args(["--crawlers-only", "--output=json"]),
            Self::Gunzip => command.arg("--gunzip"),
            Self::Zstd => command.args(["-q", "-t"]),
        };
        command.args(&logs.files);
        command
    }

    /// Whether it ends standard error with its own time, which leaves out Python's start.
    pub fn times_itself(self) -> bool {
        matches!(self, Self::Polars | Self::DuckDb)
    }

    /// Holds what it printed against the truth, as far as it answers the question at all.
    pub fn check(self, printed: &Path, question: Question, logs: &Logs) -> Result<()> {
        let (found, expected) = match self {
            Self::Polars | Self::DuckDb | Self::Awk => {
                return logs.truth.check(printed, question, None).map(drop);
            }
            // It has its own idea of a crawler, so only the lines that it read can be compared.
            Self::GoAccess => {
                let report: serde_json::Value = serde_json::from_slice(&fs::read(printed)?)?;
                (report["general"]["total_requests"].as_u64(), logs.truth.lines)
            }
            Self::Gunzip => (fs::read_to_string(printed)?.trim().parse().ok(), logs.truth.bytes),
            // Its exit status has vouched for the archive's checksum.
            Self::Zstd => return Ok(()),
        };
        ensure!(found == Some(expected), "it counted {found:?}; the log has {expected}");
        Ok(())
    }

    fn program(self) -> Command {
        Command::new(match self {
            Self::Polars | Self::DuckDb => {
                env::var_os("CRAWLSTAT_PYTHON").unwrap_or("python3".into())
            }
            Self::Awk => "mawk".into(),
            Self::GoAccess => "goaccess".into(),
            Self::Gunzip => env::current_exe().unwrap_or_default().into(),
            Self::Zstd => "zstd".into(),
        })
    }

    fn module(self) -> &'static str {
        if self == Self::Polars { "polars" } else { "duckdb" }
    }
}

/// Finds the workload's crawlers. The longest name comes first, so that the most specific wins.
fn names() -> String {
    let mut names = CRAWLERS.each_ref().map(|crawler| crawler.name);
    names.sort_by_key(|name| Reverse(name.len()));
    names.join("|")
}

/// Decodes as crawlstat does, and returns the number of bytes.
pub fn gunzip(path: &Path) -> io::Result<u64> {
    let packed = BufReader::with_capacity(128 << 10, File::open(path)?);
    let decoder = flate2::bufread::MultiGzDecoder::new(packed);
    io::copy(&mut BufReader::with_capacity(256 << 10, decoder), &mut io::sink())
}
