//! Checks whether a request came from the crawler that it names.
//!
//! To call a real crawler spoofed is the worst mistake that this program can make, so every check
//! has a third answer besides yes and no, and `evidence` convicts only on a definite no.

mod asn;
mod cdn;
mod checker;
mod dns;
mod evidence;
mod lists;
mod networks;
mod proxies;
mod verdict;
mod verifier;
mod warnings;

pub use asn::Asns;
pub use cdn::ever_used_by_cdns;
pub use checker::Checker;
pub use lists::{Archive, Source, Store, Update, update};
pub use networks::{Networks, is_private, private_networks, untranslated};
pub use proxies::{Proxies, Proxy};
pub use verdict::Verdict;
pub use verifier::{Settings, Verifier};
pub use warnings::some_of;

const DAY: i64 = 24 * 60 * 60;

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
