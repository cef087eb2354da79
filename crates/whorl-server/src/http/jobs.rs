//! `/v1/jobs`, and the two routes that start one.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, LOCATION};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;
use tokio::time::timeout;
use whorl_protocol::{Code, JobInfo, JobList, KeyHash};

use super::Shared;
use super::body::LimitedBody;
use super::reply::Reply;
use crate::jobs::Job;
use crate::service::Service;
use crate::store::disk_failure;
use crate::support::{Outcome, blocking};
use crate::users::User;

const WAIT_SECONDS: RangeInclusive<f64> = 0.0..=30.0;
const ABANDON_SECONDS: RangeInclusive<f64> = 1.0..=86400.0;
/// While a request waits for a job, it shows this often that the client is still there.
const TOUCH_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
pub struct RunQuery {
    key: KeyHash,
}

#[derive(Deserialize)]
pub struct SubmitQuery {
    key: KeyHash,
    abandon_after: Option<f64>,
}

#[derive(Deserialize)]
pub struct StatusQuery {
    wait: Option<f64>,
}

pub async fn submit(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(name): Path<String>,
    Query(query): Query<SubmitQuery>,
    body: Body,
) -> Reply<Response> {
    let abandon_after = duration("abandon_after", query.abandon_after, ABANDON_SECONDS)?;
    let job = start(&service, user, &name, query.key, body, abandon_after).await?;
    // Relative, so that it holds behind a proxy that adds to the path.
    let location = [(LOCATION, format!("../../jobs/{}", job.id))];
    Ok((StatusCode::ACCEPTED, location, Json(job.info())).into_response())
}

pub async fn run(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(name): Path<String>,
    Query(query): Query<RunQuery>,
    body: Body,
) -> Reply<Response> {
    /// A request is dropped when its client goes away, and takes its job with it.
    struct Attached<'a>(&'a Service, Arc<Job>);

    impl Drop for Attached<'_> {
        fn drop(&mut self) {
            self.0.jobs.remove(&self.1);
        }
    }

    let job = start(&service, user, &name, query.key, body, None).await?;
    let _attached = Attached(&service, job.clone());
    job.over().await;
    result_of(&job).await
}

async fn start(
    service: &Arc<Service>,
    user: User,
    circuit: &str,
    key: KeyHash,
    body: Body,
    abandon_after: Option<Duration>,
) -> Outcome<Arc<Job>> {
    let limit = service.config.limits.input_bytes;
    let mut body = LimitedBody::new(body, limit, "inputs (--max-input-size)")?;
    let order = service.order(user, circuit, key).await?;
    body.lower_limit(service.max_input_bytes(&order), "this circuit's inputs")?;
    // Room is taken as the bytes come, so a request that only promises a large body holds none.
    let (mut bytes, mut room) = (Vec::new(), service.reserve_input(0)?);
    loop {
        let piece = body.read(1).await?;
        if piece.is_empty() {
            break;
        }
        bytes.extend(piece);
        let reserved = room.num_permits() << 10;
        room.merge(service.reserve_input(bytes.len().saturating_sub(reserved) as u64)?);
    }
    service.submit(order, (bytes, room), abandon_after).await
}

pub async fn list(State(service): Shared, Extension(user): Extension<User>) -> Json<JobList> {
    Json(JobList {
        jobs: service.jobs.list(&user),
    })
}

pub async fn status(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
    Query(query): Query<StatusQuery>,
) -> Reply<Json<JobInfo>> {
    let wait = duration("wait", query.wait, WAIT_SECONDS)?.unwrap_or_default();
    let job = service.jobs.get(&user, &id)?;
    job.touch();
    if !wait.is_zero() {
        let over = async {
            while timeout(TOUCH_INTERVAL, job.over()).await.is_err() {
                job.touch();
            }
        };
        let _ = timeout(wait, over).await;
        job.touch();
    }
    Ok(Json(job.info()))
}

pub async fn result(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> Reply<Response> {
    let job = service.jobs.get(&user, &id)?;
    job.touch();
    result_of(&job).await
}

async fn result_of(job: &Job) -> Reply<Response> {
    let file = job.result()?;
    let bytes = blocking(move || std::fs::read(&*file).map_err(disk_failure)).await?;
    Ok(([(CONTENT_TYPE, "application/octet-stream")], bytes).into_response())
}

pub async fn delete(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> Reply<StatusCode> {
    let job = service.jobs.get(&user, &id)?;
    service.jobs.remove(&job);
    Ok(StatusCode::NO_CONTENT)
}

fn duration(
    name: &str,
    seconds: Option<f64>,
    range: RangeInclusive<f64>,
) -> Outcome<Option<Duration>> {
    if seconds.is_some_and(|seconds| !range.contains(&seconds)) {
        let (least, most) = range.into_inner();
        return Err(Code::BadRequest.because(format_args!(
            "{name} must be from {least} to {most} seconds"
        )));
    }
    Ok(seconds.map(|seconds| Duration::from_secs_f64(seconds.abs())))
}
