//! Connections: how many, how long they may be silent, and how they close.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::tls::{Stream, Tls};

/// Below the usual limit of 1,024 open files, so that the store has some too. Further connections wait.
const MAX_CONNECTIONS: usize = 768;
/// For a handshake, and for each request's headers.
const HEAD_TIMEOUT: Duration = Duration::from_secs(20);
/// It also bounds a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// Accepts connections until `closing` turns true. Each then answers the request in hand, and drops its receiver.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    router: Router,
    mut closing: watch::Receiver<bool>,
) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let next = async {
            (
                places.clone().acquire_owned().await,
                listener.accept().await,
            )
        };
        let (place, accepted) = tokio::select! {
            next = next => next,
            _ = closing.changed() => return,
        };
        let Ok((mut socket, _)) = accepted else {
            sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let (tls, router, closing) = (tls.clone(), router.clone(), closing.clone());
        tokio::spawn(async move {
            converse(&mut socket, tls, router, closing).await;
            linger(socket).await;
            drop(place);
        });
    }
}

/// A connection's errors concern only its own client.
async fn converse(
    socket: &mut TcpStream,
    tls: Option<Tls>,
    router: Router,
    mut closing: watch::Receiver<bool>,
) {
    let _ = socket.set_nodelay(true);
    let stream: Box<dyn Stream> = match tls {
        None => Box::new(socket),
        Some(tls) => match timeout(HEAD_TIMEOUT, tls.accept(socket)).await {
            Ok(Ok(stream)) => stream,
            _ => return,
        },
    };
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
    );
    tokio::select! {
        _ = &mut connection => return,
        _ = closing.changed() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

/// Closing a socket that has unread bytes resets it. A client whose body was refused early would lose the refusal.
async fn linger(mut socket: TcpStream) {
    let _ = socket.shutdown().await;
    let _ = timeout(LINGER, copy(&mut socket, &mut sink())).await;
}
