//! Reads robots.txt as each crawler does.
