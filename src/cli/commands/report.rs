//! `report`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Report {}

impl Report {
    pub fn run(self) -> Result<Exit> {
        bail!("`report` is not written yet")
    }
}
