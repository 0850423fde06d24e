//! One row for each request.

use std::io::Read;
use std::process::Stdio;

use crate::support::*;

fn numbered(pages: std::ops::Range<usize>) -> String {
    pages
        .map(|page| line("192.0.2.1", "2026-03-02 14:00:00", &format!("/{page}"), GPTBOT))
        .collect()
}

#[test]
fn a_request_has_these_columns_in_this_order() {
    let log = [
        line("2001:DB8:0::1", "2026-03-02 14:00:09", "/a?b=1", "GPTBot/1.2"),
        line("192.0.2.1", "2026-03-02 14:00:10", "/", FIREFOX),
    ];
    let output = Scratch::new().pipe(log.concat(), "requests --timezone Asia/Kolkata").clean();
    assert!(output.lines().eq([
        "time,ip,host,method,url,status,bytes,server_seconds,cache,referer,user_agent,crawler,verdict,robots",
        "2026-03-02 19:30:09,2001:db8::1,,GET,/a?b=1,200,100,,,,GPTBot/1.2,GPTBot,unchecked,",
    ]));
}

#[test]
fn raw_lines_come_in_log_order_on_any_number_of_threads() {
    let scratch = Scratch::new();
    let browser = line("192.0.2.1", "2026-03-02 14:00:10", "/", FIREFOX);
    scratch.write("z.log", numbered(0..10) + &browser).write("a.log", numbered(10..70_000));
    assert!(scratch.run("requests z.log a.log --raw --threads 7").clean() == numbered(0..70_000));
    assert_eq!(scratch.run("requests z.log --raw --all --where path=/").clean(), browser);
}

#[test]
fn a_client_cannot_forge_its_way_past_a_trusted_proxy() {
    let forwarded = |proxy, hops| {
        line(proxy, "2026-03-02 14:00:00", "/", GOOGLEBOT).replace('\n', &format!(" \"{hops}\"\n"))
    };
    let log = forwarded("10.0.0.1", "66.249.66.1, 203.0.113.9, 10.0.0.2")
        + &forwarded("198.51.100.7", "66.249.66.1");
    let rows = Scratch::new().pipe(log, "requests --trusted-proxy 10.0.0.0/8").rows();
    assert!(rows.iter().map(|row| &row["ip"]).eq(["203.0.113.9", "198.51.100.7"]));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let scratch = Scratch::new();
    let mut command = scratch.write("a.log", numbered(0..70_000)).command("requests a.log");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    Run::from(child.wait_with_output().unwrap()).clean();
}
