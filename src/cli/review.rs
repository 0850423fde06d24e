//! Looks back over a pass through the logs: what to tell the user, and which exit status it earns.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};

use super::outcome::{Exit, say, usage, warn};
use crate::crawler::nearest;
use crate::output::readable;
use crate::pipeline::{Account, Lines, Pipeline, Scanned, Standing};
use crate::robots::TOKEN_ONLY;
use crate::tally::{Context, Dimension, Period, Selection, Traffic};

/// A message about many files names this many.
const NAMED_FILES: usize = 10;

pub struct Review {
    pub scanned: Scanned,
    /// Shown always.
    pub warnings: Vec<String>,
    /// Shown unless `--quiet`.
    pub notes: Vec<String>,
    pub is_incomplete: bool,
    /// What was done with the lines, for the summary.
    pub outcome: Option<String>,
    started: Instant,
    is_quiet: bool,
}

impl Review {
    pub fn new(scanned: Scanned, started: Instant, is_quiet: bool) -> Self {
        let (warnings, notes) = Default::default();
        Self { scanned, warnings, notes, is_incomplete: false, outcome: None, started, is_quiet }
    }

    pub fn traffic(&self) -> &Traffic {
        &self.scanned.traffic
    }

    /// The lines of the logs that were understood.
    pub fn lines(&self) -> Lines {
        let mut lines = Lines::default();
        self.understood().for_each(|account| lines += account.lines);
        lines
    }

    fn understood(&self) -> impl Iterator<Item = &Account> {
        self.scanned.accounts.iter().filter(|account| account.is_understood())
    }

    /// Fails if no file could be read.
    pub fn check_files(&mut self, missing: &[(String, String)]) -> Result<()> {
        let mut troubles: Vec<_> =
            missing.iter().map(|(name, why)| format!("{name}: {why}")).collect();
        let (mut strangers, mut anonymous) = (Vec::new(), Vec::new());
        for account @ Account { log, standing, damage, lines, .. } in &self.scanned.accounts {
            let name = &log.name;
            match standing {
                Standing::Read => {}
                Standing::Stranger => strangers.push(name.clone()),
                Standing::Refused(why) => troubles.push(format!("{name}: {why}")),
                Standing::Anonymous(setting) => anonymous.push(format!(
                    "{name}: no request has a user agent, so crawlers cannot be told apart; {setting}"
                )),
            }
            if let Some(damage) = damage.as_ref().filter(|_| account.is_understood()) {
                // An ingest passes over the lines that it has already.
                let read = Some(lines.read()).filter(|&count| count > 0);
                let read = read.map(|count| readable::count(count) + " ").unwrap_or_default();
                troubles.push(format!("{name}: {damage}; the {read}lines before that are kept"));
            }
        }
        if !strangers.is_empty() {
            let names = first_few(strangers).join(", ");
            self.notes.push(format!("skipped what is not an access log: {names}"));
        }
        if self.understood().next().is_none() {
            let mut reasons = first_few(troubles);
            if reasons.is_empty() {
                reasons.push("found no access log. Name a file to see why it is not read".into());
            }
            bail!("{}", [reasons, std::mem::take(&mut self.notes)].concat().join("\n"));
        }
        self.is_incomplete |= !troubles.is_empty();
        self.warnings.extend(first_few(troubles).into_iter().chain(first_few(anonymous)));
        Ok(())
    }

    pub fn check_lines(&mut self, is_strict: bool, rejects: Option<&Path>) {
        let firsts = self.understood().filter_map(|it| Some((&it.log.name, it.first_unreadable?)));
        let Some((file, (line, reason))) = firsts.min() else { return };
        let lines = self.lines();
        let (unreadable, read) = (readable::count(lines.unreadable), readable::count(lines.read()));
        let remedy = match rejects {
            Some(path) => format!("See {}", path.display()),
            None => "--rejects FILE saves them all".into(),
        };
        self.warnings.push(format!(
            "{unreadable} of {read} lines could not be read, the first at {file}:{line} ({reason}). {remedy}"
        ));
        self.is_incomplete |= is_strict || lines.unreadable > (lines.read() / 100).max(10);
    }

    /// Explains an empty answer, so that a slip is not taken for a quiet site.
    pub fn check_selection(&mut self, context: &Context, selection: &Selection) -> Result<()> {
        let (catalog, zone) = (&context.catalog, &context.zone);
        // Only now is it known whether a name that the catalog lacks is a stranger's in these logs.
        for name in selection.values(Dimension::Crawler).filter(|name| !catalog.has_met(name)) {
            let unknown = format!("no crawler is called '{name}', in the catalog or in these logs");
            match catalog.nearest(name) {
                Some(nearest) => {
                    return Err(usage(format_args!("{unknown}. Did you mean '{nearest}'?")));
                }
                None => {
                    self.warnings.push(format!("{unknown}. `crawlstat crawlers` lists the catalog"))
                }
            }
        }
        let known = selection.values(Dimension::Crawler).filter_map(|name| catalog.find(name));
        for token in known.map(|id| catalog.get(id)).filter(|crawler| crawler.token_only) {
            self.notes.push(format!("{} is {TOKEN_ONLY}", token.name));
        }
        let operators = || catalog.entries().map(|(_, crawler)| crawler.operator.as_str());
        for name in selection.values(Dimension::Operator) {
            if !operators().any(|operator| operator.eq_ignore_ascii_case(name)) {
                let hint = nearest(name, operators()).map(|it| format!(". Did you mean '{it}'?"));
                let hint = hint.unwrap_or_default();
                self.warnings.push(format!("no operator in the catalog is called '{name}'{hint}"));
            }
        }
        let logged = self.traffic().logged();
        if self.traffic().requests == 0 && !logged.is_empty() {
            let [first, last] =
                [logged.start, logged.end - 1].map(|it| Period::Second.label(it, zone));
            self.notes.push(format!(
                "no request falls between --since and --until; the logs run from {first} to {last}"
            ));
        }
        Ok(())
    }

    pub fn check_stages(&mut self, pipeline: &Pipeline) {
        let catalog = &pipeline.context.catalog;
        let clients = self.scanned.clients;
        if self.lines().counted > 0 {
            let warning =
                |pair| format!("--field {pair} was not used: no log has that key or column");
            self.warnings.extend(pipeline.format.unused_fields().map(warning));
        }
        self.warnings.extend(catalog.strangers_note());
        match &pipeline.verifier {
            Some(verifier) => {
                self.warnings.extend(verifier.finish());
                self.notes.extend(verifier.note());
            }
            None if clients.proxies * 2 <= clients.all => {}
            None if pipeline.proxies.is_empty() => self.warnings.push(
                "most client addresses are private, so they are probably a proxy's. If the log has \
                 X-Forwarded-For, --trusted-proxy private takes the client from there"
                    .into(),
            ),
            None => self.warnings.push(
                "most client addresses are still a proxy's. Add X-Forwarded-For to the log's \
                 format or, if it is there, name it with --log-format or --field"
                    .into(),
            ),
        }
        if let Some(sites) = &pipeline.sites {
            self.warnings.extend(sites.warnings());
            self.notes.extend(sites.notes(catalog, pipeline.verifier.is_some()));
        }
    }

    /// Says it all, once the result has been written.
    pub fn conclude(self) -> Exit {
        if !self.is_quiet {
            if std::io::stderr().is_terminal() {
                say("done", self.summary());
                self.outcome.iter().for_each(|outcome| say("done", outcome));
            }
            self.notes.iter().for_each(|note| say("note", note));
        }
        self.warnings.iter().for_each(warn);
        if self.is_incomplete { Exit::Incomplete } else { Exit::Done }
    }

    fn summary(&self) -> String {
        if self.scanned.accounts.is_empty() {
            let (requests, time) =
                (readable::count(self.traffic().requests), self.started.elapsed());
            return format!("{requests} requests of the history in {:.2} s", time.as_secs_f64());
        }
        let lines = self.lines();
        let [read, counted, skipped, unreadable] =
            [lines.read(), lines.counted, lines.skipped, lines.unreadable].map(readable::count);
        let bytes = readable::bytes(self.understood().map(|account| account.bytes).sum());
        let mut formats: Vec<_> = self.understood().filter_map(|it| it.format.as_deref()).collect();
        formats.sort_unstable();
        formats.dedup();
        formats.insert(0, &bytes);
        let files = match self.understood().count() {
            1 => "1 file".into(),
            count => format!("{} files", readable::count(count as u64)),
        };
        format!(
            "{read} lines of {files} ({}) in {:.2} s: {counted} requests, {skipped} skipped, \
             {unreadable} unreadable",
            formats.join(", "),
            self.started.elapsed().as_secs_f64(),
        )
    }
}

/// Sorted, so that the order of the arguments does not show.
fn first_few(mut items: Vec<String>) -> Vec<String> {
    items.sort_unstable();
    if items.len() > NAMED_FILES + 1 {
        let rest = items.split_off(NAMED_FILES).len();
        items.push(format!("and {} more like that", readable::count(rest as u64)));
    }
    items
}
