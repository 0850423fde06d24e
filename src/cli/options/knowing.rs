//! All that can be known of a request beyond its line.

use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use jiff::tz::TimeZone;

use super::catalog::CatalogOptions;
use super::robots::RobotsOptions;
use super::verifying::VerifyOptions;
use crate::tally::{Context, Features};

#[derive(Args)]
pub struct KnowOptions {
    #[command(flatten)]
    pub catalog: CatalogOptions,

    #[command(flatten)]
    pub verify: VerifyOptions,

    #[command(flatten)]
    pub robots: RobotsOptions,
}

impl KnowOptions {
    pub fn features(&self) -> Features {
        let (verify, robots, asn) =
            (self.verify.is_on(), self.robots.is_on(), self.verify.has_asns());
        Features { verify, robots, asn, ..Features::default() }
    }

    pub fn context(&self, zone: TimeZone) -> Result<Arc<Context>> {
        Ok(Arc::new(Context { catalog: self.catalog.load()?, asns: self.verify.asns()?, zone }))
    }
}
