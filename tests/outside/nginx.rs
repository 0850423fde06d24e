//! Real nginx logs awkward requests under each `escape=` mode, and they are read back exactly.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::server::{Server, free_port};
use crate::support::{GOOGLEBOT, Scratch};

const COMBINED: &str = r#"'$remote_addr - $remote_user [$time_local] "$request" $status '
    '$body_bytes_sent "$http_referer" "$http_user_agent"'"#;
const JSON: &str = r#"'{"time":"$time_iso8601","ip":"$remote_addr","request":"$request",'
    '"status":$status,"bytes":$body_bytes_sent,"upstream":$upstream_status,'
    '"referer":"$http_referer","user_agent":"$http_user_agent"}'"#;
const UNUSUAL: &str = r#"'$msec|$status|$upstream_addr|$request_method $request_uri '
    '"$http_referer" $body_bytes_sent $remote_addr $http_user_agent'"#;

/// A log's name, mode and format, and whether it is read with no options too. Without escapes, a
/// backslash is itself only if the pasted format says so.
const LOGS: [(&str, &str, &str, bool); 8] = [
    ("combined", "default", COMBINED, true),
    ("combined", "json", COMBINED, true),
    ("combined", "none", COMBINED, false),
    ("json", "default", JSON, true),
    ("json", "json", JSON, true),
    ("unusual", "default", UNUSUAL, false),
    ("unusual", "json", UNUSUAL, false),
    ("unusual", "none", UNUSUAL, false),
];

/// URLs, referrers and user agents. Those without a backslash come first.
const REQUESTS: [[&str; 3]; 9] = [
    ["/", "", GOOGLEBOT],
    ["/no-agent?a=%22&b=[1]{2}|3", "https://example.org/", ""],
    ["/q=\"red\"", "https://example.org/?q=\"x\"y", "\"Quoted\" bot"],
    ["/größe/日本語", "https://example.org/é", "Böt/1.0 🤖"],
    ["/$host%25", "a, b", "say \"hi\" and \"bye\""],
    ["/tab", "{\"json\":1}", "tab\there, - - [02/Mar/2026:14:00:00 +0000] |"],
    [r"/back\slash\", r"C:\dir\", r"ends in \"],
    [r"/\x22\u0041\n", r#"a\"b"#, r#"\x41 \\ \" \t"#],
    ["/forged", "", r#"x\" 200 5 \"-\" \"Googlebot"#],
];
const WITHOUT_BACKSLASH: usize = 6;
const ANSWER: &str = "hello";

fn directive(name: &str, escape: &str, format: &str) -> String {
    format!("log_format {name}_{escape} escape={escape} {format};")
}

fn send(port: u16, [url, referer, user_agent]: [&str; 3]) {
    let header = |name, value: &str| {
        if value.is_empty() { String::new() } else { format!("{name}: {value}\r\n") }
    };
    // A user named `a [b] c`.
    let headers =
        [("Referer", referer), ("User-Agent", user_agent), ("Authorization", "Basic YSBbYl0gYzpw")];
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(
        stream,
        "GET {url} HTTP/1.0\r\n{}\r\n",
        headers.map(|(name, value)| header(name, value)).concat()
    )
    .unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.ends_with(ANSWER), "{url}: {answer}");
}

#[test]
fn awkward_requests_are_read_back_under_every_escape_mode() {
    let (scratch, port) = (Scratch::new(), free_port());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
    let temporary = temporary.map(|name| format!("{name}_temp_path {name};")).concat();
    let logs = LOGS.map(|(name, escape, format, _)| {
        format!(
            "{}\naccess_log {name}_{escape}.log {name}_{escape};\n",
            directive(name, escape, format)
        )
    });
    let settings = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{ {temporary} {} server {{ listen 127.0.0.1:{port}; return 200 {ANSWER}; }} }}",
        logs.concat()
    );
    scratch.write("nginx.conf", settings);
    let mut command = Command::new("nginx");
    command.args(["-c", "nginx.conf", "-e", "error.log", "-p"]).arg(scratch.path(""));
    let server = Server::start(command, port);
    let started = jiff::Timestamp::now().strftime("%F %T").to_string();
    REQUESTS.into_iter().for_each(|request| send(port, request));
    let ended = jiff::Timestamp::now().strftime("%F %T").to_string();
    drop(server);

    let check = |log: &str, options: &str, exact: usize| {
        let rows = scratch.run(&format!("requests --all --strict {log} {options}")).exits(0).rows();
        assert_eq!(rows.len(), REQUESTS.len(), "{log} {options}");
        for (row, [url, referer, agent]) in rows.iter().zip(REQUESTS).take(exact) {
            let columns = ["ip", "method", "url", "status", "bytes", "referer", "user_agent"];
            let expected = ["127.0.0.1", "GET", url, "200", "5", referer, agent];
            assert_eq!(columns.map(|column| row[column].as_str()), expected, "{log} {options}");
            assert!((&started..=&ended).contains(&&row["time"]), "{log} {options}: {row:?}");
        }
    };
    for (name, escape, format, is_recognised) in LOGS {
        let log = format!("{name}_{escape}.log");
        let pasted = shlex::try_quote(&directive(name, escape, format)).unwrap().into_owned();
        check(&log, &format!("--log-format {pasted}"), REQUESTS.len());
        if is_recognised {
            check(&log, "", REQUESTS.len());
        }
    }
    check("combined_none.log", "", WITHOUT_BACKSLASH);
}
