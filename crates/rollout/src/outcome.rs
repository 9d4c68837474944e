use std::sync::Arc;

use rollcast_engine::Time;
use rollcast_kube::Catalog;
use rollcast_ledger::{Cause, Scores, TierId, Timeline};

use crate::finding::Finding;
use crate::knob::{Dial, Knob, Overview, SettingPaths};
use crate::notes::Notes;
use crate::plan::Phase;
use crate::procedure::OwnStrategy;
use crate::strategy::PodStrategy;
use crate::tiers::{ByTier, TierKind};

/// A validated scenario that can be run, whatever its workload.
pub trait Simulation: Send + Sync {
    /// Simulates one run. The same `run` always gives the same outcome.
    fn run(&self, run: Run) -> Outcome;

    /// The same, with `strategy` in place of the scenario's own, aimed at its first revision.
    fn run_with(&self, run: Run, strategy: &mut dyn PodStrategy) -> Outcome;

    /// The rollout's phases. There is at least one.
    fn phases(&self) -> &[Phase];

    /// The pod templates and revisions of each tier that is present.
    fn catalogs(&self) -> &ByTier<Arc<Catalog>>;

    /// Warnings, ignored settings and assumptions.
    fn notes(&self) -> &Notes;

    /// What an operator can change about it.
    fn knobs(&self) -> Vec<Knob>;

    /// The settings that `tune` knows, its usual one first.
    fn dials(&self) -> Vec<Dial>;

    /// What it is of, with the traffic at its start.
    fn overview(&self) -> Overview;

    /// The namespaces or topics, in the order of [`Scores::groups`].
    fn group_names(&self) -> Vec<String>;

    /// The causes that its results list even at zero.
    fn causes(&self) -> &'static [Cause];

    /// What a study must know of its system's settings.
    fn paths(&self) -> SettingPaths;

    /// The strategies that its system brings.
    fn own_strategies(&self) -> &'static [OwnStrategy];

    /// Every tier that its system can have, in the order of their ids.
    fn tiers(&self) -> Vec<TierSummary>;
}

/// What a scenario makes of one of its system's tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TierSummary {
    /// Its id in harms and timelines.
    pub id: TierId,
    /// Its names.
    pub kind: TierKind,
    /// Its pods at the start. `None` if it is left out, and so ideal.
    pub replicas: Option<u32>,
    /// Whether any phase rolls it.
    pub is_rolled: bool,
}

/// Which run to simulate, and in how much detail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The scenario's seed.
    pub seed: u64,
    /// The run's number, from 0.
    pub index: u64,
    /// Whether to keep a timeline.
    pub timeline: bool,
    /// For tests: schedule every periodic tick, even those that change nothing. The scores must
    /// be the same.
    pub every_tick: bool,
}

impl Run {
    /// Run number `index`, for its scores alone.
    pub fn new(seed: u64, index: u64) -> Self {
        Self { seed, index, ..Self::default() }
    }

    /// The same run, with a timeline.
    pub fn traced(self) -> Self {
        Self { timeline: true, ..self }
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    /// When the rollout completed, if it did.
    pub completed: Option<Time>,
    /// Whether the cluster then went quiet.
    pub settled: bool,
    /// How often an autoscaler added pods.
    pub scale_ups: u32,
    /// How often it took pods away.
    pub scale_downs: u32,
}

/// What happened in one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// What it cost.
    pub scores: Scores,
    /// What the rollout still waited for, if it did not complete: a phrase that follows
    /// "waiting for".
    pub waiting_for: Option<String>,
    /// What hurt, with the evidence of this run.
    pub findings: Vec<Finding>,
    /// Faults and steps that did nothing.
    pub no_ops: Vec<NoOp>,
    /// Its history, if asked for.
    pub timeline: Option<Timeline>,
    /// How many events were scheduled: the work that the run took.
    pub events: u64,
    /// The most that were pending at once.
    pub most_pending: usize,
}

/// A fault or step that did nothing in a run, or a watch for later moves that was cut short.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NoOp {
    /// Which one, and why. The same words in every run with the same reason.
    pub message: String,
    /// Whether its `probability` spared this run, which is worth a warning only if it spared all.
    pub by_chance: bool,
}
