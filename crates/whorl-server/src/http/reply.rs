//! The form that every answer has, and its entry in the log and the metrics.

use std::time::Instant;

use axum::Json;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use whorl_protocol::{Code, Failure, FailureBody};

use super::Shared;
use crate::users::User;

const MAX_REJECTION_BYTES: usize = 1024;

pub type Reply<T> = Result<T, Refusal>;

pub struct Refusal(Failure);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(failure) = self;
        let status =
            StatusCode::from_u16(failure.code.status()).expect("each code has a valid status");
        let mut response = (
            status,
            Json(FailureBody {
                error: failure.clone(),
            }),
        )
            .into_response();
        let headers = response.headers_mut();
        match failure.code {
            Code::Busy | Code::Stopping => headers.insert(RETRY_AFTER, 1.into()),
            Code::Unauthorized => {
                headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        response.extensions_mut().insert(failure);
        response
    }
}

/// The outermost layer.
pub async fn finish(State(service): Shared, request: Request, next: Next) -> Response {
    let start = Instant::now();
    let method = request.method().clone();
    // The pattern stands for the path, which could hold anything that a client let slip.
    let pattern = request.extensions().get::<MatchedPath>().cloned();
    let route = pattern.as_ref().map_or("other", MatchedPath::as_str);

    let mut response = next.run(request).await;
    let status = response.status();
    if status.is_client_error() && response.extensions().get::<Failure>().is_none() {
        response = in_our_form(response).await;
    }
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));

    service.metrics.count_request(route, status.as_u16());
    let failure = response.extensions().get::<Failure>();
    if failure.is_some()
        || method == Method::PUT
        || (method == Method::DELETE && route.contains("keys"))
    {
        let user = response
            .extensions()
            .get::<User>()
            .map_or("-".into(), User::to_string);
        let method = known(&method);
        let cause = failure.map_or(String::new(), |failure| match failure.code {
            Code::Internal => format!(" ({})", failure.message),
            code => format!(" ({code:?})"),
        });
        let (status, seconds) = (status.as_u16(), start.elapsed().as_secs_f64());
        service.log.say(format_args!(
            "{user} {method} {route} {status}{cause} after {seconds:.3} s"
        ));
    }
    response
}

fn known(method: &Method) -> &'static str {
    let names = ["GET", "HEAD", "PUT", "POST", "DELETE"];
    names
        .into_iter()
        .find(|&name| method == name)
        .unwrap_or("-")
}

/// axum refuses a malformed path or query, or a wrong method, in plain text.
async fn in_our_form(response: Response) -> Response {
    let (mut parts, body) = response.into_parts();
    let text = axum::body::to_bytes(body, MAX_REJECTION_BYTES)
        .await
        .unwrap_or_default();
    let failure = match parts.status {
        StatusCode::METHOD_NOT_ALLOWED => {
            Code::Method.because("this route does not take that method")
        }
        _ if text.is_empty() => Code::BadRequest.because("the path or the query is malformed"),
        _ => Code::BadRequest.because(String::from_utf8_lossy(&text)),
    };
    let mut response = Refusal(failure).into_response();
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    response.headers_mut().extend(parts.headers);
    response.extensions_mut().extend(parts.extensions);
    response
}
