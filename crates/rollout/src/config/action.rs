use std::borrow::Cow;
use std::fmt;

use rollcast_engine::Span;
use rollcast_kube::Stage;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::overrides::Overrides;

/// A fault, or a step of a script: `at`, and one action with its options. A target is a pod's
/// name in any tier, `leader`, `follower`, `random` or `all`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
// A system adds keys of its own, so the loader refuses those that nobody knows.
#[schemars(deny_unknown_fields)]
pub struct ActionConfig {
    /// When: a time from the rollout's start, or a stage of a pod's replacement.
    pub at: Option<Moment>,
    /// In place of `at`: it happens again and again at random, this far apart on average.
    pub every: Option<Span>,
    /// The tier of `leader`, `follower`, `random` or `all`, or of a slow start or a crash loop.
    /// Default: the main tier.
    pub tier: Option<String>,
    /// The share of runs in which it happens. Default: 1.
    pub probability: Option<f64>,
    /// SIGKILL and force-delete the target. Its controller, if any, replaces it.
    pub kill: Option<String>,
    /// The target's container dies. The kubelet restarts it, with back-off, on the same revision.
    pub crash: Option<String>,
    /// The target's node, or a node such as `node-2`, goes silent with every pod on it, `for` a time or for good.
    pub lose_node: Option<String>,
    /// The target's process freezes `for` a time, with its sockets open.
    pub pause: Option<String>,
    /// The target's running process will never hear SIGTERM.
    pub swallow_sigterm: Option<String>,
    /// Containers of the new revision take this much longer to start, `for` a time or for good.
    pub slow_start: Option<Span>,
    /// Containers of the new revision crash this long after starting, `for` a time or for good.
    pub crash_loop: Option<Span>,
    /// All traffic is multiplied by this, `for` a time or for good.
    pub surge: Option<f64>,
    /// Delete the target gracefully.
    pub stop: Option<String>,
    /// `scripted` only: start a process under this name, even while its namesake is closing.
    pub start: Option<String>,
    /// How long it lasts.
    #[serde(rename = "for")]
    pub lasting: Option<Span>,
    /// With `start`: overrides for that process only.
    pub with: Option<Overrides>,
}

/// A point in a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Moment {
    /// This long after the rollout's start.
    Time(Span),
    /// When a pod first reaches a stage.
    Stage(StageMoment),
}

/// The first time that a pod reaches a stage of its replacement.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageMoment {
    /// The pod, or whichever takes its ordinal. Default: any.
    pub pod: Option<String>,
    /// The stage.
    pub stage: Stage,
    /// A delay from then. Default: 0s.
    #[serde(default)]
    pub after: Span,
}

struct MomentVisitor;

impl<'de> Visitor<'de> for MomentVisitor {
    type Value = Moment;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time such as 90s, or {pod, stage}")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Moment, E> {
        text.parse().map(Moment::Time).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Moment, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Moment, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Moment, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Moment, A::Error> {
        StageMoment::deserialize(MapAccessDeserializer::new(map)).map(Moment::Stage)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MomentVisitor)
    }
}

impl JsonSchema for Moment {
    fn schema_name() -> Cow<'static, str> {
        "Moment".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A time from the rollout's start, or `{pod, stage, after}`.",
            "anyOf": [generator.subschema_for::<Span>(), generator.subschema_for::<StageMoment>()],
        })
    }
}
