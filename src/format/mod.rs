//! Recognises the format of a log and parses its records into requests.
//!
//! [`detect`] looks at the start of a log and returns its [`Framer`], which cuts the log into blocks
//! of whole records. A [`Parser`] reads each record of a block in the log's usual format, and if
//! that fails in every other, so what a line yields depends only on the log's start, the header in
//! force and the line itself.
//!
//! Formats are data: `known` has the templates of text formats, and `names` the keys and columns.

mod address;
mod array;
mod calendar;
mod columns;
mod combined;
mod csv;
mod detect;
mod draft;
mod escape;
mod field;
mod framer;
mod guess;
mod index;
mod json;
mod known;
mod messages;
mod names;
mod number;
mod options;
mod parser;
mod pieces;
mod plan;
mod reader;
mod request;
mod search;
mod step;
mod syntax;
mod template;
mod time;
mod value;
mod w3c;
mod wrapper;

pub use address::{Address, parse_address};
pub use calendar::offset as parse_offset;
pub use detect::detect;
pub use framer::{Framer, Layout};
pub use options::Options;
pub use parser::Parser;
pub use request::{Cache, Content, PlainLine, Record, Request, Visitor};
pub use value::without_port;

use crate::input::MAX_LINE;

#[cfg(test)]
mod tests;
