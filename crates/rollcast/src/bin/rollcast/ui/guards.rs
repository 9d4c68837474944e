//! Who may ask, and for how much.

use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HOST, ORIGIN};
use hyper::{HeaderMap, StatusCode};

pub(crate) const MOST_REQUEST_BYTES: usize = 32 << 20;
pub(crate) const MOST_CONNECTIONS: usize = 64;
/// Further requests wait their turn.
pub(crate) const MOST_AT_ONCE: usize = 4;
pub(crate) const MOST_RUNS_OF_A_VARIANT: u32 = 10_000;
pub(crate) const MOST_RUNS_OF_A_JOB: u64 = 500_000;
pub(crate) const MOST_POINTS: usize = 400;
pub(crate) const LONGEST_JOB: Duration = Duration::from_secs(600);
/// For a request to arrive in full.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) type Refusal = (StatusCode, &'static str);

/// Another site can make a browser send a request here, or point its own name at loopback. It
/// cannot forge `Origin` or `Host`.
pub(crate) fn check_caller(headers: &HeaderMap, port: u16) -> Result<(), Refusal> {
    let hosts: Vec<_> =
        headers.get_all(HOST).iter().map(|host| host.to_str().unwrap_or("")).collect();
    let is_own = |host: &str| {
        let (name, at) = host.rsplit_once(':').unwrap_or((host, "80"));
        (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && at == port.to_string()
    };
    let host = match hosts[..] {
        [host] if is_own(host) => host,
        _ => return Err((StatusCode::FORBIDDEN, "Open the address that rollcast ui printed.")),
    };
    match headers.get_all(ORIGIN).iter().all(|origin| *origin == format!("http://{host}")) {
        true => Ok(()),
        false => Err((StatusCode::FORBIDDEN, "Only rollcast's own page may ask this.")),
    }
}

/// A form on another site cannot send JSON.
pub(crate) fn check_json(headers: &HeaderMap) -> Result<(), Refusal> {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    match kind {
        Some("application/json") => Ok(()),
        _ => Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json.")),
    }
}
