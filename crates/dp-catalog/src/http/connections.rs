//! Accepting and serving connections.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::dispatch;
use super::tls::Tls;
use super::write_timeout::WriteTimeout;
use crate::app::App;

/// Also how long an idle connection stays, which should be longer than a load balancer's 60 s.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_HEADER: usize = 64 * 1024;

pub(crate) async fn accept(
    listener: TcpListener,
    tls: Option<Arc<Tls>>,
    app: &Arc<App>,
    stopping: &CancellationToken,
) {
    let router = dispatch::router(app);
    loop {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = socket.set_nodelay(true);
        let socket = WriteTimeout::new(socket, app.request_timeout);
        let (router, tls, stopping) = (router.clone(), tls.clone(), stopping.clone());
        app.service.under_way.spawn(async move {
            let Some(tls) = tls else { return serve(socket, router, stopping).await };
            let handshake = tls.acceptor().await.accept(socket);
            if let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await {
                serve(stream, router, stopping).await;
            }
        });
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    stopping: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |request| router.call(dispatch::with_spaces(request)));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(LARGEST_HEADER)
        .serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
