//! `requests`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Requests {}

impl Requests {
    pub fn run(self) -> Result<Exit> {
        bail!("`requests` is not written yet")
    }
}
