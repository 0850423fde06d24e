//! Holds `scan` against a generator's ground truth, and against counts made of a real log.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::shared;
use crate::support::*;

#[derive(Default)]
struct Truth {
    bytes: u64,
    ips: BTreeSet<String>,
    minutes: BTreeMap<i64, u64>,
}

impl Truth {
    /// As in `COLUMNS`.
    fn cells(&self) -> [String; 6] {
        let peak = *self.minutes.values().max().unwrap();
        let (minute, _) = self.minutes.iter().find(|&(_, &requests)| requests == peak).unwrap();
        let peak_at = jiff::Timestamp::from_second(minute * 60).unwrap().strftime("%F %T");
        let follows_silence =
            |&&minute: &&i64| self.minutes.range(minute - 10..minute).count() == 0;
        let visits = self.minutes.keys().filter(follows_silence).count();
        let requests: u64 = self.minutes.values().sum();
        [&requests as &dyn ToString, &self.bytes, &self.ips.len(), &peak, &peak_at, &visits]
            .map(ToString::to_string)
    }
}

const COLUMNS: [&str; 6] = ["requests", "bytes", "ips", "peak_per_minute", "peak_at", "visits"];

#[test]
fn every_figure_equals_the_generators_truth_on_any_threads_and_file_order() {
    for format in ["combined", "json"] {
        let scratch = Scratch::new();
        let mut generator = Command::new("python3");
        generator.arg(shared("tools/make_log.py")).current_dir(scratch.path(""));
        generator.args([
            "--lines",
            "120000",
            "--format",
            format,
            "--truth",
            "truth.csv",
            "all.log",
        ]);
        assert!(generator.status().unwrap().success());

        let mut truths: BTreeMap<String, Truth> = BTreeMap::new();
        for request in rows(&scratch.read("truth.csv")) {
            let name =
                Some(&*request["crawler"]).filter(|name| !name.is_empty()).unwrap_or("(none)");
            let truth = truths.entry(name.into()).or_default();
            truth.bytes += request["bytes"].parse::<u64>().unwrap();
            truth.ips.insert(request["ip"].clone());
            *truth.minutes.entry(request["time"].parse::<i64>().unwrap() / 60).or_default() += 1;
        }
        let whole = scratch.run("scan all.log --all --threads 1").exits(0);
        let cells = |row: &Row| (row["crawler"].clone(), COLUMNS.map(|column| row[column].clone()));
        let found: BTreeMap<_, _> = whole.rows().iter().map(cells).collect();
        assert_eq!(found, truths.into_iter().map(|(name, truth)| (name, truth.cells())).collect());

        let log = scratch.read("all.log");
        let lines: Vec<_> = log.split_inclusive('\n').collect();
        for (name, part) in ["a", "b", "c"].into_iter().zip(lines.chunks(55_555)) {
            scratch.write(name, part.concat());
        }
        for arguments in
            ["all.log --threads 2", "all.log --threads 7", "c a b --threads 2", "b c a --threads 7"]
        {
            assert_eq!(scratch.run(&format!("scan --all {arguments}")).stdout, whole.stdout);
        }
    }
}

#[test]
fn a_real_sites_crawlers_are_counted_apart() {
    let log = shared("logs/real/elastic-examples/apache_logs.gz");
    let rows = Run::from(Scratch::new().command("scan").arg(log).output().unwrap()).exits(0).rows();
    let counts: BTreeMap<_, _> =
        rows.iter().map(|row| (&*row["crawler"], &*row["requests"])).collect();
    let names = ["Googlebot", "Baiduspider", "YandexBot", "bingbot", "Googlebot-Image"];
    assert_eq!(names.map(|name| counts[name]), ["510", "83", "64", "58", "13"]);
    assert!(counts.contains_key("Googlebot-Mobile") && counts.contains_key("Baiduspider-image"));
}
