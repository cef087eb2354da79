//! Reading a request's body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use tokio::time::{Instant, timeout_at};
use whorl_protocol::{Code, Failure};

use crate::support::{Outcome, size};

const MAX_SILENCE: Duration = Duration::from_secs(20);
/// A body that trickles in more slowly than this, on average, would hold its place for too long.
const MIN_BYTES_PER_SECOND: f64 = 8192.0;

pub struct LimitedBody {
    body: Body,
    limit: u64,
    /// What the body is and what sets its limit, for the refusal.
    what: &'static str,
    received: u64,
    start: Instant,
}

impl LimitedBody {
    /// Refuses at once a body whose stated length is past the limit.
    pub fn new(body: Body, limit: u64, what: &'static str) -> Outcome<Self> {
        let mut body = Self {
            body,
            limit,
            what,
            received: 0,
            start: Instant::now(),
        };
        body.lower_limit(limit, what)?;
        Ok(body)
    }

    /// Sets another limit, before anything is read. The time that the body has starts now.
    pub fn lower_limit(&mut self, limit: u64, what: &'static str) -> Outcome<()> {
        (self.limit, self.what, self.start) = (limit, what, Instant::now());
        match self.stated_length() {
            Some(length) if length > limit => Err(self.too_large()),
            _ => Ok(()),
        }
    }

    /// Ask before reading.
    pub fn stated_length(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    pub fn received(&self) -> u64 {
        self.received
    }

    /// At least `wanted` more bytes, or all that are left.
    pub async fn read(&mut self, wanted: usize) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < wanted {
            let earned = Duration::from_secs_f64(self.received as f64 / MIN_BYTES_PER_SECOND);
            let deadline = Instant::now().min(self.start + earned) + MAX_SILENCE;
            let frame = timeout_at(deadline, self.body.frame()).await;
            let Some(frame) =
                frame.map_err(|_| Code::Timeout.because("the body came too slowly"))?
            else {
                break;
            };
            let frame = frame.map_err(|_| Code::BadRequest.because("the body was cut short"))?;
            if let Some(data) = frame.data_ref() {
                self.received += data.len() as u64;
                if self.received > self.limit {
                    return Err(self.too_large());
                }
                bytes.extend_from_slice(data);
            }
        }
        Ok(bytes)
    }

    fn too_large(&self) -> Failure {
        let (limit, what) = (size(self.limit), self.what);
        Code::TooLarge.because(format_args!(
            "the body is above the limit of {limit} for {what}"
        ))
    }
}
