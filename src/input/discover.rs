//! Finds the logs that the command line names: files, the files under folders, and standard input.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use walkdir::WalkDir;

use super::Excerpt;

#[derive(Clone, Debug)]
pub struct Log {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    /// What messages and the `file` dimension call it.
    pub name: String,
    /// Its size on disk. `None` for a pipe, which can be read only once.
    pub size: Option<u64>,
    /// Met in a folder, so the user never said that it is an access log.
    pub walked: bool,
    /// `None` to read all of it.
    pub excerpt: Option<Excerpt>,
}

#[derive(Default)]
pub struct Found {
    /// In the order named, each file once.
    pub logs: Vec<Log>,
    /// The paths that could not be reached, and why.
    pub missing: Vec<(String, String)>,
    positions: HashMap<FileId, usize>,
}

/// Folders yield the files that match `globs` by name or relative path, or all if there are none.
pub fn discover(paths: &[PathBuf], globs: &GlobSet) -> Found {
    let mut found = Found::default();
    for path in paths {
        if path.as_os_str() == "-" {
            found.add_standard_input();
            continue;
        }
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => found.walk(path, globs),
            Ok(metadata) => found.add(path, &metadata, false),
            Err(error) => found.miss(path, &error),
        }
    }
    found
}

impl Found {
    fn add_standard_input(&mut self) {
        if self.logs.iter().all(|log| log.path.is_some()) {
            let name = "-".into();
            self.logs.push(Log { path: None, name, size: None, walked: false, excerpt: None });
        }
    }

    fn walk(&mut self, folder: &Path, globs: &GlobSet) {
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) => {
                    let wanted = globs.is_empty()
                        || globs.is_match(entry.file_name())
                        || globs.is_match(entry.relative_path());
                    // Sockets and pipes in a folder are nobody's archive, and could block forever.
                    if wanted && entry.file_type().is_file() {
                        match entry.path().metadata() {
                            Ok(metadata) => self.add(entry.path(), &metadata, true),
                            Err(error) => self.miss(entry.path(), &error),
                        }
                    }
                }
                Err(error) => {
                    let path = error.path().unwrap_or(folder);
                    // A link that loops or leads nowhere hides no log.
                    if let Some(error) = error.io_error().filter(|_| !is_dangling(path)) {
                        self.miss(path, error);
                    }
                }
            }
        }
    }

    fn add(&mut self, path: &Path, metadata: &Metadata, walked: bool) {
        let name = path.display().to_string();
        let size = metadata.is_file().then_some(metadata.len());
        let log = Log { path: Some(path.to_owned()), name, size, walked, excerpt: None };
        match self.positions.entry(file_id(path, metadata)) {
            Entry::Vacant(position) => {
                position.insert(self.logs.len());
                self.logs.push(log);
            }
            // Which of its names a file keeps must not depend on the order of the arguments.
            Entry::Occupied(position) => {
                let known = &mut self.logs[*position.get()];
                if (log.walked, &log.name) < (known.walked, &known.name) {
                    *known = log;
                }
            }
        }
    }

    fn miss(&mut self, path: &Path, error: &io::Error) {
        self.missing.push((path.display().to_string(), error.to_string()));
    }
}

fn is_dangling(path: &Path) -> bool {
    path.is_symlink() && matches!(path.try_exists(), Ok(false))
}

#[cfg(unix)]
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(_: &Path, metadata: &Metadata) -> FileId {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
type FileId = PathBuf;

#[cfg(not(unix))]
fn file_id(path: &Path, _: &Metadata) -> FileId {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
