use std::borrow::Cow;
use std::fmt;

use rollcast_engine::{Span, Timing};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

/// The workload's pods and their controller. Kubernetes' own keys keep their spelling.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KubernetesConfig {
    /// The name of the StatefulSet or Deployment, for runbooks and reports.
    pub name: Option<String>,
    /// Its namespace, likewise.
    pub namespace: Option<String>,
    /// The container that runs the application, likewise.
    pub container: Option<String>,
    /// The Helm release that installs it, likewise.
    pub helm_release: Option<String>,
    /// The controller. Default: `StatefulSet`.
    pub kind: Kind,
    /// Seconds from a pod's deletion to SIGKILL, for preStop and the exit together. Default: 30.
    #[serde(rename = "terminationGracePeriodSeconds")]
    pub grace_seconds: Option<u32>,
    /// Seconds that a pod must stay Ready before a controller moves on. Default: 0.
    #[serde(rename = "minReadySeconds")]
    pub min_ready_seconds: u32,
    /// Deployment: pods above the replica count during an update. Default: 25%.
    #[serde(rename = "maxSurge")]
    pub max_surge: Option<Amount>,
    /// Pods unavailable during an update. Default: 25% for a Deployment. Setting it for a
    /// StatefulSet assumes the feature gate `MaxUnavailableStatefulSet`.
    #[serde(rename = "maxUnavailable")]
    pub max_unavailable: Option<Amount>,
    /// StatefulSet: ordinals below this stay on the old revision. `none` says that it has no
    /// `rollingUpdate` block, so a pod that goes before its turn returns old. Default: 0.
    pub partition: Partition,
    /// StatefulSet. Default: `OrderedReady`.
    #[serde(rename = "podManagementPolicy")]
    pub pod_management: Option<PodManagement>,
    /// Whether a pod's name resolves while it is not Ready. Default: true.
    #[serde(rename = "publishNotReadyAddresses")]
    pub publish_not_ready: Option<bool>,
    /// The headless Service. A revision with another name advertises other addresses.
    #[serde(rename = "serviceName")]
    pub service_name: Option<String>,
    /// What a process advertises. Default: `pod-name` for a StatefulSet, else `pod-ip`.
    pub advertised_as: Option<Advertised>,
    /// Says when a pod is Ready. Default: none.
    #[serde(rename = "readinessProbe")]
    pub readiness_probe: Option<Probe>,
    /// Restarts a container that stops answering. Default: none.
    #[serde(rename = "livenessProbe")]
    pub liveness_probe: Option<Probe>,
    /// Holds back the other probes until it passes. Default: none.
    #[serde(rename = "startupProbe")]
    pub startup_probe: Option<Probe>,
    /// What runs before SIGTERM. Default: nothing.
    #[serde(rename = "preStop")]
    pub pre_stop: Option<PreStop>,
    /// The PodDisruptionBudget, which limits a `node-drain` only. Default: `maxUnavailable: 1`.
    pub disruption_budget: Budget,
    /// How long a failed query for a pod's name is remembered.
    pub dns: DnsConfig,
    /// How long Kubernetes takes.
    pub timing: KubernetesTiming,
}

/// A kind of controller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Kind {
    /// Stable names; a replacement is created once its predecessor is gone.
    #[default]
    StatefulSet,
    /// A new name for every pod; replacements can overlap.
    Deployment,
}

/// Where a StatefulSet's rolling update stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partition {
    /// Ordinals below this stay on the old revision.
    At(u32),
    /// It has no `rollingUpdate` block.
    None,
}

impl Default for Partition {
    fn default() -> Self {
        Self::At(0)
    }
}

impl<'de> Deserialize<'de> for Partition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text(deserializer, "an ordinal, or `none`", |text| match text.parse() {
            Ok(ordinal) => Some(Self::At(ordinal)),
            Err(_) => text.eq_ignore_ascii_case("none").then_some(Self::None),
        })
    }
}

impl JsonSchema for Partition {
    fn schema_name() -> Cow<'static, str> {
        "Partition".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An ordinal, or `none`.",
            "anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "const": "none"}],
        })
    }
}

/// How a StatefulSet creates and removes pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum PodManagement {
    /// One at a time, and only while all others are available.
    OrderedReady,
    /// All at once. Updates still go one at a time.
    Parallel,
}

/// The address under which others reach a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Advertised {
    /// The pod's name under the headless Service.
    PodName,
    /// The pod's IP, which is new for every pod.
    PodIp,
}

/// A kubelet probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Probe {
    /// False for no probe, where the default is to have one.
    pub enabled: bool,
    /// Seconds after the container's start before the first probe. Default: 0.
    pub initial_delay_seconds: u32,
    /// Seconds between probes. Default: 10.
    pub period_seconds: u32,
    /// Seconds until an unanswered probe fails. Default: 1.
    pub timeout_seconds: u32,
    /// Passes in a row that make a pod Ready. Default: 1.
    pub success_threshold: u32,
    /// Failures in a row that make it unready, or restart it. Default: 3.
    pub failure_threshold: u32,
}

impl Default for Probe {
    fn default() -> Self {
        Self {
            enabled: true,
            initial_delay_seconds: 0,
            period_seconds: 10,
            timeout_seconds: 1,
            success_threshold: 1,
            failure_threshold: 3,
        }
    }
}

/// A preStop hook. Give one of its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PreStop {
    /// Wait this long while the application works on.
    pub sleep: Option<Span>,
    /// Call the application's shutdown API, if it has one.
    pub shutdown_api: Option<ShutdownApi>,
}

/// A call of an application's shutdown API.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShutdownApi {
    /// The most units that it gives up in a second. Default: 0, no cap.
    pub unloads_per_second: f64,
    /// Whether it closes them without waiting for their clients. Default: true.
    pub force: bool,
    /// Whether the hook waits for the reply. Default: true.
    pub wait: bool,
    /// Where the call is sent. Default: `pod`.
    pub via: Via,
}

impl Default for ShutdownApi {
    fn default() -> Self {
        Self { unloads_per_second: 0.0, force: true, wait: true, via: Via::Pod }
    }
}

/// Where a call is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// To the pod's own address.
    #[default]
    Pod,
    /// To the shared Service, which picks any Ready pod.
    Service,
}

/// A PodDisruptionBudget. Give one of its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Budget {
    /// The most pods that may be unready after an eviction.
    pub max_unavailable: Option<Amount>,
    /// The fewest pods that must be Ready after an eviction.
    pub min_available: Option<Amount>,
}

/// Negative caching. The two lifetimes add up.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DnsConfig {
    /// In CoreDNS. Default: 5s, its plugin's; kubeadm used to set 30s.
    pub negative_ttl: Span,
    /// In a client's JVM. Default: 10s.
    pub client_negative_ttl: Span,
    /// In a proxy of the system, which resolves names for its clients.
    pub proxy_negative_ttl: Option<Span>,
}

impl Default for DnsConfig {
    fn default() -> Self {
        Self {
            negative_ttl: Span::from_secs(5),
            client_negative_ttl: Span::from_secs(10),
            proxy_negative_ttl: None,
        }
    }
}

/// How long Kubernetes takes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KubernetesTiming {
    /// From a pod's creation to its container's start, image pull included.
    /// Default (assumed): `{median: 5s, p99: 30s}`.
    pub schedule: Option<Timing>,
    /// From a node's loss until its pods are not Ready: the controller manager's
    /// `--node-monitor-grace-period`. Default: 50s.
    pub node_monitor_grace_period: Option<Span>,
    /// From then until they are evicted: the `tolerationSeconds` of their toleration of
    /// `node.kubernetes.io/unreachable`. Default: 5m.
    pub unreachable_toleration: Option<Span>,
    /// The longest wait of a crash loop: the kubelet's `maxContainerRestartPeriod`, from 1s to 5m.
    /// Default: 5m.
    pub max_container_restart_period: Option<Span>,
}

/// A number of pods, or a percentage of the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// So many pods.
    Pods(u32),
    /// So many percent.
    Percent(u32),
}

impl Amount {
    /// Pods out of `replicas`, with a fraction dropped.
    pub fn rounded_down(self, replicas: u32) -> u32 {
        self.of(replicas, 0)
    }

    /// Pods out of `replicas`, with a fraction rounded up.
    pub fn rounded_up(self, replicas: u32) -> u32 {
        self.of(replicas, 99)
    }

    fn of(self, replicas: u32, bias: u64) -> u32 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => {
                let pods = (u64::from(replicas) * u64::from(percent) + bias) / 100;
                pods.try_into().unwrap_or(u32::MAX)
            }
        }
    }
}

/// Reads a value that may be written as a number or as a word.
fn from_text<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    struct Text<T>(&'static str, fn(&str) -> Option<T>);

    impl<T> Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.1(text.trim()).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
        }

        fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }

        fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
            self.visit_str(&number.to_string())
        }
    }

    deserializer.deserialize_any(Text(expected, parse))
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = "a whole number of pods, or a percentage such as 25%";
        from_text(deserializer, expected, |text| match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().map(Self::Percent).ok(),
            None => text.parse().map(Self::Pods).ok(),
        })
    }
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A number of pods, or a percentage of the replicas such as `25%`.",
            "anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "pattern": "^[0-9]+%?$"}],
        })
    }
}
