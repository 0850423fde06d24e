//! Reads robots.txt as each crawler does.
//!
//! A file is parsed into groups (`file`), a crawler's policy chooses among them (`reader`), and the
//! chosen rules decide each URL (`rules`, sped up by `automaton`). `sites` and `judge` do that for
//! a log; `explain` and `mistakes` do it for a person.

mod automaton;
mod explain;
mod file;
mod judge;
mod mistakes;
mod notes;
mod pattern;
mod reader;
mod rules;
mod sites;
mod syntax;

#[cfg(test)]
mod tests;

pub use explain::{Answer, Explainer};
pub use file::RobotsTxt;
pub use judge::Judge;
pub use mistakes::{Mistake, mistakes};
pub use notes::TOKEN_ONLY;
pub use pattern::escape_path;
pub use reader::{Duplex, blocking_token};
pub use sites::Sites;

/// What robots.txt says of one request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Allowed,
    Disallowed,
    /// By its operator's account, the crawler does not go by robots.txt.
    Exempt,
}

impl Access {
    pub const ALL: [Self; 3] = [Self::Allowed, Self::Disallowed, Self::Exempt];

    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Disallowed => "disallowed",
            Self::Exempt => "exempt",
        }
    }
}
