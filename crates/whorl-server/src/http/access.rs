//! Who may call: tokens, and the checks that keep other sites' pages out.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, AUTHORIZATION, HOST, HeaderName, ORIGIN,
    VARY,
};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use whorl_protocol::Code;

use super::Shared;
use super::reply::Reply;
use crate::users::User;

/// Finds the request's [`User`], without which no handler can reach a key or a job.
pub async fn identify(State(service): Shared, mut request: Request, next: Next) -> Reply<Response> {
    let user = match &service.tokens {
        None => User::local(),
        Some(tokens) => {
            let parts = header(&request, AUTHORIZATION).split_once(' ');
            let Some((_, token)) =
                parts.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            else {
                return Err(Code::Unauthorized
                    .because("this server needs a bearer token")
                    .into());
            };
            tokens.user(token.trim()).ok_or_else(|| {
                Code::Unauthorized.because("the token is not one of this server's")
            })?
        }
    };
    request.extensions_mut().insert(user.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(user);
    Ok(response)
}

/// Any page that a browser on this machine shows can send requests to 127.0.0.1. This refuses those of other sites,
/// and lets the browser show the answers to the sites that the operator named.
pub async fn check_origin(State(service): Shared, request: Request, next: Next) -> Reply<Response> {
    let host = header(&request, HOST);
    // A site can point its own name at 127.0.0.1, and its page is then of the same origin.
    if service.tokens.is_none() && !is_local(host) {
        let message = "a server without --tokens answers only as localhost or 127.0.0.1";
        return Err(Code::Forbidden.because(message).into());
    }
    let Some(origin) = request.headers().get(ORIGIN).cloned() else {
        return Ok(next.run(request).await);
    };
    let text = header(&request, ORIGIN);
    if text
        .split_once("://")
        .is_some_and(|(_, other)| other.eq_ignore_ascii_case(host))
    {
        return Ok(next.run(request).await);
    }
    let is_named = |allowed: &String| allowed.trim_end_matches('/').eq_ignore_ascii_case(text);
    if !service.config.origins.iter().any(is_named) {
        let message = "pages of that origin may not call this server; start it with --allow-origin";
        return Err(Code::Forbidden.because(message).into());
    }

    let mut response = if request.method() == Method::OPTIONS {
        let permissions = [
            (ACCESS_CONTROL_ALLOW_METHODS, "GET, PUT, POST, DELETE"),
            (ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
            (ACCESS_CONTROL_MAX_AGE, "600"),
        ];
        (StatusCode::NO_CONTENT, permissions).into_response()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(
        ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("retry-after"),
    );
    headers.insert(VARY, HeaderValue::from_static("origin"));
    Ok(response)
}

/// Empty if it is missing or not ASCII.
fn header(request: &Request, name: HeaderName) -> &str {
    let value = request.headers().get(name);
    value.and_then(|value| value.to_str().ok()).unwrap_or("")
}

/// A browser always names a host, so a request with none is from a program on this machine.
fn is_local(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return host.is_empty();
    };
    let name = authority.host();
    let ip = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost") || ip.is_ok_and(|ip| ip.to_canonical().is_loopback())
}
