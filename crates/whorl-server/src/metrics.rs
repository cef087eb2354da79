//! Counters, in Prometheus's text format. They are totals over all users, and name none.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Mutex;

use whorl_protocol::{Code, JobInfo};

use crate::support::lock;

/// The upper ends of the histogram's buckets, in seconds.
const BUCKETS: [f64; 9] = [0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0, 600.0, f64::INFINITY];
const OUTCOMES: [&str; 3] = ["done", "cancelled", "failed"];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// By route and status. Routes are the server's own patterns, so there are few.
    requests: BTreeMap<(String, u16), u64>,
    outcomes: [u64; OUTCOMES.len()],
    bootstraps: u64,
    buckets: [u64; BUCKETS.len()],
    seconds: f64,
}

/// The text of an answer.
#[derive(Default)]
pub struct Page(pub String);

impl Page {
    fn head(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(
            self.0,
            "# HELP whorl_{name} {help}\n# TYPE whorl_{name} {kind}"
        );
    }

    fn sample(&mut self, name: impl Display, value: impl Display) {
        let _ = writeln!(self.0, "whorl_{name} {value}");
    }

    /// A metric with no labels. It is a counter if its name ends in `_total`, and otherwise a gauge.
    pub fn single(&mut self, name: &str, help: &str, value: impl Display) {
        self.head(
            name,
            if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            },
            help,
        );
        self.sample(name, value);
    }
}

impl Metrics {
    pub fn count_request(&self, route: &str, status: u16) {
        *lock(&self.0)
            .requests
            .entry((route.into(), status))
            .or_default() += 1;
    }

    /// Counts a job that is over.
    pub fn count_job(&self, job: &JobInfo) {
        let mut counts = lock(&self.0);
        if job.stage == "bootstraps" {
            counts.bootstraps += job.done;
        }
        match &job.error {
            Some(failure) if failure.code == Code::Cancelled => counts.outcomes[1] += 1,
            Some(_) => counts.outcomes[2] += 1,
            None => {
                counts.outcomes[0] += 1;
                counts.seconds += job.seconds;
                for (count, bound) in counts.buckets.iter_mut().zip(BUCKETS) {
                    *count += u64::from(job.seconds <= bound);
                }
            }
        }
    }

    pub fn page(&self) -> Page {
        let (counts, mut page) = (lock(&self.0), Page::default());
        page.head("requests_total", "counter", "Requests that were answered.");
        for ((route, status), count) in &counts.requests {
            page.sample(
                format_args!("requests_total{{route=\"{route}\",status=\"{status}\"}}"),
                count,
            );
        }
        page.head("jobs_total", "counter", "Jobs that are over.");
        for (outcome, count) in OUTCOMES.iter().zip(counts.outcomes) {
            page.sample(format_args!("jobs_total{{outcome=\"{outcome}\"}}"), count);
        }
        page.head(
            "job_seconds",
            "histogram",
            "The time from a job's acceptance to its result.",
        );
        for (bound, count) in BUCKETS.iter().zip(counts.buckets) {
            let bound = bound.to_string().replace("inf", "+Inf");
            page.sample(format_args!("job_seconds_bucket{{le=\"{bound}\"}}"), count);
        }
        page.sample("job_seconds_sum", counts.seconds);
        page.sample("job_seconds_count", counts.outcomes[0]);
        page.single(
            "bootstraps_total",
            "Bootstraps of the jobs that are over.",
            counts.bootstraps,
        );
        page
    }
}
