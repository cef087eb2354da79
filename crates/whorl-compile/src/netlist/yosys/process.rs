//! Running Yosys in a scratch folder, and reading what it says.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::netlist::{Error, MAX_BYTES, text};

/// The oldest release that is tested: Debian 12's.
const LEAST_VERSION: Version = (0, 23);
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Most runs take some tens of milliseconds.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const MAX_MESSAGE_CHARACTERS: usize = 400;

pub type Version = (u32, u32);

/// A temporary folder whose path is safe to write in a script.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let usual = std::env::temp_dir();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
        let is_safe = usual
            .to_str()
            .is_some_and(|path| path.chars().all(is_plain));
        let parent = match is_safe && usual.is_absolute() {
            true => usual,
            false => PathBuf::from("/tmp"),
        };
        tempfile::tempdir_in(parent).map(Self).map_err(failed)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Gives the new file's path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<String, Error> {
        let path = self.path(name);
        fs::write(&path, contents).map_err(failed)?;
        Ok(path)
    }

    /// Gives a safe path to a user's folder.
    pub fn link(&self, name: &str, folder: &Path) -> Result<String, Error> {
        #[cfg(unix)]
        use std::os::unix::fs::symlink;
        #[cfg(windows)]
        use std::os::windows::fs::symlink_dir as symlink;
        let path = self.path(name);
        symlink(std::path::absolute(folder).map_err(failed)?, &path).map_err(failed)?;
        Ok(path)
    }

    pub fn open(&self, name: &str) -> Result<File, Error> {
        File::open(self.path(name)).map_err(failed)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, Error> {
        let path = self.path(name);
        if fs::metadata(&path).map_err(failed)?.len() > MAX_BYTES as u64 {
            return Err(Error::new(
                "Yosys made more than 1 GiB of this design; split it, or give it as AIGER",
            ));
        }
        fs::read(path).map_err(failed)
    }

    pub fn read_text(&self, name: &str) -> Result<String, Error> {
        Ok(text::decode(&self.read(name)?).into_owned())
    }

    /// Refuses a Yosys that is too old. A build that states no version counts as the oldest allowed.
    pub fn yosys_version(&self) -> Result<Version, Error> {
        self.run(Command::new(yosys()).arg("-V"), TIME_LIMIT)?;
        let version = parse_version(&self.read_text("output")?).unwrap_or(LEAST_VERSION);
        if version < LEAST_VERSION {
            return Err(Error::new(format!(
                "this design needs Yosys {}.{} or later, and {}.{} is installed; upgrade it, or set \
                 WHORL_YOSYS to a newer one",
                LEAST_VERSION.0, LEAST_VERSION.1, version.0, version.1
            )));
        }
        Ok(version)
    }

    /// Runs a script, in `folder` if one is given.
    pub fn run_yosys(&self, script: &str, folder: Option<&Path>) -> Result<Log, Error> {
        let mut command = Command::new(yosys());
        command.args(["-q", "-s", &self.write("script.ys", script)?]);
        command.current_dir(folder.unwrap_or(self.0.path()));
        let status = self.run(&mut command, TIME_LIMIT)?;
        let text = self.read_text("log")?;
        Ok(Log { status, text })
    }

    /// Runs a program, whose streams go to the files `output` and `log`.
    pub fn run(&self, command: &mut Command, limit: Duration) -> Result<ExitStatus, Error> {
        // Yosys would otherwise rewrite its history file in the user's home.
        command.env("HOME", self.0.path());
        command.stdin(Stdio::null());
        command.stdout(File::create(self.path("output")).map_err(failed)?);
        command.stderr(File::create(self.path("log")).map_err(failed)?);
        let mut child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::new(
                "this design needs Yosys, which was not found; install it (`apt install yosys` or \
                 `brew install yosys`), or set WHORL_YOSYS to its path",
            ),
            _ => failed(error),
        })?;
        let start = Instant::now();
        loop {
            if let Some(status) = child.try_wait().map_err(failed)? {
                return Ok(status);
            }
            if start.elapsed() > limit {
                child.kill().and_then(|()| child.wait()).map_err(failed)?;
                return Err(Error::new(format!(
                    "Yosys did not finish in {} seconds; synthesise the design yourself and give \
                     its netlist",
                    limit.as_secs()
                )));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

pub fn failed(error: io::Error) -> Error {
    Error::new(format!("Yosys could not be run: {error}"))
}

pub fn yosys() -> OsString {
    match std::env::var_os("WHORL_YOSYS") {
        Some(path) if Path::new(&path).components().count() > 1 => {
            std::path::absolute(&path).map_or(path, Into::into)
        }
        Some(name) if !name.is_empty() => name,
        _ => "yosys".into(),
    }
}

/// From a line such as `Yosys 0.69+12 (git sha1 ...)`.
fn parse_version(text: &str) -> Option<Version> {
    let (_, version) = text.split_once("Yosys ")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// How a run of Yosys ended.
pub struct Log {
    status: ExitStatus,
    pub text: String,
}

/// A line of the form `[FILE:LINE: ]Warning: TEXT`, or the same with `ERROR`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Message {
    pub file: String,
    pub line: u32,
    pub text: String,
}

impl Log {
    fn messages<'a>(&'a self, label: &'a str) -> impl Iterator<Item = Message> + 'a {
        self.text.lines().filter_map(move |line| {
            let (place, text) = line.split_once(label)?;
            let place = place.trim_end_matches([':', ' ']);
            let (file, line) = place.rsplit_once(':').unwrap_or((place, ""));
            let printable = text.chars().filter(|c| !c.is_control());
            let text: String = printable.take(MAX_MESSAGE_CHARACTERS).collect();
            Some(Message {
                file: file.to_owned(),
                line: line.parse().unwrap_or(0),
                // Yosys puts a backslash before each of the author's names.
                text: text.replace("`\\", "`").replace("$abstract\\", ""),
            })
        })
    }

    pub fn error(&self) -> Option<Message> {
        if self.status.success() {
            return None;
        }
        Some(self.messages("ERROR: ").next().unwrap_or_else(|| Message {
            file: String::new(),
            line: 0,
            text: format!(
                "it failed ({}); look for a module that contains itself",
                self.status
            ),
        }))
    }

    /// The warnings of a run that succeeded.
    pub fn checked(&self) -> Result<Vec<Message>, Error> {
        match self.error() {
            Some(message) => Err(message.refusal()),
            None => Ok(self.messages("Warning: ").collect()),
        }
    }
}

impl Message {
    pub fn refusal(&self) -> Error {
        self.with_opening("Yosys refuses the design")
    }

    pub fn warning(&self) -> Error {
        self.with_opening("Yosys warns")
    }

    fn with_opening(&self, opening: &str) -> Error {
        Error {
            file: self.file.clone(),
            ..Error::at(self.line, format!("{opening}: {}", self.text))
        }
    }
}

#[test]
fn versions_are_read_from_any_build() {
    assert_eq!(parse_version("Yosys 0.9 (git sha1 1979e0b)"), Some((0, 9)));
    assert_eq!(parse_version("Yosys 0.69+ (git sha1 9f)"), Some((0, 69)));
    assert_eq!(parse_version("Yosys 1.2+345\n"), Some((1, 2)));
    assert_eq!(parse_version("something else"), None);
}
