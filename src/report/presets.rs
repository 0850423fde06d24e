//! The tallies behind a report: its tables, and the clues that only findings read.

use std::sync::Arc;

use crate::tally::{Features, Query, Shape};

/// A table of the report. It equals `scan --by` these dimensions.
pub struct Preset {
    /// Of its CSV file and its sheet.
    pub name: &'static str,
    by: &'static str,
    /// Neighbours with the same number are counted together, having few combinations of values.
    pub funnel: u8,
}

/// These let findings leave out impostors, and are not written. Their funnel has the verdict anyway.
const HOURLY_BY_VERDICT: &str = "hourly by verdict";
const STATUS_BY_VERDICT: &str = "status by verdict";

pub static PRESETS: [Preset; 14] = [
    Preset { name: "crawlers", by: "crawler", funnel: 0 },
    Preset { name: "daily", by: "crawler,day", funnel: 1 },
    Preset { name: "hourly", by: "crawler,hour", funnel: 1 },
    Preset { name: "status", by: "crawler,status", funnel: 1 },
    Preset { name: "verification", by: "crawler,verdict", funnel: 1 },
    Preset { name: HOURLY_BY_VERDICT, by: "crawler,hour,verdict", funnel: 1 },
    Preset { name: STATUS_BY_VERDICT, by: "crawler,status,verdict", funnel: 1 },
    Preset { name: "robots", by: "crawler,robots", funnel: 1 },
    Preset { name: "hosts", by: "crawler,host", funnel: 1 },
    Preset { name: "sections", by: "crawler,section", funnel: 2 },
    Preset { name: "templates", by: "crawler,template", funnel: 2 },
    Preset { name: "networks", by: "crawler,network", funnel: 2 },
    Preset { name: "asns", by: "crawler,asn", funnel: 2 },
    Preset { name: "paths", by: "crawler,path", funnel: 3 },
];

/// Each table that the run's options allow, with its query.
pub fn tables(features: Features) -> Vec<(&'static Preset, Arc<Query>)> {
    let is_possible = |preset: &&Preset| match preset.name {
        "verification" | HOURLY_BY_VERDICT | STATUS_BY_VERDICT => features.verify,
        "robots" => features.robots,
        "asns" => features.asn,
        _ => true,
    };
    let possible = PRESETS.iter().filter(is_possible);
    possible.map(|preset| (preset, query(preset.by, "", features))).collect()
}

/// The table that the one of this name divides by verdict, if it is of that kind.
pub fn undivided(name: &str) -> Option<&str> {
    name.strip_suffix(" by verdict")
}

/// A tally of the few requests that one kind of finding is about. Only `Impostors` has spoofed ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    /// Requests with a query.
    Queries,
    /// Requests with a session id in their path.
    Sessions,
    /// Requests with many segments in their path.
    Deep,
    /// Those of them whose path goes in circles.
    Looping,
    RobotsTxt,
    Impostors,
    /// Disallowed requests.
    Offences,
    /// Pages that a supposed browser asked for with no referrer.
    BareByNetwork,
    BareByAsn,
    BareByTemplate,
    BareBySection,
}

impl Clue {
    /// Distinct counts are exact up to this many in each row.
    pub const EXACT_DISTINCT: u64 = 10_000;

    /// In the order of their numbers.
    pub const ALL: [Self; 11] = [
        Self::Queries,
        Self::Sessions,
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
            Self::Queries => ("crawler,path,params", "urls,disallowed"),
            Self::Sessions => ("crawler", "urls,disallowed"),
            Self::Deep => ("crawler,section", "urls,disallowed"),
            Self::Looping | Self::Offences => ("crawler,section", ""),
            Self::RobotsTxt => ("crawler,status", "last_seen"),
            Self::Impostors => ("crawler,network", ""),
            Self::BareByNetwork => ("crawler,network", "ips,urls,status_4xx"),
            Self::BareByAsn => ("crawler,asn", "ips,urls,status_4xx"),
            Self::BareByTemplate => ("crawler,template", "ips,urls,status_4xx"),
            Self::BareBySection => ("crawler,section", "ips,urls,status_4xx"),
        };
        let features = Features { asn: true, robots: true, ..Features::default() };
        let query = query(by, &format!("requests,server_seconds,{columns}"), features);
        Arc::new(query.exact_up_to(Self::EXACT_DISTINCT as usize))
    }
}

pub fn query(by: &str, columns: &str, features: Features) -> Arc<Query> {
    let names = |list: &str| list.split_terminator(',').map(String::from).collect();
    let shape = Shape { by: names(by), columns: names(columns), bounded: true, ..Shape::default() };
    Arc::new(Query::new(&shape, features).expect("the presets are valid"))
}
