//! Which requests count.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::time::{is_relative, parse_moment, parse_zone};
use crate::cli::outcome::usage;
use crate::tally::{Condition, Features, Selection};

#[derive(Args, Default)]
#[command(next_help_heading = "Selecting")]
pub struct SelectOptions {
    /// From this time on: 2026-03-02, '2026-03-02 14:00', today, yesterday, 2h, 7d
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Before this time, written as for --since
    #[arg(long, value_name = "TIME")]
    until: Option<String>,

    /// Only requests where DIM=A,B or DIM!=A,B or DIM~REGEX; repeatable
    #[arg(long = "where", value_name = "CONDITION")]
    pub conditions: Vec<Condition>,

    /// Also traffic that names no crawler, as crawler (none)
    #[arg(long)]
    all: bool,

    /// Show times and cut days in this zone, such as Europe/Berlin or local [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
}

impl SelectOptions {
    pub fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or(TimeZone::UTC)
    }

    /// Adds what these options bring to the run's features.
    pub fn features(&self, features: Features) -> Features {
        let selects_verdict = self.conditions.iter().any(|condition| condition.name() == "verdict");
        Features { zone: self.timezone.is_some(), selects_verdict, ..features }
    }

    /// Whether `--since` and `--until` count from the present moment.
    pub fn relative_bounds(&self) -> [bool; 2] {
        [&self.since, &self.until].map(|text| text.as_deref().is_some_and(is_relative))
    }

    pub fn selection(&self, features: Features) -> Result<Selection> {
        let now = Timestamp::now().to_zoned_datetime(self.zone());
        let moment = |flag, text: &Option<String>, default| {
            let Some(text) = text else { return Ok(default) };
            parse_moment(text, &now).map_err(|error| usage(format_args!("{flag} {text}: {error}")))
        };
        let since = moment("--since", &self.since, i64::MIN)?;
        let until = moment("--until", &self.until, i64::MAX)?;
        if since >= until {
            return Err(usage(
                "--until must be later than --since. It is exclusive: for one day, give the next",
            ));
        }
        Selection::new(since..until, self.all, &self.conditions, features).map_err(usage)
    }
}
