//! Findings on another generator's logs, and on real ones.

use std::process::Command;

use crate::shared;
use crate::support::*;

/// Each finding's kind and whom or what it is about, sorted.
fn findings(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let run = scratch.run(&format!("report {arguments} --output-dir out"));
    assert!([0, 3].contains(&run.status), "{run:#?}");
    let brief = |row: &Row| match &*row["kind"] {
        "burst" | "spoofed" => format!("{} {}", row["kind"], row["crawler"]),
        kind => format!("{kind} {} {}", row["crawler"], row["subject"]),
    };
    let mut found: Vec<_> = rows(&scratch.read("out/findings.csv")).iter().map(brief).collect();
    found.sort();
    found
}

#[test]
fn make_logs_plants_are_found_and_nothing_else() {
    for (options, has_swarm) in [
        ("--lines 60000", false),
        ("--lines 150000 --seed 2 --days 7 --format json --swarm 0.1", true),
        ("--lines 300000 --seed 3 --days 1 --swarm 0.02", true),
    ] {
        let scratch = Scratch::new();
        let mut generator = Command::new("python3");
        generator.arg(shared("tools/make_log.py")).args(options.split(' ')).arg("a.log");
        assert!(generator.current_dir(scratch.path("")).status().unwrap().success());
        scratch.publish("2026-03-03", "google-common-crawlers", &["66.249.66.0/24"]);
        scratch.publish("2026-03-03", "bingbot", &["157.55.39.0/24"]);
        scratch.publish("2026-03-03", "openai-gptbot", &["20.171.207.0/24"]);

        let mut expected = vec![
            "burst Bytespider",
            "disguised  /wiki/index.php",
            "spoofed GPTBot",
            "spoofed Googlebot",
            "spoofed bingbot",
            "trap meta-externalagent /search",
        ];
        expected.retain(|finding| has_swarm || !finding.starts_with("disguised"));
        assert_eq!(findings(&scratch, "a.log --verify-with ranges"), expected, "{options}");
    }
}

/// In these, no crawler makes over 62 requests in a minute or gets more than a stray 5xx.
#[test]
fn quiet_real_sites_give_no_findings() {
    for name in [
        "elastic-examples/apache_logs.gz",
        "advertools/nginx_access.log.gz",
        "advertools/combined_latin1_enc.log",
    ] {
        let log = shared(&format!("logs/real/{name}"));
        assert_eq!(findings(&Scratch::new(), &format!("'{}'", log.display())), [""; 0], "{name}");
    }
}
