//! The threads: workers that run batches for any run of the pool, and each run's caller, which feeds it.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::board::Board;
use super::plan::Plan;
use super::policy::{Assignment, Policy, Run};
use super::{Batch, Engine, Error, Options, Rows, Snapshot, Status, Task, Terms};
use crate::program::Program;

/// Threads that serve any number of runs at once. Runs with the same engine share their batches.
///
/// The workers start with the first run and end with the pool. A pool of one thread starts none: the
/// callers then do the work, as they also do on a system that cannot start threads.
pub struct Pool<E: Engine> {
    shared: Arc<Shared<E>>,
    options: Options,
    /// The process that the workers belong to.
    process: u32,
}

struct Shared<E: Engine> {
    state: Mutex<State<E>>,
    wake_worker: Condvar,
    wake_callers: Condvar,
}

struct State<E: Engine> {
    policy: Policy<E::Wire, Context<E>>,
    runs_begun: u64,
    /// `None` until they are started.
    workers: Option<Vec<JoinHandle<()>>>,
    /// For whichever caller is at work.
    callers_scratch: Option<EngineScratch<E>>,
    closed: bool,
}

/// What a thread needs to work for a run.
struct Context<E> {
    program: Arc<Program>,
    engine: Arc<E>,
    failure: Option<String>,
}

/// A thread's buffers, and the engine that they were made for.
struct EngineScratch<E: Engine> {
    engine: Weak<E>,
    scratch: E::Scratch,
}

type Guard<'a, E> = MutexGuard<'a, State<E>>;

impl<E: Engine> Pool<E> {
    pub fn new(options: Options) -> Self {
        let state = State {
            policy: Policy::new(options.threads.get()),
            runs_begun: 0,
            workers: None,
            callers_scratch: None,
            closed: false,
        };
        let shared = Shared {
            state: Mutex::new(state),
            wake_worker: Condvar::new(),
            wake_callers: Condvar::new(),
        };
        Self {
            shared: Arc::new(shared),
            options,
            process: std::process::id(),
        }
    }

    pub fn options(&self) -> Options {
        self.options
    }

    /// A fork copies the pool but not its threads, so the child must not touch it.
    fn is_inherited(&self) -> bool {
        self.process != std::process::id()
    }

    /// Runs the program on every row that `rows` gives, after those that `resume` holds.
    pub fn run_rows<R: Rows<E::Wire> + ?Sized>(
        &self,
        program: &Arc<Program>,
        engine: &Arc<E>,
        resume: Snapshot<E::Wire>,
        rows: &mut R,
    ) -> Result<(), R::Error> {
        if self.is_inherited() {
            return Self::new(self.options).run_rows(program, engine, resume, rows);
        }
        let program = match program.in_pieces() {
            Cow::Borrowed(_) => program.clone(),
            Cow::Owned(pieces) => Arc::new(pieces),
        };
        let board = Board::new(Plan::new(&program, engine.costs()), self.options, resume)?;
        let mut state = self.shared.lock();
        state.runs_begun += 1;
        let id = state.runs_begun;
        state.policy.add(Run {
            id,
            engine_id: Arc::as_ptr(engine).addr(),
            max_helpers: engine.max_helpers(),
            // Until there is no more to read, so that the first batches are full.
            stopped: true,
            board,
            context: Context {
                program: program.clone(),
                engine: engine.clone(),
                failure: None,
            },
        });
        drop(state);
        let caller = Caller {
            pool: self,
            id,
            program: &program,
            engine,
        };
        caller.feed(rows)
    }

    /// Starts the workers if that has not been tried. Tells whether there are any.
    fn start_workers(&self, state: &mut State<E>) -> bool {
        let threads = self.options.threads.get();
        let workers = state.workers.get_or_insert_with(|| {
            let spawn = |_| {
                let shared = self.shared.clone();
                let worker = thread::Builder::new().name("whorl-worker".into());
                worker.spawn(move || shared.serve()).ok()
            };
            let count = if threads == 1 { 0 } else { threads };
            (0..count).map_while(spawn).collect()
        });
        !workers.is_empty()
    }
}

impl<E: Engine> Drop for Pool<E> {
    fn drop(&mut self) {
        if self.is_inherited() {
            return;
        }
        let mut state = self.shared.lock();
        state.closed = true;
        let workers = state.workers.take();
        drop(state);
        self.shared.wake_worker.notify_all();
        for worker in workers.into_iter().flatten() {
            // A worker catches its engine's panics, and has nothing else to report.
            let _ = worker.join();
        }
    }
}

/// One run, on the thread that asked for it. However that thread leaves, the run leaves the pool.
struct Caller<'a, E: Engine> {
    pool: &'a Pool<E>,
    id: u64,
    program: &'a Program,
    engine: &'a E,
}

impl<E: Engine> Caller<'_, E> {
    fn with_board<T>(&self, action: impl FnOnce(&mut Board<E::Wire>) -> T) -> T {
        action(&mut self.pool.shared.lock().policy.run(self.id).board)
    }

    fn tick<R: Rows<E::Wire> + ?Sized>(&self, rows: &mut R) -> Result<(), R::Error> {
        rows.tick(&Status {
            bootstraps_done: self.with_board(|board| board.bootstraps_done()),
            snapshot: &|| self.with_board(|board| board.snapshot()),
        })
    }

    fn feed<R: Rows<E::Wire> + ?Sized>(&self, rows: &mut R) -> Result<(), R::Error> {
        let (shared, tick) = (&*self.pool.shared, self.pool.options.tick);
        self.tick(rows)?;
        let mut last_tick = Instant::now();
        loop {
            if last_tick.elapsed() >= tick {
                self.tick(rows)?;
                last_tick = Instant::now();
            }
            let mut state = shared.lock();
            let run = state.policy.run(self.id);
            if let Some(failure) = run.context.failure.take() {
                return Err(Error::Worker(failure).into());
            } else if run.board.wants_row() {
                drop(state);
                match rows.read()? {
                    Some(inputs) => self.with_board(|board| board.add_row(inputs))?,
                    None => self.with_board(Board::end_input),
                }
                shared.wake_worker.notify_one();
            } else if let Some(wires) = run.board.pop_finished_row() {
                drop(state);
                shared.wake_worker.notify_one();
                rows.write(self.outputs(&wires).map_err(Error::Worker)?)?;
            } else if run.board.is_finished() {
                drop(state);
                return self.tick(rows);
            } else {
                if std::mem::take(&mut run.stopped) {
                    shared.wake_worker.notify_one();
                }
                if !self.pool.start_workers(&mut state)
                    && let Some(assignment) = state.policy.take()
                {
                    let mut scratch = state.callers_scratch.take();
                    state = shared.perform(state, assignment, &mut scratch);
                    state.callers_scratch = scratch;
                    shared.wake_callers.notify_all();
                } else {
                    let until_tick = tick.saturating_sub(last_tick.elapsed());
                    drop(shared.wake_callers.wait_timeout(state, until_tick));
                }
            }
        }
    }

    /// An output that is a lone wire, as a control or a row always is, passes through as it is.
    fn outputs(&self, wires: &[Arc<E::Wire>]) -> Result<Vec<Arc<E::Wire>>, String> {
        let outputs = || Terms::of_each(self.program.outputs(), wires);
        let sums: Vec<_> = outputs()
            .filter(|terms| terms.lone_wire().is_none())
            .collect();
        let mut values = self.engine.sums(&sums)?.into_iter().map(Arc::new);
        let value = |terms: Terms<'_, _>| terms.lone_wire().cloned().or_else(|| values.next());
        let outputs: Option<Vec<_>> = outputs().map(value).collect();
        outputs.ok_or_else(|| "the engine gave too few sums".into())
    }
}

impl<E: Engine> Drop for Caller<'_, E> {
    fn drop(&mut self) {
        let shared = &self.pool.shared;
        let mut state = shared.lock();
        state.policy.run(self.id).stopped = true;
        while state.policy.run(self.id).board.running() > 0 {
            state = shared
                .wake_callers
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        let run = state.policy.remove(self.id);
        // Its wires are freed outside the lock.
        drop(state);
        drop(run);
    }
}

impl<E: Engine> Shared<E> {
    fn lock(&self) -> Guard<'_, E> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A worker's life.
    fn serve(&self) {
        let mut scratch = None;
        let mut state = self.lock();
        while !state.closed {
            state = match state.policy.take() {
                Some(assignment) => self.perform(state, assignment, &mut scratch),
                None => self
                    .wake_worker
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner),
            };
        }
    }

    /// Runs an assignment outside the lock, and records what came of it.
    fn perform<'a>(
        &'a self,
        mut state: Guard<'a, E>,
        assignment: Assignment,
        scratch: &mut Option<EngineScratch<E>>,
    ) -> Guard<'a, E> {
        let engine = state
            .policy
            .run(assignment.places[0].0)
            .context
            .engine
            .clone();
        let mut tasks = Vec::with_capacity(assignment.places.len());
        for &(id, place) in &assignment.places {
            let run = state.policy.run(id);
            tasks.push(OwnedTask {
                program: run.context.program.clone(),
                node: place.node,
                operands: run.board.operands(place),
                dither: run.board.dither(place),
            });
        }
        let is_work_left = state.policy.has_work();
        drop(state);
        if is_work_left {
            self.wake_worker.notify_one();
        }

        let compute = || compute(engine, scratch, &assignment, tasks);
        let outcome = catch_unwind(AssertUnwindSafe(compute)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
            let text = text.or_else(|| panic.downcast_ref::<String>().cloned());
            Err(text.unwrap_or_else(|| "it panicked".into()))
        });

        let mut state = self.lock();
        let failure = outcome.as_ref().err().cloned();
        state.policy.finish(&assignment, outcome.ok());
        let mut concerns_a_caller = false;
        for &(id, _) in &assignment.places {
            let run = state.policy.run(id);
            if run.context.failure.is_none() {
                run.context.failure.clone_from(&failure);
            }
            concerns_a_caller |=
                run.stopped || run.board.wants_row() || run.board.has_finished_row();
        }
        if concerns_a_caller {
            self.wake_callers.notify_all();
        }
        state
    }
}

/// A task that needs nothing under the lock.
struct OwnedTask<W> {
    program: Arc<Program>,
    node: usize,
    operands: Vec<Arc<W>>,
    dither: u64,
}

/// The buffers are put back only if all goes well, since a failure may leave them in any state.
fn compute<E: Engine>(
    engine: Arc<E>,
    kept: &mut Option<EngineScratch<E>>,
    assignment: &Assignment,
    tasks: Vec<OwnedTask<E::Wire>>,
) -> Result<Vec<E::Wire>, String> {
    let suitable = kept
        .take()
        .filter(|kept| kept.engine.as_ptr() == Arc::as_ptr(&engine));
    let mut scratch = suitable.map_or_else(|| engine.scratch(), |kept| kept.scratch);
    let batch = Batch {
        operation: assignment.operation,
        tasks: tasks
            .iter()
            .map(|task| Task {
                program: &task.program,
                node: &task.program.nodes()[task.node],
                operands: &task.operands,
                dither: task.dither,
            })
            .collect(),
        helpers: assignment.helpers,
    };
    let outputs = engine.run(&mut scratch, &batch)?;
    let expected: usize = batch.tasks.iter().map(|task| task.node.outputs()).sum();
    if outputs.len() != expected {
        return Err(format!(
            "a batch gave {} outputs, not {expected}",
            outputs.len()
        ));
    }
    let engine = Arc::downgrade(&engine);
    *kept = Some(EngineScratch { engine, scratch });
    Ok(outputs)
}
