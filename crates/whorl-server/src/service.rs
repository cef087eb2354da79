//! What the server does, apart from HTTP: it admits keys and jobs, and runs the jobs.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tempfile::TempPath;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use whorl::frontend::{KeyOutline, error};
use whorl::{Ciphertexts, Circuit, ErrorKind, FileInfo, Options};
use whorl_protocol::{Code, Failure, JobState, KeyHash};

use crate::circuits::{Circuits, Plan, Served, check_secure};
use crate::config::Config;
use crate::jobs::{Job, Jobs};
use crate::log::Log;
use crate::memory::{Lease, Memory, Need};
use crate::metrics::Metrics;
use crate::store::{Store, StoredKey};
use crate::support::{Outcome, blocking, bug, size};
use crate::users::{Tokens, User};

/// Each holds a file and a buffer.
const MAX_UPLOADS: usize = 64;

pub struct Service {
    pub config: Config,
    pub tokens: Option<Tokens>,
    /// The canonical path of [`Config::site`].
    pub site: Option<PathBuf>,
    pub circuits: Circuits,
    pub store: Store,
    pub memory: Arc<Memory>,
    pub jobs: Jobs,
    pub metrics: Metrics,
    pub log: Log,
    options: Options,
    uploads: Semaphore,
    /// A permit for each KiB of the inputs that are being read or that unfinished jobs hold.
    input_memory: Arc<Semaphore>,
    is_stopping: AtomicBool,
}

/// A job that is within the limits, and lacks only its inputs.
pub struct Order {
    user: User,
    served: Arc<Served>,
    key: StoredKey,
    plan: Plan,
}

impl Order {
    fn need(&self) -> Need {
        Need {
            key: self.key.bytes.saturating_add(self.plan.prepared_bytes),
            run: self.plan.run_bytes,
        }
    }
}

impl Service {
    pub fn new(config: Config, circuits: Vec<(String, Circuit)>, log: Log) -> whorl::Result<Self> {
        let limits = config.limits;
        let options = config.options.clone().memory_limit(limits.work_memory());
        let tokens = config.tokens.as_deref().map(Tokens::load).transpose()?;
        let site = config.site.as_ref().map(|folder| {
            folder
                .read_dir()
                .and_then(|_| folder.canonicalize())
                .map_err(|cause| {
                    error(
                        ErrorKind::Io,
                        format_args!("cannot serve the folder {}: {cause}", folder.display()),
                    )
                })
        });
        // The caller's hooks are not called from the server's threads.
        let options = options
            .on_progress(|_| ControlFlow::Continue(()))
            .on_notice(|_| ());
        let input_kib = (limits.input_memory() >> 10).min(u64::from(u32::MAX >> 3));
        Ok(Self {
            tokens,
            site: site.transpose()?,
            circuits: Circuits::new(circuits, &options, config.insecure)?,
            store: Store::open(&config.store, limits.keys)?,
            memory: Arc::new(Memory::new(limits.work_memory(), &options)),
            jobs: Jobs::new(limits),
            metrics: Metrics::default(),
            log,
            options,
            uploads: Semaphore::new(MAX_UPLOADS),
            input_memory: Arc::new(Semaphore::new(input_kib as usize)),
            is_stopping: AtomicBool::new(false),
            config,
        })
    }

    /// From now on no key or job is taken.
    pub fn begin_to_stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
    }

    pub fn check_open(&self) -> Outcome<()> {
        if self.is_stopping.load(Ordering::Relaxed) {
            return Err(Code::Stopping.because("the server is stopping"));
        }
        Ok(())
    }

    /// A place among the uploads, for as long as it is held.
    pub fn begin_upload(&self) -> Outcome<impl Sized + '_> {
        self.check_open()?;
        let busy = |_| {
            Code::Busy.because(format_args!(
                "{MAX_UPLOADS} keys are being uploaded; try again later"
            ))
        };
        self.uploads.try_acquire().map_err(busy)
    }

    /// Judges a key by its first bytes, before any reaches the disk.
    pub fn admit_key(&self, start: &[u8]) -> Outcome<KeyOutline> {
        refuse_secret(start)?;
        let key = KeyOutline::from_start(start, "the body")?;
        check_secure(&key, self.config.insecure)?;
        Ok(key)
    }

    /// Refuses a key of this many bytes that no job could use.
    pub fn check_key_fits(&self, key: &KeyOutline, file_bytes: u64) -> Outcome<()> {
        let key = file_bytes.saturating_add(key.prepared_bytes(None));
        self.check_fits("the key", Need { key, run: 0 })
    }

    fn check_fits(&self, what: &str, need: Need) -> Outcome<()> {
        if self.memory.can_hold(need) {
            return Ok(());
        }
        Err(Code::TooLarge.because(format_args!(
            "{what} would need {} of memory, and the server has {} for keys and runs (3/4 of --memory-limit)",
            size(need.key.saturating_add(need.run)),
            size(self.config.limits.work_memory())
        )))
    }

    /// Makes every check on a job that does not need its inputs.
    pub async fn order(
        self: &Arc<Self>,
        user: User,
        circuit: &str,
        hash: KeyHash,
    ) -> Outcome<Order> {
        self.check_open()?;
        let served = self.circuits.get(circuit)?;
        let (service, owner) = (self.clone(), user.clone());
        let key = blocking(move || service.store.get(&owner, &hash)).await?;
        let plan = self.circuits.plan(&served, &key.outline).await?;
        let mut order = Order {
            user,
            served,
            key,
            plan,
        };
        if !self.memory.can_hold(order.need()) {
            let by_gates = order.key.outline.without_circuit_bootstrap();
            order.plan = self.circuits.plan(&order.served, &by_gates).await?;
        }
        self.check_fits("the run with its key", order.need())?;
        self.jobs.check_room(&order.user, order.plan.seconds)?;
        Ok(order)
    }

    /// The most bytes of inputs that the order may bring.
    pub fn max_input_bytes(&self, order: &Order) -> u64 {
        let limits = &self.config.limits;
        let for_ports = order.key.outline.max_input_bytes(&order.served.info.inputs);
        for_ports.min(limits.input_bytes).min(limits.input_memory())
    }

    /// Room for this many bytes of inputs, for as long as it is held.
    pub fn reserve_input(&self, bytes: u64) -> Outcome<OwnedSemaphorePermit> {
        let kib = u32::try_from(bytes.div_ceil(1 << 10)).unwrap_or(u32::MAX);
        let permit = self.input_memory.clone().try_acquire_many_owned(kib);
        permit.map_err(|_| {
            Code::Busy.because("waiting inputs fill their share of the memory; try again later")
        })
    }

    /// Checks the inputs and queues the job, which then runs by itself.
    pub async fn submit(
        self: &Arc<Self>,
        order: Order,
        (body, room): (Vec<u8>, OwnedSemaphorePermit),
        abandon_after: Option<Duration>,
    ) -> Outcome<Arc<Job>> {
        let (order, inputs) = blocking(move || {
            let inputs = read_inputs(&body)?;
            order
                .key
                .outline
                .check_inputs(&order.served.info.inputs, &inputs)?;
            Ok((order, inputs))
        })
        .await?;
        self.check_open()?;
        let (name, hash) = (&order.served.info.name, order.key.hash.clone());
        let job = Arc::new(Job::new(
            order.user.clone(),
            name,
            hash,
            order.plan.seconds,
            abandon_after,
        )?);
        let places = self.jobs.add(&job)?;

        let (service, queued) = (self.clone(), job.clone());
        tokio::spawn(async move {
            let outcome = service.perform(&queued, &places, order, inputs).await;
            drop(room);
            service.finish(&queued, outcome);
        });
        Ok(job)
    }

    async fn perform(
        self: &Arc<Self>,
        job: &Arc<Job>,
        places: &Semaphore,
        order: Order,
        inputs: Vec<Ciphertexts>,
    ) -> Outcome<TempPath> {
        let admitted = async {
            let place = places.acquire().await;
            (
                place,
                self.memory.lease(&order.key.path, order.need()).await,
            )
        };
        let (_place, lease) = tokio::select! {
            biased;
            () = job.cancelled() => return Err(Code::Cancelled.because("cancelled")),
            admitted = admitted => admitted,
        };
        // The thread only feeds the pool and sleeps. It is not one of tokio's, which long jobs would use up.
        let (sender, outcome) = oneshot::channel();
        let (service, job) = (self.clone(), job.clone());
        std::thread::Builder::new()
            .name("whorl-job".into())
            .spawn(move || drop(sender.send(service.run(job, lease, &order, &inputs))))
            .map_err(|cause| {
                Code::Busy.because(format_args!("the server cannot start a thread: {cause}"))
            })?;
        outcome.await.map_err(|_| bug())?
    }

    fn run(
        &self,
        job: Arc<Job>,
        lease: Lease,
        order: &Order,
        inputs: &[Ciphertexts],
    ) -> Outcome<TempPath> {
        let options = self.options.clone().on_progress(move |progress| {
            job.advance(progress);
            if job.is_cancelled() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        let program = &order.plan.program;
        let outputs = lease
            .key(&order.key, program, &options)?
            .run(program, inputs, &options)?;
        self.store.keep_result(&outputs.to_bytes())
    }

    fn finish(&self, job: &Job, outcome: Outcome<TempPath>) {
        let explain = |failure: Failure| match (failure.code, self.check_open()) {
            (Code::Cancelled, Err(_)) => {
                Code::Cancelled.because("the job was cancelled, as the server is stopping")
            }
            _ => failure,
        };
        job.finish(outcome.map_err(explain));
        let info = job.info();
        self.metrics.count_job(&info);
        let end = match info.error {
            None => "done".into(),
            Some(failure) if failure.code == Code::Internal => {
                format!("failed ({})", failure.message)
            }
            Some(failure) => format!("ended ({:?})", failure.code),
        };
        self.log.say(format_args!(
            "{} job {} {end} after {:.3} s",
            job.user, job.circuit, info.seconds
        ));
    }

    pub fn metrics_page(&self) -> String {
        let (mut page, usage) = (self.metrics.page(), self.memory.usage());
        page.single(
            "jobs_queued",
            "Jobs that wait for a place or for memory.",
            self.jobs.count(JobState::Queued),
        );
        page.single(
            "jobs_running",
            "Jobs that are running.",
            self.jobs.count(JobState::Running),
        );
        page.single("keys_in_memory", "Keys that are prepared.", usage.keys);
        page.single(
            "key_evictions_total",
            "Prepared keys that were dropped to make room.",
            usage.evictions,
        );
        page.single(
            "memory_bytes",
            "The predicted memory of prepared keys and running jobs.",
            usage.bytes,
        );
        page.single(
            "memory_limit_bytes",
            "The most that keys and jobs may take.",
            self.config.limits.work_memory(),
        );
        page.0
    }
}

/// One ciphertext file, or several in a row.
fn read_inputs(mut body: &[u8]) -> Outcome<Vec<Ciphertexts>> {
    let mut inputs = Vec::new();
    while !body.is_empty() {
        refuse_secret(body)?;
        inputs.push(Ciphertexts::read_from(&mut body)?);
    }
    Ok(inputs)
}

fn refuse_secret(start: &[u8]) -> Outcome<()> {
    if FileInfo::from_bytes(start).is_ok_and(|info| info.is_secret() || info.is_locked()) {
        return Err(Code::SecretKey.because(
            "the body is a secret key, which must never leave its owner. It was not stored, but make new keys; \
             the file to upload is server.key",
        ));
    }
    Ok(())
}
