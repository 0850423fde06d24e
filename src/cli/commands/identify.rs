//! `identify`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Identify {}

impl Identify {
    pub fn run(self) -> Result<Exit> {
        bail!("`identify` is not written yet")
    }
}
