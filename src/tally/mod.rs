//! The one table engine: rows by any dimensions, tallied per thread and merged.

mod table;

pub use table::{Cell, Cells, Column, Table, Unit};
