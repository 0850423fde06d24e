//! Every line counts exactly once, whatever happens to its file.

use crate::support::history::{Lines, gzip};
use crate::support::{GOOGLEBOT, Scratch, line};

fn requests(scratch: &Scratch) -> String {
    let table = scratch.run("scan --db h.db --all --by '' --columns requests").exits(0);
    table.rows().first().map_or("0".into(), |row| row["requests"].clone())
}

#[test]
fn a_rerun_changes_not_one_byte() {
    let (scratch, log) = (Scratch::new(), Lines::new(300, 2, 1));
    let before = scratch.write("a.log", log.text()).age("a.log").ingest("a.log").bytes("h.db");
    assert!(scratch.ingest("a.log").bytes("h.db") == before);
    scratch.holds("h.db", &[&log]);
}

#[test]
fn growth_renaming_and_compression_add_only_what_is_new() {
    let (scratch, log) = (Scratch::new(), Lines::new(6000, 2, 1));
    for lines in [0..1, 1..2, 2..5000] {
        scratch.append("a.log", log.part(lines.clone()).text()).ingest("a.log");
        scratch.holds("h.db", &[&log.part(0..lines.end)]);
    }
    scratch
        .append("a.log", log.part(5000..5500).text())
        .rename("a.log", "a.log.1")
        .ingest("a.log.1");
    scratch.write("a.log.2.gz", gzip(log.text())).ingest("a.log.2.gz a.log.1");
    scratch.holds("h.db", &[&log]);
    scratch.agrees("h.db", "a.log.2.gz", "");
}

#[test]
fn an_unchanged_archive_is_not_read_even_under_a_new_name() {
    let (scratch, log) = (Scratch::new(), Lines::new(100, 1, 1));
    let archive = gzip(log.text());
    scratch.write_on("2026-03-03", "a.1.gz", &archive).ingest("a.1.gz");
    scratch.write_on("2026-03-03", "a.1.gz", vec![b'?'; archive.len()]).rename("a.1.gz", "a.2.gz");
    scratch.ingest("a.2.gz").age("a.2.gz").run("ingest a.2.gz --db h.db").exits(1);
    scratch.holds("h.db", &[&log]);
}

#[test]
fn a_beginning_of_a_log_is_that_log_in_any_order_of_arrival() {
    let log = Lines::new(2000, 2, 1);
    for length in [1, 30, 1999] {
        for runs in [&["short", "long.gz"][..], &["long.gz", "short"], &["short long long.gz"]] {
            let scratch = Scratch::new();
            scratch.write("short", log.part(0..length).text());
            scratch.write("long", log.text()).write("long.gz", gzip(log.text()));
            runs.iter().for_each(|logs| _ = scratch.ingest(logs));
            scratch.holds("h.db", &[&log]);
        }
    }
}

#[test]
fn logs_that_begin_alike_and_diverge_both_count_in_full() {
    let (start, one, other) = (Lines::new(2000, 1, 1), Lines::new(9, 2, 2), Lines::new(9, 2, 3));
    for shared in [1, 2000] {
        let start = start.part(0..shared);
        let (short, long) = (start.then(&one.part(8..9)), start.then(&other));
        for runs in [&["short", "long"][..], &["long", "short"], &["start", "long short start"]] {
            let scratch = Scratch::new();
            scratch.write("start", start.text()).write("short", short.text());
            scratch.write("long", long.text());
            runs.iter().for_each(|logs| _ = scratch.ingest(logs));
            scratch.holds("h.db", &[&short, &long]);
        }
    }
}

#[test]
fn files_at_hand_are_told_apart_by_a_single_byte_of_the_last_line() {
    let request = |url: &str| line("192.0.2.1", "2026-03-02 10:00", url, GOOGLEBOT);
    let start = request("/").repeat(3000);
    for runs in [&["short long"][..], &["long", "short long"], &["short", "long"]] {
        let scratch = Scratch::new();
        scratch.write("short", start.clone() + &request("/a"));
        scratch.write("long", start.clone() + &request("/b") + &request("/c")).age("long");
        runs.iter().for_each(|logs| _ = scratch.ingest(logs));
        assert_eq!(requests(&scratch), "6003", "{runs:?}");
    }
}

#[test]
fn half_a_line_waits_until_it_is_finished() {
    let (scratch, log) = (Scratch::new(), Lines::new(10, 1, 1));
    let (text, five) = (log.text(), log.part(0..5));
    let before_agent = text.find(" \"http").into_iter().chain(text.find(" \"-")).min().unwrap();
    let cuts = [20, before_agent, five.text().len() + 20, text.len() - 1, text.len()];
    for (end, whole_lines) in cuts.into_iter().zip([0, 0, 5, 9, 10]) {
        scratch.write("a.log", &text[..end]).ingest(".").ingest("a.log");
        scratch.holds("h.db", &[&log.part(0..whole_lines)]);
    }
}

#[test]
fn a_last_line_without_its_end_counts_once_the_file_is_compressed_or_still() {
    let log = Lines::new(10, 1, 1);
    let unended = log.part(0..5).text().trim_end().to_owned();
    for finish in [
        |it: &Scratch| _ = it.age("a.log").ingest("a.log"),
        |it: &Scratch| _ = it.write("a.gz", gzip(it.read("a.log"))).ingest("a.gz a.log"),
        |it: &Scratch| _ = it.pipe(it.read("a.log"), "ingest --db h.db").clean(),
    ] {
        let scratch = Scratch::new();
        finish(scratch.write("a.log", &unended).ingest("a.log"));
        scratch.holds("h.db", &[&log.part(0..5)]);
        scratch.write("a.log", log.text()).ingest("a.log").holds("h.db", &[&log]);
    }
}

#[test]
fn a_line_that_was_given_up_on_counts_when_it_is_finished_after_all() {
    let (scratch, log) = (Scratch::new(), Lines::new(10, 1, 1));
    let text = log.text();
    scratch.write("a.log", &text[..log.part(0..5).text().len() + 20]).age("a.log");
    scratch.run("ingest a.log --db h.db").exits(0).says("a.log:6");
    scratch.write("a.log", text).ingest("a.log").holds("h.db", &[&log]);
}

#[test]
fn copytruncate_and_its_run_of_nuls_neither_lose_nor_repeat() {
    let (scratch, log) = (Scratch::new(), Lines::new(3000, 2, 1));
    let first = log.part(0..2000).text();
    scratch.write("logs/a.log", log.part(0..1500).text()).ingest("logs");
    scratch.write("logs/a.log.1", &first).write("logs/a.log", vec![0; first.len()]).ingest("logs");
    scratch.append("logs/a.log", log.part(2000..2500).text()).ingest("logs");
    scratch.append("logs/a.log", log.part(2500..3000).text()).ingest("logs");
    scratch.write("logs/a.log.1.gz", gzip(scratch.read("logs/a.log"))).write("logs/a.log", "");
    scratch.ingest("logs").holds("h.db", &[&log]);
}

#[test]
fn standard_input_is_known_by_its_content_too() {
    let (scratch, log) = (Scratch::new(), Lines::new(500, 1, 1));
    for lines in [300, 300, 100, 500] {
        scratch.pipe(log.part(0..lines).text(), "ingest - --db h.db").clean();
    }
    scratch.write("a.log", log.text()).ingest("a.log").holds("h.db", &[&log]);
}

#[test]
fn new_lines_are_read_under_the_headers_that_came_before() {
    let w3c = [
        "#Fields: date time c-ip cs-uri-stem cs(User-Agent) sc-status\n",
        "2026-03-02 10:00:00 192.0.2.1 / Googlebot/2.1 200\n",
        "#Fields: date time sc-status cs(User-Agent) c-ip cs-uri-stem\n",
        "2026-03-02 10:00:01 404 GPTBot/1.2 192.0.2.2 /\n",
        "2026-03-02 10:00:02 500 bingbot/2.0 192.0.2.3 /\n",
    ];
    let csv = [
        "user_agent,time,status,url\n",
        "Googlebot/2.1,2026-03-02T10:00:00Z,200,/\n",
        "GPTBot/1.2,2026-03-02T10:00:01Z,404,\"/a\n",
        "b\"\n",
        "bingbot/2.0,2026-03-02T10:00:02Z,500,/\n",
    ];
    let array = [
        "[\n{\"time\": \"2026-03-02T10:00:00Z\", \"status\": 200, \"user_agent\": \"Googlebot/2.1\"},\n",
        "{\"time\": \"2026-03-02T10:00:01Z\",\n",
        " \"status\": 404, \"user_agent\": \"GPTBot/1.2\"},\n",
        "{\"time\": \"2026-03-02T10:00:02Z\", \"status\": 500, \"user_agent\": \"bingbot/2.0\"}\n",
        "]\n",
    ];
    for pieces in [w3c, csv, array] {
        let scratch = Scratch::new();
        pieces.iter().for_each(|piece| _ = scratch.append("a.log", piece).ingest("a.log"));
        let table = scratch.run("scan --db h.db --by status,crawler --columns requests").clean();
        assert_eq!(
            table,
            "status,crawler,requests\n200,Googlebot,1\n404,GPTBot,1\n500,bingbot,1\n"
        );
    }
}

#[test]
fn an_unreadable_new_line_is_named_once_by_its_place_in_the_file() {
    let (scratch, log) = (Scratch::new(), Lines::new(50, 1, 1));
    scratch.write("a.log", log.text()).ingest("a.log").append("a.log", "192.0.2.1 nonsense\n");
    scratch.run("ingest a.log --db h.db").exits(0).says("a.log:51");
    scratch.ingest("a.log").holds("h.db", &[&log]);
}

#[test]
fn an_archive_that_is_still_being_written_is_completed_later() {
    let (scratch, log) = (Scratch::new(), Lines::new(2000, 1, 1));
    let archive = gzip(log.text());
    scratch.write("a.gz", &archive[..archive.len() / 2]);
    scratch.run("ingest a.gz --db h.db").exits(3).says("cut short");
    scratch.holds("h.db", &[&log.part(0..requests(&scratch).parse().unwrap())]);
    scratch.write("a.gz", archive).ingest("a.gz").holds("h.db", &[&log]);
}

#[test]
fn a_garbled_archive_yields_to_a_sound_copy() {
    let log = Lines::new(2000, 1, 1);
    let mut garbled = gzip(log.part(0..500).then(&log.part(600..2000)).text());
    let checksum = garbled.len() - 6;
    garbled[checksum] ^= 1;
    for runs in [[("bad.gz", 3), ("good", 0)], [("good", 0), ("bad.gz", 3)]] {
        let scratch = Scratch::new();
        scratch.write("bad.gz", &garbled).write("good", log.text());
        for (file, status) in runs {
            scratch.run(&format!("ingest {file} --db h.db")).exits(status);
        }
        scratch.holds("h.db", &[&log]);
    }
}

#[test]
fn more_files_than_one_batch_takes_are_each_counted_once() {
    let (scratch, log) = (Scratch::new(), Lines::new(1100, 1, 1));
    for (number, (line, _)) in log.0.iter().enumerate() {
        scratch.write(&format!("logs/{number}"), line);
    }
    scratch.write("logs/copy", &log.0[0].0).write("logs/error.log", "[error] no such file\n");
    scratch.ingest("logs --quiet").ingest("logs --quiet").holds("h.db", &[&log]);
}
