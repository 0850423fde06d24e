//! Names the crawler behind a user agent.
//!
//! The [`Catalog`] holds the crawlers that we know, read from data files. A [`Namer`] looks for
//! their names in a user agent, and failing that for a stranger that declares itself.

mod built_in;
mod cache;
mod catalog;
mod declaration;
mod entry;
mod file;
mod matcher;
mod namer;
mod pieces;
mod strangers;
mod vocabulary;
mod words;

pub use catalog::{Catalog, nearest};
pub use entry::{
    AddressList, Category, Crawler, CrawlerId, Identity, Method, Obedience, Proofs, Variant,
    Wildcard,
};
pub use namer::Namer;

#[cfg(test)]
mod tests;
