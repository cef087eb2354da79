//! `/v1/keys`.

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use whorl_protocol::{KeyHash, KeyInfo, KeyList};

use super::Shared;
use super::body::LimitedBody;
use super::reply::Reply;
use crate::support::blocking;
use crate::users::User;

/// An upload is written in pieces of this size. The first holds the header of any real key.
const PIECE_BYTES: usize = 256 << 10;

pub async fn list(
    State(service): Shared,
    Extension(user): Extension<User>,
) -> Reply<Json<KeyList>> {
    let keys = blocking(move || Ok(service.store.list(&user))).await?;
    Ok(Json(KeyList { keys }))
}

pub async fn describe(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(hash): Path<KeyHash>,
) -> Reply<Json<KeyInfo>> {
    Ok(Json(
        blocking(move || Ok(service.store.get(&user, &hash)?.info())).await?,
    ))
}

pub async fn delete(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(hash): Path<KeyHash>,
) -> Reply<StatusCode> {
    blocking(move || {
        service.store.remove(&user, &hash)?;
        service.memory.forget(&service.store.path(&user, &hash));
        Ok(())
    })
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn upload(
    State(service): Shared,
    Extension(user): Extension<User>,
    Path(hash): Path<KeyHash>,
    body: Body,
) -> Reply<(StatusCode, Json<KeyInfo>)> {
    let mut body = LimitedBody::new(
        body,
        service.config.limits.key_bytes,
        "a key (--max-key-size)",
    )?;
    let stated_length = body.stated_length();
    let _place = service.begin_upload()?;
    let (shared, owner, name) = (service.clone(), user.clone(), hash.clone());
    blocking(move || shared.store.check_quota(&owner, &name)).await?;

    let start = body.read(PIECE_BYTES).await?;
    let shared = service.clone();
    let (outline, mut incoming) = blocking(move || {
        let outline = shared.admit_key(&start)?;
        shared.check_key_fits(&outline, stated_length.unwrap_or(0))?;
        let mut incoming = shared.store.incoming()?;
        incoming.write(&start)?;
        Ok((outline, incoming))
    })
    .await?;
    loop {
        let piece = body.read(PIECE_BYTES).await?;
        if piece.is_empty() {
            break;
        }
        incoming = blocking(move || incoming.write(&piece).map(|()| incoming)).await?;
    }
    service.check_key_fits(&outline, body.received())?;

    let shared = service.clone();
    let (is_new, key) = blocking(move || shared.store.add(&user, &hash, incoming, outline)).await?;
    let status = if is_new {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((status, Json(key.info())))
}
