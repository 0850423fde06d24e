//! `scan`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Scan {}

impl Scan {
    pub fn run(self) -> Result<Exit> {
        bail!("`scan` is not written yet")
    }
}
