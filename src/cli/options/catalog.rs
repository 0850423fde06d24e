//! `--catalog`.
