//! Options that would make figures inconsistent are refused, or recorded.

use crate::support::history::Lines;
use crate::support::{Scratch, line};

const CATALOG: &str = "[Gizmo]\noperator = Acme\ncategory = monitor\n";

fn with_files() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a.log", Lines::new(40, 1, 1).text()).write("b.log", Lines::new(40, 1, 2).text());
    scratch.write("robots.txt", "User-agent: *\nDisallow: /blog\n").write("my.ini", CATALOG);
    scratch
}

#[test]
fn each_binding_option_is_refused_when_added_or_dropped() {
    for (options, flag) in [
        ("--verify-with ranges", "--verify"),
        ("--catalog my.ini", "--catalog"),
        ("--robots robots.txt", "--robots"),
        ("--trusted-proxy private", "--trusted-proxy private"),
        ("--log-timezone Europe/Berlin", "--log-timezone Europe/Berlin"),
    ] {
        let scratch = with_files();
        let before = scratch.ingest("a.log").bytes("h.db");
        scratch.run(&format!("ingest b.log --db other.db {options}")).exits(0);
        for command in [
            &format!("ingest b.log --db h.db {options}"),
            "ingest a.log --db other.db",
            "merge other.db --db h.db",
        ] {
            scratch.run(command).exits(1).says(flag).says("--mix-options");
        }
        assert!(scratch.bytes("h.db") == before);
        scratch.run("merge other.db --db h.db").says("h.db: it was made with the default");
        scratch.run("merge h.db other.db --db new.db").exits(1).says("new.db: h.db was made with");
    }
}

#[test]
fn the_same_options_may_be_spelled_another_way() {
    let scratch = with_files();
    scratch.ingest("a.log --catalog my.ini --trusted-proxy private,192.0.2.0/24");
    let proxies = "--trusted-proxy 192.0.2.0/24 --trusted-proxy Private";
    scratch.rename("my.ini", "ours.ini");
    scratch.ingest(&format!("b.log --log-timezone utc --catalog ours.ini {proxies}"));
    scratch.write("ours.ini", CATALOG.replace("monitor", "seo"));
    scratch.run(&format!("ingest b.log --db h.db --catalog ours.ini {proxies}")).exits(1);
}

#[test]
fn an_accepted_change_is_recorded_and_every_answer_mentions_it() {
    let scratch = with_files();
    scratch.ingest("a.log").ingest("a.log b.log --trusted-proxy private --mix-options");
    scratch.ingest("b.log --trusted-proxy private");
    scratch.run("scan --db h.db").exits(0).says("mixes logs").says("--trusted-proxy private");
    let query = "SELECT file, options LIKE '%--trusted-proxy%' FROM logs ORDER BY file";
    assert_eq!(scratch.sql("h.db", query), ["a.log|0", "b.log|1"]);
    scratch.holds("h.db", &[&Lines::new(40, 1, 1), &Lines::new(40, 1, 2)]);
}

#[test]
fn a_new_robots_txt_applies_to_new_lines_and_is_recorded() {
    let scratch = with_files();
    scratch.run("ingest a.log --db h.db --robots robots.txt").exits(0);
    scratch.write("robots.txt", "User-agent: *\nDisallow: /\n");
    scratch.run("ingest a.log b.log --db h.db --robots robots.txt").exits(0);
    assert_eq!(scratch.sql("h.db", "SELECT count(DISTINCT options) FROM logs"), ["2"]);
}

#[test]
fn another_log_format_gets_its_chance_at_lines_that_were_unreadable() {
    let scratch = Scratch::new();
    let request =
        |key| format!("{{\"{key}\":\"2026-03-02T10:00:00Z\",\"user_agent\":\"GPTBot\"}}\n");
    scratch.write("a.log", request("time") + &request("zeit").repeat(3)).age("a.log");
    scratch.run("ingest a.log --db h.db --field time=time").exits(0).says("3 of 4 lines");
    scratch
        .ingest("a.log --field time=time")
        .run("ingest a.log --db h.db --field time=zeit")
        .exits(0);
    scratch.run("ingest a.log --db h.db --field time=time").exits(0);
    assert_eq!(scratch.sql("h.db", "SELECT requests, unreadable FROM logs"), ["4|0"]);
}

#[test]
fn a_users_crawler_keeps_its_operator_and_category_without_the_catalog() {
    let scratch = with_files();
    scratch.write("c.log", line("192.0.2.1", "2026-03-02", "/", "Gizmo/1.0"));
    scratch.ingest("c.log --catalog my.ini").run("merge h.db --db all.db").clean();
    let table = scratch.run("scan --db all.db --by crawler,operator,category --columns requests");
    assert_eq!(table.clean(), "crawler,operator,category,requests\nGizmo,Acme,monitor,1\n");
}

#[test]
fn a_flood_of_hosts_is_cut_off_with_a_warning() {
    let request = |host| {
        format!(
            "{{\"time\":\"2026-03-02T10:00:00Z\",\"host\":\"h{host}\",\"user_agent\":\"GPTBot\"}}\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write("a.log", (0..10_005).map(request).collect::<String>());
    scratch.run("ingest a.log --db h.db").exits(0).says("kept as (other)");
    let top = scratch.run("scan --db h.db --by host --columns requests --top 1").clean();
    assert_eq!(top, "host,requests\n(other),5\n");
}
