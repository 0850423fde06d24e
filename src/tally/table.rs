//! A finished table: the one model that every output format renders.

use std::borrow::Cow;

use jiff::civil::{Date, DateTime};

pub struct Table {
    pub columns: Vec<Column>,
    /// Sentences that say where the figures are not exact.
    pub notes: Vec<String>,
    cells: Box<dyn Cells>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub unit: Unit,
    /// Whether it tells rows apart, as opposed to measuring them.
    pub is_key: bool,
}

/// What a column's values mean, which decides how a person is shown them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Text, or a number that is a name, such as a status code.
    Label,
    Time,
    Count,
    Bytes,
    Seconds,
    /// A part of a whole, from 0 to 1.
    Share,
    PerDay,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    /// The log cannot give this value, which is not the same as zero.
    Empty,
    /// Often a stranger's text: every output must keep it inert.
    Text(Cow<'a, str>),
    Integer(u64),
    /// Already rounded to the precision that is worth showing.
    Decimal(f64),
    Date(Date),
    Time(DateTime),
}

/// Supplies cells on demand, so that a table of millions of rows is never held twice.
pub trait Cells: Send + Sync {
    fn rows(&self) -> usize;
    fn cell(&self, row: usize, column: usize) -> Cell<'_>;
}

impl Table {
    pub fn new(columns: Vec<Column>, cells: impl Cells + 'static) -> Self {
        Self { columns, notes: Vec::new(), cells: Box::new(cells) }
    }

    pub fn rows(&self) -> usize {
        self.cells.rows()
    }

    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.cells.cell(row, column)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

impl Column {
    pub fn key(name: impl Into<String>, unit: Unit) -> Self {
        Self { name: name.into(), unit, is_key: true }
    }

    pub fn measure(name: impl Into<String>, unit: Unit) -> Self {
        Self { name: name.into(), unit, is_key: false }
    }
}

impl<'a> Cell<'a> {
    /// Empty text is an empty cell.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        if text.is_empty() { Self::Empty } else { Self::Text(text) }
    }

    pub fn from_log(bytes: &'a [u8]) -> Self {
        Self::text(String::from_utf8_lossy(bytes))
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Empty => Cell::Empty,
            Self::Text(text) => Cell::Text(Cow::Owned(text.into_owned())),
            Self::Integer(number) => Cell::Integer(number),
            Self::Decimal(number) => Cell::Decimal(number),
            Self::Date(date) => Cell::Date(date),
            Self::Time(time) => Cell::Time(time),
        }
    }
}

impl Cells for Vec<Vec<Cell<'static>>> {
    fn rows(&self) -> usize {
        self.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match &self[row][column] {
            Cell::Text(text) => Cell::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }
}

/// The value as it is typed in a `--where`, or stands in a heading.
impl std::fmt::Display for Cell<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) => text.fmt(formatter),
            Self::Integer(number) => number.fmt(formatter),
            Self::Decimal(number) => number.fmt(formatter),
            Self::Date(date) => date.fmt(formatter),
            Self::Time(time) => time.strftime("%Y-%m-%d %H:%M:%S").fmt(formatter),
        }
    }
}
