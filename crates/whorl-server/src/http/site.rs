//! The folder of `--site`: a page and its scripts, on the origin that they call.

use std::path::Path;

use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, LOCATION};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use whorl_protocol::{Code, Failure};

use super::Shared;
use super::reply::Reply;
use crate::support::blocking;

/// Only these are served, so a key or a file of tokens that lies in the folder stays private.
const TYPES: [(&str, &str); 12] = [
    ("html", "text/html; charset=utf-8"),
    ("css", "text/css; charset=utf-8"),
    ("js", "text/javascript; charset=utf-8"),
    ("mjs", "text/javascript; charset=utf-8"),
    ("wasm", "application/wasm"),
    ("map", "application/json"),
    ("svg", "image/svg+xml"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("webp", "image/webp"),
    ("ico", "image/x-icon"),
    ("woff2", "font/woff2"),
];

pub async fn file(State(service): Shared, method: Method, uri: Uri) -> Reply<Response> {
    let is_read = method == Method::GET || method == Method::HEAD;
    let Some(root) = service.site.clone().filter(|_| is_read) else {
        return Err(not_found().into());
    };
    Ok(blocking(move || read(&root, uri.path()).ok_or_else(not_found)).await?)
}

fn read(root: &Path, url_path: &str) -> Option<Response> {
    let mut path = root.to_path_buf();
    for segment in percent_decode_str(url_path).decode_utf8().ok()?.split('/') {
        if segment.starts_with('.') || segment.contains(['\\', ':']) {
            return None;
        }
        path.extend(Some(segment).filter(|segment| !segment.is_empty()));
    }
    if path.is_dir() {
        path.push("index.html");
        // The page's relative links need the slash.
        if !url_path.ends_with('/') && path.is_file() {
            let location = [(LOCATION, format!("./{}/", url_path.rsplit('/').next()?))];
            return Some((StatusCode::TEMPORARY_REDIRECT, location).into_response());
        }
    }
    // A link may not lead out of the folder.
    let path = path
        .canonicalize()
        .ok()
        .filter(|path| path.starts_with(root) && path.is_file())?;
    let extension = path.extension()?;
    let (_, content_type) = TYPES.into_iter().find(|&(known, _)| extension == known)?;
    let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-cache")];
    Some((headers, std::fs::read(&path).ok()?).into_response())
}

fn not_found() -> Failure {
    Code::NotFound.because("there is no such route; /openapi.json describes them all")
}
