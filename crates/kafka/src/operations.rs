//! What a scenario can do to Kafka beyond what Kubernetes does to any pods.

use rollcast_engine::Span;
use rollcast_rollout::{ActionKeys, OwnStrategy, ProcedureKeys, Site, StrategyKind, Verb};
use schemars::JsonSchema;
use serde::Deserialize;

/// The one strategy that Kafka brings.
pub const STRIMZI: OwnStrategy = OwnStrategy {
    name: "strimzi",
    meaning: "Kafka's brokers and controllers: what the Strimzi operator's roller does.",
    kind: StrategyKind::Operator,
};

/// Kafka's keys in `rollout`, of which there are none.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct KafkaProcedures {}

impl ProcedureKeys for KafkaProcedures {
    const STRATEGIES: &'static [OwnStrategy] = &[STRIMZI];
}

/// Kafka's keys in a fault or step.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct KafkaActions {
    /// Kafka: after its next poll, the target's processing hangs `for` a time. Heartbeats go on.
    stall: Option<String>,
    /// Kafka: this topic grows to `partitions`.
    add_partitions: Option<String>,
    /// Kafka: an election, as `kafka-leader-election` asks for.
    elect_leaders: Option<Election>,
    /// Kafka, as a step: waits until the brokers have come so far, and delays all later steps by as much.
    wait_for: Option<Condition>,
    /// With `add_partitions`: the new count.
    partitions: Option<u32>,
}

/// A kind of leader election.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Election {
    /// Each partition goes back to its first replica, if that is in sync.
    Preferred,
}

/// What a script can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// Every broker and controller that runs has opened its port.
    Started,
    /// Every partition has a leader and a full ISR.
    InSync,
}

/// A fault or step that only Kafka can carry out.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Stall { lasting: Span },
    AddPartitions { topic: String, partitions: u32 },
    ElectLeaders,
    WaitFor(Condition),
}

impl ActionKeys for KafkaActions {
    type Action = Action;

    fn verbs(&self, site: Site<'_>) -> Vec<Verb<Action>> {
        let election = self.elect_leaders.map(|Election::Preferred| "preferred");
        let condition = Action::WaitFor(self.wait_for.unwrap_or(Condition::InSync));
        vec![
            Verb::aimed("stall", &self.stall, &["for"], || {
                Ok(Action::Stall { lasting: site.lasting("stall")? })
            }),
            Verb::plain("add_partitions", self.add_partitions.clone(), &["partitions"], |topic| {
                let missing = || site.missing("add_partitions", "partitions", "12");
                Ok(Action::AddPartitions {
                    topic,
                    partitions: self.partitions.ok_or_else(missing)?,
                })
            }),
            Verb::plain("elect_leaders", election, &[], |_| Ok(Action::ElectLeaders)),
            Verb::plain("wait_for", self.wait_for.map(|_| ""), &[], |_| Ok(condition)).awaited(),
        ]
    }

    fn options(&self) -> Vec<(&'static str, bool)> {
        vec![("partitions", self.partitions.is_some())]
    }
}
