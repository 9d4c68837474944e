use rollcast_kube::KubernetesConfig;
use rollcast_rollout::config::RunConfig;
use schemars::JsonSchema;

use crate::header::Header;

/// A rollout to forecast. Give either `pulsar` or `kafka`; every other key has a default.
#[derive(JsonSchema)]
#[schemars(title = "rollcast scenario", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct ScenarioFile {
    #[serde(flatten)]
    header: Header,
    /// Pulsar's brokers, as they run now.
    pulsar: Option<rollcast_pulsar::PulsarConfig>,
    /// A Kafka consumer group, as it runs now.
    kafka: Option<rollcast_kafka::KafkaConfig>,
    /// The pods and their controller, as they run now.
    kubernetes: Option<KubernetesConfig>,
    #[serde(flatten)]
    run: RunConfig,
}

/// The JSON Schema of a scenario file, for editors.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(ScenarioFile).to_value()
}
