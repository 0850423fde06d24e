//! Runs a program and says what it used.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub struct Usage {
    pub succeeded: bool,
    pub seconds: f64,
    /// Over all threads, in the program and in the kernel. Unix only, like those below.
    pub cpu_seconds: Option<f64>,
    /// Resident, with the pages of mapped files.
    pub peak_bytes: Option<f64>,
    /// What it read that was not in the page cache.
    pub disk_bytes: Option<f64>,
}

/// `command`, run by a fresh copy of this program that leaves its usage in `report`. A child of the
/// benchmark itself would be charged with the benchmark's memory, or with the time to copy it.
pub fn metered(command: &Command, report: &Path) -> io::Result<Command> {
    let mut meter = Command::new(env::current_exe()?);
    meter.arg("--meter").arg(report).arg("--").arg(command.get_program()).args(command.get_args());
    meter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ok(meter)
}

/// The fresh copy's part.
pub fn meter(words: &[String], report: &Path) -> io::Result<()> {
    let usage = measure(Command::new(&words[0]).args(&words[1..]))?;
    fs::write(report, serde_json::to_vec(&usage)?)
}

#[cfg(unix)]
fn measure(command: &mut Command) -> io::Result<Usage> {
    let started = Instant::now();
    let child = command.spawn()?.id();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, the pointers are to live locals, and the child is ours.
    let (reaped, used) = unsafe {
        let mut used = std::mem::zeroed::<libc::rusage>();
        (libc::wait4(child.cast_signed(), &mut status, 0, &mut used), used)
    };
    if reaped < 0 {
        return Err(io::Error::last_os_error());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let bytes_per_unit = if cfg!(target_vendor = "apple") { 1.0 } else { 1024.0 };
    Ok(Usage {
        succeeded: status == 0,
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: Some(seconds(used.ru_utime) + seconds(used.ru_stime)),
        peak_bytes: Some(used.ru_maxrss as f64 * bytes_per_unit),
        disk_bytes: Some(used.ru_inblock as f64 * 512.0),
    })
}

#[cfg(not(unix))]
fn measure(command: &mut Command) -> io::Result<Usage> {
    let started = Instant::now();
    let succeeded = command.status()?.success();
    let seconds = started.elapsed().as_secs_f64();
    Ok(Usage { succeeded, seconds, cpu_seconds: None, peak_bytes: None, disk_bytes: None })
}
