//! The scenario's `kafka` block, as the user writes it.

use rollcast_engine::{Span, Timing};
use rollcast_rollout::config::OnSigterm;
use rollcast_rollout::{Bytes, NativeSettings};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::release::Release;

/// One consumer group, in pods named `consumer-0` and so on.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaConfig {
    /// The Kafka brokers' release, such as `3.7`. Default: unknown, which behaves as 4.0.
    pub release: Option<Release>,
    /// The number of pods. With `tiers.brokers`, 0 forecasts producers alone. Default: 3.
    pub replicas: Option<u32>,
    /// What the group reads. Default: one topic, `events`, with two idle partitions a member.
    pub topics: Vec<TopicConfig>,
    /// How far back the topics hold records, which a group with no offsets reads again from
    /// `earliest`. Assumed: 7 days.
    pub retention: Option<Span>,
    /// Consumer properties. In `group.id`, `group.instance.id` and `client.id`, `${POD_NAME}` is
    /// the pod's name.
    pub consumer: NativeSettings,
    /// With `tiers.brokers`: the properties that all producers share.
    pub producer: NativeSettings,
    /// With `tiers.brokers`: the kinds of producer, if they differ. Default: one.
    pub producers: Vec<ProducerConfig>,
    /// The brokers' settings. Without `tiers.brokers`, only those for groups count.
    pub broker: NativeSettings,
    /// How the application uses its consumer.
    pub app: AppConfig,
    /// How long the application takes.
    pub timing: KafkaTiming,
}

/// A topic and its traffic.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TopicConfig {
    /// Its name.
    pub name: String,
    /// How many partitions it has. `rollout.to` may raise it. Default: one for each of
    /// `partition_rates`, else 1.
    pub partitions: Option<u32>,
    /// Records a second, over all partitions. Default: the sum of `partition_rates`, else 0.
    pub msg_rate: Option<f64>,
    /// How uneven its partitions are: the exponent of a Zipf law. Default: 0, even.
    #[serde(default)]
    pub skew: f64,
    /// Each partition's records a second, in place of `skew`. With `msg_rate` they are shares.
    #[serde(default)]
    pub partition_rates: Vec<f64>,
    /// Whether the members subscribe to it. A revision or a pod may differ. Default: true.
    pub subscribed: Option<bool>,
    /// With `tiers.brokers`: a record's size in the log, after compression. Default: 1KiB.
    pub msg_size: Option<Bytes>,
    /// With `tiers.brokers`. Default: the brokers' `default.replication.factor` if that is set,
    /// else 3, or one for each broker if there are fewer.
    pub replication_factor: Option<u32>,
    /// With `tiers.brokers`: each partition's brokers by ordinal, the preferred leader first.
    /// Default: as Kafka stripes a new topic.
    #[serde(default)]
    pub replicas: Vec<Vec<u32>>,
    /// With `replicas`: each partition's leader at the start. Default: the preferred one.
    #[serde(default)]
    pub leaders: Vec<u32>,
    /// With `tiers.brokers`: the topic's own settings, such as `min.insync.replicas`.
    #[serde(default)]
    pub config: NativeSettings,
}

/// One kind of producer.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProducerConfig {
    /// Its name.
    pub name: String,
    /// Its client library. Default: that of `app.client`.
    pub client: Option<Client>,
    /// The topics that it writes to. Default: all.
    #[serde(default)]
    pub topics: Vec<String>,
    /// Its weight among the producers of each topic. Default: 1.
    pub share: Option<f64>,
    /// How many instances share its traffic, each with a buffer that can fill. Default: so many
    /// that none fills.
    pub instances: Option<u32>,
    /// Its own properties, over those of `producer`.
    #[serde(default)]
    pub config: NativeSettings,
}

/// How the application uses its consumer.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AppConfig {
    /// The client library. Default: `java`.
    pub client: Client,
    /// When offsets are committed. Default: `auto`, or `after-batch` if `enable.auto.commit` is false.
    pub commit: Option<Commit>,
    /// Members in each pod, as Spring's `listener.concurrency`. Default: 1.
    pub concurrency: Option<u32>,
    /// Whether a librdkafka application sets a rebalance callback, which waits for a poll.
    /// Default: true, as in the Python client.
    pub rebalance_callback: Option<bool>,
    /// What SIGTERM does. Default: `graceful`.
    pub on_sigterm: OnSigterm,
    /// Spring's `timeout-per-shutdown-phase`: the process exits this long after it began to close,
    /// with no commit and no leave. Default: none.
    pub shutdown_phase_timeout: Option<Span>,
    /// The longest that `close()` waits for the coordinator. Default: 30s.
    pub close_timeout: Option<Span>,
    /// Whether `close()` leaves the group. Default: `if-dynamic`.
    pub leave_on_close: LeaveOnClose,
    /// What a readiness probe sees. Default: `started`.
    pub ready_when: ReadyWhen,
    /// When its probes fail again, after it was healthy. Default: `never`.
    pub unhealthy_when: UnhealthyWhen,
    /// What a fatal error from `poll()` does. Default: `exit`.
    pub on_fatal: OnFatal,
    /// Records that this revision cannot deserialize. Default: none.
    pub unreadable: Option<Unreadable>,
    /// What such a record does. Default: `block`.
    pub on_unreadable: OnUnreadable,
}

/// A client library.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    /// Apache Kafka's own, also under Spring.
    #[default]
    Java,
    /// The C library, also under Confluent's Python, Go and .NET clients.
    Librdkafka,
}

/// When offsets are committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Commit {
    /// Every `auto.commit.interval.ms`, before a rebalance and on close.
    Auto,
    /// After each batch and on revocation, as Spring does.
    AfterBatch,
    /// As soon as a poll returns, so a crash loses the batch.
    BeforeProcessing,
}

/// Whether `close()` leaves the group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LeaveOnClose {
    /// Unless the member is static.
    #[default]
    IfDynamic,
    /// Even if it is static.
    Always,
    /// Not even if it is dynamic.
    Never,
}

/// When the application begins to pass its probes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReadyWhen {
    /// At its first poll.
    #[default]
    Started,
    /// Once each of its members has had an assignment, even an empty one.
    Joined,
    /// Once one of its members has had a partition.
    Assigned,
}

/// When an application that was healthy fails its probes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UnhealthyWhen {
    /// It stays healthy.
    #[default]
    Never,
    /// While one of its members takes part in a rebalance, callbacks included.
    Rebalancing,
}

/// What a fatal error does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnFatal {
    /// The process exits, and the kubelet restarts it.
    #[default]
    Exit,
    /// That member stops for good and the pod stays Ready, as with Spring.
    Linger,
}

/// Records that a revision cannot deserialize.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unreadable {
    /// Their topic. Default: every topic.
    pub topic: Option<String>,
    /// Their partitions, by number. Default: all.
    pub partitions: Vec<u32>,
    /// The time from the rollout's start after which new records are readable. Default: never.
    pub until: Option<Span>,
}

/// What an unreadable record does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnUnreadable {
    /// Every poll fails, which stops all of that member's partitions.
    #[default]
    Block,
    /// It is logged or dead-lettered, as with Spring's `ErrorHandlingDeserializer`.
    Skip,
}

/// How long the application takes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KafkaTiming {
    /// From the container's start to the first poll. Assumed: `{median: 20s, p99: 45s}`.
    pub startup: Option<Timing>,
    /// From SIGTERM to `close()`; it consumes meanwhile. Assumed: 2s.
    pub shutdown: Option<Timing>,
    /// Fixed work after each poll that returned records. Assumed: 5ms, or 0s for librdkafka's
    /// polls of one record.
    pub batch: Option<Timing>,
    /// Work for each record. Assumed: 0.1ms.
    pub record: Option<Timing>,
    /// Work in the rebalance listener for each partition given up. Assumed: 0s.
    pub revoke: Option<Timing>,
    /// Work in the rebalance listener for each partition gained. Assumed: 0s.
    pub assign: Option<Timing>,
    /// A round trip to the coordinator. Measured on loopback: 0.5ms.
    pub network: Option<Timing>,
    /// The coordinator's write to its log, after the linger. Its median counts. Measured with one
    /// replica: 1ms.
    pub log_write: Option<Timing>,
    /// The timeout of an idle `poll()`, which paces the consumer protocol's callbacks and
    /// librdkafka's batches. As in the recordings: 100ms.
    pub poll: Option<Timing>,
    /// From the first poll to the first request, besides six round trips. Measured:
    /// `{median: 3ms, p99: 100ms}`, or `{median: 55ms, p99: 180ms}` for librdkafka.
    pub connect: Option<Timing>,
    /// How late a thread acts, on average, as its host holds it up. Hosts are busy or quiet for a
    /// whole run, so this is drawn once. Measured: `{median: 2ms, p99: 40ms}`.
    pub wake_up: Option<Timing>,
    /// How long after their timer an idle member's heartbeats go out, besides `wake_up`.
    /// Measured: `{min: 0s, max: 15ms}`.
    pub heartbeat_lateness: Option<Timing>,
    /// The same for a Java member with long batches, which also goes for noticing that
    /// `max.poll.interval.ms` has passed. From the client's source: `{min: 0s, max: 100ms}`.
    pub busy_heartbeat_lateness: Option<Timing>,
    /// How much longer than its setting each heartbeat interval is. Measured:
    /// `{min: 0.5ms, max: 1.5ms}`.
    pub heartbeat_drift: Option<Timing>,
    /// The time since the group's last rebalance, at the start. Assumed: `{min: 1m, max: 2m}`.
    pub stable_for: Option<Timing>,
    /// librdkafka: the least time between two joins with no revocation. From its source: 1s.
    pub join_interval: Option<Timing>,
    /// librdkafka: from a failed sync to the next join. Measured: `{min: 1s, max: 1.9s}`.
    pub rejoin_backoff: Option<Timing>,
    /// librdkafka: how long its fetcher sleeps on after a rebalance callback, if it does. From its
    /// source: `{min: 0s, max: 1s}`.
    pub fetcher_sleep: Option<Timing>,
    /// librdkafka: the chance that it does. Measured: 0.08.
    pub fetcher_sleep_chance: Option<f64>,
}
