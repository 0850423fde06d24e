//! What logs have shown, kept in one SQLite file after the logs themselves are gone.
//!
//! A history is a set of logs, none of which is the beginning of another. Each is known by the
//! `trace` of its content and has a `sheet` of counts for each day. `ingest` and `merge` both offer
//! logs to an `update`, which keeps the longest version of each and sums up the days that changed
//! (`rollup`). A `question` that the sheets can settle gets its `answer` from the tally engine.
//!
//! All that reaches the file is permanent: `schema.sql`, the packing of sheets and addresses, and
//! how traces are made. A change needs a new format version, and a reader for the old one.

mod addresses;
mod answer;
mod collector;
mod crawlers;
mod ingest;
mod likeness;
mod merge;
mod options;
mod pack;
mod question;
mod register;
mod rollup;
mod sheet;
mod source;
mod store;
mod trace;
mod update;

pub use ingest::Ingest;
pub use merge::{Merged, merge};
pub use options::Options;
pub use question::Question;
pub use store::{History, Writer};

/// The finest step of time for which all measures are kept. Every time zone is a multiple of it.
pub const QUARTER: i64 = 15 * 60;
const HOUR: i64 = 60 * 60;
const DAY: i64 = 24 * HOUR;

/// Whether this is a midnight in UTC within the years that requests may have, 1970 to 2999.
fn is_day(time: i64) -> bool {
    time % DAY == 0 && (0..=376_200).contains(&(time / DAY))
}
