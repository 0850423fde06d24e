//! What the jobs need besides logs: address lists, a robots.txt and a slow resolver.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use serde_json::json;

use crate::dns::{DnsServer, Zone};
use crate::workload::{CRAWLERS, SECTIONS, START, TRAP_PATH, Traffic};

/// The ids of address lists, each with a crawler whose network it holds.
const LISTS: [(&str, &str); 10] = [
    ("google-common-crawlers", "Googlebot"),
    ("bingbot", "bingbot"),
    ("openai-gptbot", "GPTBot"),
    ("openai-chatgpt-user", "ChatGPT-User"),
    ("anthropic-bots", "ClaudeBot"),
    ("perplexitybot", "PerplexityBot"),
    ("amazonbot", "Amazonbot"),
    ("applebot", "Applebot"),
    ("ccbot", "CCBot"),
    ("ahrefs-crawler-ips", "AhrefsBot"),
];
const PREFIXES_PER_LIST: u8 = 250;
const RULES: usize = 200;
const DNS_DELAY: Duration = Duration::from_millis(50);

/// A mirror of lists that were current at the time of the traffic.
pub fn write_mirror(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (id, name) in LISTS {
        let crawler = CRAWLERS.iter().find(|crawler| crawler.name == name);
        let [a, b, c] = crawler.expect("LISTS names the workload's crawlers").network;
        // Real lists have hundreds of networks that do not adjoin.
        let prefix = |step| json!({"ipv4Prefix": format!("{a}.{b}.{}.0/27", c.wrapping_add(step))});
        let prefixes: Vec<_> = (0..PREFIXES_PER_LIST).map(prefix).collect();
        let file = File::create(folder.join(format!("{id}.json")))?;
        serde_json::to_writer(&file, &json!({ "prefixes": prefixes }))?;
        file.set_modified(UNIX_EPOCH + Duration::from_secs(START as u64))?;
    }
    Ok(())
}

/// Half of the rules have wildcards, and most begin as the site's URLs do. Only the last forbids
/// any of them, so a matcher has to rule out all the others.
pub fn robots_txt() -> String {
    let mut file = "User-agent: *\n".to_owned();
    for number in 1..RULES {
        let section = SECTIONS[number / 4 % SECTIONS.len()];
        let _ = match number % 4 {
            0 => writeln!(file, "Disallow: /{section}/item-{number}/edit"),
            1 => writeln!(file, "Disallow: /*?*filter{number}="),
            2 => writeln!(file, "Disallow: /{section}/*-{number}.pdf$"),
            _ => writeln!(file, "Allow: /static/{number}/"),
        };
    }
    file + "Disallow: " + TRAP_PATH + "\n"
}

/// Confirms every address of the traffic as Googlebot's, slowly.
pub fn slow_resolver(traffic: Traffic) -> DnsServer {
    let zone = traffic.requests().fold(Zone::default(), |zone, request| {
        let ip = request.ip.to_string();
        zone.host(&ip, &format!("crawl-{}.googlebot.com", ip.replace('.', "-")))
    });
    zone.delay(DNS_DELAY).serve()
}
