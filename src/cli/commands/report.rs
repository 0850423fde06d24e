//! `report`: the standard tables, findings, a workbook and a page, from logs or a history.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::cli::job::Job;
use crate::cli::options::knowing::KnowOptions;
use crate::cli::options::reading::ReadOptions;
use crate::cli::options::selecting::SelectOptions;
use crate::cli::options::writing::DialectOptions;
use crate::cli::outcome::{Exit, warn};
use crate::cli::recall::{Recall, RecallOptions};
use crate::cli::review::Review;
use crate::output::{printable, terminal_width, wrap};
use crate::report::{self, Evidence, Facts, Findings, Folder, Inquiry, Kind, Plan, Run};
use crate::tally::{Budget, Selection};

const EXAMPLES: &str = "\
Examples:
  crawlstat report /var/log/nginx --output-dir crawl
  crawlstat report access.log --output-dir crawl --verify --robots robots.txt
  crawlstat report access.log --output-dir crawl --delimiter ';' --decimal-comma --bom
  crawlstat report access.log --output-dir crawl --since 6h --fail-on burst,trap
  crawlstat report --db crawl.db --output-dir crawl --since yesterday --until today";

/// The options that the commands in findings do not repeat.
const NOT_FOR_SCAN: [&str; 12] = [
    "output-dir",
    "fail-on",
    "quiet",
    "delimiter",
    "decimal-comma",
    "bom",
    "since",
    "until",
    "all",
    "strict",
    "rejects",
    "threads",
];

/// How many findings are printed. The files have them all.
const PRINTED: usize = 10;

/// Write findings, the standard tables as CSV, a workbook and a web page into a folder
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Report {
    // First, because the fields after it take their values out of the matches.
    #[command(flatten)]
    typed: Typed,

    /// Write the report here. Its own files are replaced, and all others left alone
    #[arg(short, long, value_name = "DIR")]
    output_dir: PathBuf,

    /// Exit with 4 if there is a finding of one of these kinds
    #[arg(long, value_name = "KIND,...", value_delimiter = ',', ignore_case = true, value_parser = kinds())]
    fail_on: Vec<Kind>,

    /// Print no findings, progress or closing summary
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    selecting: SelectOptions,

    #[command(flatten)]
    reading: ReadOptions,

    #[command(flatten)]
    recalling: RecallOptions,

    #[command(flatten)]
    knowing: KnowOptions,

    #[command(flatten)]
    dialect: DialectOptions,
}

/// What logs or a history gave.
struct Source {
    facts: Facts,
    selection: Selection,
    review: Review,
    missing: Vec<(String, String)>,
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let folder = Folder::new(&self.output_dir)?;
        let Source { facts, selection, review, missing } = match &self.recalling.db {
            Some(path) => self.ask_history(path)?,
            None => self.read_logs()?,
        };
        let (window, zone) = (selection.window.clone(), self.selecting.zone());
        let evidence = Evidence { arguments: self.scan_arguments(), window, zone };
        let findings = Findings::new(&facts, &selection, &evidence);
        let run = Run {
            options: self.typed.0.clone(),
            accounts: review.scanned.accounts.clone(),
            missing,
            warnings: review.warnings.clone(),
            notes: review.notes.clone(),
            is_incomplete: review.is_incomplete,
        };
        let report = report::Report { facts, findings, run };
        report.write(&folder, self.dialect.dialect())?;

        // The report is written, so a closed pipe must not change the exit status.
        if !self.quiet {
            let _ = self.print(&report);
        }
        let exit = self.judge(&report.findings, review.conclude());
        // Freeing the rows one by one would only delay the exit.
        std::mem::forget(report);
        Ok(exit)
    }

    fn read_logs(&self) -> Result<Source> {
        let features = self.selecting.features(self.knowing.features());
        let mut job = Job::new(&self.reading, &self.knowing, &self.selecting, self.quiet)?;
        let plan = Plan::new(&job.pipeline.context, features, &mut job.pipeline.selection);
        let (gatherers, review) = job.run(|| plan.gatherer())?;
        let facts = plan.facts(gatherers, review.traffic())?;
        Ok(Source { facts, selection: job.pipeline.selection, review, missing: job.found.missing })
    }

    fn ask_history(&self, path: &Path) -> Result<Source> {
        let recall = Recall::new(path, &self.reading, &self.knowing, &self.selecting, self.quiet)?;
        let Recall { history, context, selection, features, .. } = &recall;
        let inquiry =
            Inquiry::new(history, context, selection, *features, |it| recall.question(it))?;
        let (tallies, review) = recall.tally(&inquiry.questions, &Budget::new(usize::MAX))?;
        let facts = inquiry.facts(tallies, review.traffic())?;
        Ok(Source { facts, selection: recall.selection, review, missing: Vec::new() })
    }

    /// What `scan` needs to see the same requests.
    fn scan_arguments(&self) -> Vec<String> {
        let name = |log: &PathBuf| match log.to_string_lossy() {
            name if name.starts_with('-') && name != "-" => format!("./{name}"),
            name => name.into_owned(),
        };
        let mut arguments: Vec<String> = self.reading.logs.iter().map(name).collect();
        for (name, values) in self.typed.0.iter().filter(|it| !NOT_FOR_SCAN.contains(&&*it.0)) {
            arguments.extend(values.is_empty().then(|| format!("--{name}")));
            for value in values {
                if value.starts_with('-') {
                    arguments.push(format!("--{name}={value}"));
                } else {
                    arguments.extend([format!("--{name}"), value.clone()]);
                }
            }
        }
        arguments
    }

    /// With nothing to tell and nobody watching, prints nothing, so that cron sends no mail.
    fn print(&self, report: &report::Report) -> io::Result<()> {
        let (findings, mut out) = (&report.findings.list, io::stdout().lock());
        if findings.is_empty() && !out.is_terminal() {
            return Ok(());
        }
        let width = out.is_terminal().then(terminal_width).flatten();
        let width = width.map_or(usize::MAX, |width| width.clamp(40, 110) - 11);
        for finding in findings.iter().take(PRINTED) {
            let lines = wrap(&finding.message(), width).join("\n           ");
            writeln!(out, "{:10} {lines}", finding.kind.name())?;
            writeln!(out, "{:10} {}\n", "", printable(&finding.command))?;
        }
        match findings.len() {
            0 => writeln!(out, "No findings.")?,
            1..=PRINTED => {}
            all => writeln!(out, "{} more in findings.csv.", all - PRINTED)?,
        }
        if let Some(line) = report.facts.missing_costs() {
            writeln!(out, "{line}")?;
        }
        let page = self.output_dir.join("report.html");
        writeln!(out, "The whole report: {}", printable(&page.to_string_lossy()))
    }

    fn judge(&self, findings: &Findings, exit: Exit) -> Exit {
        // An alert that can never fire is worse than none.
        for (kind, why) in findings.unchecked.iter().filter(|it| self.fail_on.contains(&it.0)) {
            warn(format_args!("--fail-on {} was not checked: {why}", kind.name()));
        }
        let is_met = findings.list.iter().any(|finding| self.fail_on.contains(&finding.kind));
        if is_met && exit == Exit::Done { Exit::Finding } else { exit }
    }
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).map(|name| {
        let is_named = |kind: &Kind| kind.name().eq_ignore_ascii_case(&name);
        Kind::ALL.into_iter().find(is_named).expect("it is one of the possible values")
    })
}

/// Each long option on the command line, with its values as they were typed.
struct Typed(Vec<(String, Vec<String>)>);

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let command = Report::augment_args(Command::new("report"));
        let given = command.get_arguments().filter_map(|option| {
            let id = option.get_id().as_str();
            matches.value_source(id).filter(|&source| source == ValueSource::CommandLine)?;
            let values = matches.get_raw(id)?.filter(|_| option.get_action().takes_values());
            let values = values.map(|value| value.to_string_lossy().into_owned());
            Some((option.get_long()?.to_owned(), values.collect()))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
