//! Which requests to count.
