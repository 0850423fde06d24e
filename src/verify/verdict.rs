//! The outcome of checking a crawler's claim.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The address is in the crawler's list, or passes forward-confirmed reverse DNS.
    Verified,
    /// At least one documented method ran, and all that ran gave a definite no.
    Spoofed,
    /// No check ran or finished.
    Unknown,
    /// The operator documents no method.
    Unverifiable,
    /// Verification is off.
    #[default]
    Unchecked,
}

impl Verdict {
    pub const ALL: [Self; 5] =
        [Self::Verified, Self::Spoofed, Self::Unknown, Self::Unverifiable, Self::Unchecked];

    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "verified",
            Self::Spoofed => "spoofed",
            Self::Unknown => "unknown",
            Self::Unverifiable => "unverifiable",
            Self::Unchecked => "unchecked",
        }
    }
}
