//! `merge`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Merge {}

impl Merge {
    pub fn run(self) -> Result<Exit> {
        bail!("`merge` is not written yet")
    }
}
