//! `blocklist`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Blocklist {}

impl Blocklist {
    pub fn run(self) -> Result<Exit> {
        bail!("`blocklist` is not written yet")
    }
}
