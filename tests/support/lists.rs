//! Fills the store of address lists from a mirror folder.

use std::time::{Duration, UNIX_EPOCH};

use super::Scratch;

/// A list in Google's format, with a date inside that must not matter.
pub fn list(networks: &[&str]) -> String {
    let prefix = |network: &&str| {
        let key = if network.contains(':') { "ipv6Prefix" } else { "ipv4Prefix" };
        serde_json::json!({ key: network })
    };
    let prefixes: Vec<_> = networks.iter().map(prefix).collect();
    serde_json::json!({"creationTime": "2019-01-03T10:00:00.000000", "prefixes": prefixes})
        .to_string()
}

impl Scratch {
    /// Writes a file that was last modified at midnight UTC of a day like `2026-03-02`.
    pub fn write_on(&self, day: &str, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let time: jiff::Timestamp = format!("{day}T00:00:00Z").parse().unwrap();
        let file = std::fs::File::options().write(true).open(self.write(name, contents).path(name));
        file.unwrap()
            .set_modified(UNIX_EPOCH + Duration::from_secs(time.as_second() as u64))
            .unwrap();
        self
    }

    /// Adds that day's copy of a list to the default store.
    pub fn publish(&self, day: &str, id: &str, networks: &[&str]) -> &Self {
        self.write_on(day, &format!("{id}/{id}.json"), list(networks));
        self.run(&format!("ranges update --mirror {id}")).clean();
        self
    }
}

/// The day so many days before this one, in UTC.
pub fn days_ago(days: i64) -> String {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days);
    time.strftime("%F").to_string()
}
