//! Writes tables for terminals, spreadsheets and programs.

mod chart;
mod csv;
mod destination;
mod json;
mod packed;
mod plain;
mod prometheus;
pub mod readable;
mod rows;
mod screen;
mod spill;
mod stream;
mod target;
mod terminal;
mod text;
mod xlsx;

#[cfg(test)]
mod tests;

pub use csv::{Dialect, write_csv};
pub use destination::{Destination, Format};
pub use screen::{terminal_width, wrap};
pub use stream::{RowEncoder, RowStream};
pub use target::{Output, Target};
pub use text::printable;
pub use xlsx::Workbook;
