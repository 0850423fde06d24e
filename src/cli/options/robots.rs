//! The robots.txt files that requests are held against.

use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::cli::outcome::usage;
use crate::robots::{Duplex, Sites};

#[derive(Args)]
#[command(next_help_heading = "Knowing")]
pub struct RobotsOptions {
    /// Hold requests against this robots.txt; repeat with HOST= for several sites
    #[arg(long, value_name = "[HOST=]FILE")]
    robots: Vec<String>,

    #[command(flatten)]
    duplex: DuplexOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Knowing")]
pub struct DuplexOptions {
    /// The site's Duplex setting in Search Console
    #[arg(long, value_name = "SETTING", default_value = "enabled", ignore_case = true)]
    duplex: DuplexName,
}

#[derive(Clone, Copy, ValueEnum)]
enum DuplexName {
    Enabled,
    Disabled,
}

impl RobotsOptions {
    pub fn is_on(&self) -> bool {
        !self.robots.is_empty()
    }

    /// Each with its host, if it has one.
    pub fn files(&self) -> Result<Vec<(Option<String>, &Path)>> {
        self.robots.iter().map(|argument| split(argument)).collect()
    }

    pub fn disables_duplex(&self) -> bool {
        matches!(self.duplex.duplex, DuplexName::Disabled)
    }

    pub fn load(&self) -> Result<Option<Sites>> {
        let files = self.files()?;
        let mut sites = Sites::new(self.duplex.duplex());
        for (position, (host, path)) in files.iter().enumerate() {
            if files[..position].iter().any(|(earlier, _)| earlier == host) {
                let host = host.as_deref().unwrap_or("every host");
                return Err(usage(format_args!(
                    "--robots gives two files for {host}; give each site one, as HOST=FILE"
                )));
            }
            sites.add(host.as_deref(), path)?;
        }
        Ok(self.is_on().then_some(sites))
    }
}

impl DuplexOptions {
    pub fn duplex(&self) -> Duplex {
        match self.duplex {
            DuplexName::Enabled => Duplex::Enabled,
            DuplexName::Disabled => Duplex::Disabled,
        }
    }
}

/// The host, in lower case, and the file. A file's own name may hold `=`, and a host may be a URL.
fn split(argument: &str) -> Result<(Option<String>, &Path)> {
    let whole = Path::new(argument);
    let Some((site, path)) = argument.split_once('=').filter(|_| !whole.exists()) else {
        return Ok((None, whole));
    };
    let host = site.split_once("://").map_or(site, |(_, host)| host).trim_end_matches(['/', '.']);
    if host.contains('/') {
        return Ok((None, whole));
    }
    if host.is_empty() || host.contains(['*', ',', ' ']) || path.is_empty() {
        return Err(usage(format_args!(
            "--robots {argument}: expected FILE, or one host and its file: example.com=robots.txt"
        )));
    }
    Ok((Some(host.to_ascii_lowercase()), Path::new(path)))
}
