//! Names the crawler behind a user agent.

mod entry;

pub use entry::{Category, Crawler, CrawlerId, Identity, Variant};
