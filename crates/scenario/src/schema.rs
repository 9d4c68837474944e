use rollcast_kafka::{KafkaActions, KafkaProcedures};
use rollcast_kube::KubernetesConfig;
use rollcast_pulsar::operations::{Precautions, PulsarActions, PulsarProcedures};
use rollcast_rollout::config::RunConfig;
use rollcast_rollout::{Model, ProcedureKeys};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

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
    /// The system's other tiers, as they run now. One that is left out is ideal: it never fails.
    tiers: Option<TiersConfig>,
    #[serde(flatten)]
    run: RunConfig,
}

/// The system's other tiers. Each has its own pods, controller and revisions.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct TiersConfig {
    #[serde(flatten)]
    pulsar: <rollcast_pulsar::Pulsar as Model>::Tiers,
    #[serde(flatten)]
    kafka: <rollcast_kafka::Kafka as Model>::Tiers,
}

/// What a key that all systems share means for one of them: its definition, its name, and a sentence.
const REMARKS: [(&str, &str, &str); 7] = [
    ("KubernetesConfig", "podManagementPolicy", "For Pulsar it is `Parallel`, as in its chart."),
    (
        "KubernetesConfig",
        "readinessProbe",
        "For Pulsar it is the chart's: delay 30, period 10, 10 failures.",
    ),
    ("PreStop", "shutdown_api", "Pulsar's brokers have one."),
    ("ShutdownApi", "unloads_per_second", "It is Pulsar's `maxConcurrentUnloadPerSec`."),
    (
        "ShutdownApi",
        "force",
        "It is Pulsar's `forcedTerminateTopic`, and changes nothing in a forecast.",
    ),
    (
        "DnsConfig",
        "proxy_negative_ttl",
        "Default: that of Pulsar's image, 10s up to 2.11 and then 1s.",
    ),
    ("OnDelete", "wait", "Kafka's brokers also wait for every ISR to be full."),
];

/// The JSON Schema of a scenario file, for editors.
pub fn schema() -> Value {
    let mut generator = SchemaGenerator::default();
    let own = [
        ("ActionConfig", KafkaActions::json_schema(&mut generator)),
        ("ActionConfig", PulsarActions::json_schema(&mut generator)),
        ("RolloutConfig", PulsarProcedures::json_schema(&mut generator)),
        ("PhaseConfig", PulsarProcedures::json_schema(&mut generator)),
        ("OnDelete", Precautions::json_schema(&mut generator)),
    ];
    let mut schema = generator.into_root_schema_for::<ScenarioFile>().to_value();
    let definitions = &mut schema["$defs"];
    for (shared, own) in own {
        for (key, value) in own.as_value()["properties"].as_object().into_iter().flatten() {
            definitions[shared]["properties"][key] = value.clone();
        }
    }
    if let Some(names) = definitions["StrategyName"]["oneOf"].as_array_mut() {
        let own = PulsarProcedures::STRATEGIES.iter().chain(KafkaProcedures::STRATEGIES);
        names.extend(
            own.map(|own| json!({"description": own.meaning, "type": "string", "const": own.name})),
        );
    }
    for (definition, key, remark) in REMARKS {
        let description = &mut definitions[definition]["properties"][key]["description"];
        *description = format!("{} {remark}", description.as_str().expect("the key exists")).into();
    }
    schema
}
