//! The shape of a table.
