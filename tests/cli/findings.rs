//! Each kind of finding: on traffic that calls for it, and on look-alikes that do not.

use std::ops::Range;

use crate::support::workload::{self, START, Traffic};
use crate::support::*;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const CRAWLER_IP: &str = "192.0.2.1";
const AHREFSBOT: &str = "Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)";

/// A log in the making. Times are seconds from 2026-03-02.
#[derive(Default)]
struct Log(Vec<(i64, String)>);

impl Log {
    fn add(&mut self, time: i64, ip: &str, url: &str, agent: &str, status: u16) {
        let stamp = jiff::Timestamp::from_second(START + time).unwrap().strftime("%F %T");
        let line = line(ip, &stamp.to_string(), url, agent);
        self.0.push((time, line.replace("\" 200 ", &format!("\" {status} "))));
    }

    /// Requests spread evenly over `span`, each with the URL and status for its number.
    fn answer(
        mut self,
        agent: &str,
        count: i64,
        span: Range<i64>,
        answer: impl Fn(i64) -> (String, u16),
    ) -> Self {
        for n in 0..count {
            let (url, status) = answer(n);
            self.add(
                span.start + n * (span.end - span.start) / count,
                CRAWLER_IP,
                &url,
                agent,
                status,
            );
        }
        self
    }

    fn fetch(self, agent: &str, count: i64, span: Range<i64>, url: impl Fn(i64) -> String) -> Self {
        self.answer(agent, count, span, |n| (url(n), 200))
    }

    fn crawl(self, agent: &str, count: i64, span: Range<i64>) -> Self {
        self.fetch(agent, count, span, |n| format!("/blog/{}", n % 20))
    }

    /// Requests with a browser's user agent and no referrer, each with its address and URLs.
    fn browse(mut self, count: i64, visit: impl Fn(i64) -> (String, Vec<String>)) -> Self {
        for n in 0..count {
            let (ip, urls) = visit(n);
            urls.iter().for_each(|url| self.add(n * DAY / count, &ip, url, FIREFOX, 200));
        }
        self
    }

    fn with_people(self) -> Self {
        self.browse(100, |n| (format!("203.0.113.{n}"), vec!["/".into(), "/site.css".into()]))
    }

    fn scratch(mut self) -> Scratch {
        self.0.sort_by_key(|(time, _)| *time);
        let scratch = Scratch::new();
        scratch.write("a.log", self.0.into_iter().map(|(_, line)| line).collect::<String>());
        scratch
    }

    fn findings(self) -> Vec<Row> {
        report(&self.scratch(), "a.log")
    }

    fn findings_of_history(self, options: &str) -> Vec<Row> {
        let scratch = self.scratch();
        scratch.run("ingest a.log --db crawl.db").exits(0);
        report(&scratch, &format!("--db crawl.db {options}"))
    }
}

/// The findings. Each one's command is run, and must show at least the requests that it speaks of.
fn report(scratch: &Scratch, arguments: &str) -> Vec<Row> {
    scratch.run(&format!("report {arguments} --output-dir out")).exits(0);
    let findings = rows(&scratch.read("out/findings.csv"));
    for finding in &findings {
        let shown = scratch.run(finding["command"].strip_prefix("crawlstat ").unwrap()).exits(0);
        let requests = |row: &Row| row["requests"].parse::<u64>().unwrap();
        let total: u64 = shown.rows().iter().map(requests).sum();
        assert!(total >= requests(finding).max(1), "{finding:#?} {shown:#?}");
    }
    findings
}

#[track_caller]
fn assert_are(findings: &[Row], expected: &[&str]) {
    let brief =
        |row: &Row| ["kind", "crawler", "subject", "requests"].map(|it| &*row[it]).join(" ");
    assert_eq!(findings.iter().map(brief).collect::<Vec<_>>(), expected, "{findings:#?}");
}

#[track_caller]
fn assert_says(finding: &Row, phrases: &[&str]) {
    for phrase in phrases {
        assert!(finding["message"].contains(phrase), "no {phrase:?} in {finding:#?}");
    }
}

fn scattered(n: i64) -> String {
    format!("100.{}.{}.9", 1 + n / 250, n % 250)
}

#[test]
fn the_generators_burst_trap_impostors_and_swarm_are_found_on_any_threads() {
    let traffic = Traffic { swarm: 0.1, ..Traffic::new(48_000) };
    let scratch = Scratch::new();
    scratch.write("a.log", traffic.to_log(workload::combined).0);
    for (list, network) in [
        ("google-common-crawlers", "66.249.66.0/24"),
        ("bingbot", "157.55.39.0/24"),
        ("openai-gptbot", "20.171.207.0/24"),
    ] {
        scratch.publish("2026-03-03", list, &[network]);
    }
    let findings = report(&scratch, "a.log --verify-with ranges --threads 3");

    let requests: Vec<_> = traffic.requests().collect();
    let count =
        |test: &dyn Fn(&workload::Request) -> bool| requests.iter().filter(|it| test(it)).count();
    let mut expected = vec![
        format!("disguised  /wiki/index.php {}", count(&|it| it.path() == workload::SWARM_PATH)),
        format!(
            "trap meta-externalagent /search {}",
            count(&|it| it.path() == workload::TRAP_PATH)
        ),
    ];
    expected.extend(["Googlebot", "GPTBot", "bingbot"].map(|name| {
        let impostors = count(&|it| it.is_impostor && it.crawler == Some(name));
        format!("spoofed {name} 203.0.113.0/24 {impostors}")
    }));
    let (bursts, others): (Vec<_>, Vec<_>) =
        findings.iter().cloned().partition(|it| it["kind"] == "burst");
    assert_are(&others, &expected.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((bursts.len(), &*bursts[0]["crawler"]), (1, workload::BURSTS));
    assert!(bursts[0]["requests"].parse::<usize>().unwrap().abs_diff(traffic.burst().count()) < 10);
    assert_says(&bursts[0], &["2026-03-03 12:00", "47.128.32.0/24", "only a block"]);

    assert_eq!(report(&scratch, "a.log --verify-with ranges --threads 1"), findings);
}

#[test]
fn a_burst_says_when_how_high_from_where_and_what_works() {
    let log = Log::default().crawl(AHREFSBOT, 720, 0..6 * HOUR);
    let log = log.fetch(AHREFSBOT, 600, 2 * HOUR..2 * HOUR + 360, |n| format!("/shop/{}", n % 50));
    let scratch = log.scratch();
    let findings = report(&scratch, "a.log --timezone Asia/Kolkata");
    assert_are(&findings, &["burst AhrefsBot 2026-03-02 07:30 612"]);
    let told =
        ["in 6 min", "102 a minute", "usual 2.0", "192.0.2.0/24", "mostly to /shop", "Crawl-delay"];
    assert_says(&findings[0], &told);
}

#[test]
fn neither_a_steady_flood_nor_a_daily_visit_is_a_burst() {
    assert_are(&Log::default().crawl(GPTBOT, 6000, 0..HOUR).findings(), &[]);

    let visits = |last: i64| {
        let visit = |log: Log, day: i64| {
            log.crawl(GPTBOT, if day == 4 { last } else { 300 }, day * DAY..day * DAY + 300)
        };
        (0..5).fold(Log::default().crawl(BINGBOT, 100, 0..5 * DAY), visit)
    };
    assert_are(&visits(300).findings(), &[]);
    assert_are(&visits(1500).findings(), &["burst GPTBot 2026-03-06 00:00 1500"]);
    // A nightly report sees one day, and the history remembers the habit for it.
    assert_are(&visits(300).findings_of_history("--since 2026-03-06"), &[]);
    assert_eq!(visits(1500).findings_of_history("--since 2026-03-06")[0]["kind"], "burst");
}

#[test]
fn the_line_that_a_trap_names_closes_it_and_leaves_the_real_pages_open() {
    type Urls = fn(i64) -> String;
    let traps: [(Urls, &str, &str); 8] = [
        (|n| format!("/events/calendar?date={n}"), "/events/calendar", "/events/calendar"),
        (|n| format!("/shop/aisle-{}?brand={n}&sort=up", n % 9), "/shop", "/shop/aisle-1"),
        (|n| format!("/w.php?title=A&action=diff&offset={n}"), "/w.php", "/w.php?title=A"),
        (|n| format!("/topic.php?t=1&sid=a{n}"), "/topic.php", "/topic.php?t=1"),
        (|n| format!("/docs/{}{n}", "a/b/".repeat(3 + n as usize % 9)), "/docs", "/docs/a/b/1"),
        (|n| format!("/cat-{}/?color={n}&page=2&size=9", n % 30), "/*", "/cat-1/?page=2"),
        (|n| format!("/d{}/{}{n}", n % 30, "a/b/".repeat(3 + n as usize % 9)), "/*", "/d1/a/b/1"),
        (|n| format!("/cart.jsp;jsessionid={n:X}?step=1"), "/*", "/cart.jsp?step=1"),
    ];
    for (url, subject, page) in traps {
        let scratch =
            Log::default().crawl(BINGBOT, 500, 0..DAY).fetch(BINGBOT, 300, 0..DAY, url).scratch();
        let findings = report(&scratch, "a.log");
        assert_are(&findings, &[&format!("trap bingbot {subject} 300")]);

        let lines: Vec<_> = findings[0]["message"].split('`').skip(1).step_by(2).collect();
        scratch.write("robots.txt", format!("User-agent: *\n{}\n", lines.join("\n")));
        let judged = scratch.run("scan a.log --robots robots.txt").rows();
        assert_eq!(judged[0]["disallowed"], "300", "{lines:?}");
        let open = scratch.run(&format!("robots robots.txt --agent bingbot --url {page}")).rows();
        assert_eq!(open[0]["robots"], "allowed", "{lines:?}");
    }
}

#[test]
fn advice_does_not_rely_on_a_robots_txt_that_the_crawler_goes_against() {
    let scratch = Log::default()
        .answer(BINGBOT, 500, 0..DAY, |_| ("/broken".into(), 500))
        .fetch(BINGBOT, 300, 0..DAY, |n| format!("/search?q={n}"))
        .scratch();
    for (rule, of_trap, of_errors) in [
        ("/elsewhere", "It heeds robots.txt: add `Disallow: /search?`", "It heeds robots.txt"),
        ("/search", "robots.txt already disallows 100", "It has gone against robots.txt"),
        ("/broken", "would close it. It has gone against", "It has gone against robots.txt"),
    ] {
        scratch.write("robots.txt", format!("User-agent: *\nDisallow: {rule}\n"));
        let findings = report(&scratch, "a.log --robots robots.txt");
        let of = |kind| findings.iter().find(|it| it["kind"] == kind).unwrap();
        assert_says(of("trap"), &[of_trap]);
        assert_says(of("errors"), &[of_errors]);
        assert_eq!(of("trap")["message"].contains("`Disallow"), rule != "/search");
    }
}

#[test]
fn a_sections_trap_is_not_counted_again_in_the_sites() {
    let log = Log::default()
        .fetch(BINGBOT, 400, 0..DAY, |n| format!("/search?color={n}&size=1"))
        .fetch(BINGBOT, 300, 0..DAY, |n| format!("/cat-{}?color={n}&size=1", n % 30));
    assert_are(&log.findings(), &["trap bingbot /search 400", "trap bingbot /* 300"]);
}

#[test]
fn many_real_pages_are_no_trap() {
    let sites: [fn(i64) -> String; 7] = [
        |n| format!("/?p={n}"),
        |n| format!("/product.php?product_id={n}&lang=en"),
        |n| format!("/blog/post-{n}?utm_source=feed&utm_medium=rss"),
        |n| format!("/logo.png?size={n}&crop=1"),
        |n| format!("/list?page={}&sort=new", n % 30),
        |n| format!("/topic-{}/?letter={}", n % 20, n / 20),
        |n| format!("/api/java/org/example/commons/text/util/Class{n}.html"),
    ];
    let log =
        sites.into_iter().fold(Log::default(), |log, url| log.fetch(BINGBOT, 300, 0..DAY, url));
    assert_are(&log.findings(), &[]);
}

#[test]
fn errors_are_chronic_an_outage_unheeded_429s_or_on_robots_txt() {
    let failing = |status, fails: fn(i64) -> bool| {
        move |n| ("/a".to_owned(), if fails(n) { status } else { 200 })
    };
    let log = Log::default()
        .answer(GOOGLEBOT, 1000, 0..DAY, failing(500, |n| n % 5 == 0))
        .answer(BINGBOT, 2400, 0..DAY, failing(502, |n| (300..370).contains(&n)))
        .answer(GPTBOT, 600, 0..DAY, failing(429, |n| n % 2 == 0))
        .answer(AHREFSBOT, 4, 0..DAY, |_| ("/robots.txt".into(), 503));
    let findings = log.findings();
    let expected = [
        "errors GPTBot 429 300",
        "errors Googlebot 5xx 200",
        "errors bingbot 5xx 70",
        "errors AhrefsBot /robots.txt 4",
    ];
    assert_are(&findings, &expected);
    assert_says(&findings[1], &["20.0%", "429 responses, but not Crawl-delay"]);
    assert_says(&findings[2], &["2026-03-02 03:00, with 70 of 100"]);

    let calm = Log::default()
        .answer(GOOGLEBOT, 3000, 0..DAY, failing(500, |n| n % 40 == 0))
        .answer(GPTBOT, 100, 0..60, failing(429, |_| true))
        .answer(AHREFSBOT, 30, 0..DAY, |_| ("/robots.txt".into(), 404))
        .scratch();
    assert_are(&report(&calm, "a.log"), &[]);
    assert_are(&report(&calm, "a.log --where status=5xx"), &[]);
}

#[test]
fn an_impostors_trespass_is_not_blamed_on_the_crawler() {
    let mut log = Log::default().fetch(GPTBOT, 30, 0..DAY, |_| "/private/a".into());
    log = log.crawl(GOOGLEBOT, 50, 0..DAY);
    (0..20).for_each(|n| log.add(n, "198.51.100.7", "/private/b", GOOGLEBOT, 200));
    let scratch = log.scratch();
    scratch.write("robots.txt", "User-agent: *\nDisallow: /private\n");
    scratch.publish("2026-03-02", "google-common-crawlers", &["192.0.2.0/24"]);
    let options = "--robots robots.txt --verify-with ranges";
    let findings = report(&scratch, &format!("a.log {options}"));
    assert_are(&findings, &["robots GPTBot /private 30", "spoofed Googlebot 198.51.100.0/24 20"]);

    scratch.run(&format!("ingest a.log --db crawl.db {options}")).exits(0);
    assert_are(&report(&scratch, "--db crawl.db"), &["robots GPTBot  30", "spoofed Googlebot  20"]);
}

/// Googlebot's list holds the address of the crawlers in a `Log`.
fn verified(log: Log) -> Scratch {
    let scratch = log.scratch();
    scratch.publish("2026-03-02", "google-common-crawlers", &["192.0.2.0/24"]);
    scratch.run("ingest a.log --db crawl.db --verify-with ranges").exits(0);
    scratch
}

#[test]
fn an_impostors_trap_and_errors_are_not_blamed_on_the_crawler_and_do_not_hide_its_own() {
    let with_impostor = |mut log: Log| {
        for n in 0..3000 {
            let url = if n % 100 == 0 { "/robots.txt".into() } else { format!("/s?q={n}") };
            log.add(n * 28, "198.51.100.7", &url, GOOGLEBOT, [503, 429][n as usize % 2]);
        }
        verified(log)
    };
    let scratch = with_impostor(Log::default().crawl(GOOGLEBOT, 240, 0..DAY));
    let findings = report(&scratch, "a.log --verify-with ranges");
    assert_are(&findings, &["spoofed Googlebot 198.51.100.0/24 3000"]);
    let findings = report(&scratch, "--db crawl.db");
    assert_are(&findings, &["spoofed Googlebot  3000"]);
    assert_says(&findings[0], &["`crawlstat blocklist` writes it from the logs"]);

    let failing = |n| ("/a".to_owned(), if n < 60 { 500 } else { 200 });
    let mut log = Log::default().answer(GOOGLEBOT, 240, 0..DAY, failing);
    // These are `unknown`, and count with the 10 verified ones of their hour.
    (0..10).for_each(|n| log.add(HOUR + n, "10.0.0.1", "/a", GOOGLEBOT, 500));
    let scratch = with_impostor(log);
    for source in ["a.log --verify-with ranges", "--db crawl.db"] {
        let findings = report(&scratch, source);
        assert_are(&findings[1..], &["errors Googlebot 5xx 70"]);
        assert_says(&findings[1], &["28.0%", "01:00, with 20 of 20"]);
    }
}

#[test]
fn a_crawler_is_new_when_it_comes_itself_and_not_when_its_name_does() {
    let history = |impostors_day: i64, genuine: i64| {
        let log = Log::default().crawl(AHREFSBOT, 200, 0..2 * DAY);
        let mut log = log.crawl(GOOGLEBOT, genuine, DAY..2 * DAY);
        (0..30).for_each(|n| log.add(impostors_day * DAY + n, "198.51.100.7", "/", GOOGLEBOT, 200));
        report(&verified(log), "--db crawl.db")
    };
    assert_are(&history(1, 0), &["spoofed Googlebot  30"]);
    for day in [0, 1] {
        assert_are(&history(day, 8), &["spoofed Googlebot  30", "new Googlebot 2026-03-03 8"]);
    }
}

#[test]
fn a_burst_says_whether_it_was_impostors_from_logs_and_from_a_history() {
    for (ip, is_spoofed) in [("198.51.100.7", true), (CRAWLER_IP, false)] {
        let mut log = Log::default().crawl(GOOGLEBOT, 240, 0..DAY);
        (0..600).for_each(|n| log.add(2 * HOUR + n / 2, ip, "/", GOOGLEBOT, 200));
        let scratch = verified(log);
        for source in ["a.log --verify-with ranges", "--db crawl.db"] {
            let burst = &report(&scratch, source)[0];
            assert_eq!(burst["kind"], "burst");
            assert_eq!(burst["message"].contains("Most were impostors'"), is_spoofed, "{burst:?}");
        }
    }
}

#[test]
fn a_disguised_crawler_is_told_once_by_network_asn_template_or_section() {
    let name = |n: i64| -> String { n.to_string().bytes().map(|it| char::from(it + 49)).collect() };
    let scratch = Log::default()
        .with_people()
        .browse(700, |n| (format!("198.51.100.{}", n % 250), vec![format!("/item/{n}")]))
        .browse(600, |n| (format!("2001:db8:{:x}::1", n % 30), vec![format!("/{}", name(n))]))
        .browse(500, |n| (scattered(n), vec![format!("/commit/{n}?diff=1")]))
        .browse(400, |n| (scattered(1000 + n), vec![format!("/wiki/{}", name(n))]))
        .scratch();
    scratch.write("asn.mmdb", mmdb::database(&[("2001:db8::/32", mmdb::geolite(64500, "Hoster"))]));
    let findings = report(&scratch, "a.log --asn-db asn.mmdb");
    let expected = ["198.51.100.0/24 700", "AS64500 600", "/commit/{n} 500", "/wiki 400"];
    assert_are(
        &findings,
        &expected.map(|it| format!("disguised  {it}")).each_ref().map(|it| &**it),
    );
    findings.iter().for_each(|finding| assert_says(finding, &["may be"]));
    assert!(rows(&scratch.read("out/crawlers.csv")).is_empty());
}

#[test]
fn people_who_arrive_without_a_referrer_are_not_suspected() {
    let asset = || "/site.css".to_owned();
    let log = Log::default()
        // A newsletter's readers, an office behind one address, a popular page, and a kiosk.
        .browse(500, |n| (scattered(n), vec![format!("/offer?reader={n}"), asset()]))
        .browse(500, |n| ("198.51.100.1".into(), vec![format!("/doc/{n}"), asset()]))
        .browse(500, |n| (scattered(1000 + n), vec!["/news".into()]))
        .browse(500, |_| ("192.0.2.50".into(), vec!["/status".into()]));
    let scratch = log.scratch();
    assert_are(&report(&scratch, "a.log"), &[]);
    assert_are(&report(&scratch, "a.log --where filetype!=css"), &[]);
}

fn week_then(last_day: impl Fn(Log, Range<i64>) -> Log) -> Log {
    let agents = [GOOGLEBOT, GPTBOT, AHREFSBOT];
    let log = agents.into_iter().fold(Log::default(), |log, it| log.crawl(it, 700, 0..7 * DAY));
    last_day(log, 7 * DAY..8 * DAY)
}

#[test]
fn the_latest_day_is_held_against_the_weeks_before_even_if_only_it_is_reported() {
    for options in ["", "--since 2026-03-09 --until 2026-03-10"] {
        let log = week_then(|log, day| {
            let log = log.crawl(GPTBOT, 900, day.clone()).crawl(BINGBOT, 40, day.clone());
            // A few lines of the next day are in most logs that are rotated at midnight.
            log.crawl(GOOGLEBOT, 3, day).crawl(GPTBOT, 2, 8 * DAY..8 * DAY + 5)
        });
        let findings = log.findings_of_history(options);
        let expected = [
            "change GPTBot 2026-03-09 900",
            "new bingbot 2026-03-09 40",
            "change Googlebot 2026-03-09 3",
        ];
        assert_are(&findings, &expected);
        assert_says(&findings[0], &["risen", "median of 100 a day over the 7 days before"]);
        assert_says(&findings[2], &["gone quiet"]);
    }
}

#[test]
fn an_ordinary_day_a_morning_and_a_first_night_are_no_news() {
    for hours in [24, 7] {
        let log = week_then(|log, day| {
            let part = day.start..day.start + hours * HOUR;
            log.crawl(GOOGLEBOT, 3 * hours, part.clone()).crawl(GPTBOT, 6 * hours, part)
        });
        assert_are(&log.findings_of_history(""), &[]);
    }
    assert_are(&Log::default().crawl(GPTBOT, 500, 0..DAY).findings_of_history(""), &[]);
}

#[test]
fn fail_on_exits_with_4_unless_the_input_was_incomplete() {
    let scratch = Log::default().fetch(GPTBOT, 300, 0..DAY, |n| format!("/s?q={n}")).scratch();
    let run = |options: &str| scratch.run(&format!("report a.log --output-dir out {options}"));
    assert!(run("--fail-on burst,TRAP").exits(4).stdout.starts_with("trap "));
    assert_eq!(run("--fail-on burst --quiet").clean(), "");
    run("--fail-on trap gone.log").exits(3);
    run("--fail-on spoofed").exits(0).says("--fail-on spoofed was not checked: needs --verify");
    run("--fail-on traps").exits(2);
}

#[cfg(unix)]
#[test]
fn a_hostile_path_stays_text_on_the_terminal_and_in_the_shell() {
    let path = r"/x';touch${IFS}owned;'$(touch${IFS}owned)`touch${IFS}owned`,\x22\x1B[2J\xFF<b>";
    let scratch = Log::default().fetch(GPTBOT, 300, 0..DAY, |n| format!("{path}?q={n}")).scratch();
    std::fs::rename(scratch.path("a.log"), scratch.path("it's a.log")).unwrap();
    let shown = scratch.on_terminal(100, r#"report "it's a.log" --output-dir out"#);
    assert!(shown.contains(r"\u{1b}[2J") && !shown.contains("\u{1b}[2J"), "{shown}");

    let finding = &rows(&scratch.read("out/findings.csv"))[0];
    let command = &finding["command"];
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        &command.replacen("crawlstat", "\"$0\"", 1),
        env!("CARGO_BIN_EXE_crawlstat"),
    ]);
    let run = Run::from(shell.current_dir(scratch.path("")).output().unwrap());
    assert_eq!(run.exits(0).rows()[0]["requests"], "300");
    assert!(!scratch.path("owned").exists());

    let rule = finding["message"].split_once("add `").unwrap().1.split('`').next().unwrap();
    scratch.write("robots.txt", format!("User-agent: *\n{rule}\n"));
    assert_eq!(
        scratch.run(r#"scan "it's a.log" --robots robots.txt"#).rows()[0]["disallowed"],
        "300"
    );
}
