use rollcast_engine::{Draw, Span, Time};
use rollcast_rollout::{NativeReader, NativeSettings, Notes, Problem};

use super::Release;

const OTHER_KEYS: [&str; 14] = [
    "batchingEnabled",
    "batchingMaxMessages",
    "batchingMaxPublishDelayMicros",
    "compressionType",
    "concurrentLookupRequest",
    "connectionsPerBroker",
    "lookupTimeoutMs",
    "maxLookupRedirects",
    "maxLookupRequest",
    "maxNumberOfRejectedRequestPerConnection",
    "numIoThreads",
    "receiverQueueSize",
    "requestTimeoutMs",
    "serviceUrl",
];

/// The Java client's settings.
#[derive(Clone, Debug)]
pub(crate) struct Client {
    /// The cohorts that every bundle has: pairs of producers, then their consumers.
    pub(crate) cohorts: Vec<CohortKind>,
    pub(crate) backoff: Backoff,
    /// `None` waits for ever.
    pub(crate) send_timeout: Option<Span>,
    pub(crate) operation_timeout: Span,
    pub(crate) connection_timeout: Span,
    pub(crate) keep_alive: Span,
    pub(crate) most_pending: f64,
    pub(crate) memory_limit: f64,
    pub(crate) blocks_when_full: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Producer,
    Consumer,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CohortKind {
    pub(crate) side: Side,
    /// Its share of the bundle's producers, or of its consumers.
    pub(crate) share: f64,
    pub(crate) follows_redirects: bool,
}

/// How long a client waits between attempts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    first: Span,
    longest: Span,
    /// Producers cut one wait short, to try once more before their sends time out.
    mandatory_stop: Span,
    /// The jitter's lower end; it spans a tenth of the wait.
    least_jitter: f64,
}

impl Backoff {
    /// The defaults, which the brokers' own clients have.
    pub(crate) fn standard(release: Release) -> Self {
        Self::new(Span::from_millis(100), Span::from_secs(60), Span::from_secs(30), release)
    }

    fn new(first: Span, longest: Span, send_timeout: Span, release: Release) -> Self {
        let margin = Span::from_millis(100);
        Self {
            first,
            longest: longest.max(first),
            mandatory_stop: (send_timeout - margin).max(margin),
            least_jitter: if release == Release::V5 { 0.95 } else { 0.9 },
        }
    }

    /// The wait before attempt number `failures` + 1. `stop_due` holds the time of the mandatory
    /// stop until it has been made.
    #[inline]
    pub(crate) fn wait(&self, now: Time, failures: u32, stop_due: &mut Time, draw: Draw) -> Span {
        let mut wait = (self.first * (1 << failures.min(40))).min(self.longest);
        if now + wait > *stop_due {
            wait = (std::mem::replace(stop_due, Time::NEVER) - now).max(self.first);
        }
        let jittered = wait.scaled(self.least_jitter + 0.1 * draw.unit());
        if self.least_jitter < 0.95 { jittered.max(self.first) } else { jittered }
    }

    pub(crate) fn longest(&self) -> Span {
        self.longest
    }

    /// When a client that starts to wait at `now` makes its mandatory stop.
    #[inline]
    pub(crate) fn stop_due(&self, now: Time, side: Side) -> Time {
        if side == Side::Producer { now + self.mandatory_stop } else { Time::NEVER }
    }
}

impl Client {
    pub(super) fn read(
        settings: &NativeSettings,
        release: Release,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        let mut reader = NativeReader::new("pulsar.client", settings);
        let mut nanos = |name, default: f64| {
            reader.number(name, default, 1e6..=1e15).map(|nanos| Span::from_secs_f64(nanos / 1e9))
        };
        let first = nanos("initialBackoffIntervalNanos", 1e8)?;
        let longest = nanos("maxBackoffIntervalNanos", 6e10)?;
        let send_timeout = reader.millis("sendTimeoutMs", 30_000, 0)?;
        let mut limit = |name, default| {
            reader
                .number(name, default, 0.0..=1e18)
                .map(|limit| if limit > 0.0 { limit } else { f64::INFINITY })
        };
        let client = Self {
            most_pending: limit("maxPendingMessages", 0.0)?,
            memory_limit: limit("memoryLimitBytes", 64.0 * 1024.0 * 1024.0)?,
            cohorts: read_cohorts(&mut reader)?,
            backoff: Backoff::new(first, longest, send_timeout, release),
            send_timeout: (send_timeout > Span::ZERO).then_some(send_timeout),
            operation_timeout: reader.millis("operationTimeoutMs", 30_000, 1)?,
            connection_timeout: reader.millis("connectionTimeoutMs", 10_000, 1)?,
            keep_alive: reader.span("keepAliveIntervalSeconds", Span::from_secs(1), 30, 1)?,
            blocks_when_full: reader.flag("blockIfQueueFull", false)?,
        };
        // The client's own keys are in camel case, so any other is a misspelling of ours.
        let is_misspelt = |name: &&String| {
            !name.contains(char::is_uppercase) && !reader.asked().any(|asked| asked == *name)
        };
        if let Some(name) = settings.0.keys().find(is_misspelt) {
            let problem = reader.problem(name, format!("unknown key `{name}`"));
            return Err(problem.suggest(name, reader.asked()));
        }
        reader.finish(OTHER_KEYS.into_iter(), notes);
        Ok(client)
    }
}

fn read_cohorts(reader: &mut NativeReader<'_>) -> Result<Vec<CohortKind>, Problem> {
    const KEY: &str = "follows_redirects";
    let following = match reader.text(KEY).map(str::parse::<f64>) {
        Some(Ok(_)) => reader.number(KEY, 1.0, 0.0..=1.0)?,
        _ => f64::from(reader.flag(KEY, true)?),
    };
    let count = reader.integer("cohorts", 1, 1..=16)?;
    let mut cohorts = Vec::new();
    for (follows_redirects, share) in [(true, following), (false, 1.0 - following)] {
        for _ in (0..count).filter(|_| share > 0.0) {
            let kind = |side| CohortKind { side, share: share / count as f64, follows_redirects };
            cohorts.extend([kind(Side::Producer), kind(Side::Consumer)]);
        }
    }
    Ok(cohorts)
}

#[cfg(test)]
mod tests {
    use rollcast_engine::Draws;

    use super::*;

    /// The medians measured on the real `Backoff` class, with attempts that fail at once.
    #[test]
    fn attempts_fall_where_the_java_clients_do() {
        let (backoff, stream) = (Backoff::standard(Release::V4), Draws::new(1, 0).stream("test"));
        for (side, expected) in [
            (Side::Producer, [12.1, 24.2, 29.6, 78.3, 135.3]),
            (Side::Consumer, [12.1, 24.2, 48.6, 97.2, 154.2]),
        ] {
            let mut means = [0.0; 11];
            for client in 0..1000 {
                let (mut now, mut stop) = (Time::ZERO, backoff.stop_due(Time::ZERO, side));
                for (failures, mean) in (0..).zip(&mut means) {
                    now +=
                        backoff.wait(now, failures, &mut stop, stream.at(client, failures.into()));
                    *mean += now.as_secs_f64() / 1000.0;
                }
            }
            for (mean, expected) in means[6..].iter().zip(expected) {
                assert!((mean - expected).abs() < 0.25, "{side:?}: {mean} for {expected}");
            }
        }
    }
}
