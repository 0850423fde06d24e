//! Every case of Google's robots.txt specification test, asked of the `robots` command.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::shared;
use crate::support::{Run, Scratch};

#[derive(serde::Deserialize)]
struct Case {
    robots_txt_base64: String,
    url: String,
    user_agent: String,
    expected: String,
    source: String,
}

const RAW_BYTES: &str = "the suite leaves it to the caller to percent-encode a URL; we do that";
const UNRESERVED: &str = "RFC 9309, 2.2.2, makes %62 and b the same; Google's parser does not";
const ROBOTS_TXT: &str = "RFC 9309, 2.2.2, always allows /robots.txt";
const WHOLE_NAME: &str = "a token with a digit or a space matches its own group, as MJ12bot's does";

/// Where we answer otherwise on purpose: the suite's file, the token, the URL, and why.
#[rustfmt::skip]
const DIFFERENCES: [(&str, &str, &str, &str); 10] = [
    ("correctness/non-ascii-paths", "FooBot", "http://foo.bar/foo/bar/ツ", RAW_BYTES),
    ("correctness/non-ascii-paths", "FooBot", "http://foo.bar/foo/bar/ツ", RAW_BYTES),
    ("correctness/non-ascii-paths", "FooBot", "http://foo.bar/foo/bar/baz", UNRESERVED),
    ("correctness/user-agent-name", "Foo Bar", "http://foo.bar/x/y", WHOLE_NAME),
    ("stress/327748", "asdfbot", "http://m.example.com/robots.txt", ROBOTS_TXT),
    ("stress/369883", "BarBot", "http://example.com/robots.txt", ROBOTS_TXT),
    ("stress/369883", "AB42bot", "http://example.com/foo/bar", WHOLE_NAME),
    ("stress/369883", "AB42bot", "http://example.com/", WHOLE_NAME),
    ("stress/369883", "AB", "http://example.com/robots.txt", ROBOTS_TXT),
    ("stress/860237", "XYZ", "http://example.com/robots.txt", ROBOTS_TXT),
];

#[test]
fn only_the_listed_cases_differ_from_googles_parser() {
    let cases = std::fs::read_to_string(shared("robots/spec-cases.jsonl")).unwrap();
    let cases: Vec<Case> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 400);

    let scratch = Scratch::new();
    let mut differing = Vec::new();
    for case in &cases {
        scratch.write("robots.txt", BASE64_STANDARD.decode(&case.robots_txt_base64).unwrap());
        let mut command = scratch.command("robots robots.txt");
        command.args(["--agent", &case.user_agent, "--url", &case.url]);
        if Run::from(command.output().unwrap()).exits(0).rows()[0]["robots"] != case.expected {
            let source = case.source.trim_end_matches(".textproto");
            differing.push((source, &*case.user_agent, &*case.url));
        }
    }
    assert_eq!(differing, DIFFERENCES.map(|(source, token, url, _)| (source, token, url)));
    println!("{} of {} cases agree", cases.len() - differing.len(), cases.len());
}
