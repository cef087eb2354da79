//! The routes. openapi.json describes them, and docs/serving.md lists them.

mod access;
mod body;
mod jobs;
mod keys;
mod reply;
mod site;

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use whorl_protocol::{CircuitInfo, CircuitList};

use crate::service::Service;
use reply::Reply;

type Shared = State<Arc<Service>>;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn router(service: Arc<Service>) -> Router {
    let for_users = Router::new()
        .route("/metrics", get(metrics))
        .route("/v1/circuits", get(circuits))
        .route("/v1/circuits/{name}", get(circuit))
        .route("/v1/circuits/{name}/jobs", post(jobs::submit))
        .route("/v1/circuits/{name}/run", post(jobs::run))
        .route("/v1/jobs", get(jobs::list))
        .route("/v1/jobs/{id}", get(jobs::status).delete(jobs::delete))
        .route("/v1/jobs/{id}/result", get(jobs::result))
        .route("/v1/keys", get(keys::list))
        .route(
            "/v1/keys/{hash}",
            get(keys::describe).put(keys::upload).delete(keys::delete),
        )
        .route_layer(from_fn_with_state(service.clone(), access::identify));
    for_users
        .route("/health", get(health))
        .route("/openapi.json", get(openapi))
        .fallback(site::file)
        .layer(from_fn_with_state(service.clone(), access::check_origin))
        .layer(from_fn_with_state(service.clone(), reply::finish))
        .with_state(service)
}

async fn health(State(service): Shared) -> Reply<Json<Value>> {
    service.check_open()?;
    Ok(Json(json!({"status": "ok", "version": VERSION})))
}

async fn metrics(State(service): Shared) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        service.metrics_page(),
    )
}

async fn openapi(State(service): Shared) -> Json<Value> {
    let mut description: Value =
        serde_json::from_str(include_str!("openapi.json")).expect("it is valid JSON");
    description["info"]["version"] = VERSION.into();
    if service.tokens.is_some() {
        description["security"] = json!([{"token": []}]);
    }
    Json(description)
}

async fn circuits(State(service): Shared) -> Json<CircuitList> {
    let circuits = service.circuits.all().cloned().collect();
    Json(CircuitList { circuits })
}

async fn circuit(State(service): Shared, Path(name): Path<String>) -> Reply<Json<CircuitInfo>> {
    Ok(Json(service.circuits.get(&name)?.info.clone()))
}
