//! `merge`.

use crate::support::dns::{Fault, Zone, reverse_name};
use crate::support::history::Lines;
use crate::support::{GOOGLEBOT, Scratch, line};

impl Scratch {
    /// Ingests a log into `db` as it grows to each of these numbers of lines. The file is then gone.
    fn grow(&self, db: &str, log: &Lines, nights: &[usize]) -> &Self {
        for &lines in nights {
            self.write("a.log", log.part(0..lines).text());
            self.run(&format!("ingest a.log --db {db}")).clean();
        }
        self.remove("a.log")
    }

    fn merge(&self, sources: &str, db: &str) -> &Self {
        self.run(&format!("merge {sources} --db {db}")).clean();
        self
    }
}

#[test]
fn any_order_any_tree_and_any_repetition_give_one_result() {
    let (scratch, logs) = (Scratch::new(), [1, 2, 3].map(|seed| Lines::new(400, 2, seed)));
    for (name, log) in ["a", "b", "c"].iter().zip(&logs) {
        scratch.grow(name, log, &[400]).write(&format!("logs/{name}"), log.text());
    }
    scratch.grow("a", &logs[1], &[400]);
    scratch.merge("a b c", "flat").merge("c", "steps").merge("b a c", "steps");
    scratch.merge("a c", "left").merge("c b", "right").merge("right left tree", "tree");
    for db in ["flat", "steps", "tree"] {
        scratch.holds(db, &logs.each_ref());
        scratch.agrees(db, "logs", "");
    }
    let before = scratch.bytes("flat");
    assert!(scratch.merge("a b c tree", "flat").bytes("flat") == before);
}

#[test]
fn a_nightly_collection_adds_only_what_is_new() {
    let (scratch, log, next) = (Scratch::new(), Lines::new(900, 3, 1), Lines::new(50, 1, 2));
    scratch.grow("web", &log, &[300]).merge("web", "all").merge("web", "old");
    scratch.grow("web", &log, &[600, 900]).grow("web", &next, &[50]).merge("web", "all");
    scratch.merge("old", "all").holds("all", &[&log, &next]);
    // A log that came by a merge can go on by an ingest.
    scratch.grow("old", &log, &[900]).holds("old", &[&log]);
}

#[test]
fn one_log_that_was_cut_on_different_nights_counts_once() {
    let (scratch, log) = (Scratch::new(), Lines::new(3000, 3, 1));
    scratch.grow("a", &log, &[700, 2500]).grow("b", &log, &[3, 1000, 2500]);
    scratch.grow("c", &log, &[1234, 2499]).grow("d", &log, &[3000]);
    for (sources, lines) in [("a b", 2500), ("a c", 2500), ("c b", 2500), ("c d a b", 3000)] {
        scratch.merge(sources, "all").holds("all", &[&log.part(0..lines)]);
        scratch.remove("all");
    }
}

#[test]
fn servers_whose_logs_begin_alike_are_both_counted() {
    let (scratch, start) = (Scratch::new(), Lines::new(2000, 1, 1));
    let one = start.then(&Lines::new(9, 2, 2).part(8..9));
    let other = start.then(&Lines::new(90, 2, 3));
    scratch.grow("early", &start, &[2000]).grow("a", &one, &[2000, 2001]).grow(
        "b",
        &other,
        &[2090],
    );
    for sources in ["early a b", "b early a"] {
        scratch.merge(sources, "all").holds("all", &[&one, &other]);
        scratch.remove("all");
    }
}

#[test]
fn ends_that_differ_only_in_their_paths_tell_two_servers_apart() {
    let scratch = Scratch::new();
    let lines = |count, path| line("192.0.2.1", "2026-03-02 14:00", path, GOOGLEBOT).repeat(count);
    for (db, end) in [("start", lines(2, "/b")), ("a", lines(2, "/a")), ("b", lines(40, "/b"))] {
        scratch.write("a.log", lines(400, "/health") + &end);
        scratch.run(&format!("ingest a.log --db {db}")).clean();
    }
    for (sources, requests) in [("a b", 402 + 440), ("b a", 402 + 440), ("b start", 440)] {
        let rows = scratch.merge(sources, "all").run("scan --db all").rows();
        assert_eq!(rows[0]["requests"], requests.to_string(), "{sources}");
        scratch.remove("all");
    }
}

#[test]
fn of_two_readings_the_one_with_more_verdicts_is_kept_in_either_order() {
    let scratch = Scratch::new();
    scratch.write("a.log", line("192.0.2.1", "2026-03-02 10:00", "/", GOOGLEBOT));
    let failing = Zone::default().fault(&reverse_name("192.0.2.1"), Fault::ServerFailure);
    let confirming = Zone::default().host("192.0.2.1", "crawl.googlebot.com");
    let denying = Zone::default().host("192.0.2.1", "host.example.net");
    for (db, zone) in [("unsure", failing), ("yes", confirming), ("no", denying)] {
        let server = zone.serve();
        let options = format!("--verify-with dns --resolver {} --ranges {db}.d", server.address);
        scratch.run(&format!("ingest a.log --db {db} {options}")).exits(0);
    }
    let verdicts = |sources: &str| {
        let table = "scan --db all --by verdict --columns requests";
        let table = scratch.merge(sources, "all").run(table).clean();
        scratch.remove("all");
        table.lines().skip(1).collect::<String>()
    };
    assert_eq!(verdicts("unsure"), "unknown,1");
    assert_eq!([verdicts("unsure yes"), verdicts("yes unsure")], ["verified,1"; 2]);
    assert_eq!(verdicts("no"), "spoofed,1");
    assert_eq!(verdicts("yes no"), verdicts("no unsure yes"));
}

#[test]
fn a_source_that_cannot_be_read_fails_the_whole_merge() {
    let (scratch, log) = (Scratch::new(), Lines::new(10, 1, 1));
    scratch.grow("a", &log, &[10]).write("b", log.text());
    scratch.run("merge a b --db all").exits(1).says("b: it is not a crawlstat history");
    scratch.run("merge a c --db all").exits(1).says("c: there is no such file");
    assert!(!scratch.path("all").exists());
}
