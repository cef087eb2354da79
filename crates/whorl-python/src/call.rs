//! Long calls: the GIL released, Ctrl-C honoured, progress reported.

use std::borrow::Borrow;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use whorl::Notice;

use crate::convert::{OrRaise, error};

/// How often a long call takes the GIL back to look for signals.
const INTERVAL: Duration = Duration::from_millis(40);
/// What a main thread has.
const STACK_BYTES: usize = 8 << 20;
const BUG: &str = "this is a bug in whorl; please report it";

/// Made by `whorl._options.options`.
#[pyclass(frozen, module = "whorl._native")]
pub struct Options {
    plain: whorl::Options,
    progress: Option<Arc<Py<PyAny>>>,
}

#[pymethods]
impl Options {
    #[new]
    fn new(
        threads: usize,
        memory_limit: Option<u64>,
        insecure: bool,
        progress: Option<Py<PyAny>>,
        small_key: bool,
        repeatable: bool,
    ) -> Self {
        let mut plain = whorl::Options::new()
            .threads(threads)
            .insecure(insecure)
            .small_key(small_key)
            .repeatable(repeatable);
        if let Some(bytes) = memory_limit {
            plain = plain.memory_limit(bytes);
        }
        Self {
            plain,
            progress: progress.map(Arc::new),
        }
    }
}

impl Options {
    /// Runs `work` without the GIL. Whenever it reports progress, a signal or an exception from the
    /// user's callback cancels it, and is raised in place of its result.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&whorl::Options) -> whorl::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, interruption) = self.watched();
        let (options, notices) = collecting(options);
        let result = released(py, || work(&options));
        let interruption = interruption
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take();
        if let Some(interruption) = interruption {
            return Err(interruption);
        }
        warn(py, notices.try_iter())?;
        result
    }

    /// For work that seldom reports progress and has no effect but its result: it runs on a thread of its own,
    /// which a signal or an exception from the user's callback leaves to finish unheard.
    pub fn run_abandonable<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&whorl::Options) -> whorl::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        enum Event<T> {
            Progress(whorl::Progress),
            Done(whorl::Result<T>),
        }

        let (sender, events) = mpsc::channel();
        let reporter = sender.clone();
        let (options, notices) = collecting(self.plain.clone());
        let options =
            options.on_progress(
                move |progress| match reporter.send(Event::Progress(progress)) {
                    Ok(()) => ControlFlow::Continue(()),
                    Err(_) => ControlFlow::Break(()),
                },
            );
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || drop(sender.send(Event::Done(work(&options)))));
        thread.map_err(|failure| error("Io", format_args!("cannot start a thread: {failure}")))?;

        let callback = self.progress.clone();
        let value = py.detach(move || {
            loop {
                match events.recv_timeout(INTERVAL) {
                    Ok(Event::Done(result)) => return result.or_raise(),
                    Ok(Event::Progress(progress)) => report(callback.as_deref(), progress)?,
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                    Err(RecvTimeoutError::Disconnected) => return Err(error("Bug", BUG)),
                }
            }
        })?;
        warn(py, notices.try_iter())?;
        Ok(value)
    }

    fn watched(&self) -> (whorl::Options, Arc<Mutex<Option<PyErr>>>) {
        let interruption = Arc::new(Mutex::new(None));
        let callback = self.progress.clone();
        let slot = Arc::clone(&interruption);
        let last = Mutex::new(Instant::now());
        let hook = move |progress: whorl::Progress| {
            let mut last = last.lock().unwrap_or_else(PoisonError::into_inner);
            if last.elapsed() < INTERVAL && (progress.total == 0 || progress.done < progress.total)
            {
                return ControlFlow::Continue(());
            }
            let outcome = report(callback.as_deref(), progress);
            *last = Instant::now();
            let Err(failure) = outcome else {
                return ControlFlow::Continue(());
            };
            *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure);
            ControlFlow::Break(())
        };
        (self.plain.clone().on_progress(hook), interruption)
    }
}

/// Looks for signals, and tells the user's callback.
fn report(callback: Option<&Py<PyAny>>, progress: whorl::Progress) -> PyResult<()> {
    Python::attach(|py| {
        py.check_signals()?;
        if let Some(callback) = callback {
            callback.call1(py, (progress.stage, progress.done, progress.total))?;
        }
        Ok(())
    })
}

/// Options whose notices wait in a queue, to be raised once the call is back on Python's thread.
fn collecting(options: whorl::Options) -> (whorl::Options, mpsc::Receiver<Notice>) {
    let (sender, receiver) = mpsc::channel();
    let options = options.on_notice(move |notice| drop(sender.send(notice.clone())));
    (options, receiver)
}

/// Raises each notice as a `whorl.Warning`, which points at the user's own line.
pub fn warn(
    py: Python<'_>,
    notices: impl IntoIterator<Item = impl Borrow<Notice>>,
) -> PyResult<()> {
    for notice in notices {
        py.import("whorl._errors")?
            .call_method1("warn", (notice.borrow().to_string(),))?;
    }
    Ok(())
}

/// Runs short `work` without the GIL.
pub fn released<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> whorl::Result<T> + Send,
) -> PyResult<T> {
    py.detach(|| catch_unwind(AssertUnwindSafe(work)))
        .map_err(|_| error("Bug", BUG))?
        .or_raise()
}

/// Declares a frozen class around a stored type, with `save`, `load`, `to_bytes` and `from_bytes` and then
/// the given methods. `whorl._stored.Stored` wraps such a class for users.
macro_rules! stored_class {
    ($class:ident($inner:ty) { $($methods:tt)* }) => {
        #[pyclass(frozen, module = "whorl._native")]
        pub struct $class(pub $inner);

        #[pymethods]
        impl $class {
            fn save(&self, py: Python<'_>, path: std::path::PathBuf) -> PyResult<()> {
                $crate::call::released(py, || self.0.save(path))
            }

            #[staticmethod]
            fn load(py: Python<'_>, path: std::path::PathBuf) -> PyResult<Self> {
                $crate::call::released(py, || <$inner>::load(path).map(Self))
            }

            fn to_bytes<'py>(&self, py: Python<'py>) -> Bound<'py, pyo3::types::PyBytes> {
                pyo3::types::PyBytes::new(py, &py.detach(|| self.0.to_bytes()))
            }

            #[staticmethod]
            fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
                $crate::call::released(py, || <$inner>::from_bytes(bytes).map(Self))
            }

            $($methods)*
        }
    };
}
pub(crate) use stored_class;

/// Like [`stored_class`], with `key_id` and `params`. The latter gives the `Params` class that is in scope.
macro_rules! key_class {
    ($class:ident($inner:ty) { $($methods:tt)* }) => {
        $crate::call::stored_class!($class($inner) {
            fn key_id(&self) -> String {
                self.0.key_id().to_string()
            }

            fn params(&self) -> Params {
                Params(self.0.params().clone())
            }

            $($methods)*
        });
    };
}
pub(crate) use key_class;
