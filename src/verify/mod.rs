//! Checks whether a request came from the crawler that it names.

mod verdict;

pub use verdict::Verdict;
