//! Traffic for the tests of histories, and the check that a history holds exactly some lines.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::{Duration, SystemTime};

use super::Scratch;
use super::workload::{Request, Traffic, combined_with_costs};

/// The lines of a log, each with the request that it was made from.
#[derive(Clone)]
pub struct Lines(pub Vec<(String, Request)>);

impl Lines {
    pub fn new(lines: u64, days: u32, seed: u64) -> Self {
        let line = |request: Request| {
            let mut text = Vec::new();
            combined_with_costs(&request, &mut text).unwrap();
            (String::from_utf8(text).unwrap(), request)
        };
        Self(Traffic { days, seed, ..Traffic::new(lines) }.requests().map(line).collect())
    }

    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        Self(self.0[range].to_vec())
    }

    pub fn then(&self, more: &Self) -> Self {
        Self([&self.0[..], &more.0].concat())
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(line, _)| line.as_str()).collect()
    }
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

impl Scratch {
    pub fn append(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let file = std::fs::File::options().create(true).append(true).open(self.path(name));
        file.unwrap().write_all(contents.as_ref()).unwrap();
        self
    }

    /// Makes a file look as if it was last written an hour ago.
    pub fn age(&self, name: &str) -> &Self {
        let file = std::fs::File::options().write(true).open(self.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
        self
    }

    /// Checks a history's requests and bytes, by crawler and hour, against the generator's own.
    #[track_caller]
    pub fn holds(&self, db: &str, logs: &[&Lines]) {
        let mut expected: BTreeMap<(String, String), (u64, u64)> = BTreeMap::new();
        for (_, request) in logs.iter().flat_map(|log| &log.0) {
            let hour = request.utc().strftime("%F %H:00:00").to_string();
            let sums = expected.entry((request.crawler.unwrap_or("(none)").into(), hour));
            let (requests, bytes) = sums.or_default();
            (*requests, *bytes) = (*requests + 1, *bytes + request.bytes);
        }
        let query = format!("scan --db {db} --all --by crawler,hour --columns requests,bytes");
        let rows = self.run(&query).exits(0).rows().into_iter().map(|row| {
            let sums = (row["requests"].parse().unwrap(), row["bytes"].parse().unwrap());
            ((row["crawler"].clone(), row["hour"].clone()), sums)
        });
        let found: BTreeMap<_, _> = rows.collect();
        let total = |sums: &BTreeMap<_, (u64, u64)>| sums.values().map(|it| it.0).sum::<u64>();
        assert_eq!(total(&found), total(&expected), "requests in {db}");
        assert_eq!(found, expected, "{db}");
    }

    /// Checks that a history gives the same table as a scan of `logs`.
    #[track_caller]
    pub fn agrees(&self, db: &str, logs: &str, table: &str) {
        let direct = self.run(&format!("scan {logs} {table}")).exits(0).stdout;
        assert!(direct.lines().count() > 1, "{table} has no rows");
        assert_eq!(self.run(&format!("scan --db {db} {table}")).exits(0).stdout, direct, "{table}");
    }
}
