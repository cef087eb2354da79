//! A directory to run the command in.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const WHORL: &str = env!("CARGO_BIN_EXE_whorl");

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .into()
}

/// It starts with a copy of the example adder, `add8.blif`.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        std::fs::copy(
            repository().join("examples/add8.blif"),
            sandbox.path("add8.blif"),
        )
        .unwrap();
        sandbox
    }

    /// With quick, insecure keys in `keys/`.
    pub fn with_toy_keys() -> Self {
        let sandbox = Self::new();
        sandbox.ok("keygen --params toy --insecure --out keys");
        sandbox
    }

    /// With the files that the first release wrote for these schemes.
    pub fn with_samples(schemes: &[&str]) -> Self {
        Self::with_samples_of("v1", schemes)
    }

    /// With the files in these folders of a release's samples.
    pub fn with_samples_of(release: &str, schemes: &[&str]) -> Self {
        let sandbox = Self::new();
        let samples = repository().join("crates/whorl/samples").join(release);
        for file in schemes
            .iter()
            .flat_map(|scheme| samples.join(scheme).read_dir().unwrap())
            .map(Result::unwrap)
        {
            std::fs::copy(file.path(), sandbox.0.path().join(file.file_name())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(WHORL);
        command
            .args(line.split_whitespace())
            .env_remove("WHORL_PASSPHRASE")
            .current_dir(self.0.path());
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        succeed(&mut self.command(line))
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// The command must end with `status`, name each of `causes`, print no result and leave no new file.
    #[track_caller]
    pub fn refuses(&self, status: i32, line: &str, causes: &[&str]) {
        let files = || std::fs::read_dir(self.0.path()).unwrap().count();
        let before = files();
        let Output {
            status: found,
            stdout,
            stderr,
        } = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&stderr);
        assert_eq!(found.code(), Some(status), "{line}: {message}");
        assert!(
            causes.iter().all(|cause| message.contains(cause)),
            "{line}: {message}"
        );
        assert!(
            !message.contains("panicked") && stdout.is_empty(),
            "{line}: {message}"
        );
        assert_eq!(files(), before, "{line}");
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
