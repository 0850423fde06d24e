//! The tallies behind a report: its tables, and the clues that only findings read.

use std::sync::Arc;

use crate::tally::{Features, Query, Shape};

/// A table of the report. It equals `scan --by` these dimensions.
pub struct Preset {
    /// Of its CSV file and its sheet.
    pub name: &'static str,
    by: &'static str,
    is_possible: fn(Features) -> bool,
}

const fn always(name: &'static str, by: &'static str) -> Preset {
    Preset { name, by, is_possible: |_| true }
}

pub static PRESETS: [Preset; 12] = [
    always("crawlers", "crawler"),
    always("daily", "crawler,day"),
    always("hourly", "crawler,hour"),
    always("status", "crawler,status"),
    always("hosts", "crawler,host"),
    always("sections", "crawler,section"),
    always("templates", "crawler,template"),
    always("paths", "crawler,path"),
    always("networks", "crawler,network"),
    Preset { name: "asns", by: "crawler,asn", is_possible: |run| run.asn },
    Preset { name: "verification", by: "crawler,verdict", is_possible: |run| run.verify },
    Preset { name: "robots", by: "crawler,robots", is_possible: |run| run.robots },
];

/// The name and query of each table that the run's options allow.
pub fn tables(features: Features) -> Vec<(&'static str, Arc<Query>)> {
    let possible = PRESETS.iter().filter(|preset| (preset.is_possible)(features));
    possible.map(|preset| (preset.name, query(preset.by, "", features))).collect()
}

/// A tally of the few requests that one kind of finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    /// Requests with a query.
    Queries,
    /// Requests with many segments in their path.
    Deep,
    /// Those of them whose path goes in circles.
    Looping,
    RobotsTxt,
    Impostors,
    /// Disallowed requests, but for those of impostors.
    Offences,
    /// Pages that a supposed browser asked for with no referrer.
    BareByNetwork,
    BareByAsn,
    BareByTemplate,
    BareBySection,
}

impl Clue {
    /// In the order of their numbers.
    pub const ALL: [Self; 10] = [
        Self::Queries,
        Self::Deep,
        Self::Looping,
        Self::RobotsTxt,
        Self::Impostors,
        Self::Offences,
        Self::BareByNetwork,
        Self::BareByAsn,
        Self::BareByTemplate,
        Self::BareBySection,
    ];

    pub fn query(self) -> Arc<Query> {
        let (by, columns) = match self {
            Self::Queries => ("crawler,path,params", "urls"),
            Self::Deep => ("crawler,section", "urls"),
            Self::Looping | Self::Offences => ("crawler,section", ""),
            Self::RobotsTxt => ("crawler,status", "last_seen"),
            Self::Impostors => ("crawler,network", ""),
            Self::BareByNetwork => ("crawler,network", "ips,urls,status_4xx"),
            Self::BareByAsn => ("crawler,asn", "ips,urls,status_4xx"),
            Self::BareByTemplate => ("crawler,template", "ips,urls,status_4xx"),
            Self::BareBySection => ("crawler,section", "ips,urls,status_4xx"),
        };
        let features = Features { asn: true, ..Features::default() };
        query(by, &format!("requests,server_seconds,{columns}"), features)
    }
}

pub fn query(by: &str, columns: &str, features: Features) -> Arc<Query> {
    let names = |list: &str| list.split_terminator(',').map(String::from).collect();
    let shape = Shape { by: names(by), columns: names(columns), bounded: true, ..Shape::default() };
    Arc::new(Query::new(&shape, features).expect("the presets are valid"))
}
