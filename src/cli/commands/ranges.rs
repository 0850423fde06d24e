//! `ranges`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Ranges {}

impl Ranges {
    pub fn run(self) -> Result<Exit> {
        bail!("`ranges` is not written yet")
    }
}
