//! Keeps DNS answers between runs. The file can be deleted or lost at no cost but time.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::names::{Names, Suffixes};
use crate::verify::lists::replace;
use crate::verify::{DAY, now};

const PROOF_LIFETIME: i64 = 7 * DAY;
/// Shorter, so that a real crawler whose records were late or broken is soon cleared.
const DENIAL_LIFETIME: i64 = DAY;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cache(BTreeMap<IpAddr, Entry>);

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    asked_at: i64,
    names: Names,
}

impl Cache {
    /// The answers that are still good. One that a new catalog entry would need more of is not.
    pub fn load(path: &Path, suffixes: &Suffixes) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let mut cache: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        let now = now();
        cache.0.retain(|_, Entry { asked_at, names }| {
            let lifetime = if names.has_proof() { PROOF_LIFETIME } else { DENIAL_LIFETIME };
            (now - lifetime..=now).contains(asked_at) && names.is_settled(suffixes)
        });
        cache
    }

    pub fn get(&self, ip: IpAddr) -> Option<&Names> {
        self.0.get(&ip).map(|entry| &entry.names)
    }

    pub fn save_with(&self, answers: &[(IpAddr, &Names)], path: &Path) -> Result<()> {
        if answers.is_empty() {
            return Ok(());
        }
        let (mut cache, asked_at) = (self.clone(), now());
        cache.0.extend(
            answers.iter().map(|&(ip, names)| (ip, Entry { asked_at, names: names.clone() })),
        );
        replace(path, &serde_json::to_vec(&cache)?)
    }
}
