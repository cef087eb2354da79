//! The server's log. Lines hold users' names, routes and circuits' names: never a token, a URL or a body.

use std::fmt::Display;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

/// Past this many waiting lines, more are dropped. A log that nobody reads must not stop the server.
const BACKLOG: usize = 4096;
const TIME_TO_FLUSH: Duration = Duration::from_millis(200);

enum Entry {
    Line(String),
    Flush(SyncSender<()>),
}

pub struct Log(SyncSender<Entry>);

impl Log {
    /// `write` gets each line, on a thread of its own.
    pub fn new(write: impl Fn(&str) + Send + 'static) -> std::io::Result<Self> {
        let (sender, entries): (_, Receiver<Entry>) = mpsc::sync_channel(BACKLOG);
        std::thread::Builder::new()
            .name("whorl-log".into())
            .spawn(move || {
                for entry in entries {
                    match entry {
                        Entry::Line(line) => write(&line),
                        Entry::Flush(done) => drop(done),
                    }
                }
            })?;
        Ok(Self(sender))
    }

    pub fn say(&self, line: impl Display) {
        let _ = self.0.try_send(Entry::Line(line.to_string()));
    }

    /// Waits a moment for the lines so far to be written.
    pub fn flush(&self) {
        let (done, flushed) = mpsc::sync_channel(0);
        let _ = self.0.try_send(Entry::Flush(done));
        let _ = flushed.recv_timeout(TIME_TO_FLUSH);
    }
}
