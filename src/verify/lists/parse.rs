//! Reads the networks out of a list in any operator's format: JSON, TOML, text or a web page.
//!
//! A wrong or partial list would convict real crawlers, so whatever is doubtful is refused whole.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use ipnet::IpNet;
use regex::Regex;
use serde_json::Value;

use crate::verify::networks::parse_network;

/// An error message may quote the client's address and the server's, but hardly a third.
const FEWEST_LOOSE_ADDRESSES: usize = 3;

/// `service` names the part to take of a file that covers several.
pub fn networks(bytes: &[u8], service: Option<&str>) -> Result<BTreeSet<IpNet>> {
    let mut decoded = Vec::new();
    DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes).read_to_end(&mut decoded)?;
    let text = String::from_utf8_lossy(&decoded);
    let text = text.trim();

    let networks = if text.starts_with('<') {
        from_page(text)?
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
                None => bail!("its {key} \"{text:.60}\" is not an address or a CIDR"),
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

/// Amazon's pages hold JSON. Addresses in a page's prose are left alone: error pages have them too.
fn from_page(html: &str) -> Result<BTreeSet<IpNet>> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?is)<script.*?</script>|<style.*?</style>|<!--.*?-->|<[^>]*>|&nbsp;")
            .expect("a valid pattern")
    });
    let mut text = MARKUP.replace_all(html, " ").into_owned();
    for quote in ["&quot;", "&#34;", "&#034;", "&#x22;"] {
        text = text.replace(quote, "\"");
    }

    let mut networks = BTreeSet::new();
    for after_key in text.split(r#""prefixes""#).skip(1) {
        let Some(json) = after_key.trim_start().strip_prefix(':') else { continue };
        let mut values = serde_json::Deserializer::from_str(json).into_iter();
        let prefixes = values.next().transpose().context("the JSON in the page is not whole")?;
        networks.extend(from_json(&prefixes.unwrap_or_default(), None)?);
    }
    ensure!(!networks.is_empty(), "it is a web page, not a list of addresses");
    Ok(networks)
}

/// Each line starts with a network, after any heading; a geofeed's other columns are ignored.
fn from_lines(text: &str) -> Result<BTreeSet<IpNet>> {
    let mut networks = BTreeSet::new();
    let mut may_be_a_message = false;
    for line in text.split(['\n', '\r']) {
        let content = line.split('#').next().unwrap_or_default();
        let fields = content.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
        let fields: Vec<_> = fields.filter(|field| !field.is_empty()).map(parse_network).collect();
        match fields.first() {
            Some(Some(first)) => {
                let is_one_address = first.prefix_len() == first.max_prefix_len();
                may_be_a_message |= is_one_address && fields.contains(&None);
                networks.extend(fields.into_iter().flatten());
            }
            Some(None) if networks.is_empty() => may_be_a_message = true,
            Some(None) => bail!("its line \"{line:.60}\" is not an address or a CIDR"),
            None => {}
        }
    }
    let is_list = !may_be_a_message || networks.len() >= FEWEST_LOOSE_ADDRESSES;
    Ok(if is_list { networks } else { BTreeSet::new() })
}

#[cfg(test)]
mod tests;
