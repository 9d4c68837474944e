//! How long the application and its client take, with the default of each.

use rollcast_engine::{Span, Timing};
use rollcast_rollout::{Notes, Problem, Status};

use crate::config::{Client, KafkaConfig};
use crate::settings::{Consumer, Protocol};

/// Each field is documented in [`KafkaTiming`](crate::config::KafkaTiming). One that this client
/// has no use for is zero.
#[derive(Clone)]
pub(crate) struct Timings {
    pub(crate) startup: Timing,
    pub(crate) shutdown: Timing,
    pub(crate) batch: Timing,
    pub(crate) record: Timing,
    pub(crate) revoke: Timing,
    pub(crate) assign: Timing,
    pub(crate) network: Timing,
    pub(crate) log_write: Timing,
    pub(crate) poll: Timing,
    pub(crate) connect: Timing,
    pub(crate) wake_up: Timing,
    pub(crate) heartbeat_lateness: Timing,
    pub(crate) busy_heartbeat_lateness: Timing,
    pub(crate) heartbeat_drift: Timing,
    pub(crate) stable_for: Timing,
    pub(crate) join_interval: Timing,
    pub(crate) rejoin_backoff: Timing,
    pub(crate) fetcher_sleep: Timing,
    pub(crate) fetcher_sleep_chance: f64,
}

impl Timings {
    /// The user's timings, and else the defaults, which are noted where they matter.
    pub(crate) fn new(
        config: &KafkaConfig,
        consumer: &Consumer,
        notes: &mut Notes,
    ) -> Result<Self, Problem> {
        use Status::{Assumed, Measured, Published};
        let given = &config.timing;
        let is_java = config.app.client == Client::Java;
        let has_callback = is_java || config.app.rebalance_callback.unwrap_or(true);
        let pauses_for_callback = !is_java && has_callback;
        let joins_in_background = !is_java && consumer.protocol == Protocol::Classic;
        if !has_callback
            && given.revoke.iter().chain(&given.assign).any(|work| work.high() > Span::ZERO)
        {
            let message = "with no rebalance callback, `revoke` and `assign` take no time";
            notes.warn(
                Problem::new("kafka.app.rebalance_callback", message)
                    .hint("set it to true, or remove them"),
            );
        }
        let fetcher_sleep_chance = if pauses_for_callback {
            notes.chance("kafka.timing.fetcher_sleep_chance", given.fetcher_sleep_chance, 0.08)?
        } else {
            0.0
        };

        let ms = |millis: f64| Span::from_micros((millis * 1e3).round() as u64);
        let fixed = |millis| Timing::fixed(ms(millis));
        let uniform = |min, max| Timing::uniform(ms(min), ms(max));
        let skewed = |median, p99| Timing::log_normal(ms(median), ms(p99));
        let batch = if is_java || consumer.max_poll_records > 1 { 5.0 } else { 0.0 };
        let connect = if is_java { skewed(3.0, 100.0) } else { skewed(55.0, 180.0) };
        let mut timing = |name, given, default, status, applies: bool| match applies {
            true => notes.timing(&format!("kafka.timing.{name}"), given, default, status),
            false => fixed(0.0),
        };
        Ok(Self {
            startup: timing("startup", &given.startup, skewed(20e3, 45e3), Assumed, true),
            shutdown: timing("shutdown", &given.shutdown, fixed(2e3), Assumed, true),
            batch: timing("batch", &given.batch, fixed(batch), Assumed, true),
            record: timing("record", &given.record, fixed(0.1), Assumed, true),
            revoke: timing("revoke", &given.revoke, fixed(0.0), Assumed, has_callback),
            assign: timing("assign", &given.assign, fixed(0.0), Assumed, has_callback),
            network: timing("network", &given.network, fixed(0.5), Measured, true),
            log_write: timing("log_write", &given.log_write, fixed(1.0), Measured, true),
            poll: timing(
                "poll",
                &given.poll,
                fixed(100.0),
                Measured,
                !is_java || consumer.protocol == Protocol::Consumer,
            ),
            connect: timing("connect", &given.connect, connect, Measured, true),
            wake_up: timing("wake_up", &given.wake_up, skewed(2.0, 40.0), Measured, true),
            heartbeat_lateness: timing(
                "heartbeat_lateness",
                &given.heartbeat_lateness,
                uniform(0.0, 15.0),
                Measured,
                true,
            ),
            busy_heartbeat_lateness: timing(
                "busy_heartbeat_lateness",
                &given.busy_heartbeat_lateness,
                uniform(0.0, 100.0),
                Published,
                is_java,
            ),
            heartbeat_drift: timing(
                "heartbeat_drift",
                &given.heartbeat_drift,
                uniform(0.5, 1.5),
                Measured,
                true,
            ),
            stable_for: timing(
                "stable_for",
                &given.stable_for,
                uniform(60e3, 120e3),
                Assumed,
                true,
            ),
            join_interval: timing(
                "join_interval",
                &given.join_interval,
                fixed(1e3),
                Published,
                joins_in_background,
            ),
            rejoin_backoff: timing(
                "rejoin_backoff",
                &given.rejoin_backoff,
                uniform(1e3, 1.9e3),
                Measured,
                joins_in_background,
            ),
            fetcher_sleep: timing(
                "fetcher_sleep",
                &given.fetcher_sleep,
                uniform(0.0, 1e3),
                Published,
                pauses_for_callback,
            ),
            fetcher_sleep_chance,
        })
    }
}
