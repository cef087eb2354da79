//! What a caller may adjust about any long or large operation.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};
use std::io::Write;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use whorl_program::cancel::Cancel;

use crate::error::{Result, bail};
use crate::notice::Notice;

const DEFAULT_MEMORY_LIMIT: u64 = 8 << 30;
const MAX_THREADS: usize = 1024;
/// How often work that cannot count its steps asks the hook whether to stop.
const ASKING_INTERVAL: Duration = Duration::from_millis(50);
const SLOW_KERNELS: &str = "whorl was built without optimisation, which makes it tens of times slower: build with \
    --release, or set opt-level = 3 under [profile.dev.package.\"*\"] in your Cargo.toml";

type Hook = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;
type NoticeHook = dyn Fn(&Notice) + Send + Sync;

/// Threads, the memory limit, leave to use insecure sets, and the progress hook.
///
/// ```
/// let options = whorl::Options::new().threads(2).memory_limit(1 << 30);
/// ```
#[derive(Clone)]
pub struct Options {
    threads: usize,
    memory_limit: u64,
    insecure: bool,
    small_key: bool,
    repeatable: bool,
    hook: Option<Arc<Hook>>,
    notice_hook: Option<Arc<NoticeHook>>,
}

/// How far an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being counted, such as "bootstraps". The count restarts when this changes.
    pub stage: &'static str,
    /// The steps that are finished.
    pub done: u64,
    /// All steps of the stage; 0 if that is not known.
    pub total: u64,
}

impl Options {
    /// All cores, a memory limit of 8 GiB, secure sets only, and no hook.
    pub fn new() -> Self {
        Self {
            threads: 0,
            memory_limit: DEFAULT_MEMORY_LIMIT,
            insecure: false,
            small_key: false,
            repeatable: false,
            notice_hook: None,
            hook: None,
        }
    }

    /// Uses this many threads, up to 1,024; 0 means one for each core.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Refuses, before it starts, any operation that is predicted to need more bytes than this.
    #[must_use]
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self {
            memory_limit: bytes,
            ..self
        }
    }

    /// Allows making keys for parameter sets that are not secure, such as a paper's or a test's.
    #[must_use]
    pub fn insecure(self, insecure: bool) -> Self {
        Self { insecure, ..self }
    }

    /// Makes server keys in their small form: 11.6 MB in place of 38 MB under the `gate` preset. Such a key
    /// runs every circuit by gates, which is far slower for tables, shifts and products, and its results
    /// are not packed.
    #[must_use]
    pub fn small_key(self, small_key: bool) -> Self {
        Self { small_key, ..self }
    }

    /// Makes runs repeatable: the same circuit, inputs and server key then give the same bytes on any
    /// number of threads, under one release and one SIMD backend. Compile with this option too: circuits
    /// are then planned as for one thread.
    #[must_use]
    pub fn repeatable(self, repeatable: bool) -> Self {
        Self { repeatable, ..self }
    }

    /// Calls `hook` as work advances. If it returns `Break`, the operation stops soon after with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    #[must_use]
    pub fn on_progress(
        self,
        hook: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            hook: Some(Arc::new(hook)),
            ..self
        }
    }

    /// Calls `hook` with each note and warning. Without one, they are dropped.
    #[must_use]
    pub fn on_notice(self, hook: impl Fn(&Notice) + Send + Sync + 'static) -> Self {
        Self {
            notice_hook: Some(Arc::new(hook)),
            ..self
        }
    }

    #[allow(dead_code)]
    pub(crate) fn notify(&self, notice: Notice) {
        if let Some(hook) = &self.notice_hook {
            hook(&notice);
        }
    }

    /// The same without the hook, for the inner steps of an operation that reports its own progress.
    pub(crate) fn silent(&self) -> Self {
        Self {
            hook: None,
            ..self.clone()
        }
    }

    /// At least 1.
    pub(crate) fn thread_count(&self) -> usize {
        match self.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads.min(MAX_THREADS),
        }
    }

    /// The threads that a plan is made for. A repeatable run's plan must not depend on the machine.
    pub(crate) fn planning_threads(&self) -> usize {
        if self.repeatable {
            1
        } else {
            self.thread_count()
        }
    }

    pub(crate) fn wants_small_key(&self) -> bool {
        self.small_key
    }

    pub(crate) fn is_repeatable(&self) -> bool {
        self.repeatable
    }

    /// Lets the hook stop `work`, which has no steps to count. Work that is soon over never calls the hook.
    #[allow(dead_code)]
    pub(crate) fn cancellable<T>(
        &self,
        stage: &'static str,
        work: impl FnOnce(Cancel<'_>) -> Result<T>,
    ) -> Result<T> {
        let last_asked = Cell::new(Instant::now());
        let answer = RefCell::new(Ok(()));
        let should_stop = || {
            let mut answer = answer.borrow_mut();
            if answer.is_ok() && last_asked.get().elapsed() >= ASKING_INTERVAL {
                *answer = self.report(stage, 0, 0);
                last_asked.set(Instant::now());
            }
            answer.is_err()
        };
        let result = work(Cancel::new(&should_stop));
        answer.into_inner().and(result)
    }

    pub(crate) fn memory_bytes(&self) -> u64 {
        self.memory_limit
    }

    /// Refuses `what`, such as "the server key", if its predicted size is above the limit.
    pub(crate) fn check_memory(&self, what: impl Display, bytes: u64) -> Result<()> {
        if bytes > self.memory_limit {
            bail!(
                Limit,
                "{what} would need {} MiB of memory, above the limit of {} MiB; raise it with \
                 --memory-limit (the memory_limit option in Rust and Python)",
                bytes.div_ceil(1 << 20),
                self.memory_limit >> 20
            );
        }
        Ok(())
    }

    /// Refuses to make keys for the set `name` unless it is secure or the caller has said not to mind.
    pub(crate) fn check_secure(&self, name: &str, secure: bool) -> Result<()> {
        if !secure && !self.insecure {
            bail!(
                Insecure,
                "the parameter set {name:?} is not secure; to use it for tests or research, add \
                 --insecure (the insecure option in Rust and Python)"
            );
        }
        Ok(())
    }

    /// Tells the hook, and fails if it asks to stop. Call it on the caller's thread where possible:
    /// only there can Python see Ctrl-C.
    pub(crate) fn report(&self, stage: &'static str, done: u64, total: u64) -> Result<()> {
        // Every long operation comes through here.
        if !whorl_math::IS_OPTIMISED {
            self.warn_of_slow_kernels();
        }
        if self
            .hook
            .as_ref()
            .is_some_and(|hook| hook(Progress { stage, done, total }).is_break())
        {
            bail!(Cancelled, "cancelled");
        }
        Ok(())
    }

    /// Once in a process. Whoever forgot `--release` has seldom set a hook, so this warning alone is never dropped.
    fn warn_of_slow_kernels(&self) {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if HAS_WARNED.swap(true, Ordering::Relaxed) {
            return;
        }
        match &self.notice_hook {
            Some(hook) => hook(&Notice::warning(SLOW_KERNELS)),
            None => drop(writeln!(std::io::stderr(), "warning: {SLOW_KERNELS}")),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .field("insecure", &self.insecure)
            .field("small_key", &self.small_key)
            .field("repeatable", &self.repeatable)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn only_slow_kernels_are_warned_of_and_only_once() {
        let (sender, notices) = mpsc::channel();
        let options = Options::new().on_notice(move |notice| sender.send(notice.clone()).unwrap());
        options.report("making keys", 0, 1).unwrap();
        assert_eq!(notices.try_iter().count(), 0);
        options.warn_of_slow_kernels();
        options.warn_of_slow_kernels();
        let warnings: Vec<_> = notices.try_iter().collect();
        assert_eq!(warnings, [Notice::warning(SLOW_KERNELS)]);
    }
}
