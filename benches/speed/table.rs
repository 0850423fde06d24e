//! Holds the figures against their targets, as Markdown.

use crate::bench::{Sample, Series};
use crate::jobs::{Goal, Job, Program};

pub const HEADER: &str = "\
| job | command | log | requests counted | time | peak memory | against | figure | target | result |
| --- | --- | --- | ---: | ---: | ---: | --- | ---: | --- | --- |";

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Met,
    Missed,
    /// There is no target, no peer is installed, or this machine cannot give the figure.
    Open,
    /// A program failed or gave a wrong answer.
    Failed,
}

enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

/// A goal's figure, its target, and how to show either.
type Reading = (Option<f64>, Target, fn(f64) -> String);

/// One row for each of the job's goals.
pub fn rows(job: &Job, measured: &[Series]) -> Vec<(String, Outcome)> {
    let ours = measured.iter().find(|series| series.run == job.run()).expect("it was run");
    let about = [
        job.name.to_owned(),
        format!("`{}`", job.task.command.replace(" LOG", "")),
        format!("{}, {}", job.input.name, bytes(ours.logs.truth.bytes as f64)),
        show(ours.most(|sample| Some(sample.requests as f64)), count),
        time_of(ours),
        show(ours.peak_bytes(), bytes),
    ];
    let row = |(position, goal): (usize, &Goal)| {
        let rivals: Vec<_> = measured.iter().filter(|it| goal.rivals().contains(&it.run)).collect();
        let (figure, target, unit) = read(goal, ours, &rivals);
        let has_failed = rivals.iter().chain([&ours]).any(|series| series.samples.is_err());
        let outcome = if has_failed { Outcome::Failed } else { target.judge(figure) };
        let about = if position == 0 { about.clone() } else { Default::default() };
        let against: Vec<_> = rivals.iter().map(|rival| describe(rival, job)).collect();
        let verdict = [against.join("; "), show(figure, unit), target.show(unit), outcome.show()];
        (format!("| {} | {} |", about.join(" | "), verdict.join(" | ")), outcome)
    };
    job.goals.iter().enumerate().map(row).collect()
}

fn read(goal: &Goal, ours: &Series, rivals: &[&Series]) -> Reading {
    let fastest = rivals.iter().filter_map(|rival| rival.seconds()).reduce(f64::min);
    let slowdown = ours.seconds().zip(fastest).map(|(ours, theirs)| ours / theirs);
    let speedup = slowdown.map(f64::recip);
    let as_fast = |ratio| format!("{ratio:.2}× as fast");
    let per_year = |figure| figure * 365.0 / f64::from(ours.run.input.traffic.days);
    match *goal {
        Goal::Faster(times, _) => (speedup, Target::AtLeast(times), as_fast),
        Goal::Beside(_) => (speedup, Target::None, as_fast),
        Goal::Within(times, _) => {
            (slowdown, Target::AtMost(times), |it| format!("{it:.2}× the time"))
        }
        Goal::WithinPerByte(times, _) => {
            let size = |series: &Series| series.logs.truth.bytes as f64;
            let figure = slowdown.map(|ratio| ratio * size(rivals[0]) / size(ours));
            (figure, Target::AtMost(times), |it| format!("{it:.2}× a byte"))
        }
        Goal::Seconds(limit) => (ours.seconds(), Target::AtMost(limit), time),
        Goal::Megabytes(limit) => (ours.peak_bytes(), Target::AtMost(limit * 1e6), bytes),
        Goal::SerialShare(limit) => {
            let unit = |share| format!("{:.1}% serial", share * 100.0);
            (ours.median(serial_share), Target::AtMost(limit), unit)
        }
        Goal::NoDnsQueries => {
            let queries = ours.most(|sample| Some(sample.dns_queries as f64));
            (queries, Target::AtMost(0.0), |it| format!("{} queries", count(it)))
        }
        Goal::SecondsPerYear(limit) => {
            let unit = |seconds| format!("{} for a year, pro rata", time(seconds));
            (ours.seconds().map(per_year), Target::AtMost(limit), unit)
        }
        Goal::MegabytesStoredPerYear(limit) => {
            let stored = ours.most(|sample| Some(sample.stored_bytes as f64)).map(per_year);
            (stored, Target::AtMost(limit * 1e6), |it| format!("{} a year, pro rata", bytes(it)))
        }
    }
}

/// While one core works alone the others idle, so the idle time tells how long that was.
fn serial_share(Sample { usage, .. }: &Sample) -> Option<f64> {
    let cores = crate::cores() as f64;
    let busy_cores = usage.cpu_seconds? / usage.seconds;
    (cores > 1.0).then(|| (cores - busy_cores) / (cores - 1.0))
}

fn describe(rival: &Series, job: &Job) -> String {
    let name = match rival.run.program {
        Program::Peer(peer, _) => peer.name().to_owned(),
        Program::Crawlstat(task) if task == job.task => format!("the {} log", rival.run.input.name),
        Program::Crawlstat(task) => format!("`{}`", task.command.replace(" LOG", "")),
    };
    match rival.seconds() {
        Some(_) => format!("{name} {}, {}", time_of(rival), show(rival.peak_bytes(), bytes)),
        None => format!("{name} failed"),
    }
}

fn time_of(series: &Series) -> String {
    show(series.seconds(), time) + if series.was_cold() { " **(read from disk)**" } else { "" }
}

impl Target {
    fn judge(&self, figure: Option<f64>) -> Outcome {
        match (self, figure) {
            (Self::None, _) | (_, None) => Outcome::Open,
            (&Self::AtLeast(least), Some(figure)) if figure >= least => Outcome::Met,
            (&Self::AtMost(most), Some(figure)) if figure <= most => Outcome::Met,
            _ => Outcome::Missed,
        }
    }

    fn show(&self, unit: fn(f64) -> String) -> String {
        match *self {
            Self::AtLeast(least) => format!("≥ {}", unit(least)),
            Self::AtMost(most) => format!("≤ {}", unit(most)),
            Self::None => String::new(),
        }
    }
}

impl Outcome {
    fn show(self) -> String {
        match self {
            Self::Met => "met",
            Self::Missed => "**missed**",
            Self::Open => "",
            Self::Failed => "**failed**",
        }
        .to_owned()
    }
}

fn show(figure: Option<f64>, unit: fn(f64) -> String) -> String {
    figure.map(unit).unwrap_or_default()
}

fn time(seconds: f64) -> String {
    match seconds {
        ..0.1 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

fn bytes(bytes: f64) -> String {
    match bytes {
        ..1e3 => format!("{bytes:.0} B"),
        ..1e6 => format!("{:.0} kB", bytes / 1e3),
        ..1e9 => format!("{:.0} MB", bytes / 1e6),
        _ => format!("{:.1} GB", bytes / 1e9),
    }
}

pub fn count(number: f64) -> String {
    match number as u64 {
        whole @ ..1000 => whole.to_string(),
        whole => format!("{},{:03}", count((whole / 1000) as f64), whole % 1000),
    }
}
