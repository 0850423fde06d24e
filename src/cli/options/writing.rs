//! Where and how a table is written.
