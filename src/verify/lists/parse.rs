//! Reads the networks out of a list in any operator's format: JSON, TOML, text or a web page.
//!
//! A wrong or partial list would convict real crawlers, so whatever is doubtful is refused whole.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use ipnet::IpNet;
use regex::Regex;
use serde_json::Value;

use crate::crawler::AddressList;
use crate::verify::networks::{is_private, parse_network};

/// An error message may quote the client's address and the server's, but hardly a third.
const FEWEST_LOOSE_ADDRESSES: usize = 3;

pub fn networks(bytes: &[u8], list: &AddressList) -> Result<BTreeSet<IpNet>> {
    let mut decoded = Vec::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes).read_to_end(&mut decoded)?;
    let text = String::from_utf8_lossy(&decoded);
    let text = text.trim();
    let service = list.service.as_deref();

    let networks = if text.starts_with('<') {
        from_page(text, list)?
    } else if text.contains("[[prefix_sets]]") {
        from_sail(text, service)?
    } else if text.starts_with(['{', '[']) {
        from_json(&serde_json::from_str(text).context("it is not whole JSON")?, service)?
    } else {
        from_lines(text)?
    };
    ensure!(!networks.is_empty(), "it holds no list of addresses");
    let is_vast =
        |network: &&IpNet| network.prefix_len() < if network.addr().is_ipv4() { 8 } else { 16 };
    if let Some(network) = networks.iter().find(is_vast) {
        bail!("it lists {network}, which is too wide to be one operator's");
    }
    Ok(networks)
}

fn from_json(document: &Value, service: Option<&str>) -> Result<BTreeSet<IpNet>> {
    let mut walk = Walk { service, networks: BTreeSet::new(), met_in_array: false };
    let section = service.and_then(|service| document.get(service));
    walk.visit(section.unwrap_or(document), "", false)?;
    let is_list = walk.met_in_array || walk.networks.len() >= FEWEST_LOOSE_ADDRESSES;
    Ok(if is_list { walk.networks } else { BTreeSet::new() })
}

/// Takes every string that is a network, whatever its key: operators agree on little else.
struct Walk<'a> {
    service: Option<&'a str>,
    networks: BTreeSet<IpNet>,
    met_in_array: bool,
}

impl Walk<'_> {
    fn visit(&mut self, value: &Value, key: &str, in_array: bool) -> Result<()> {
        match value {
            _ if matches!(key, "error" | "errors") => {}
            Value::String(text) => match parse_network(text.trim()) {
                Some(network) => {
                    self.networks.insert(network);
                    self.met_in_array |= in_array;
                }
                None if text.is_empty() || !names_a_network(key) => {}
                None => bail!("its {key} {text:?} is not an address or a CIDR"),
            },
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item, key, true))?,
            Value::Object(fields) if self.is_wanted(value) => {
                fields.iter().try_for_each(|(key, field)| self.visit(field, key, in_array))?;
            }
            _ => {}
        }
        Ok(())
    }

    /// AWS labels each prefix with a service, or a part of one: `CLOUDFRONT_ORIGIN_FACING`.
    fn is_wanted(&self, record: &Value) -> bool {
        let Some((label, wanted)) = record["service"].as_str().zip(self.service) else {
            return true;
        };
        label.eq_ignore_ascii_case(wanted) || label.starts_with(&format!("{wanted}_"))
    }
}

fn names_a_network(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key.starts_with("ip") && ["prefix", "prefixes", "address"].iter().any(|end| key.ends_with(end))
}

/// SAIL names sets of prefixes, and each service names the sets that it uses.
fn from_sail(text: &str, service: Option<&str>) -> Result<BTreeSet<IpNet>> {
    let document: Value = toml::from_str(text).context("it is not whole TOML")?;
    let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let mut sets = items(&document["prefix_sets"]);
    if let Some(service) = service {
        let entry = items(&document["services"]).into_iter().find(|entry| entry["name"] == service);
        let used =
            items(&entry.with_context(|| format!("it has no service {service}"))?["prefix_sets"]);
        sets.retain(|set| used.contains(&set["name"]));
    }
    from_json(&sets.into(), None)
}

/// Amazon's pages hold JSON, and a few others name their addresses in the text.
fn from_page(html: &str, list: &AddressList) -> Result<BTreeSet<IpNet>> {
    let markup =
        Regex::new(r"(?is)<script.*?</script>|<style.*?</style>|<!--.*?-->|<[^>]*>|&nbsp;")?;
    let text = markup.replace_all(html, " ");
    let text = Regex::new("&(quot|#0?34|#x22);")?.replace_all(&text, "\"");

    let mut networks = BTreeSet::new();
    for key in Regex::new(r#""prefixes"\s*:"#)?.find_iter(&text) {
        let mut values = serde_json::Deserializer::from_str(&text[key.end()..]).into_iter();
        let prefixes = values.next().transpose().context("the JSON in the page is not whole")?;
        networks.extend(from_json(&prefixes.unwrap_or_default(), None)?);
    }
    if !networks.is_empty() {
        return Ok(networks);
    }

    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !".:/".contains(c));
    networks.extend(words.filter_map(|word| parse_network(word.trim_end_matches('.'))));
    networks.retain(|network| !is_private(network.addr()));
    let should_be_data = [".json", ".txt", ".csv"].iter().any(|end| list.url.ends_with(end));
    ensure!(
        !should_be_data && networks.len() >= FEWEST_LOOSE_ADDRESSES,
        "it is a web page, not a list of addresses"
    );
    Ok(networks)
}

/// Each line starts with a network, after any heading; a geofeed's other columns are ignored.
fn from_lines(text: &str) -> Result<BTreeSet<IpNet>> {
    let mut networks = BTreeSet::new();
    let mut heading_lines = 0;
    for line in text.split(['\n', '\r']) {
        let content = line.split('#').next().unwrap_or_default();
        let fields = content.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
        let mut fields = fields.filter(|field| !field.is_empty()).map(parse_network);
        match fields.next() {
            Some(Some(first)) => networks.extend(fields.flatten().chain([first])),
            Some(None) if networks.is_empty() => heading_lines += 1,
            Some(None) => bail!("its line \"{line:.60}\" is not an address or a CIDR"),
            None => {}
        }
    }
    let is_list = heading_lines == 0 || networks.len() >= FEWEST_LOOSE_ADDRESSES;
    Ok(if is_list { networks } else { BTreeSet::new() })
}

#[cfg(test)]
mod tests;
