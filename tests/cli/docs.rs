//! Runs the commands that the docs show, and follows their links.

use std::path::{Path, PathBuf};

use crate::support::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(root().join(folder)).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().path().to_owned()).filter(|path| path.is_file())
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = ["README.md", "ARCHITECTURE.md"].map(|name| root().join(name)).into_iter();
    let paths = paths.chain(files("docs").filter(|path| path.extension().unwrap() == "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

/// The `crawlstat` lines of a page's `sh` blocks. Those that need the network or the reader's own
/// files stand in `console` blocks.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let text = blocks.collect::<String>().replace("\\\n", "");
    text.lines().filter(|line| line.starts_with("crawlstat ")).map(String::from).collect()
}

#[cfg(unix)]
#[test]
fn every_command_in_the_docs_runs() {
    let binaries = Path::new(env!("CARGO_BIN_EXE_crawlstat")).parent().unwrap();
    let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut count = 0;
    for (path, page) in pages() {
        let scratch = Scratch::new();
        for file in files("testdata") {
            let name = file.strip_prefix(root()).unwrap().to_str().unwrap();
            scratch.write(name, std::fs::read(&file).unwrap());
        }
        for command in commands(&page) {
            let mut shell = std::process::Command::new("sh");
            shell.args(["-ec", &command]).current_dir(scratch.path("")).env_clear();
            shell.env("PATH", &search_path).env("HOME", scratch.path(""));
            let run = Run::from(shell.output().unwrap());
            assert_eq!(run.status, 0, "{}: {command}\n{}", path.display(), run.stderr);
            count += 1;
        }
    }
    assert!(count >= 30, "only {count} commands were found");
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^)#:]+)[)#]").unwrap();
    for (path, page) in pages() {
        for (_, [target]) in link.captures_iter(&page).map(|found| found.extract()) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}
