//! Which table is wanted: its dimensions, columns and order, checked once before the scan.

use anyhow::{Result, bail};

use super::field::{Direction, Field, Menu};
use super::row::Wanted;
use super::{Dimension, Measure, Period, names};

/// In a bounded table, distinct counts are exact up to this many for each row.
pub const EXACT_DISTINCT: usize = 100_000;

/// A table as a user or a preset describes it, by name.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    pub by: Vec<String>,
    /// Empty for the default columns.
    pub columns: Vec<String>,
    /// Column names, each perhaps with `:asc` or `:desc`.
    pub sort: Vec<String>,
    pub top: Option<usize>,
    pub pivot: Option<String>,
    pub over_per_minute: Option<u32>,
    /// Give up exactness rather than grow without limit. The first dimension owns the rows.
    pub bounded: bool,
}

/// What the run's options make available.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub verify: bool,
    pub robots: bool,
    pub asn: bool,
    /// The user chose a time zone, so local times need their offsets.
    pub zone: bool,
    /// Requests are selected by verdict, so impostors are already told apart.
    pub selects_verdict: bool,
}

#[derive(Clone, Debug)]
pub struct Query {
    /// A pivoted dimension is the last.
    pub dimensions: Vec<Dimension>,
    pub(super) fields: Vec<Field>,
    /// The full order: no two rows are equal in it.
    pub(super) order: Vec<(Field, Direction)>,
    pub(super) top: Option<usize>,
    pub(super) pivots: bool,
    pub(super) folds: bool,
    pub(super) over_per_minute: u32,
    pub(super) wanted: Wanted,
    /// Whether `disallowed` includes impostors, which it may only where they are told apart.
    pub(super) blames_impostors: bool,
    pub(super) shows_offsets: bool,
    /// The measures that were asked for by name, rather than shown by default.
    named: Vec<Measure>,
    /// The measures that the source of the rows cannot give.
    pub(super) lacking: Vec<Measure>,
    /// A distinct count may be an estimate only above this.
    pub(super) exact_distinct: usize,
}

impl Features {
    /// The dimension of this name, if the run can give it.
    pub fn dimension(&self, name: &str) -> Result<Dimension> {
        match names::find("dimension", name, Dimension::NAMED)? {
            Dimension::Asn if !self.asn => bail!("asn needs a database: add --asn-db FILE"),
            Dimension::Robots if !self.robots => {
                bail!("robots needs a robots.txt: add --robots FILE")
            }
            dimension => Ok(dimension),
        }
    }
}

impl Query {
    pub fn new(shape: &Shape, features: Features) -> Result<Self> {
        let pivot = shape.pivot.as_ref().map(|name| features.dimension(name)).transpose()?;
        let mut dimensions = Vec::new();
        for name in &shape.by {
            let dimension = features.dimension(name)?;
            if !dimensions.contains(&dimension) && Some(dimension) != pivot {
                dimensions.push(dimension);
            }
        }
        let folds = shape.bounded && dimensions.iter().any(|dimension| dimension.is_many_valued());
        let menu = Menu { dimensions: &dimensions, shape, features, folds };
        let (fields, order) = (menu.fields()?, menu.order()?);

        let used = || fields.iter().chain(order.iter().map(|(field, _)| field));
        let uses = |test: fn(Measure) -> bool| {
            used().any(|field| matches!(field, Field::Measure(m) if test(*m)))
        };
        let wanted = Wanted {
            ips: uses(|measure| measure == Measure::Ips),
            urls: uses(|measure| measure == Measure::Urls),
            minutes: uses(Measure::uses_minutes),
            distinct_limit: if shape.bounded { EXACT_DISTINCT } else { usize::MAX },
        };
        let columns = fields.iter().filter(|_| !shape.columns.is_empty());
        let named = columns.chain(order.iter().map(|(field, _)| field)).filter_map(Field::measure);
        let named = named.collect();
        dimensions.extend(pivot);
        Ok(Self {
            blames_impostors: features.selects_verdict || dimensions.contains(&Dimension::Verdict),
            shows_offsets: features.zone,
            dimensions,
            fields,
            order,
            top: shape.top,
            pivots: pivot.is_some(),
            folds,
            over_per_minute: shape.over_per_minute.unwrap_or(u32::MAX),
            wanted,
            named,
            lacking: Vec::new(),
            exact_distinct: EXACT_DISTINCT,
        })
    }

    /// This query for a source that knows less than a log: the measures that it `lacks` are empty.
    pub fn without(&self, lacks: impl Fn(Measure) -> bool, exact_distinct: usize) -> Self {
        let measures = self.fields.iter().filter_map(Field::measure);
        let lacking = measures.filter(|&measure| lacks(measure)).collect();
        let mut wanted = self.wanted;
        wanted.ips &= !lacks(Measure::Ips);
        wanted.minutes &= !lacks(Measure::PeakPerMinute);
        Self { lacking, wanted, exact_distinct, ..self.clone() }
    }

    /// This query with distinct counts that turn into estimates above `limit`.
    pub fn exact_up_to(&self, limit: usize) -> Self {
        let wanted = Wanted { distinct_limit: limit, ..self.wanted };
        Self { wanted, exact_distinct: limit, ..self.clone() }
    }

    pub fn named_measures(&self) -> &[Measure] {
        &self.named
    }

    pub fn wants_ips(&self) -> bool {
        self.wanted.ips
    }

    pub fn wants_minutes(&self) -> bool {
        self.wanted.minutes
    }

    pub fn position(&self, dimension: Dimension) -> Option<usize> {
        self.dimensions.iter().position(|&known| known == dimension)
    }

    /// The column that decides the order of the rows first.
    pub fn sorted_by(&self) -> Option<&'static str> {
        self.order.first().map(|(field, _)| field.name())
    }

    pub fn uses_crawler(&self) -> bool {
        self.dimensions.iter().any(|dimension| dimension.uses_crawler())
    }

    pub fn uses_address(&self) -> bool {
        self.wanted.ips || self.dimensions.iter().any(|dimension| dimension.uses_address())
    }

    /// The finest time dimension and its position.
    pub(super) fn finest_period(&self) -> Option<(Period, usize)> {
        let periods =
            self.dimensions.iter().zip(0..).filter_map(|(dimension, at)| match dimension {
                Dimension::Time(period) => Some((*period, at)),
                _ => None,
            });
        periods.max()
    }
}
