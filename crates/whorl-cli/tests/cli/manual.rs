//! The examples in the README and in docs/, run as they are printed. CONTRIBUTING.md gives the rules.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::{WHORL, repository};

fn files_under(directory: &Path, extension: &str, recurse: bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() && recurse {
            found.extend(files_under(&path, extension, true));
        } else if path.extension().is_some_and(|found| found == extension) {
            found.push(path);
        }
    }
    found.sort();
    found
}

/// Each page's path from the root, and its text. `WHORL_PAGE=cli` keeps only the pages with that in their path.
fn pages() -> Vec<(String, String)> {
    let (root, filter) = (
        repository(),
        std::env::var("WHORL_PAGE").unwrap_or_default(),
    );
    let paths = [
        files_under(&root, "md", false),
        files_under(&root.join("docs"), "md", true),
    ]
    .concat();
    let page = |path: &PathBuf| {
        (
            path.strip_prefix(&root).unwrap().display().to_string(),
            fs::read_to_string(path).unwrap(),
        )
    };
    paths
        .iter()
        .map(page)
        .filter(|(name, _)| name.contains(&filter))
        .collect()
}

/// The label and the lines of each fenced block.
fn blocks(page: &str) -> Vec<(&str, Vec<&str>)> {
    let (mut lines, mut found) = (page.lines(), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(label) = line.trim_start().strip_prefix("```") {
            let indent = line.len() - line.trim_start().len();
            let body = lines.by_ref().take_while(|line| line.trim() != "```");
            found.push((
                label,
                body.map(|line| line.get(indent..).unwrap_or("")).collect(),
            ));
        }
    }
    found
}

/// Each command of a console block, with the lines that it must print.
fn commands<'a>(block: &[&'a str]) -> Vec<(String, Vec<&'a str>)> {
    let mut found: Vec<(String, Vec<&str>)> = Vec::new();
    for &line in block {
        match (line.strip_prefix("$ "), found.last_mut()) {
            (Some(command), _) => found.push((command.into(), Vec::new())),
            (None, Some((command, _))) if command.ends_with('\\') => {
                *command = format!("{command}\n{line}")
            }
            (None, Some((_, expected))) => expected.push(line),
            (None, None) => panic!("a console block starts with {line:?}, not with a command"),
        }
    }
    found
}

/// `...` stands for any text, and runs of spaces count as one.
fn matches(pattern: &str, line: &str) -> bool {
    let [pattern, line] =
        [pattern, line].map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
    let Some((start, later)) = pattern.split_once("...") else {
        return pattern == line;
    };
    let (middle, end) = later.rsplit_once("...").unwrap_or(("", later));
    let inner = line
        .strip_prefix(start)
        .and_then(|rest| rest.strip_suffix(end));
    inner
        .and_then(|inner| {
            middle
                .split("...")
                .try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

#[test]
fn patterns_match_only_what_they_say() {
    assert!(matches("a  ... c ... e", "a b c d e") && matches("...", "") && matches("a...", "ab"));
    assert!(!matches("a", "ab") && !matches("a...c...e", "a b e") && !matches("ab...ba", "aba"));
}

#[cfg(unix)]
#[test]
fn console_examples_print_what_the_pages_show() {
    let path = format!(
        "{}:{}",
        Path::new(WHORL).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut failures = Vec::new();
    for (name, page) in pages() {
        if name.ends_with("hardware.md") && !crate::netlists::has_yosys() {
            continue;
        }
        let directory = tempfile::tempdir().unwrap();
        let copy = std::process::Command::new("cp")
            .arg("-R")
            .arg(repository().join("examples"))
            .arg(directory.path())
            .status();
        assert!(copy.unwrap().success());
        let console = blocks(&page)
            .into_iter()
            .filter(|(label, _)| *label == "console");
        for (command, expected) in console.flat_map(|(_, block)| commands(&block)) {
            let script = format!(
                "exec 2>&1; set -e -o pipefail\n{}",
                command.replace("cargo run --release --", "whorl")
            );
            let mut shell = std::process::Command::new("bash");
            let output = shell
                .args(["-c", &script])
                .current_dir(&directory)
                .env("PATH", &path)
                .output()
                .unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            let mut lines = printed.lines();
            let mut patterns = expected
                .iter()
                .filter(|pattern| !["", "..."].contains(&pattern.trim()));
            let missing = patterns.find(|pattern| !lines.any(|line| matches(pattern, line)));
            if missing.is_some()
                || output.status.success() == expected.iter().any(|line| line.starts_with("error:"))
            {
                failures.push(format!(
                    "{name}: $ {command}\n{}, missing line: {missing:?}\n{printed}",
                    output.status
                ));
                break;
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_block_has_a_label_and_rust_blocks_are_doctests() {
    let sources = files_under(&repository().join("crates"), "rs", true);
    let sources: String = sources
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    for (name, page) in pages() {
        for (label, _) in blocks(&page) {
            assert!(!label.is_empty(), "{name} has a block without a label");
            let included = sources.contains(&format!("../{name}\")]"));
            assert!(
                included || !label.starts_with("rust"),
                "no doctest includes {name}"
            );
        }
    }
}

#[test]
fn links_lead_to_files_and_headings() {
    for (name, page) in pages() {
        let prose: String = page.split('`').step_by(2).collect();
        let links = prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let mut path = repository().join(&name);
            if !file.is_empty() {
                path.set_file_name(file);
            }
            let is_there = path.exists()
                && (anchor.is_empty()
                    || has_heading(&std::fs::read_to_string(path).unwrap(), anchor));
            assert!(is_there, "{name} links to {link}, which is missing");
        }
    }
}

fn has_heading(page: &str, anchor: &str) -> bool {
    let mut headings = page.lines().filter_map(|line| line.strip_prefix('#'));
    headings.any(|heading| {
        let words = heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "") == anchor
    })
}
