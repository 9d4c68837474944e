use rollcast_engine::{Span, Timing};
use rollcast_rollout::NativeSettings;
use rollcast_rollout::config::OnSigterm;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{Bandwidth, Bytes, CountOr, Version};

/// A Pulsar cluster: its brokers, their settings, and the traffic on them.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PulsarConfig {
    /// Picks the defaults and behaviour of 2.10, 3.0, 4.0 or 5.0; any other version maps to the
    /// nearest. Default: 5.0.
    pub(crate) release: Option<Version>,
    /// Default: what `loadManagerClassName` says, else `modular`.
    pub(crate) load_manager: Option<Manager>,
    /// Default: `zookeeper`.
    pub(crate) metadata_store: StoreKind,
    /// How many brokers, named `broker-0` and up; or groups of differing size. Default: 3.
    pub(crate) brokers: Option<CountOr<BrokerGroup>>,
    /// The leader at time 0. Default: drawn in each run.
    pub(crate) leader: Option<String>,
    /// What one broker can carry.
    pub(crate) capacity: CapacityConfig,
    /// `broker.conf` keys. A class may go by its short name.
    pub(crate) conf: NativeSettings,
    /// The clients' settings, under the Java client's names, and four of ours: `library` (`java`,
    /// `cpp`, `python` or `go`; default `java`), `follows_redirects` (true, false or the share of
    /// clients that do; default true), `cohorts` (groups of producers, and of consumers, per bundle
    /// that each have their own backoff; default 1) and `new_clients_per_hour` (clients that start
    /// on each topic, and so look it up; default, assumed, 12).
    pub(crate) client: NativeSettings,
    /// Whether clients connect through the Pulsar proxy. Default: false.
    pub(crate) proxy: bool,
    /// Whether a start script waits for the previous broker's registration to go, as the Apache
    /// chart's does up to 4.5 with ZooKeeper. Default: false.
    pub(crate) start_guard: bool,
    /// How the broker's process behaves.
    pub(crate) app: AppConfig,
    /// The metadata store's servers.
    pub(crate) metadata: MetadataConfig,
    /// The standard deviation of each load sample, as a share of its value. Default (assumed): 0.05.
    pub(crate) load_noise: Option<f64>,
    /// Default: `public/default`, with no traffic.
    pub(crate) namespaces: Vec<NamespaceConfig>,
    /// How long things take.
    pub(crate) timing: TimingConfig,
}

impl PulsarConfig {
    pub(crate) fn differs_at_most_in_count(&self, other: &Self) -> bool {
        let is_count = |config: &Self| !matches!(config.brokers, Some(CountOr::List(_)));
        let brokers =
            if is_count(self) && is_count(other) { &other.brokers } else { &self.brokers };
        Self { brokers: brokers.clone(), ..self.clone() } == *other
    }
}

/// A kind of load manager.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Manager {
    /// `ModularLoadManagerImpl`: ownership is a lease in the metadata store.
    #[default]
    Modular,
    /// `ExtensibleLoadManagerImpl`: ownership is a record in a shared channel.
    Extensible,
}

/// A kind of metadata store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StoreKind {
    /// Sessions expire on a shared grid, and their timeout is clamped.
    #[default]
    ZooKeeper,
    /// Sessions expire a timeout after their last heartbeat.
    Oxia,
}

/// Brokers of one size.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BrokerGroup {
    /// How many.
    pub(crate) count: u32,
    /// Where they differ from `pulsar.capacity`.
    #[serde(default)]
    pub(crate) capacity: CapacityConfig,
}

/// What one broker can carry.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CapacityConfig {
    /// Messages in plus out per second at 100% CPU. Default (assumed): 100000.
    pub(crate) msg_rate: Option<f64>,
    /// In each direction, as `125MB/s` or `1Gbps`. The load manager sees its use only through
    /// `loadBalancerOverrideBrokerNicSpeedGbps`, as in any ordinary pod. Default: no limit.
    pub(crate) bandwidth: Option<Bandwidth>,
    /// Lookups answered per second. Default (assumed): 10000.
    pub(crate) lookups_per_second: Option<f64>,
    /// Topics loaded per second. Default (assumed): 1000.
    pub(crate) topic_loads_per_second: Option<f64>,
}

/// How the broker's process behaves.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AppConfig {
    /// Default: `graceful`.
    pub(crate) on_sigterm: OnSigterm,
    /// The share of `timing.startup` after which its ports are open. Default (recorded): 0.55.
    pub(crate) ports_open_at: Option<f64>,
    /// Extensible: the share of `timing.startup` after which others can choose it.
    /// Default (recorded): 0.78.
    pub(crate) registers_at: Option<f64>,
    /// Extensible: the chance that a stop looks for its bundles before its last writes are back,
    /// and so sleeps 2.5 s. Default (recorded): 0.25.
    pub(crate) stop_sleep_chance: Option<f64>,
    /// What each topic adds to a bundle's unload, as a share of an empty bundle's.
    /// Default (published): 0.0175.
    pub(crate) unload_growth: Option<f64>,
    /// After how many topic loads the JVM has halved `timing.cold_topic_load`.
    /// Default (assumed): 30.
    pub(crate) warm_after_loads: Option<f64>,
}

/// The metadata store's servers.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MetadataConfig {
    /// ZooKeeper's tick in milliseconds. Sessions last 2 to 20 ticks. Default: 2000.
    #[serde(rename = "tickTime")]
    pub(crate) tick_millis: Option<u32>,
    /// Topics that the whole cluster can load per second. Default (published): 3000.
    pub(crate) topic_loads_per_second: Option<f64>,
}

/// A namespace and its traffic.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NamespaceConfig {
    /// As `tenant/namespace`.
    pub(crate) name: String,
    /// How many bundles, or the real ones. Default: `defaultNumberOfNamespaceBundles`.
    pub(crate) bundles: Option<CountOr<BundleConfig>>,
    /// Topics, each partition being one, spread evenly over the bundles. Default: 10 a bundle.
    pub(crate) topics: Option<u64>,
    /// Messages published per second. Default: 0.
    pub(crate) msg_rate: Option<f64>,
    /// The size of a message. Default: 1KiB.
    pub(crate) msg_size: Option<Bytes>,
    /// How often each message is consumed. Default: 1.
    pub(crate) fanout: Option<f64>,
    /// The k-th busiest bundle carries 1 / k^skew of the busiest one's traffic. Default: 0, even.
    pub(crate) skew: Option<f64>,
}

/// A real bundle. What it leaves out, it shares with the namespace's others.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BundleConfig {
    /// As `0x00000000_0x40000000`.
    pub(crate) range: String,
    /// The broker that owns it at time 0.
    pub(crate) owner: Option<String>,
    /// Its topics. With 0 it has no clients.
    pub(crate) topics: Option<u32>,
    /// Messages published per second.
    pub(crate) msg_rate: Option<f64>,
    /// The size of a message.
    pub(crate) msg_size: Option<Bytes>,
    /// How often each message is consumed.
    pub(crate) fanout: Option<f64>,
}

/// How long a broker's work takes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TimingConfig {
    /// Container start to registered and serving. Default (assumed): `{median: 25s, p99: 45s}`.
    pub(crate) startup: Option<Timing>,
    /// Added to the first topic loads of a new process. Default (assumed): `{min: 500ms, max: 1s}`.
    pub(crate) warm_up: Option<Timing>,
    /// Closing the topics of a bundle of average size. Default (published): a median of 20ms plus
    /// 0.35ms a topic, and a p99 of four times that.
    pub(crate) bundle_unload: Option<Timing>,
    /// The lookup and connect of the attempt that succeeds, before the topic load.
    /// Default (assumed): `{median: 10ms, p99: 60ms}`.
    pub(crate) lookup: Option<Timing>,
    /// A refused attempt, a redirected connect or the hop through a proxy.
    /// Default (assumed): `{median: 2ms, p99: 20ms}`.
    pub(crate) hop: Option<Timing>,
    /// Loading one topic, unqueued. Default (published): `{median: 50ms, p99: 500ms}`.
    pub(crate) topic_load: Option<Timing>,
    /// The processor time of a new process's first topic load. Loads that run together share the
    /// processor. Default (assumed): 50ms, or the median `topic_load` if that is less.
    pub(crate) cold_topic_load: Option<Span>,
    /// Closing the remaining services after the drain. Default (assumed): `{median: 5s, p99: 15s}`.
    pub(crate) shutdown: Option<Timing>,
    /// From the start of that to the end of the clients' connections. Default (assumed):
    /// `{median: 500ms, p99: 3s}`, scaled down where that is over three tenths of `shutdown`.
    pub(crate) close_connections: Option<Timing>,
    /// An election, once the old leader's record is gone.
    /// Default (assumed): `{median: 50ms, p99: 500ms}`.
    pub(crate) election: Option<Timing>,
    /// Extensible: one ownership record, from written to seen.
    /// Default (assumed): `{median: 10ms, p99: 50ms}`.
    pub(crate) channel: Option<Timing>,
    /// A dynamic setting or an isolation policy reaching a broker.
    /// Default (assumed): `{median: 1s, p99: 5s}`.
    pub(crate) settings_propagation: Option<Timing>,
    /// From the end of a deleted pod until connects to its IP address hang, and are no longer
    /// refused. Default (assumed): `{min: 1s, max: 3s}`.
    pub(crate) address_release: Option<Timing>,
    /// From a broker's kill or freeze to the end of its metadata session.
    /// Default: as follows from the session's timeout.
    pub(crate) session_expiry: Option<Timing>,
    /// One call of the admin API by a procedure. Default (recorded, with no `pulsar-admin` JVM to
    /// start): `{median: 100ms, p99: 500ms}`.
    pub(crate) admin_command: Option<Timing>,
    /// How often the monitoring that a procedure watches is brought up to date.
    /// Default (assumed): 30s.
    pub(crate) scrape_interval: Option<Span>,
    /// The publish latency from which a procedure takes a broker to be behind.
    /// Default (assumed): 500ms.
    pub(crate) alert_latency: Option<Span>,
}
