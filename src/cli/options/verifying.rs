//! `--verify` and what it needs.
