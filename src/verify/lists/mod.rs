//! The lists of addresses that operators publish: fetched, parsed, and kept with their past.

mod archive;
mod http;
mod parse;
mod source;
mod store;

use std::io::{self, Read};

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use archive::{Archive, InForce, REACH_DAYS};
pub use source::Source;
pub use store::{Store, replace};

use crate::crawler::AddressList;

/// The largest real list, all of AWS, is under 3 MiB.
const MAX_LIST_MIB: u64 = 16;
const PARALLEL_FETCHES: usize = 8;

/// What became of one list.
pub enum Update {
    Stored,
    NotInMirror,
    /// The store keeps what it had.
    Failed(anyhow::Error),
}

/// Fetches every list and adds the good copies to the store. The results are in the lists' order.
pub fn update(store: &Store, lists: &[AddressList], source: &Source) -> Result<Vec<Update>> {
    let _lock = store.lock()?;
    let update_one = |list: &AddressList| -> Result<Update> {
        let Some(file) = source.fetch(list)? else { return Ok(Update::NotInMirror) };
        let networks =
            parse::networks(&file.bytes, list.service.as_deref()).context(file.origin)?;
        let mut archive = store.read(&list.id)?.unwrap_or_default();
        if archive.add(file.time, &networks) {
            store.write(&list.id, &archive)?;
        }
        Ok(Update::Stored)
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_FETCHES).build()?;
    let lists = lists.par_iter().with_max_len(1);
    Ok(pool.install(|| lists.map(|list| update_one(list).unwrap_or_else(Update::Failed)).collect()))
}

fn read_capped(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut reader = reader.take((MAX_LIST_MIB << 20) + 1);
    reader.read_to_end(&mut bytes)?;
    if reader.limit() == 0 {
        let message = format!("it is larger than the limit of {MAX_LIST_MIB} MiB");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}
