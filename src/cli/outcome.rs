//! How a command ends: its exit status, and its messages on standard error.

use std::fmt::{self, Display};
use std::io::Write;

use crate::output::printable;

/// Exit statuses, from the best to the worst that still writes a result. Scripts depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Nothing was written.
    Failed = 1,
    Usage = 2,
    /// Written, but some input was missing, damaged or not understood.
    Incomplete = 3,
    /// `--fail-on` met a finding.
    Finding = 4,
}

/// An error in the command line itself, as opposed to one in the files that it names.
#[derive(Debug)]
pub struct UsageError(String);

impl Display for UsageError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

pub fn usage(message: impl Display) -> anyhow::Error {
    UsageError(format!("{message:#}")).into()
}

/// Tells the user something that they should act on, whether or not a terminal is watching.
pub fn warn(message: impl Display) {
    say("warning", message);
}

pub fn say(label: &str, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(printable).collect();
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "crawlstat: {label}: {}", lines.join("\n  "));
}
