//! The HTTP server behind `whorl serve`. docs/serving.md is its guide.
//!
//! A client uploads its server key to the `store`, and then submits *jobs*: one run of one of the server's `circuits`
//! each. The `service` plans a job from the key's header alone, so it can refuse what is too large or too long at once.
//! A job that is accepted waits for a lease on `memory`, which loads and prepares its key, and then runs on the one
//! pool of threads, where jobs under one key share batches. `http` holds the routes and the checks on who may call.
//!
//! One thread serves all connections. Whatever computes or touches the disk runs elsewhere.

#![warn(missing_docs)]

mod circuits;
mod config;
mod http;
mod jobs;
mod listener;
mod loader;
mod log;
mod memory;
mod metrics;
mod service;
mod signals;
mod store;
mod support;
mod tls;
mod users;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use whorl::frontend::error;
use whorl::{Circuit, ErrorKind, Result};

pub use config::{Config, Limits, TlsFiles};
use service::Service;
use signals::Signals;
use tls::Tls;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// How often a stopping server looks whether its jobs are over.
const STOP_POLL: Duration = Duration::from_millis(20);
/// Cancelled jobs have this long to tell their clients.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A server that has its port, and is ready to run.
pub struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
    url: String,
    signals: Signals,
    service: Arc<Service>,
    runtime: Runtime,
}

impl Server {
    /// Plans the named circuits, opens the store and listens. From now on the process's Ctrl-C and SIGTERM are the
    /// server's. `log` gets a line for each job, each change and each refusal.
    pub fn bind(
        config: Config,
        circuits: Vec<(String, Circuit)>,
        log: impl Fn(&str) + Send + 'static,
    ) -> Result<Self> {
        config.check()?;
        let address = config.listen;
        let cannot_start = |cause: io::Error| {
            error(
                ErrorKind::Io,
                format_args!("cannot start the server: {cause}"),
            )
        };
        let cannot_listen = |cause: io::Error| {
            error(
                ErrorKind::Io,
                format_args!("cannot listen on {address}: {cause}; choose another with --listen"),
            )
        };
        let tls = config.tls.as_ref().map(Tls::load).transpose()?;
        let service = Service::new(config, circuits, log::Log::new(log).map_err(cannot_start)?)?;

        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(cannot_start)?;
        let listener = runtime
            .block_on(TcpListener::bind(address))
            .map_err(cannot_listen)?;
        let signals = runtime
            .block_on(async { Signals::new() })
            .map_err(cannot_start)?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        Ok(Self {
            url: format!(
                "{scheme}://{}",
                listener.local_addr().map_err(cannot_listen)?
            ),
            listener,
            tls,
            signals,
            service: Arc::new(service),
            runtime,
        })
    }

    /// Such as `http://127.0.0.1:8750`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until a signal. It then takes no new work, and returns once its jobs are over, once the time of grace
    /// has passed, or at a second signal.
    pub fn run(mut self) {
        let service = self.service;
        self.runtime.block_on(async {
            let closing = watch::Sender::new(false);
            let router = http::router(service.clone());
            tokio::spawn(listener::serve(
                self.listener,
                self.tls,
                router,
                closing.subscribe(),
            ));
            while timeout(SWEEP_INTERVAL, self.signals.next()).await.is_err() {
                service.jobs.sweep();
            }
            tokio::select! {
                () = stop(&service, closing) => {}
                () = self.signals.next() => {}
            }
        });
        service.jobs.cancel_all();
        self.runtime.shutdown_background();
        service.log.say("stopped");
        service.log.flush();
    }
}

/// The port stays open while jobs finish, since their clients must still ask for the results.
async fn stop(service: &Service, closing: watch::Sender<bool>) {
    let grace = service.config.grace_seconds;
    let deadline = Instant::now() + Duration::from_secs(grace.into());
    service.begin_to_stop();
    service.log.say(format_args!(
        "stopping: jobs have {grace} s to finish, unless a second signal comes"
    ));
    let settled = async || {
        while !service.jobs.are_settled() {
            sleep(STOP_POLL).await;
        }
    };
    if timeout_at(deadline, settled()).await.is_err() {
        service.jobs.cancel_all();
        let _ = timeout(LAST_WORDS, settled()).await;
    }
    closing.send_replace(true);
    // Each connection holds a receiver.
    let _ = timeout_at(deadline.max(Instant::now() + LAST_WORDS), closing.closed()).await;
}
