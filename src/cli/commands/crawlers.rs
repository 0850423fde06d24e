//! `crawlers`.

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::outcome::Exit;

#[derive(Args)]
pub struct Crawlers {}

impl Crawlers {
    pub fn run(self) -> Result<Exit> {
        bail!("`crawlers` is not written yet")
    }
}
