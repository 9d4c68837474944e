//! HTTP on loopback.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rollcast::Error;
use tokio::sync::Semaphore;

use super::guards::{self, MOST_AT_ONCE, MOST_CONNECTIONS, MOST_REQUEST_BYTES, PATIENCE, Refusal};
use super::reply::Lines;
use super::start::Start;
use super::{api, assets};

/// The figures place their marks by `style` attributes.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

type Content = Either<Full<Bytes>, Lines>;

/// A port on 127.0.0.1, and what is served there.
#[derive(Debug)]
pub(crate) struct Server {
    listener: TcpListener,
    site: Arc<Site>,
}

#[derive(Debug)]
struct Site {
    port: u16,
    start: Start,
    turns: Arc<Semaphore>,
}

impl Server {
    /// Listens on `port`, or on a free one for 0.
    pub(crate) fn bind(port: u16, start: Start) -> Result<Self, Error> {
        let refused = |error: io::Error| {
            Error::io(format!("cannot listen on port {port}: {error}"))
                .with_hint("--port 0 takes a free one")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
        let port = listener.local_addr().map_err(refused)?.port();
        let turns = Arc::new(Semaphore::new(MOST_AT_ONCE));
        Ok(Self { listener, site: Arc::new(Site { port, start, turns }) })
    }

    /// Where to point a browser.
    pub(crate) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.site.port)
    }

    /// Serves until the process ends.
    pub(crate) fn run(self) -> Result<Infallible, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let served = runtime.and_then(|runtime| runtime.block_on(self.accept()));
        served.map_err(|error| Error::io(format!("cannot serve the page: {error}")))
    }

    async fn accept(self) -> io::Result<Infallible> {
        self.listener.set_nonblocking(true)?;
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        let seats = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        loop {
            let seat = seats.clone().acquire_owned().await.expect("it is never closed");
            let stream = match listener.accept().await {
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                accepted => accepted?.0,
            };
            let site = self.site.clone();
            tokio::spawn(async move {
                let service = service_fn(|request| respond(site.clone(), request));
                let mut http = http1::Builder::new();
                http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
                // A browser hangs up to cancel a job, which is no failure.
                let _ = http.serve_connection(TokioIo::new(stream), service).await;
                drop(seat);
            });
        }
    }
}

async fn respond(
    site: Arc<Site>,
    request: Request<Incoming>,
) -> hyper::http::Result<Response<Content>> {
    let (status, kind, content) = match route(site, request).await {
        Ok((kind, content)) => (StatusCode::OK, kind, content),
        Err((status, why)) => (status, "text/plain; charset=utf-8", Either::Left(why.into())),
    };
    Response::builder()
        .status(status)
        .header("content-type", kind)
        .header("content-security-policy", POLICY)
        .header("x-content-type-options", "nosniff")
        .header("cross-origin-resource-policy", "same-origin")
        .header("cache-control", "no-store")
        .body(content)
}

async fn route(
    site: Arc<Site>,
    request: Request<Incoming>,
) -> Result<(&'static str, Content), Refusal> {
    guards::check_caller(request.headers(), site.port)?;
    match (request.method(), request.uri().path()) {
        (&Method::POST, "/api") => {
            guards::check_json(request.headers())?;
            let body = read(request.into_body()).await?;
            let unknown =
                |_| (StatusCode::BAD_REQUEST, "That is no request of this page. Reload it.");
            let request: api::Request = serde_json::from_slice(&body).map_err(unknown)?;
            let turn = site.turns.clone().acquire_owned().await.expect("it is never closed");
            let lines = Lines::of(move |counter| {
                let _turn = turn;
                request.answer(&site.start, counter)
            });
            Ok(("application/x-ndjson", Either::Right(lines)))
        }
        (&Method::GET | &Method::HEAD, path) => {
            let (kind, text) =
                assets::find(path).ok_or((StatusCode::NOT_FOUND, "There is no such page."))?;
            Ok((kind, Either::Left(text.into())))
        }
        _ => Err((StatusCode::METHOD_NOT_ALLOWED, "Only GET, and POST to /api, are served.")),
    }
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    const TOO_LARGE: Refusal = (
        StatusCode::PAYLOAD_TOO_LARGE,
        "That is more than the page takes. Use rollcast import for such large files.",
    );
    if body.size_hint().lower() > MOST_REQUEST_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    match tokio::time::timeout(PATIENCE, Limited::new(body, MOST_REQUEST_BYTES).collect()).await {
        Ok(read) => read.map(|whole| whole.to_bytes()).map_err(|_| TOO_LARGE),
        Err(_) => Err((StatusCode::REQUEST_TIMEOUT, "The request did not arrive in time.")),
    }
}
