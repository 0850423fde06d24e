//! The command line: turns flags into settings, runs a command, and reports how it went.

mod commands;
mod job;
mod options;
mod outcome;
mod progress;
mod recall;
mod review;

use std::io::ErrorKind;
use std::panic;
use std::process::{self, ExitCode};

use clap::Parser;

use outcome::{Exit, UsageError};

/// Which crawlers hit your site, how often, at what cost, and whether they are who they claim to be
#[derive(Parser)]
#[command(version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

pub fn main() -> ExitCode {
    exit_on_panic();
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        if is_closed_pipe(&error) {
            return Exit::Done;
        }
        outcome::say("error", format_args!("{error:#}"));
        if error.is::<UsageError>() { Exit::Usage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

/// Threads wait their turn behind each other, so one that died alone would hang the rest.
fn exit_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |cause| {
        report(cause);
        process::exit(Exit::Failed as i32);
    }));
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
