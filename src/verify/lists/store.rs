//! The folder that keeps the lists. Every later release must read what this one writes.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use atomic_write_file::AtomicWriteFile;
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use super::archive::Archive;
use crate::verify::networks::parse_network;

const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
    is_default: bool,
}

/// `lists/ID.json`. Times are seconds since the Unix epoch.
#[derive(Serialize, Deserialize)]
struct StoredList {
    version: u32,
    copies: Vec<i64>,
    listed: Vec<StoredListing>,
}

#[derive(Serialize, Deserialize)]
struct StoredListing {
    first: i64,
    last: i64,
    networks: Vec<String>,
}

impl Store {
    /// The store in `folder`, or else in the user's data folder. It need not exist yet.
    pub fn at(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else {
            let base = etcetera::choose_base_strategy()
                .context("there is no home folder to keep address lists in: pass --ranges DIR")?;
            return Ok(Self { folder: base.data_dir().join("crawlstat/ranges"), is_default: true });
        };
        ensure!(!folder.is_file(), "--ranges takes a folder, and {} is a file", folder.display());
        Ok(Self { folder: folder.to_owned(), is_default: false })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The command that fills this store.
    pub fn update_command(&self) -> String {
        if self.is_default {
            return "crawlstat ranges update".to_owned();
        }
        let folder = self.folder.to_string_lossy();
        format!(
            "crawlstat ranges update --ranges {}",
            shlex::try_quote(&folder).unwrap_or_default()
        )
    }

    fn path(&self, id: &str) -> PathBuf {
        self.folder.join("lists").join(format!("{id}.json"))
    }

    pub fn has(&self, id: &str) -> bool {
        // A list that cannot be looked at is reported when it is read.
        self.path(id).try_exists().unwrap_or(true)
    }

    pub fn read(&self, id: &str) -> Result<Option<Archive>> {
        let path = self.path(id);
        let archive = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.into()),
            Ok(bytes) => decode(&bytes),
        };
        archive.map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Waits for any other update to end. Readers need no lock, as files are replaced whole.
    pub(super) fn lock(&self) -> Result<File> {
        let lock = || {
            std::fs::create_dir_all(&self.folder)?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock().map(|()| file)
        };
        lock().with_context(|| {
            format!("cannot write to {}: choose a folder with --ranges", self.folder.display())
        })
    }

    pub(super) fn write(&self, id: &str, archive: &Archive) -> Result<()> {
        let listed = archive.listings().iter().map(|listing| StoredListing {
            first: listing.span.0,
            last: listing.span.1,
            networks: listing.networks.iter().map(ToString::to_string).collect(),
        });
        let stored = StoredList {
            version: VERSION,
            copies: archive.copies().into(),
            listed: listed.collect(),
        };
        replace(&self.path(id), &serde_json::to_vec_pretty(&stored)?)
    }
}

fn decode(bytes: &[u8]) -> Result<Archive> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let damaged = |cause: String| anyhow!("it is damaged ({cause}): delete it and update again");
    let Versioned { version } =
        serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
    ensure!(
        version <= VERSION,
        "a newer crawlstat wrote it, in format {version}: upgrade this one"
    );

    let StoredList { copies, listed, .. } =
        serde_json::from_slice(bytes).map_err(|error| damaged(error.to_string()))?;
    let mut listings = Vec::new();
    for StoredListing { first, last, networks } in listed {
        let parse = |text: &String| parse_network(text).ok_or_else(|| damaged(format!("{text:?}")));
        listings.push(((first, last), networks.iter().map(parse).collect::<Result<_>>()?));
    }
    let are_times = copies.iter().all(|&time| jiff::Timestamp::from_second(time).is_ok());
    let archive = Archive::new(copies, listings);
    ensure!(are_times && archive.newest().next().is_some(), damaged("no whole copy".to_owned()));
    Ok(archive)
}

/// Replaces a file of the store atomically.
pub fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let replace = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(contents)?;
        file.commit()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(Some(folder.path())).unwrap();
        let [old, kept, new] = ["192.0.2.0/24", "2001:db8::/48", "198.51.100.7"]
            .map(|text| parse_network(text).unwrap());
        let mut archive = Archive::default();
        archive.add(1000, &[old, kept].into());
        archive.add(2000, &[kept, new].into());
        store.write("list", &archive).unwrap();

        let archive = store.read("list").unwrap().unwrap();
        let listed = |time| [old, kept, new].map(|net| archive.in_force(time).overlaps(net));
        assert_eq!([listed(1000), listed(2000)], [[true, true, false], [false, true, true]]);
        assert!(store.read("other").unwrap().is_none());
    }

    #[test]
    fn no_mutation_of_a_stored_list_panics() {
        let seed = r#"{"version":1,"copies":[1772409600,1775001600],"listed":[
            {"first":1772409600,"last":1775001600,"networks":["192.0.2.0/24","2001:db8::/48"]}]}"#;
        assert_eq!(decode(seed.as_bytes()).unwrap().newest().count(), 2);
        crate::mutation::run(&[seed], |input| {
            if let Ok(mut archive) = decode(input) {
                archive.add(1773000000, &["198.51.100.0/24".parse().unwrap()].into());
                assert!(archive.in_force(1773000000).is_near);
            }
        });
    }
}
