//! `ingest`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Ingest {}

impl Ingest {
    pub fn run(self) -> Result<Exit> {
        bail!("`ingest` is not written yet")
    }
}
