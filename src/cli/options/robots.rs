//! `--robots` and `--duplex`.
