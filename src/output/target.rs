//! Where bytes go: standard output, a file that is replaced whole or not at all, or a device.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;

/// Names for descriptors that the shell has opened. Replacing the file behind one would undo `>>`.
const DESCRIPTORS: [&str; 3] = ["/dev/stderr", "/dev/fd", "/proc/self/fd"];

/// A place that has been checked but not opened, so that an interrupted scan leaves nothing there.
#[derive(Clone, Debug)]
pub enum Target {
    Standard,
    File(PathBuf),
    /// Something that is written in place, such as a FIFO or /dev/null.
    Device(PathBuf),
}

impl Target {
    pub fn new(path: &Path) -> Result<Self> {
        Self::check(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn check(path: &Path) -> Result<Self> {
        if path == "-" || path == "/dev/stdout" {
            return Ok(Self::Standard);
        }
        let is_descriptor = DESCRIPTORS.iter().any(|name| path.starts_with(name));
        let path = match fs::metadata(path) {
            Ok(found) if found.is_dir() => bail!("it is a folder; name a file in it"),
            Ok(found) if is_descriptor || !found.is_file() => return Ok(Self::Device(path.into())),
            // The link stays, and what it points to is replaced.
            Ok(_) if path.is_symlink() => fs::canonicalize(path)?,
            _ => path.to_owned(),
        };
        let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
        ensure!(!names_folder, "it names a folder; name a file");
        if let Some(folder) = path.parent().filter(|&folder| folder != "") {
            let exists = folder.try_exists()?;
            ensure!(exists, "the folder {} does not exist; create it first", folder.display());
        }
        AtomicWriteFile::open(&path)?.discard()?;
        Ok(Self::File(path))
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Standard) && io::stdout().is_terminal()
    }

    pub fn open(&self) -> Result<Output> {
        let sink = match self {
            Self::Standard => Ok(Sink::Standard(io::stdout())),
            Self::File(path) => AtomicWriteFile::open(path).map(Sink::File),
            Self::Device(path) => File::options().append(true).open(path).map(Sink::Device),
        };
        let sink = sink.map_err(|error| self.blame(error))?;
        Ok(Output { buffer: BufWriter::with_capacity(1 << 16, sink), target: self.clone() })
    }

    /// Names this target in an error, which keeps its kind so that a closed pipe is still known.
    fn blame(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {self}: {error}"))
    }
}

impl Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standard => formatter.write_str("to standard output"),
            Self::File(path) | Self::Device(path) => path.display().fmt(formatter),
        }
    }
}

/// An open target. A file takes its new contents at [`Output::finish`], and never without it.
pub struct Output {
    buffer: BufWriter<Sink>,
    target: Target,
}

enum Sink {
    Standard(Stdout),
    File(AtomicWriteFile),
    Device(File),
}

impl Output {
    pub fn is_terminal(&self) -> bool {
        match self.buffer.get_ref() {
            Sink::Standard(out) => out.is_terminal(),
            Sink::File(_) => false,
            Sink::Device(device) => device.is_terminal(),
        }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        if let (Sink::File(file), _) = self.buffer.into_parts() {
            file.commit().map_err(|error| self.target.blame(error))?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.write(bytes).map_err(|error| self.target.blame(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.buffer.flush().map_err(|error| self.target.blame(error))
    }
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Standard(out) => out,
            Self::File(file) => file,
            Self::Device(device) => device,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
