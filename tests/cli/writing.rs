//! Where a table goes and in which format.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;

use crate::support::{BINGBOT, FIREFOX, GOOGLEBOT, Run, Scratch, line};

const SCAN: &str = "scan a.log --columns requests,share,last_seen";
const CSV: &str = "crawler,requests,share,last_seen\n\
                   Googlebot,2,0.5,2026-03-02 14:05:09\n\
                   bingbot,1,0.25,2026-03-02 14:05:09\n";

fn site() -> Scratch {
    let request = |agent| line("192.0.2.1", "2026-03-02 14:05:09", "/", agent);
    let scratch = Scratch::new();
    scratch.write("a.log", [GOOGLEBOT, BINGBOT, FIREFOX, GOOGLEBOT].map(request).concat());
    scratch
}

fn printed(options: &str) -> String {
    site().run(&format!("{SCAN} {options}")).clean()
}

#[test]
fn a_pipe_gets_csv_unless_a_format_is_named() {
    assert_eq!(printed(""), CSV);
    assert_eq!(printed("--format TSV"), CSV.replace(',', "\t"));
    assert_eq!(
        printed("--format table"),
        "crawler    requests  share  last_seen\n\
         Googlebot         2  50.0%  2026-03-02 14:05:09\n\
         bingbot           1  25.0%  2026-03-02 14:05:09\n"
    );
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&printed("--format json --top 1")).unwrap(),
        json!([{"crawler": "Googlebot", "requests": 2, "share": 0.5, "last_seen": "2026-03-02 14:05:09"}])
    );
}

#[test]
fn prometheus_gets_a_sample_for_each_row_and_figure() {
    let metrics = printed("--format prometheus");
    assert_eq!(
        metrics.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
        [
            r#"crawlstat_requests{crawler="Googlebot"} 2"#,
            r#"crawlstat_requests{crawler="bingbot"} 1"#,
            r#"crawlstat_share{crawler="Googlebot"} 0.5"#,
            r#"crawlstat_share{crawler="bingbot"} 0.25"#,
        ]
    );
}

#[test]
fn european_excel_gets_its_dialect() {
    let expected = format!("\u{feff}{}", CSV.replace(',', ";").replace('.', ","));
    assert_eq!(printed("--delimiter ';' --decimal-comma --bom"), expected);
}

#[test]
fn a_files_extension_chooses_its_format() {
    let scratch = site();
    for (name, format) in [
        ("o.csv", "csv"),
        ("o.TSV", "tsv"),
        ("o.json", "json"),
        ("o.prom", "prometheus"),
        ("o", "csv"),
    ] {
        assert_eq!(scratch.run(&format!("{SCAN} --output {name}")).clean(), "");
        assert_eq!(scratch.read(name), printed(&format!("--format {format}")));
    }
    scratch.run(&format!("{SCAN} --output o.json --format csv")).clean();
    assert_eq!(scratch.read("o.json"), CSV);
    scratch.run(&format!("{SCAN} --output o.xlsx")).clean();
    assert!(std::fs::read(scratch.path("o.xlsx")).unwrap().starts_with(b"PK"));
}

#[test]
fn options_that_cannot_be_met_are_refused() {
    for (options, message) in [
        ("--output o.xls", "cannot write a .xls file"),
        ("--format json --bom", "are for csv and tsv"),
        ("--delimiter '\"'", "quotes mark text"),
        ("--delimiter ab", "one punctuation mark"),
    ] {
        assert_eq!(site().run(&format!("{SCAN} {options}")).exits(2).says(message).stdout, "");
    }
    site().run("requests a.log --format prometheus").exits(2).says("`scan` writes those");
    site().run("requests a.log --raw --output o.xlsx").exits(2).says("not a workbook");
}

#[test]
fn a_place_that_cannot_be_written_fails_before_any_log_is_read() {
    let scratch = site();
    scratch.write("folder/file", "");
    for (place, message) in [("absent/o.csv", "does not exist"), ("folder", "it is a folder")] {
        let run = scratch.run(&format!("scan missing.log --output {place}")).exits(1).says(message);
        assert!(!run.stderr.contains("missing.log"));
    }
}

#[test]
fn a_failed_run_leaves_the_old_file() {
    let scratch = site();
    scratch.write("o.csv", "old");
    for command in ["scan", "requests"] {
        scratch.run(&format!("{command} missing.log --output o.csv")).exits(1);
        assert_eq!(scratch.read("o.csv"), "old");
        assert_eq!(scratch.path("").read_dir().unwrap().count(), 2);
    }
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let scratch = site();
    scratch.write("o.csv", "old");
    fs::set_permissions(scratch.path("o.csv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("o.csv", scratch.path("latest.csv")).unwrap();
    scratch.run(&format!("{SCAN} --output latest.csv")).clean();
    assert_eq!(scratch.read("o.csv"), CSV);
    assert!(scratch.path("latest.csv").is_symlink());
    assert_eq!(scratch.path("o.csv").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    site().run(&format!("{SCAN} --output /dev/full")).exits(1).says("cannot write /dev/full");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    let request = |n| line("192.0.2.1", "2026-03-02 14:00:00", &format!("/{n:0200}"), BINGBOT);
    scratch.write("a.log", (0..5000).map(request).collect::<String>());
    for arguments in [
        "scan a.log --by url",
        "scan a.log --by url --format json",
        "scan a.log --by url --format table",
        "requests a.log",
        "requests a.log --raw",
    ] {
        let mut command = scratch.command(arguments);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        Run::from(child.wait_with_output().unwrap()).clean();
    }
}

#[test]
fn a_strangers_text_is_inert_in_every_format() {
    let scratch = Scratch::new();
    scratch.write("a.log", line("192.0.2.1", "2026-03-02 14:00:00", "/", "=1+1\x1b[2J\u{202e}"));
    for command in ["scan a.log --all --by user_agent", "requests a.log --all"] {
        for (format, expected) in [
            ("csv", r"'=1+1\u{1b}[2J\u{202e}"),
            ("tsv", r"'=1+1\u{1b}[2J\u{202e}"),
            ("table", r"=1+1\u{1b}[2J\u{202e}"),
            ("json", r#""=1+1\u001b[2J\u202e""#),
        ] {
            let text = scratch.run(&format!("{command} --format {format}")).exits(0).stdout;
            assert!(text.contains(expected), "{text}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_terminal_gets_a_table_that_fits_it() {
    for width in [40, 80, 132] {
        let screen = site().on_terminal(width, "scan a.log --quiet");
        assert!(screen.starts_with("crawler    ") && screen.contains("Not shown: "), "{screen}");
        assert!(screen.lines().all(|line| line.chars().count() <= width.into()), "{screen}");
    }
    assert_eq!(site().on_terminal(80, &format!("{SCAN} --quiet --format csv")), CSV);
    assert!(site().on_terminal(80, "scan a.log --format xlsx").contains("cannot show a workbook"));
}

#[cfg(unix)]
#[test]
fn control_characters_never_reach_a_terminal() {
    let scratch = Scratch::new();
    scratch.write("a.log", line("192.0.2.1", "2026-03-02 14:00:00", "/\x1b[2J\u{9b}\x07", BINGBOT));
    for arguments in [
        "scan a.log --by url",
        "scan a.log --pivot url",
        "scan a.log --by url --format csv",
        "scan a.log --by url --format prometheus",
        "requests a.log",
        "requests a.log --raw",
    ] {
        let screen = scratch.on_terminal(200, &format!("{arguments} --quiet"));
        assert!(
            screen.contains("[2J") && !screen.contains(['\x1b', '\u{9b}', '\x07']),
            "{screen:?}"
        );
    }
}
