//! A file of `truth/pulsar-rollouts/`, and the scenario that replays each of its runs.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
pub(super) struct Recording {
    pub(super) description: String,
    load_manager: String,
    brokers: u32,
    conf: Map<String, Value>,
    client: Map<String, Value>,
    namespace: Namespace,
    pub(super) runs: Vec<RecordedRun>,
}

#[derive(Deserialize)]
struct Namespace {
    name: String,
    topics: u32,
    msg_rate: f64,
}

#[derive(Deserialize)]
pub(super) struct RecordedRun {
    leader: String,
    initial_owners: BTreeMap<String, String>,
    steps: Vec<Step>,
    observed: Vec<BTreeMap<String, u64>>,
    medians: BTreeMap<String, u64>,
    pub(super) measured: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct Step {
    at_ms: u64,
    action: String,
    broker: String,
    #[serde(rename = "maxConcurrentUnloadPerSec")]
    unloads_per_second: Option<u32>,
    bundle: Option<String>,
    destination: Option<String>,
}

fn millis(millis: u64) -> String {
    format!("{millis}ms")
}

impl Recording {
    pub(super) fn has_crash(&self) -> bool {
        self.runs.iter().flat_map(|run| &run.steps).any(|step| step.action == "kill")
    }

    /// The run's owners, leader, steps and the times of its parts go in. The outages come out.
    pub(super) fn scenario(&self, run: &RecordedRun) -> Value {
        let mut timing = Map::new();
        for (key, median) in [
            ("bundle_unload", "bundle_unload_ms"),
            ("topic_load", "topic_load_ms"),
            ("lookup", "lookup_and_connect_ms"),
        ] {
            // After a crash, the recorded lookup includes the very wait that is to come out.
            if let Some(&value) =
                run.medians.get(median).filter(|_| key != "lookup" || !self.has_crash())
            {
                timing.insert(key.into(), millis(value).into());
            }
        }
        for (key, observed) in [("startup", "serving_ms"), ("shutdown", "close_ms")] {
            let mut values: Vec<u64> =
                run.observed.iter().filter_map(|step| step.get(observed).copied()).collect();
            values.sort_unstable();
            timing.extend(
                values.get(values.len() / 2).map(|&median| (key.into(), millis(median).into())),
            );
        }
        let mut client = self.client.clone();
        let msg_size = client.remove("msg_size");
        let bundle = |(range, owner)| json!({"range": range, "owner": owner});
        let Namespace { name, topics, msg_rate } = &self.namespace;
        let bundles: Vec<Value> = run.initial_owners.iter().map(bundle).collect();
        json!({
            "version": 1,
            "pulsar": {
                "release": "4.0",
                "load_manager": self.load_manager,
                "brokers": self.brokers,
                "leader": run.leader,
                "conf": self.conf,
                "client": client,
                "namespaces": [{"name": name, "topics": topics, "msg_rate": msg_rate, "msg_size": msg_size, "bundles": bundles}],
                "timing": timing,
            },
            "rollout": {"strategy": "scripted", "steps": run.steps.iter().map(|step| self.step(step)).collect::<Vec<_>>()},
        })
    }

    fn step(&self, step: &Step) -> Value {
        let at = millis(step.at_ms);
        match &step.bundle {
            Some(range) => {
                json!({"at": at, "unload": format!("{}/{range}", self.namespace.name), "to": step.destination})
            }
            None => {
                json!({"at": at, &step.action: step.broker, "unloads_per_second": step.unloads_per_second})
            }
        }
    }
}
