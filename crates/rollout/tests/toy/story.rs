//! Runs a scenario, and tells what happened as short lists such as `toy-2@0 toy-1@7`.

use std::convert::Infallible;

use rollcast_engine::Time;
use rollcast_ledger::timeline::{PodChange, PodState, Subject};
use rollcast_ledger::{Metric, Timeline};
use rollcast_rollout::config::RunConfig;
use rollcast_rollout::{
    Blocks, Commands, Layer, Outcome, OwnKeys, Plan, PodStrategy, Problem, Progress, Reason, Run,
    Simulation, View,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::workload::Toy;

pub(crate) fn plan(mut scenario: Value) -> Result<Plan<Toy>, Problem> {
    let mut take = |key| scenario.as_object_mut().unwrap().remove(key).unwrap_or(json!({}));
    let mut running =
        json!({"kubernetes": take("kubernetes"), "toy": take("toy"), "tiers": take("tiers")});
    if running["kubernetes"].get("timing").is_none() {
        running["kubernetes"]["timing"] = json!({"schedule": "2s"});
    }
    let list = |pointer| scenario.pointer(pointer).cloned().unwrap_or(json!([]));
    let own = OwnKeys {
        faults: Deserialize::deserialize(list("/faults")).unwrap(),
        rollout: Default::default(),
        steps: Deserialize::deserialize(list("/rollout/steps")).unwrap(),
        phases: Deserialize::deserialize(list("/rollout/phases")).unwrap(),
    };
    Plan::build(&RunConfig::deserialize(&scenario).unwrap(), &own, |layers: &[Layer]| {
        let mut blocks = running.clone();
        for layer in layers {
            let overrides = scenario.pointer(&format!("/{}", layer.join("/"))).unwrap();
            for (path, value) in overrides.as_object().unwrap() {
                *path.split('.').fold(&mut blocks, |at, key| &mut at[key]) = value.clone();
            }
        }
        Ok(Blocks {
            kubernetes: Deserialize::deserialize(&blocks["kubernetes"]).unwrap(),
            main: Deserialize::deserialize(&blocks["toy"]).unwrap(),
            tiers: Deserialize::deserialize(&blocks["tiers"]).unwrap(),
        })
    })
}

pub(crate) struct Story(pub(crate) Outcome);

pub(crate) fn run(scenario: Value) -> Story {
    Story(plan(scenario).unwrap().run(Run::new(1, 0).traced()))
}

/// The first 200 runs.
pub(crate) fn runs(scenario: Value) -> impl Iterator<Item = Story> {
    let plan = plan(scenario).unwrap();
    (0..200).map(move |index| Story(plan.run(Run::new(1, index).traced())))
}

/// The least and the most that `measure` gives over many runs, to the nearest second.
pub(crate) fn range(scenario: Value, measure: impl Fn(&Story) -> f64) -> (i64, i64) {
    let values: Vec<_> = runs(scenario).map(|story| measure(&story).round() as i64).collect();
    (*values.iter().min().unwrap(), *values.iter().max().unwrap())
}

/// Runs with an operator in place of the strategy, who has a turn at each whole second up to 100.
pub(crate) fn operate(
    scenario: Value,
    turn: impl FnMut(i64, &View<'_>, &mut Commands<Infallible>),
) -> Story {
    struct Operator<F>(i64, F);
    impl<F: FnMut(i64, &View<'_>, &mut Commands<Infallible>)> PodStrategy for Operator<F> {
        fn step(&mut self, view: &View<'_>, out: &mut Commands<Infallible>) -> Progress {
            if view.now == Time::from_secs(self.0) {
                self.1(self.0, view, out);
                self.0 += 1;
            }
            out.wake_at(Time::from_secs(self.0));
            if self.0 > 100 { Progress::Done } else { Progress::Waiting(Reason::new("a turn")) }
        }
    }
    Story(plan(scenario).unwrap().run_with(Run::new(1, 0).traced(), &mut Operator(0, turn)))
}

impl Story {
    pub(crate) fn timeline(&self) -> &Timeline {
        self.0.timeline.as_ref().unwrap()
    }

    /// Who heard a signal or made a report, and when.
    pub(crate) fn who(&self, what: &str) -> String {
        list(self.witnessed(what))
    }

    pub(crate) fn when(&self, what: &str) -> Vec<f64> {
        self.witnessed(what).map(|(_, at)| at).collect()
    }

    /// Which pods entered `state`, and when. The first pods' being Ready is left out.
    pub(crate) fn entered(&self, state: PodState) -> String {
        list(self.changes(state).map(|change| (self.name(change), change.at.as_secs_f64())))
    }

    pub(crate) fn times(&self, state: PodState) -> Vec<f64> {
        self.changes(state).map(|change| change.at.as_secs_f64()).collect()
    }

    /// The revisions of the pods that are left at the end, in order of name.
    pub(crate) fn revisions(&self) -> Vec<u32> {
        let mut left = std::collections::BTreeMap::new();
        for change in &self.timeline().pods {
            let revision = (change.state != PodState::Gone).then_some(change.revision);
            left.insert((self.name(change), change.pod), revision);
        }
        left.into_values().flatten().collect()
    }

    pub(crate) fn metric(&self, metric: Metric) -> f64 {
        self.0.scores.metrics.get(metric).unwrap()
    }

    /// When the rollout completed, or else what it still waits for.
    pub(crate) fn end(&self) -> Result<f64, &str> {
        assert_eq!(self.metric(Metric::Completed) == 1.0, self.0.waiting_for.is_none());
        self.0.waiting_for.as_deref().map_or(Ok(self.metric(Metric::RolloutSeconds)), Err)
    }

    pub(crate) fn no_ops(&self) -> Vec<&str> {
        self.0.no_ops.iter().map(|no_op| no_op.message.as_str()).collect()
    }

    pub(crate) fn commands(&self) -> Vec<String> {
        self.timeline().commands.iter().map(|(_, text)| text.clone()).collect()
    }

    fn witnessed(&self, what: &str) -> impl Iterator<Item = (&str, f64)> {
        let notes = self.timeline().notes.iter().filter(|note| note.subject == Subject::Cluster);
        notes.filter_map(move |note| {
            Some((note.text.strip_prefix(what)?.strip_prefix(' ')?, note.at.as_secs_f64()))
        })
    }

    fn changes(&self, state: PodState) -> impl Iterator<Item = &PodChange> {
        let is_news = move |change: &&PodChange| state != PodState::Ready || change.at > Time::ZERO;
        self.timeline().pods.iter().filter(move |change| change.state == state).filter(is_news)
    }

    fn name(&self, change: &PodChange) -> &str {
        &self.timeline().pod_names[change.name]
    }
}

fn list<'a>(events: impl Iterator<Item = (&'a str, f64)>) -> String {
    events.map(|(name, at)| format!("{name}@{at}")).collect::<Vec<_>>().join(" ")
}
