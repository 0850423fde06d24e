//! Which logs to read, and how.
