//! The history that `ingest` and `merge` write, and the options that it records.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use jiff::tz::TimeZone;

use super::knowing::KnowOptions;
use super::reading::ReadOptions;
use super::robots::RobotsOptions;
use crate::history::{Options, Writer};

#[derive(Args)]
#[command(next_help_heading = "History")]
pub struct HistoryOptions {
    /// The history to add to; made if it is not there
    #[arg(long, value_name = "FILE")]
    pub db: PathBuf,

    /// Go on although --verify, --catalog, --robots, --trusted-proxy or --log-timezone differ from
    /// what the history was made with, and record that
    #[arg(long)]
    mix_options: bool,

    /// Wait this long for another ingest or merge to finish
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    wait: u16,
}

impl HistoryOptions {
    pub fn open(&self) -> Result<Writer> {
        Writer::open(&self.db, Duration::from_secs(self.wait.into()), self.mix_options)
    }
}

/// Spelled the same way however they were typed, and with files known by their content.
pub fn record(reading: &ReadOptions, knowing: &KnowOptions) -> Result<Options> {
    let mut binding = Vec::new();
    let verify = knowing.verify.is_on();
    binding.extend(verify.then(|| "--verify".to_owned()));
    for path in knowing.catalog.files() {
        binding.push(format!("--catalog {}", digest(path)?));
    }
    binding.extend(knowing.robots.is_on().then(|| "--robots".to_owned()));
    let proxies = reading.trusted_proxy.iter().flat_map(|value| value.split([',', ' ']));
    let proxies = sorted(proxies.filter(|it| !it.is_empty()).map(str::to_ascii_lowercase));
    binding.extend(proxies.iter().map(|proxy| format!("--trusted-proxy {proxy}")));
    let zone = reading.log_timezone.as_ref().and_then(zone_name);
    binding.extend(zone.map(|zone| format!("--log-timezone {zone}")));

    let robots = robots_digest(&knowing.robots)?;
    let mut details = knowing.verify.methods();
    let mut format = sorted(reading.field.iter().map(|field| format!("--field {field}")));
    format.extend(reading.log_format.iter().map(|format| format!("--log-format {format:?}")));
    details.extend_from_slice(&format);
    details.extend(knowing.robots.is_on().then(|| format!("(robots.txt {robots})")));
    details.push(format!("(crawlstat {})", env!("CARGO_PKG_VERSION")));
    let [binding, details, format] = [binding, details, format].map(|words| words.join(" "));
    Ok(Options { binding, details, verify, robots, format })
}

/// Empty without `--robots`.
pub fn robots_digest(robots: &RobotsOptions) -> Result<String> {
    let mut words = Vec::new();
    for (host, path) in robots.files()? {
        words.push(host.map(|host| host + "=").unwrap_or_default() + &digest(path)?);
    }
    words.sort_unstable();
    words.extend((robots.is_on() && robots.disables_duplex()).then(|| "without Duplex".into()));
    Ok(words.join(", "))
}

fn digest(path: &Path) -> Result<String> {
    let content = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("#{:08x}", xxhash_rust::xxh3::xxh3_64(&content) as u32))
}

/// `None` for UTC, by whatever name.
fn zone_name(zone: &TimeZone) -> Option<String> {
    let offset = zone.to_offset(jiff::Timestamp::UNIX_EPOCH);
    let is_fixed = zone.following(jiff::Timestamp::UNIX_EPOCH).next().is_none();
    match zone.iana_name() {
        _ if is_fixed => (offset.seconds() != 0).then(|| offset.to_string()),
        name => Some(name.unwrap_or("local").to_owned()),
    }
}

fn sorted(words: impl Iterator<Item = String>) -> Vec<String> {
    Vec::from_iter(words.collect::<std::collections::BTreeSet<_>>())
}
