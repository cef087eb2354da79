//! Jobs: their progress and results, and each user's list of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tempfile::TempPath;
use tokio::sync::{Semaphore, watch};
use whorl::Progress;
use whorl_protocol::{Code, JobInfo, JobState, KeyHash};

use crate::config::Limits;
use crate::support::{Outcome, lock};
use crate::users::User;

/// A job that is over is forgotten after this long, or once its user has this many newer ones that are over.
const KEPT_FOR: Duration = Duration::from_secs(3600);
const MAX_KEPT: usize = 1024;
/// One user's jobs that run at once: enough to fill the batches of many threads.
const MAX_RUNNING: usize = 128;
/// How long a stopping server waits for a new result to be fetched.
const TIME_TO_FETCH: Duration = Duration::from_secs(2);

pub struct Job {
    pub id: String,
    pub user: User,
    pub circuit: String,
    key: KeyHash,
    predicted_seconds: f64,
    abandon_after: Option<Duration>,
    accepted: Instant,
    status: watch::Sender<Status>,
}

struct Status {
    state: JobState,
    stage: &'static str,
    done: u64,
    total: u64,
    last_asked: Instant,
    is_cancelled: bool,
    is_fetched: bool,
    end: Option<(Instant, Outcome<Arc<TempPath>>)>,
}

impl Job {
    pub fn new(
        user: User,
        circuit: &str,
        key: KeyHash,
        predicted_seconds: f64,
        abandon_after: Option<Duration>,
    ) -> Outcome<Self> {
        let mut id = [0; 16];
        getrandom::fill(&mut id).map_err(|cause| Code::Internal.because(cause))?;
        let status = Status {
            state: JobState::Queued,
            stage: "queued",
            done: 0,
            total: 0,
            last_asked: Instant::now(),
            is_cancelled: false,
            is_fetched: false,
            end: None,
        };
        Ok(Self {
            id: format!("{:032x}", u128::from_le_bytes(id)),
            user,
            circuit: circuit.into(),
            key,
            predicted_seconds,
            abandon_after,
            accepted: Instant::now(),
            status: watch::Sender::new(status),
        })
    }

    /// A change that nobody waits for.
    fn note(&self, change: impl FnOnce(&mut Status)) {
        self.status.send_if_modified(|status| {
            change(status);
            false
        });
    }

    async fn until(&self, condition: impl FnMut(&Status) -> bool) {
        // The sender is this job's own, so the channel cannot close.
        let _ = self.status.subscribe().wait_for(condition).await;
    }

    pub fn info(&self) -> JobInfo {
        let status = self.status.borrow();
        let until = status
            .end
            .as_ref()
            .map_or_else(Instant::now, |&(end, _)| end);
        JobInfo {
            id: self.id.clone(),
            circuit: self.circuit.clone(),
            key: self.key.clone(),
            state: status.state,
            stage: status.stage.into(),
            done: status.done,
            total: status.total,
            predicted_seconds: self.predicted_seconds,
            seconds: (until - self.accepted).as_secs_f64(),
            error: status
                .end
                .as_ref()
                .and_then(|(_, outcome)| outcome.clone().err()),
        }
    }

    pub fn state(&self) -> JobState {
        self.status.borrow().state
    }

    /// Notes that its client is still there.
    pub fn touch(&self) {
        self.note(|status| status.last_asked = Instant::now());
    }

    pub fn advance(&self, progress: Progress) {
        self.note(|status| {
            status.state = JobState::Running;
            (status.stage, status.done, status.total) =
                (progress.stage, progress.done, progress.total);
        });
    }

    pub fn cancel(&self) {
        self.status.send_modify(|status| status.is_cancelled = true);
    }

    pub fn is_cancelled(&self) -> bool {
        self.status.borrow().is_cancelled
    }

    pub async fn cancelled(&self) {
        self.until(|status| status.is_cancelled).await;
    }

    pub fn finish(&self, outcome: Outcome<TempPath>) {
        self.status.send_modify(|status| {
            status.state = if outcome.is_ok() {
                JobState::Done
            } else {
                JobState::Failed
            };
            status.end = Some((Instant::now(), outcome.map(Arc::new)));
        });
    }

    pub async fn over(&self) {
        self.until(|status| status.state.is_over()).await;
    }

    /// The result's file, which lasts while it is held.
    pub fn result(&self) -> Outcome<Arc<TempPath>> {
        self.note(|status| status.is_fetched = status.end.is_some());
        match &self.status.borrow().end {
            Some((_, outcome)) => outcome.clone(),
            None => Err(Code::NotDone.because("the job is not over yet")),
        }
    }

    fn is_expired(&self) -> bool {
        let status = self.status.borrow();
        let is_old = status
            .end
            .as_ref()
            .is_some_and(|(end, _)| end.elapsed() > KEPT_FOR);
        let patience = self.abandon_after.unwrap_or(Duration::MAX);
        is_old || status.last_asked.elapsed() > patience
    }

    /// Whether a stopping server should wait for it.
    fn is_wanted(&self) -> bool {
        let status = self.status.borrow();
        let is_fresh =
            |(end, _): &(Instant, _)| !status.is_fetched && end.elapsed() < TIME_TO_FETCH;
        status.end.as_ref().is_none_or(is_fresh)
    }
}

pub struct Jobs {
    limits: Limits,
    users: Mutex<HashMap<User, Queue>>,
}

struct Queue {
    /// The oldest first.
    jobs: Vec<Arc<Job>>,
    running: Arc<Semaphore>,
}

impl Queue {
    fn new() -> Self {
        Self {
            jobs: Vec::new(),
            running: Arc::new(Semaphore::new(MAX_RUNNING)),
        }
    }

    fn check_room(&self, seconds: f64, limits: &Limits) -> Outcome<()> {
        let unfinished = || self.jobs.iter().filter(|job| !job.state().is_over());
        let backlog: f64 = unfinished().map(|job| job.predicted_seconds).sum();
        if seconds > limits.seconds {
            Err(Code::TooLong.because(format_args!(
                "the run would take about {seconds:.2} s, above the limit of {} s (--max-seconds)",
                limits.seconds
            )))
        } else if unfinished().count() >= limits.queue as usize {
            Err(Code::Busy.because(format_args!(
                "your unfinished jobs have reached the limit of {} (--max-queue); try again later",
                limits.queue
            )))
        } else if backlog + seconds > limits.seconds {
            Err(Code::Busy.because(format_args!(
                "your unfinished jobs would take about {:.2} s, above the limit of {} s (--max-seconds); \
                 try again later",
                backlog + seconds,
                limits.seconds
            )))
        } else {
            Ok(())
        }
    }

    fn forget_oldest(&mut self) {
        let over = self.jobs.iter().filter(|job| job.state().is_over()).count();
        let mut surplus = over.saturating_sub(MAX_KEPT);
        self.jobs.retain(|job| {
            let goes = surplus > 0 && job.state().is_over();
            surplus -= usize::from(goes);
            !goes
        });
    }
}

impl Jobs {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            users: Mutex::default(),
        }
    }

    fn with_queue<T>(&self, user: &User, action: impl FnOnce(&mut Queue) -> T) -> T {
        action(
            lock(&self.users)
                .entry(user.clone())
                .or_insert_with(Queue::new),
        )
    }

    /// Refuses now, before its inputs are read, a job that [`Self::add`] would refuse.
    pub fn check_room(&self, user: &User, seconds: f64) -> Outcome<()> {
        self.with_queue(user, |queue| queue.check_room(seconds, &self.limits))
    }

    /// Gives the places among which the job must wait for one before it runs.
    pub fn add(&self, job: &Arc<Job>) -> Outcome<Arc<Semaphore>> {
        self.with_queue(&job.user, |queue| {
            queue.check_room(job.predicted_seconds, &self.limits)?;
            queue.forget_oldest();
            queue.jobs.push(job.clone());
            Ok(queue.running.clone())
        })
    }

    /// Another user's job is answered exactly as one that never was.
    pub fn get(&self, user: &User, id: &str) -> Outcome<Arc<Job>> {
        let job = self.with_queue(user, |queue| {
            queue.jobs.iter().find(|job| job.id == id).cloned()
        });
        job.ok_or_else(|| {
            Code::NoJob.because(
                "you have no such job: it was deleted, it expired, or the server was restarted",
            )
        })
    }

    pub fn list(&self, user: &User) -> Vec<JobInfo> {
        self.with_queue(user, |queue| {
            queue.jobs.iter().map(|job| job.info()).collect()
        })
    }

    /// Cancels the job and forgets it.
    pub fn remove(&self, job: &Job) {
        job.cancel();
        self.with_queue(&job.user, |queue| {
            queue.jobs.retain(|other| other.id != job.id)
        });
    }

    fn all(&self) -> Vec<Arc<Job>> {
        let users = lock(&self.users);
        users
            .values()
            .flat_map(|queue| queue.jobs.iter().cloned())
            .collect()
    }

    /// Removes the jobs that are too old, or that their clients have abandoned.
    pub fn sweep(&self) {
        for job in self.all().iter().filter(|job| job.is_expired()) {
            self.remove(job);
        }
    }

    pub fn count(&self, state: JobState) -> usize {
        self.all().iter().filter(|job| job.state() == state).count()
    }

    /// Whether every job is over, and its client has had the time to fetch its result.
    pub fn are_settled(&self) -> bool {
        !self.all().iter().any(|job| job.is_wanted())
    }

    pub fn cancel_all(&self) {
        for job in self.all() {
            job.cancel();
        }
    }
}
