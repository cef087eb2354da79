//! The TFHE-rs process; `tfhe-rs/src/main.rs` says what it answers.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Result;
use crate::turns::Task;

pub struct Peer(RefCell<(Child, BufReader<ChildStdout>)>);

impl Peer {
    /// Builds it first, if need be.
    pub fn start() -> Result<Self> {
        let mut child = Command::new(env!("CARGO"))
            .args(["run", "--release"])
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tfhe-rs"))
            // Huge pages, which whorl asks for by itself.
            .env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        Ok(Self(RefCell::new((child, answers))))
    }

    pub fn ask(&self, request: &str) -> Result<String> {
        let (child, answers) = &mut *self.0.borrow_mut();
        writeln!(child.stdin.as_mut().ok_or("no pipe")?, "{request}")?;
        let mut answer = String::new();
        if answers.read_line(&mut answer)? == 0 {
            return Err(format!("TFHE-rs stopped at `{request}`").into());
        }
        Ok(answer.trim_end().into())
    }

    pub fn task<'a>(&'a self, work: &'a str) -> Task<'a> {
        Box::new(move || Ok(self.ask(&format!("time {work}"))?.parse()?))
    }
}
