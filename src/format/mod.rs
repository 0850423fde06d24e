//! Recognises the format of a log and parses its records into requests.

mod request;

pub use request::{Cache, Request};
