//! `robots`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Robots {}

impl Robots {
    pub fn run(self) -> Result<Exit> {
        bail!("`robots` is not written yet")
    }
}
