//! Looks addresses up in a MaxMind-format database of autonomous systems.

use std::net::IpAddr;
use std::path::Path;
use std::sync::RwLock;

use anyhow::{Context, Result, ensure};
use hashbrown::HashMap;
use maxminddb::{LookupResult, Reader, WithinOptions};
use serde::Deserialize;

/// How many networks to read before deciding that a database is of another kind.
const NETWORKS_SAMPLED: usize = 10_000;

pub struct Asns {
    reader: Reader<Vec<u8>>,
    met: RwLock<Met>,
}

#[derive(Default)]
struct Met {
    /// By the record's place in the file, so that each is decoded once.
    numbers: HashMap<usize, Option<u32>>,
    owners: HashMap<u32, String>,
}

/// GeoLite2 and DB-IP use the long names, and IPinfo the short ones.
#[derive(Deserialize)]
struct Record<'a> {
    autonomous_system_number: Option<u32>,
    autonomous_system_organization: Option<&'a str>,
    asn: Option<&'a str>,
    as_name: Option<&'a str>,
    name: Option<&'a str>,
}

impl Asns {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        Self::from_bytes(bytes, &name.to_string())
    }

    fn from_bytes(bytes: Vec<u8>, name: &str) -> Result<Self> {
        let reader = Reader::from_source(bytes)
            .with_context(|| format!("{name} is not an unpacked MaxMind-format (.mmdb) file"))?;
        let networks = reader
            .networks(WithinOptions::default())
            .with_context(|| format!("{name} is damaged"))?;
        ensure!(
            networks.take(NETWORKS_SAMPLED).flatten().any(|found| decode(&found).is_some()),
            "{name} ({}) has no AS numbers: use GeoLite2 ASN, DB-IP ASN Lite or IPinfo Lite",
            reader.metadata().database_type
        );
        Ok(Self { reader, met: RwLock::default() })
    }

    pub fn number(&self, ip: IpAddr) -> Option<u32> {
        let found = self.reader.lookup(ip.to_canonical()).ok()?;
        let place = found.offset()?;
        if let Some(&number) = self.met.read().unwrap().numbers.get(&place) {
            return number;
        }
        let (number, owner) = decode(&found).unzip();
        let mut met = self.met.write().unwrap();
        met.numbers.insert(place, number);
        if let Some((number, owner)) = number.zip(owner.flatten()) {
            // Of several spellings keep the least, so that the order of threads does not show.
            let kept = met.owners.entry(number).or_insert_with(|| owner.to_owned());
            if owner < kept.as_str() {
                *kept = owner.to_owned();
            }
        }
        number
    }

    /// The owner of a system that `number` has given.
    pub fn owner(&self, asn: u32) -> Option<String> {
        self.met.read().unwrap().owners.get(&asn).cloned()
    }
}

fn decode<'a>(found: &LookupResult<'a, Vec<u8>>) -> Option<(u32, Option<&'a str>)> {
    let record: Record = found.decode().ok()??;
    let spelled = || record.asn?.trim_start_matches("AS").parse().ok();
    // Zero is reserved, and marks a network that nobody announces.
    let number = record.autonomous_system_number.or_else(spelled).filter(|&number| number != 0)?;
    Some((number, record.autonomous_system_organization.or(record.as_name).or(record.name)))
}

#[cfg(test)]
#[path = "../../tests/support/mmdb.rs"]
mod mmdb;

#[cfg(test)]
mod tests {
    use super::mmdb::{database, geolite};
    use super::*;

    #[test]
    fn no_mutation_of_a_database_panics_or_is_refused_without_its_name() {
        let ip = IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, 1]);
        let seed = database(&[("2000::/3", geolite(64496, "Example"))]);
        let whole = Asns::from_bytes(seed.clone(), "a.mmdb").unwrap();
        assert_eq!((whole.number(ip), whole.owner(64496)), (Some(64496), Some("Example".into())));
        crate::mutation::run(&[seed], |bytes| match Asns::from_bytes(bytes.into(), "a.mmdb") {
            Ok(asns) => assert_ne!(asns.number(ip), Some(0)),
            Err(error) => assert!(error.to_string().starts_with("a.mmdb")),
        });
    }
}
