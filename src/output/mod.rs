//! Writes tables for terminals, spreadsheets and programs.

mod text;

pub use text::printable;
